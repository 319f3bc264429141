import { type QueryKey, useMutation, useQueryClient } from "@tanstack/react-query";
import { api } from "../api/client";
import type { Route, RouteInput, RouteResponse } from "../api/define";

/** Calls a route that changes something, then refreshes the queries under these keys, even after a partial failure. */
export function useRouteMutation<R extends Route>(route: R, ...staleKeys: QueryKey[]) {
  const client = useQueryClient();
  const call = api as (route: R, input: RouteInput<R>) => Promise<RouteResponse<R>>;
  return useMutation({
    mutationFn: (input: RouteInput<R>) => call(route, input),
    onSettled: () => staleKeys.forEach((queryKey) => void client.invalidateQueries({ queryKey })),
  });
}
