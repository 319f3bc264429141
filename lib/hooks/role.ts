import { createContext, useContext } from "react";
import { hasRole, type Role } from "../roles";

export const RoleContext = createContext<Role>("viewer");

/** Whether to offer an action. The server decides again when it is asked. */
export function useCan(needed: Role): boolean {
  return hasRole(useContext(RoleContext), needed);
}
