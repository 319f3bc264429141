// `--seed N` replays one seed with a trace. Otherwise seeds run `--from N` until `--seeds` or `--crashes` is reached.
import { parseArgs } from "node:util";
import { newTally, simulate } from "./simulation";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { seed: text, from: text, seeds: text, crashes: text, failures: text } });
const REPORT_EVERY_SEEDS = 500;

const firstSeed = Number(values.seed ?? values.from ?? 1);
const seedCount = Number(values.seed ? 1 : (values.seeds ?? (values.crashes ? Infinity : 200)));
const tally = { seeds: 0, ...newTally(), failures: 0 };

function fail(error: Error): void {
  tally.failures++;
  process.exitCode = 1;
  console.error(values.seed ? error : error.message);
}

process.on("unhandledRejection", (cause) => {
  const seed = firstSeed + tally.seeds;
  fail(new Error(`Seed ${seed}: ${String(cause)}\nReplay it with: npm run crashes -- --seed ${seed}`, { cause }));
});

const isDone = () =>
  tally.seeds >= seedCount ||
  tally.crashes >= Number(values.crashes ?? Infinity) ||
  tally.failures >= Number(values.failures ?? 1);

while (!isDone()) {
  await simulate(firstSeed + tally.seeds, tally, values.seed ? console.log : undefined).catch(fail);
  if (++tally.seeds % REPORT_EVERY_SEEDS === 0 || isDone()) console.log(JSON.stringify(tally));
}
