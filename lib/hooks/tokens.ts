import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { createToken, deleteToken, listTokens } from "../api/tokens";
import { useRouteMutation } from "./route-mutation";

const tokensKey = ["tokens"];

export const useTokens = () => useQuery({ queryKey: tokensKey, queryFn: () => api(listTokens) });
export const useCreateToken = () => useRouteMutation(createToken, tokensKey);
export const useDeleteToken = () => useRouteMutation(deleteToken, tokensKey);
