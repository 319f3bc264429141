import { isIP } from "node:net";
import { Right } from "@/server/broker/access/principal";
import type { Broker } from "@/server/broker/broker";
import { AUTO_CREATE_TOPIC } from "@/server/broker/names";
import { PERM_READ, PERM_WRITE } from "@/server/broker/topics";
import { javaHash } from "@/server/message/java-hash";
import type { Address, QueueData } from "@/server/protocol";
import type { Caller } from "./caller";
import type { Endpoints, GroupRequest, MessageQueue, MessageType, Resource, RouteRequest } from "./messages";
import type { OtherBrokers } from "./other-brokers";
import { groupOf, StatusError, topicOf } from "./status";

interface Place {
  queues: Omit<QueueData, "topicSysFlag">;
  endpoints: Endpoints;
}

/** Topics have no type here: each takes all four. */
const MESSAGE_TYPES: MessageType[] = ["NORMAL", "FIFO", "DELAY", "TRANSACTION"];
const ASSIGNMENT_IDS = 1_000_000;

function endpointsOf(address: Address): Endpoints {
  const family = isIP(address.host);
  return { scheme: family === 4 ? "IPv4" : family === 6 ? "IPv6" : "DOMAIN_NAME", addresses: [address] };
}

function queueAt({ queues, endpoints }: Place, topic: Resource | null, id: number): MessageQueue {
  const canRead = queues.perm & PERM_READ && id < queues.readQueueNums;
  const canWrite = queues.perm & PERM_WRITE && id < queues.writeQueueNums;
  const permission = canRead && canWrite ? "READ_WRITE" : canRead ? "READ" : canWrite ? "WRITE" : "NONE";
  const broker = { name: queues.brokerName, id: 0, endpoints };
  return { topic, id, permission, broker, acceptMessageTypes: MESSAGE_TYPES };
}

/** Tells clients which masters have a topic. They then talk to each of those directly. */
export class Routes {
  constructor(
    private readonly parts: Pick<Broker, "settings" | "role" | "topics" | "groups">,
    private readonly others: OtherBrokers,
    private readonly ownPort: number,
  ) {}

  async route(caller: Caller, request: RouteRequest): Promise<{ messageQueues: MessageQueue[] }> {
    const topic = topicOf(request.topic);
    caller.authenticate().requireTopic(topic, Right.either);
    const messageQueues = (await this.placesOf(topic, request.endpoints)).flatMap((place) => {
      const length = Math.max(place.queues.readQueueNums, place.queues.writeQueueNums);
      return Array.from({ length }, (_, id) => queueAt(place, request.topic, id));
    });
    return { messageQueues };
  }

  /**
   * One assignment a master, since a receive reads all of its queues. The negative id says so, and is made from the
   * address because Node's push consumer follows a failover only if the id changes.
   */
  async assign(caller: Caller, request: RouteRequest & GroupRequest) {
    const [topic, group] = [topicOf(request.topic), groupOf(request.group)];
    const principal = caller.authenticate();
    principal.requireTopic(topic, Right.subscribe);
    principal.requireGroup(group);
    const places = await this.placesOf(topic, request.endpoints);
    const idOf = ({ endpoints }: Place) =>
      -1 - (Math.abs(javaHash(JSON.stringify(endpoints.addresses))) % ASSIGNMENT_IDS);
    const readable = places.filter(({ queues }) => queues.perm & PERM_READ && queues.readQueueNums > 0);
    return { assignments: readable.map((place) => ({ messageQueue: queueAt(place, request.topic, idOf(place)) })) };
  }

  /** As on the remoting protocol, a topic that does not exist is routed like the template, and made by its first send. */
  private async placesOf(topic: string, dialled: Endpoints | null): Promise<Place[]> {
    for (const name of [topic, AUTO_CREATE_TOPIC]) {
      const { masters, isElsewhere } = await this.others.routeOf(name);
      const places = masters.map(({ queues, grpcAddress }) => ({ queues, endpoints: endpointsOf(grpcAddress) }));
      const all = [...places, ...this.ownPlace(name, isElsewhere ? null : dialled)];
      // Every broker gives the same order, because clients hash a message group to a position in it.
      if (all.length > 0) return all.sort((left, right) => (left.queues.brokerName < right.queues.brokerName ? -1 : 1));
      if (isElsewhere)
        throw new StatusError("INTERNAL_SERVER_ERROR", `No master of ${topic} can be reached over gRPC now.`);
    }
    throw new StatusError(
      "TOPIC_NOT_FOUND",
      `The topic ${topic} does not exist. Create it, or set autoCreateTopicEnable.`,
    );
  }

  /** A broker on its own answers with the address that the client dialled, which works through a mapped port too. */
  private ownPlace(topic: string, dialled: Endpoints | null): Place[] {
    const { settings, role, topics } = this.parts;
    const config = topics.get(topic);
    if (!config || role.current === "slave") return [];
    const queues = { ...config, brokerName: settings.brokerName, perm: config.perm & settings.brokerPermission };
    const isAlone = dialled !== null && dialled.addresses.length > 0 && settings.namesrvAddr === "";
    return [{ queues, endpoints: isAlone ? dialled : endpointsOf({ host: settings.brokerIP1, port: this.ownPort }) }];
  }
}
