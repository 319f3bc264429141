import { z } from "zod";
import { defineCall } from "./define";

/** Name servers know only a broker's remoting address, so a broker that gives out gRPC routes asks the others. */
export const grpcEndpointCall = defineCall({
  code: 28500,
  name: "grpc.endpoint",
  access: "read",
  input: z.object({}),
  output: z.object({ host: z.string(), port: z.int(), isMaster: z.boolean() }),
});

/** Clients send a recall to the broker that they first dialled, which passes it to the one that holds the message. */
export const recallCall = defineCall({
  code: 28501,
  name: "grpc.recall",
  access: "write",
  input: z.object({ topic: z.string(), messageId: z.string() }),
  output: z.object({ isRecalled: z.boolean() }),
});
