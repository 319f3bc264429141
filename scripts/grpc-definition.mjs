// Turns the .proto files of Apache's rocketmq-client-nodejs into the JSON that server/grpc loads. See NOTICE.
import { createRequire } from "node:module";
import path from "node:path";
import protobuf from "protobufjs";

export function grpcDefinition() {
  const clientPackage = createRequire(import.meta.url).resolve("rocketmq-client-nodejs/package.json");
  const root = new protobuf.Root();
  root.resolvePath = (_origin, file) => path.join(path.dirname(clientPackage), "proto", file);
  root.loadSync("apache/rocketmq/v2/service.proto");

  // A list of pairs has the same bytes as a map, and keeps a property named __proto__, which an object would lose.
  const message = root.lookupType("apache.rocketmq.v2.Message");
  const pair = new protobuf.Type("UserProperty");
  pair.add(new protobuf.Field("name", 1, "string")).add(new protobuf.Field("value", 2, "string"));
  const map = message.fields.userProperties;
  message
    .remove(map)
    .add(pair)
    .add(new protobuf.Field(map.name, map.id, pair.name, "repeated"));
  return JSON.stringify(root.toJSON());
}
