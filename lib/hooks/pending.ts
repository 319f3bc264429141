import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import type { Unreachable } from "../api/common";
import { checkTransaction, getPendingSummary, listDelayed, listTransactions } from "../api/pending";
import { useRouteMutation } from "./route-mutation";

const REFRESH_MS = 3000;
/** A refresh fetches every loaded page again, so a long list stays still. */
const MAX_REFRESHED_PAGES = 4;

interface ListPage<Item> {
  items: Item[];
  nextCursor: string | null;
  unreachable: Unreachable[];
}

function usePendingList<Item>(key: string[], fetchPage: (cursor: string | null) => Promise<ListPage<Item>>) {
  return useInfiniteQuery({
    queryKey: ["pending", ...key],
    queryFn: ({ pageParam }) => fetchPage(pageParam),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => ((state.data?.pages.length ?? 0) <= MAX_REFRESHED_PAGES ? REFRESH_MS : false),
  });
}

export function usePendingSummary() {
  return useQuery({
    queryKey: ["pending", "summary"],
    queryFn: ({ signal }) => api(getPendingSummary, { query: {}, signal }),
    refetchInterval: REFRESH_MS,
  });
}

export const useDelayedMessages = (q: string) =>
  usePendingList(["delayed", q], (cursor) => api(listDelayed, { query: { q, cursor } }));

export const usePendingTransactions = (list: "open" | "set-aside", q: string) =>
  usePendingList([list, q], (cursor) => api(listTransactions, { query: { list, q, cursor } }));

export const useCheckTransaction = () => useRouteMutation(checkTransaction, ["pending"]);
