import { host, port, text } from "../define";

export const consoleKeys = {
  consoleHost: host("127.0.0.1", { help: "Address that the console listens on (--console-host)." }),
  consolePort: port(9880, { help: "The console's port (--port). 0 picks a free one." }),
  consoleAccessKey: text("", { help: "Access key with which the console signs requests to other brokers." }),
  consoleSecretKey: text("", { secret: true, help: "The secret of consoleAccessKey." }),
};
