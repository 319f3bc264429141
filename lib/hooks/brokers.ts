import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { listBrokers } from "../api/cluster";

export const useBrokers = () =>
  useQuery({ queryKey: ["brokers"], queryFn: ({ signal }) => api(listBrokers, { signal }), refetchInterval: 5000 });
