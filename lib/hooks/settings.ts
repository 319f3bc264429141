import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { listSettings, updateSettings } from "../api/settings";
import { useRouteMutation } from "./route-mutation";

export const useSettings = (query: { broker?: string; brokerId?: number }) =>
  useQuery({ queryKey: ["settings", query], queryFn: ({ signal }) => api(listSettings, { query, signal }) });

export const useUpdateSettings = () => useRouteMutation(updateSettings, ["settings"]);
