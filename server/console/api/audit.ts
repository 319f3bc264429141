import { listAudit } from "@/lib/api/audit";
import { handle } from "../http/handler";

export const auditHandlers = [handle(listAudit, ({ query, services }) => services.audit.list(query))];
