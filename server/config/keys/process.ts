import { LOG_LEVELS } from "@/server/base/log";
import { addressList, choice, flag, host, port } from "../define";

export const processKeys = {
  bindAddress: host("127.0.0.1", { help: "Address that the broker and the name server listen on (--host)." }),
  brokerIP1: host("127.0.0.1", { help: "Address that clients are told to connect to. Message ids contain it." }),
  brokerIP2: host("", { help: "Address that replicas are told to connect to. Empty means brokerIP1." }),
  listenPort: port(10911, {
    help: "The broker's port. The VIP channel is 2 below it and replication 1 above. 0 picks free ports.",
  }),
  namesrvListenPort: port(9876, { help: "The embedded name server's port (--namesrv-port). 0 picks a free one." }),
  namesrvAddr: addressList({ help: "Further name servers to register with." }),
  allowAnonymous: flag(false, { help: "Listen beyond loopback without access control (--allow-anonymous)." }),
  logLevel: choice(LOG_LEVELS, "info", { help: "The least serious kind of event that is logged." }),
};
