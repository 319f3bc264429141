import { exportSearch, searchMessages } from "@/lib/api/search";
import { getTimeline } from "@/lib/api/timeline";
import type { AdminClient } from "../admin/admin-client";
import { markRedriven } from "../dead-letters/ledger";
import { handle } from "../http/handler";
import { refuseIncomplete } from "../messages/browse";
import { exportResponse } from "../messages/export";
import { search, type SearchQuery, withBody } from "../messages/search";
import { buildTimeline } from "../timeline/timeline";

async function* everyMatch(admin: AdminClient, query: Omit<SearchQuery, "limit">) {
  let cursor: string | undefined;
  do {
    const page = await search(admin, { ...query, limit: 200, cursor });
    refuseIncomplete(page.unreachable);
    yield [];
    for (const item of page.items) {
      const message = await withBody(admin, item);
      if (message) yield [message];
    }
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
}

export const searchHandlers = [
  handle(searchMessages, async ({ query, services }) => {
    const page = await search(services.admin, query);
    return { ...page, items: markRedriven(services.db, page.items) };
  }),

  handle(exportSearch, ({ query, services, signal }) =>
    exportResponse(query.q, query.format, everyMatch(services.admin, query), signal),
  ),

  handle(getTimeline, ({ query, services }) => buildTimeline(services, query)),
];
