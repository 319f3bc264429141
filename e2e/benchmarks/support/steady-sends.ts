// Sends at a fixed rate whether or not answers come, so that a stall counts for every send that it delays.
import { Meter } from "@/server/cli/bench/meter";
import { connect, RequestCode, type Connection } from "@/server/protocol";
import type { Product } from "../../support/product";
import { QUEUES, SHAPE } from "./broker";

export async function startSteadySends(product: Product, topic: string, perSecond: number) {
  const meter = new Meter();
  const body = Buffer.alloc(SHAPE.bodyBytes, "x");
  let connection: Connection;
  let timer: NodeJS.Timeout;
  let lastId = "0";
  let number = 0;

  function send(startMs: number): void {
    const i = `KEYS\x01ORD-${number} CUST-${Math.floor(number / 10)}\x02TAGS\x01created`;
    const fields = { a: "steady", b: topic, c: "TBW102", d: 4, e: number++ % QUEUES, f: 0, g: Date.now(), h: 0, i };
    connection.invoke({ code: RequestCode.SEND_MESSAGE_V2, fields, body }, 30_000).then(
      (answer) => {
        meter.succeeded(performance.now() - startMs);
        lastId = answer.fields.string("msgId");
      },
      (error) => meter.failed(error.code ?? error.reason, error.message),
    );
  }

  async function resume(): Promise<void> {
    connection = await connect(product.brokerAddr);
    const [startMs, first] = [performance.now(), number];
    timer = setInterval(() => {
      const nowMs = performance.now();
      while (number - first < ((nowMs - startMs) * perSecond) / 1000) send(nowMs);
    }, 1);
  }

  await resume();
  const stop = () => (clearInterval(timer), void connection.drain());
  return { meter, resume, stop, lastLogOffset: () => parseInt(lastId.slice(-16), 16) };
}
