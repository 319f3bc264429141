import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { listSuggestions } from "../api/suggestions";

export function useSuggestions(q: string) {
  return useQuery({
    queryKey: ["suggestions", q],
    queryFn: ({ signal }) => api(listSuggestions, { query: { q }, signal }),
    enabled: q !== "",
    placeholderData: keepPreviousData,
  });
}
