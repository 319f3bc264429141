import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { is } from "drizzle-orm";
import { getTableConfig, SQLiteTable } from "drizzle-orm/sqlite-core";
import { afterEach, beforeEach, expect, it } from "vitest";
import { openDatabase } from "./database";

let dataDir;
beforeEach(() => void (dataDir = mkdtempSync(path.join(tmpdir(), "gantry-db-"))));
afterEach(() => rmSync(dataDir, { recursive: true }));

it("migrates to exactly the tables and columns that the schemas declare", async () => {
  const files = readdirSync(import.meta.dirname).filter((name) => !name.endsWith(".test.ts"));
  const modules = await Promise.all(files.map((name) => import(path.join(import.meta.dirname, name))));
  const tables = modules
    .flatMap(Object.values)
    .filter((value) => is(value, SQLiteTable))
    .map(getTableConfig);
  const declared = tables.flatMap(({ name, columns }) =>
    columns.map((column) => `${name}.${column.name} ${column.getSQLType()}`),
  );

  const { $client } = openDatabase(dataDir);
  const sql = `SELECT t.name || '.' || c.name || ' ' || lower(c.type) FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT IN ('migrations', 'sqlite_sequence')`;
  expect($client.prepare(sql).pluck().all().sort()).toEqual(declared.sort());
  $client.close();
});

it("refuses a database from a newer version", () => {
  openDatabase(dataDir).$client.exec("UPDATE migrations SET applied = applied + 1").close();
  expect(() => openDatabase(dataDir)).toThrow(/newer Gantry/);
});

it("names a damaged file and the cure, and leaves it as it is", () => {
  const file = path.join(dataDir, "console.db");
  writeFileSync(file, "not a database ".repeat(100));
  expect(() => openDatabase(dataDir)).toThrow(/console\.db.*move a damaged file away/);
  expect(readFileSync(file, "utf8")).toBe("not a database ".repeat(100));
});
