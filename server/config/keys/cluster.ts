import { addressList, choice, flag, integer, milliseconds } from "../define";

export const clusterKeys = {
  brokerRole: choice(["ASYNC_MASTER", "SYNC_MASTER", "SLAVE"], "ASYNC_MASTER", {
    help: "A SYNC_MASTER answers a send only once a slave has it.",
  }),
  brokerId: integer(0, { help: "0 for a master, and a different number above 0 for each of its slaves." }),
  registerNameServerPeriod: milliseconds(30_000, { help: "How often the broker registers with name servers." }),
  haMasterAddress: addressList({ help: "The master's replication address. Empty asks the name servers." }),
  haSendHeartbeatInterval: milliseconds(5000, { help: "How often an idle replication link shows life." }),
  haHousekeepingInterval: milliseconds(20_000, { help: "Silence after which a replication link is closed." }),
  slaveTimeout: milliseconds(3000, { live: true, help: "How long a SYNC_MASTER waits for a slave." }),
  slaveReadEnable: flag(false, { live: true, help: "Send consumers that are far behind to a slave." }),
  etcdEndpoints: addressList({ help: "The etcd cluster that elects the master. Empty turns failover off." }),
  minInSyncReplicas: integer(1, { min: 1, help: "The smallest in-sync set under failover, the leader included." }),
};
