import type { Broker } from "@/server/broker/broker";
import { PERM_READ_WRITE } from "@/server/broker/topics";
import { Registrar, type NameServer } from "@/server/namesrv";
import { formatAddress, splitAddresses, type ClientOptions } from "@/server/protocol";

interface Options {
  address: string;
  nameServer?: NameServer;
  client: ClientOptions;
}

/** Registers the broker with its name servers, now and after each change to its topics. */
export async function keepRegistered(
  { settings, topics, admin, clock, log }: Pick<Broker, "settings" | "topics" | "admin" | "clock" | "log">,
  { address, nameServer, client }: Options,
): Promise<Registrar> {
  const isRestricted = () => (settings.brokerPermission & PERM_READ_WRITE) !== PERM_READ_WRITE;
  const registrar = new Registrar({
    embedded: nameServer?.connect(),
    addresses: splitAddresses(settings.namesrvAddr),
    periodMs: settings.registerNameServerPeriod,
    ...{ client, clock, log },
    describe: () => ({
      clusterName: settings.brokerClusterName,
      brokerName: settings.brokerName,
      brokerId: settings.brokerId,
      brokerAddr: address,
      haServerAddr: formatAddress({ host: settings.brokerIP2 || settings.brokerIP1, port: settings.listenPort + 1 }),
      dataVersion: topics.version.current,
      topics: topics
        .all()
        .map((topic) => (isRestricted() ? { ...topic, perm: topic.perm & settings.brokerPermission } : topic)),
    }),
  });
  topics.changed.add(() => void registrar.publish());
  topics.deleted.add((topic) => void registrar.withdraw(topic));
  admin.waits.push(async (kinds) => (kinds.includes("topics") ? registrar.publish() : undefined));
  await registrar.publish();
  return registrar;
}
