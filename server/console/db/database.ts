import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { type BetterSQLite3Database, drizzle } from "drizzle-orm/better-sqlite3";
import { GantryError } from "@/server/base/errors";
import { migrate } from "./migrations";

export type Database = BetterSQLite3Database & { $client: Sqlite.Database };

/** Opens `console.db` and brings it up to date. The CLI may do so while the console runs. */
export function openDatabase(dataDir: string): Database {
  const path = join(dataDir, "console.db");
  let client: Sqlite.Database | undefined;
  try {
    mkdirSync(dataDir, { recursive: true });
    // It holds password hashes and the cookie secret. SQLite gives its journals the same mode.
    closeSync(openSync(path, "a", 0o600));
    client = new Sqlite(path, { timeout: 5000 });
    client.pragma("journal_mode = WAL");
    client.pragma("synchronous = NORMAL");
    client.pragma("foreign_keys = ON");
    migrate(client);
    return drizzle(client);
  } catch (error) {
    client?.close();
    if (error instanceof GantryError) throw error;
    throw new GantryError(
      "console-database",
      `Cannot open ${path}: ${(error as Error).message}. Make the folder writable, or move a ` +
        "damaged file away: it holds users, tokens and history, but no messages.",
    );
  }
}
