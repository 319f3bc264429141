import { createInterface } from "node:readline";
import type { Command } from "commander";
import type { RepairPlan } from "@/server/store/repair/repair";
import { commitLogOption } from "./verify";

interface RepairFlags {
  yes?: boolean;
  dryRun?: boolean;
  commitLog?: string;
  from?: string;
  archiveEndpoint?: string;
}

const MAY_LOSE_MORE =
  "Some of the damage is newer than the last checkpoint. A message there that cannot be identified is lost too, and its queue offset will be used again.";
const TRY_A_COPY = "If you have a replica, an archive or a backup, name it with --from, and its messages are not lost.";

/** The end of the input is a no. */
async function ask(question: string): Promise<boolean> {
  process.stdout.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!process.stdin.isTTY) console.log();
  return !answer.done && /^y(es)?$/i.test(answer.value.trim());
}

async function repair(directory: string, flags: RepairFlags): Promise<void> {
  const { yes, dryRun, commitLog, from, archiveEndpoint } = flags;
  const { repairSource } = await import("../backups/repair-source");
  const { formatRanges, formatVerification, withStoreTool } = await import("../store-tools");
  const { repairStore } = await import("@/server/store/repair/repair");
  const { isInLog } = await import("@/server/store/faults/fault-list");
  const confirm = ({ found, steps, lost, mayLoseMore }: RepairPlan) => {
    console.log(`${formatVerification(found)}\n\nThe plan:`);
    steps.forEach((step, i) => console.log(`  ${i + 1}. ${step}`));
    if (lost.length > 0) console.log(`These messages stay lost, and pulls will skip them: ${formatRanges(lost)}.`);
    if (mayLoseMore) console.log(MAY_LOSE_MORE);
    if (!from && found.faults.some(isInLog)) console.log(TRY_A_COPY);
    return !dryRun && (yes === true || ask("Repair the store?"));
  };
  const source = await repairSource(from, archiveEndpoint);
  const { outcome, plan, setAside, after } = await withStoreTool(directory, commitLog, (options, endBar) =>
    repairStore({ ...options, ...source }, (proposed) => {
      endBar();
      return confirm(proposed);
    }),
  );
  if (outcome === "already-sound") console.log(`${formatVerification(plan.found)} There is nothing to repair.`);
  if (outcome === "declined")
    console.log(`Nothing was changed.${dryRun ? "" : " Answer y, or pass --yes, to repair."}`);
  for (const name of setAside) console.log(`The damaged bytes are kept as ${name}.`);
  if (after) console.log(`\n${formatVerification(after)}`);
  process.exitCode = (after ?? plan.found).sound ? 0 : 1;
}

export function addRepairCommand(program: Command): void {
  program
    .command("repair <store-dir>")
    .description("show a plan for a damaged store, ask, and repair it; exit 0 once it is sound")
    .option("-y, --yes", "do not ask")
    .option("--dry-run", "only show the plan")
    .option(
      "--from <copy>",
      "restore damaged records from a replica's store, an archiveUrl or a backup; it is only read",
    )
    .option("--archive-endpoint <url>", "for an s3:// copy in storage other than Amazon's")
    .addOption(commitLogOption())
    .action(repair);
}
