import { port } from "../define";

export const grpcKeys = {
  grpcListenPort: port(8081, { help: "The port for RocketMQ 5's gRPC clients. 0 picks a free one." }),
};
