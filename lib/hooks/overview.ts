import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { getOverview } from "../api/overview";

export const useOverview = () =>
  useQuery({ queryKey: ["overview"], queryFn: ({ signal }) => api(getOverview, { signal }), refetchInterval: 4000 });
