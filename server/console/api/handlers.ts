import type { Handler } from "../http/handler";
import { auditHandlers } from "./audit";
import { clusterHandlers } from "./cluster";
import { metricHandlers } from "./metrics";
import { pendingHandlers } from "./pending";
import { sessionHandlers } from "./session";
import { tokenHandlers } from "./tokens";
import { userHandlers } from "./users";

/** Every route of the console, a feature to a line. */
export const handlers: Handler[] = [
  // Accounts
  ...sessionHandlers,
  ...userHandlers,
  ...tokenHandlers,
  ...auditHandlers,
  ...metricHandlers,
  // Brokers
  ...clusterHandlers,
  ...pendingHandlers,
];
