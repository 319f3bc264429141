import { keepPreviousData, queryOptions, useQueries, useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { getSeries, type SeriesQuery, type SeriesSet } from "../api/metrics";

export type SeriesRequest = Pick<SeriesQuery, "metric"> & Partial<SeriesQuery>;

function refreshIntervalMs(stepMs = 2000): number {
  return Math.min(Math.max(stepMs, 2000), 30_000);
}

function seriesOptions(query: SeriesRequest) {
  return queryOptions({
    queryKey: ["series", query],
    queryFn: ({ signal }) => api(getSeries, { query, signal }),
    refetchInterval: ({ state }) => query.to === undefined && refreshIntervalMs(state.data?.stepMs),
    placeholderData: keepPreviousData,
  });
}

/** A metric's history. It stays live unless `to` is given. */
export function useSeries(query: SeriesRequest) {
  return useQuery(seriesOptions(query));
}

function combine(results: { data: SeriesSet | undefined; error: Error | null }[]) {
  return { sets: results.map(({ data }) => data), error: results.find(({ error }) => error)?.error ?? null };
}

/** Several histories at once. Equal requests are sent once. */
export function useSeriesSets(queries: SeriesRequest[]) {
  const keys = queries.map((query) => JSON.stringify(query));
  const distinct = [...new Map(keys.map((key, index) => [key, queries[index] as SeriesRequest]))];
  const { sets, error } = useQueries({ queries: distinct.map(([, query]) => seriesOptions(query)), combine });
  return { sets: keys.map((key) => sets[distinct.findIndex(([other]) => other === key)]), error };
}

/** The last quarter of an hour, for a sparkline. With `by`, pass the name of the series wanted. */
export function useTrends(query: SeriesRequest): (name?: string) => (number | null)[] {
  const { data } = useSeries({ spanMs: 15 * 60_000, points: 45, limit: 1000, ...query });
  const byName = new Map(data?.series.map(({ name, value }) => [name, value]));
  return (name = "") => byName.get(name) ?? [];
}
