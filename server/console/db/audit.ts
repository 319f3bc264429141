import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { AUDIT_ACTOR_KINDS, AUDIT_OUTCOMES } from "@/lib/api/audit";

export const auditEntries = sqliteTable("audit_entries", {
  id: integer("id").primaryKey({ autoIncrement: true }),
  at: integer("at").notNull(),
  actor: text("actor").notNull(),
  actorKind: text("actor_kind", { enum: AUDIT_ACTOR_KINDS }).notNull(),
  address: text("address"),
  action: text("action").notNull(),
  target: text("target").notNull(),
  outcome: text("outcome", { enum: AUDIT_OUTCOMES }).notNull(),
  error: text("error"),
  before: text("before", { mode: "json" }),
  after: text("after", { mode: "json" }),
});

export const auditMigrations = [
  `CREATE TABLE audit_entries (
     id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, actor TEXT NOT NULL,
     actor_kind TEXT NOT NULL, address TEXT, action TEXT NOT NULL, target TEXT NOT NULL,
     outcome TEXT NOT NULL, error TEXT, before TEXT, after TEXT);
   CREATE INDEX audit_entries_by_target ON audit_entries (target);`,
];
