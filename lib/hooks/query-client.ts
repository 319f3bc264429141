import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { ApiError } from "../api/client";
import { sessionKey } from "./session";

export function createQueryClient(): QueryClient {
  // Asking again who is signed in sends a user whose session has ended to the sign-in page.
  function onError(error: Error): void {
    if (error instanceof ApiError && error.status === 401) void client.invalidateQueries({ queryKey: sessionKey });
  }
  const client = new QueryClient({
    queryCache: new QueryCache({ onError }),
    mutationCache: new MutationCache({ onError }),
    defaultOptions: {
      // A console on loopback works while the machine is offline.
      mutations: { networkMode: "always" },
      queries: {
        networkMode: "always",
        staleTime: 1000,
        retry: (failures, error) => failures < 1 && error instanceof ApiError && error.status === 0,
      },
    },
  });
  return client;
}
