import { grpcEndpointCall, recallCall } from "@/lib/broker-calls/grpc";
import type { Broker } from "@/server/broker/broker";
import { startGrpc } from "@/server/grpc/listener";
import type { NameServer } from "@/server/namesrv";
import { formatAddress } from "@/server/protocol";
import type { Dispatcher } from "@/server/remoting/dispatcher";
import { reachableHost } from "./exposure";
import type { Security } from "./security";

/** The gRPC port, and the remoting calls by which other brokers route their gRPC clients to it. */
export async function startGrpcNode(
  broker: Broker,
  dispatcher: Dispatcher,
  { security, nameServer }: { security: Security; nameServer?: NameServer },
) {
  const { settings, role, delivery } = broker;
  const { access, outgoing } = security;
  const connectToNameServer = nameServer && (() => nameServer.connect());
  const { port, stop } = await startGrpc({ broker, access, outgoing, connectToNameServer });
  dispatcher.call(grpcEndpointCall, () => ({ host: settings.brokerIP1, port, isMaster: role.isMaster }));
  dispatcher.call(recallCall, async ({ topic, messageId }) => ({
    isRecalled: await delivery.recall(topic, messageId),
  }));
  return { address: formatAddress({ host: reachableHost(settings.bindAddress), port }), stop };
}
