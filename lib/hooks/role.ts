import { createContext, useContext } from "react";

const ranks = { viewer: 0, operator: 1, admin: 2 };
export type Role = keyof typeof ranks;

export const RoleContext = createContext<Role>("viewer");

/** Whether to offer an action. The server decides again when it is asked. */
export function useCan(needed: Role): boolean {
  return ranks[useContext(RoleContext)] >= ranks[needed];
}
