import { addressList, choice, flag, integer, MIB, milliseconds, text } from "../define";

export const clusterKeys = {
  brokerRole: choice(["ASYNC_MASTER", "SYNC_MASTER", "SLAVE"], "ASYNC_MASTER", {
    help: "A SYNC_MASTER answers a send only once a slave has it. Under failover, etcd decides the role instead.",
  }),
  brokerId: integer(0, { help: "0 for a master, and a different number above 0 for each of its slaves." }),
  registerNameServerPeriod: milliseconds(30_000, { help: "How often the broker registers with name servers." }),
  orderMessageEnable: flag(false, { help: "The name server adds a topic's ORDER_TOPIC_CONFIG entry to its route." }),
  haMasterAddress: addressList({ help: "The master's replication address. Empty asks the name servers." }),
  haSendHeartbeatInterval: milliseconds(5000, { help: "How often an idle link to an Apache broker shows life." }),
  haHousekeepingInterval: milliseconds(20_000, {
    min: 1000,
    help: "Silence after which a replication link is closed.",
  }),
  haSlaveFallbehindMax: integer(256 * MIB, {
    min: 1,
    unit: "bytes",
    live: true,
    help: "A SYNC_MASTER does not wait for a slave that is this far behind.",
  }),
  slaveTimeout: milliseconds(3000, { live: true, help: "How long a send waits for a slave, or for the in-sync set." }),
  slaveReadEnable: flag(false, { live: true, help: "Send consumers that are far behind to a slave." }),
  accessMessageInMemoryMaxRatio: integer(40, {
    max: 100,
    unit: "%",
    live: true,
    help: "A consumer is far behind once the log after it exceeds this share of the machine's memory.",
  }),
  etcdEndpoints: addressList({ help: "The etcd cluster that elects the master. Empty turns failover off." }),
  minInSyncReplicas: integer(1, { min: 1, help: "The smallest in-sync set under failover, the leader included." }),
  leaderLeaseSeconds: integer(5, {
    min: 2,
    max: 300,
    unit: "s",
    help: "How long a silent leader keeps its place. A failover takes about this long.",
  }),
  etcdUsername: text("", { help: "The user to sign in to etcd as, if etcd has authentication on." }),
  etcdPassword: text("", { secret: true, help: "The password of etcdUsername." }),
  etcdTrustCertPath: text("", {
    help: "The authority that signs etcd's certificate, as PEM. It turns TLS to etcd on.",
  }),
  etcdCertPath: text("", { help: "The certificate to show to etcd, as PEM." }),
  etcdKeyPath: text("", { help: "The private key of etcdCertPath, as PEM." }),
};
