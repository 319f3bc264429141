import { randomUUID } from "node:crypto";
import { and, eq, or } from "drizzle-orm";
import {
  createSavedQuery,
  deleteSavedQuery,
  listSavedQueries,
  type SavedQuery,
  updateSavedQuery,
} from "@/lib/api/saved-queries";
import type { Actor } from "@/lib/api/session";
import type { Database } from "../db/database";
import { savedQueries } from "../db/messages";
import { pageByKey } from "../http/cursor";
import { handle } from "../http/handler";
import { HttpError, notFound } from "../http/problem";
import { checkFilters } from "../messages/plan";

type Row = typeof savedQueries.$inferSelect;

const visibleTo = (actor: Actor) => or(eq(savedQueries.shared, true), eq(savedQueries.ownerId, actor.id));
const present = ({ ownerId, ...row }: Row, actor: Actor): SavedQuery => ({ ...row, mine: ownerId === actor.id });
/** Others read the audit log, so it does not get the filters of a private query. */
const audited = ({ name, topic, shared, selection }: Row) => ({
  name,
  topic,
  shared,
  selection: shared ? selection : undefined,
});

function requireChangeable(db: Database, id: string, actor: Actor): Row {
  const row = db
    .select()
    .from(savedQueries)
    .where(and(eq(savedQueries.id, id), visibleTo(actor)))
    .get();
  if (!row) throw notFound(`There is no saved query with the id ${id}.`);
  if (row.ownerId !== actor.id && actor.role !== "admin") {
    throw new HttpError(403, "forbidden", `Only ${row.owner} or an admin may change this query.`);
  }
  return row;
}

export const savedQueryHandlers = [
  handle(listSavedQueries, ({ query, actor, services: { db } }) => {
    const ofTopic = query.topic ? eq(savedQueries.topic, query.topic) : undefined;
    const rows = db
      .select()
      .from(savedQueries)
      .where(and(visibleTo(actor), ofTopic))
      .all();
    return pageByKey(
      rows.map((row) => present(row, actor)),
      ({ name, id }) => `${name.toLowerCase()} ${id}`,
      query,
    );
  }),

  handle(createSavedQuery, ({ body, actor, services: { db, clock }, audit }) => {
    checkFilters(body.selection);
    const row = { ...body, id: randomUUID(), ownerId: actor.id, owner: actor.name, createdAt: clock.nowMs() };
    db.insert(savedQueries).values(row).run();
    audit({ target: row.name, after: audited(row) });
    return present(row, actor);
  }),

  handle(updateSavedQuery, ({ params, body, actor, services: { db }, audit }) => {
    const before = requireChangeable(db, params.id, actor);
    const row = { ...before, ...body };
    checkFilters(row.selection);
    db.update(savedQueries).set(row).where(eq(savedQueries.id, row.id)).run();
    audit({ target: before.name, before: audited(before), after: audited(row) });
    return present(row, actor);
  }),

  handle(deleteSavedQuery, ({ params, actor, services: { db }, audit }) => {
    const before = requireChangeable(db, params.id, actor);
    db.delete(savedQueries).where(eq(savedQueries.id, before.id)).run();
    audit({ target: before.name, before: audited(before) });
  }),
];
