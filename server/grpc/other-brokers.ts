import type { z } from "zod";
import type { BrokerCall } from "@/lib/broker-calls/define";
import { grpcEndpointCall, recallCall } from "@/lib/broker-calls/grpc";
import { errorMessage } from "@/server/base/errors";
import type { Broker } from "@/server/broker/broker";
import {
  decodeBody,
  RemotingClient,
  RequestCode,
  ResponseCode,
  splitAddresses,
  throttledWarnings,
  topicRouteSchema,
  type Address,
  type ClientOptions,
  type Command,
  type Connection,
  type QueueData,
} from "@/server/protocol";
import { StatusError } from "./status";

export interface OtherBrokersOptions {
  /** A connection to the embedded name server, if there is one. */
  connectToNameServer: (() => Connection) | undefined;
  outgoing: Pick<ClientOptions, "tls" | "credentials">;
}

export interface Master {
  queues: QueueData;
  remotingAddress: string;
  grpcAddress: Address;
}

export interface ClusterRoute {
  /** Those of other replica groups, and this broker's own while it is a slave. */
  masters: Master[];
  /** Whether the name servers know the topic on any broker but this one, reachable or not. */
  isElsewhere: boolean;
}

/** Two steps of this must fit in the 3 s that clients allow a call. */
const TIMEOUT_MS = 1000;
const CACHE_MS = 1000;
const MAX_CACHED_ROUTES = 10_000;

/** What the name servers and the other brokers say about a topic. */
export class OtherBrokers {
  private readonly client: RemotingClient;
  private readonly embedded: Connection | undefined;
  private readonly cache = new Map<string, Promise<ClusterRoute>>();
  private cachedAtMs = 0;
  private readonly warn;

  constructor(
    private readonly parts: Pick<Broker, "settings" | "role" | "clock" | "log">,
    options: OtherBrokersOptions,
  ) {
    this.client = new RemotingClient({ ...options.outgoing, connectTimeoutMs: TIMEOUT_MS });
    this.embedded = options.connectToNameServer?.();
    this.warn = throttledWarnings(parts.log);
  }

  routeOf(topic: string): Promise<ClusterRoute> {
    const nowMs = this.parts.clock.monotonicMs();
    if (nowMs - this.cachedAtMs > CACHE_MS || this.cache.size >= MAX_CACHED_ROUTES) {
      this.cache.clear();
      this.cachedAtMs = nowMs;
    }
    const route = this.cache.get(topic) ?? this.lookUp(topic);
    this.cache.set(topic, route);
    return route;
  }

  async recall(brokerName: string, topic: string, messageId: string): Promise<boolean> {
    const master = (await this.routeOf(topic)).masters.find(({ queues }) => queues.brokerName === brokerName);
    if (!master)
      throw new StatusError("INTERNAL_SERVER_ERROR", `${brokerName}, which has the message, is out of reach.`);
    return (await this.call(master.remotingAddress, recallCall, { topic, messageId })).isRecalled;
  }

  async close(): Promise<void> {
    this.embedded?.close();
    await this.client.close();
  }

  private async lookUp(topic: string): Promise<ClusterRoute> {
    const { settings, role } = this.parts;
    const request = { code: RequestCode.GET_ROUTEINFO_BY_TOPIC, fields: { topic } };
    const asking = splitAddresses(settings.namesrvAddr).map((address) =>
      this.client.request(address, request, TIMEOUT_MS),
    );
    const answers = await fulfilled([...asking, this.embedded?.request(request, TIMEOUT_MS)]);
    const routes = answers.filter(isSuccess).map(({ body }) => decodeBody(topicRouteSchema, body));
    const queuesByName = new Map(routes.flatMap((route) => route.queueDatas.map((data) => [data.brokerName, data])));
    const groups = routes.flatMap((route) => route.brokerDatas);
    const isOwn = (brokerName: string) => brokerName === settings.brokerName && role.current !== "slave";
    // During a failover the name servers can disagree, so each candidate is asked whether it is the master.
    const candidates = new Map(groups.map(({ brokerAddrs, brokerName }) => [brokerAddrs.get(0), brokerName]));
    const found = await fulfilled(
      Array.from(candidates, ([address, name]) =>
        isOwn(name) ? undefined : this.askMaster(address, queuesByName.get(name)),
      ),
    );
    const masters = [...new Map(found.map((master) => [master.queues.brokerName, master])).values()];
    return {
      masters,
      isElsewhere: groups.some(({ brokerName, brokerAddrs }) => !isOwn(brokerName) || brokerAddrs.size > 1),
    };
  }

  private async askMaster(address: string | undefined, queues: QueueData | undefined): Promise<Master | undefined> {
    if (!address || !queues) return undefined;
    try {
      const { isMaster, ...grpcAddress } = await this.call(address, grpcEndpointCall, {});
      return isMaster ? { queues, remotingAddress: address, grpcAddress } : undefined;
    } catch (error) {
      this.warn(`${queues.brokerName} at ${address} is left out of gRPC routes: ${errorMessage(error)}`);
      return undefined;
    }
  }

  private async call<Input extends z.ZodType, Output extends z.ZodType>(
    address: string,
    { code, output }: BrokerCall<Input, Output>,
    input: z.input<Input>,
  ): Promise<z.output<Output>> {
    const { body } = await this.client.invoke(address, { code, body: JSON.stringify(input) }, TIMEOUT_MS);
    return output.parse(JSON.parse(body.toString()));
  }
}

const isSuccess = (answer: Command) => answer.code === ResponseCode.SUCCESS;

async function fulfilled<Value>(work: (Promise<Value | undefined> | undefined)[]): Promise<Value[]> {
  const results = await Promise.allSettled(work);
  return results.flatMap((result) => (result.status === "fulfilled" && result.value ? [result.value] : []));
}
