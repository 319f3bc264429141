import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { listAudit } from "../api/audit";
import { api } from "../api/client";
import type { RouteInput } from "../api/define";

export function useAudit(filter: RouteInput<typeof listAudit>["query"]) {
  return useInfiniteQuery({
    queryKey: ["audit", filter],
    queryFn: ({ pageParam, signal }) => api(listAudit, { query: { ...filter, cursor: pageParam }, signal }),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
}
