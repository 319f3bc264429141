import { getPrometheusMetrics, getSeries } from "@/lib/api/metrics";
import { GantryError } from "@/server/base/errors";
import { toPrometheus } from "../history/prometheus";
import { sampleBroker } from "../history/sample-broker";
import { handle } from "../http/handler";

function nullIfDown(error: unknown): null {
  if (error instanceof GantryError) return null;
  throw error;
}

export const metricHandlers = [
  handle(getSeries, ({ query, services }) => services.history.series(query)),

  handle(getPrometheusMetrics, async ({ services: { admin } }) => {
    const nodes = await admin.nodes();
    const scraped = await Promise.all(
      nodes.map(async (node) => ({ node, sample: await sampleBroker(admin, node).catch(nullIfDown) })),
    );
    const { text, contentType } = await toPrometheus(scraped);
    return new Response(text, { headers: { "content-type": contentType } });
  }),
];
