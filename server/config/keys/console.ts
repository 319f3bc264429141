import { host, integer, port, text } from "../define";

export const consoleKeys = {
  consoleHost: host("127.0.0.1", { help: "Address that the console listens on (--console-host)." }),
  consolePort: port(9880, { help: "The console's port (--port). 0 picks a free one." }),
  consoleAccessKey: text("", { help: "Access key with which the console signs requests to other brokers." }),
  consoleSecretKey: text("", { secret: true, help: "The secret of consoleAccessKey." }),
  consoleSampleIntervalMs: integer(5000, {
    unit: "ms",
    min: 200,
    max: 60_000,
    help: "How often the console samples each broker for its charts.",
  }),
};
