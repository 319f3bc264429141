// `npm run crashes -- --seed N` replays one seed with a trace. `--from N --crashes M` runs seeds until M crashes.
import { parseArgs } from "node:util";
import { newTally, simulate } from "./simulation";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { seed: text, from: text, crashes: text, "max-failures": text } });
const REPORT_EVERY_SEEDS = 500;

let seed = Number(values.seed ?? values.from ?? 1);
let failures = 0;
const tally = newTally();

function fail(error: unknown): void {
  failures++;
  process.exitCode = 1;
  console.error(values.seed || !(error instanceof Error) ? error : error.message);
}

process.on("unhandledRejection", (cause) => {
  fail(new Error(`Seed ${seed}: ${String(cause)}\nReplay it with: npm run crashes -- --seed ${seed}`, { cause }));
});

if (values.seed) await simulate(seed, tally, console.log).catch(fail);
else {
  for (; tally.crashes < Number(values.crashes ?? 1000) && failures < Number(values["max-failures"] ?? 1); seed++) {
    await simulate(seed, tally).catch(fail);
    if (seed % REPORT_EVERY_SEEDS === 0) console.log(JSON.stringify({ lastSeed: seed, ...tally, failures }));
  }
  seed--;
}
console.log(JSON.stringify({ lastSeed: seed, ...tally, failures }));
