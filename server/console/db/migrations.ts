import type Sqlite from "better-sqlite3";
import { GantryError } from "@/server/base/errors";
import { auditMigrations } from "./audit";
import { authMigrations } from "./auth";
import { historyMigrations } from "./history";
import { messageMigrations } from "./messages";
import { resetMigrations } from "./resets";

type Step = string | ((client: Sqlite.Database) => void);

/** Each feature's steps, oldest first. A released step never changes: append another. */
const MIGRATIONS: Record<string, readonly Step[]> = {
  auth: authMigrations,
  audit: auditMigrations,
  history: historyMigrations,
  messages: messageMigrations,
  resets: resetMigrations,
};

export function migrate(client: Sqlite.Database): void {
  const applyAll = client.transaction(() => {
    client.exec("CREATE TABLE IF NOT EXISTS migrations (feature TEXT PRIMARY KEY, applied INTEGER NOT NULL)");
    const read = client.prepare<[string], number>("SELECT applied FROM migrations WHERE feature = ?").pluck();
    const write = client.prepare("INSERT OR REPLACE INTO migrations VALUES (?, ?)");
    for (const [feature, steps] of Object.entries(MIGRATIONS)) {
      const applied = read.get(feature) ?? 0;
      if (applied > steps.length) {
        throw new GantryError(
          "console-database",
          `${client.name} was written by a newer Gantry. Upgrade, or use another --data folder.`,
        );
      }
      for (const step of steps.slice(applied)) {
        if (typeof step === "string") client.exec(step);
        else step(client);
      }
      if (applied < steps.length) write.run(feature, steps.length);
    }
  });
  applyAll.immediate();
}
