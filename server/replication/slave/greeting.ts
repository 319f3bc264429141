import { randomUUID } from "node:crypto";
import { crc32 } from "node:zlib";
import type { Credentials } from "@/server/protocol";
import { commonEnd, lastEpochOf } from "../epochs";
import { readTail } from "../log-reading";
import { HANDSHAKE_VERSION, proofOf, ReplicaRefusal, type Notice, type NoticeOf, type Tail } from "../notices";
import type { Parts } from "../parts";
import type { Frame, Wire } from "../wire";

export interface GreetingOptions {
  credentials: Credentials | undefined;
  /** Under failover, the newest epoch that etcd has shown. */
  knownEpoch: number | undefined;
}

async function expectFromMaster<Kind extends Notice["kind"]>(wire: Wire, kind: Kind): Promise<NoticeOf<Kind>> {
  const notice: Notice = await wire.expect<Notice["kind"]>(kind, "refusal");
  if (notice.kind === "refusal") throw new ReplicaRefusal(notice.problem, notice.message);
  return notice as NoticeOf<Kind>;
}

/** Resolves with a Gantry master's challenge, or with undefined for a master that speaks only RocketMQ's protocol. */
export async function probe(wire: Wire): Promise<NoticeOf<"challenge"> | undefined> {
  wire.sendProbe();
  const answer = await wire.next();
  if (answer.kind === "refusal") throw new ReplicaRefusal(answer.problem, answer.message);
  return answer.kind === "challenge" ? answer : undefined;
}

/** Shakes hands with a Gantry master, and resolves with its broker address and where it will start. */
export async function greetGantry(
  wire: Wire,
  nonce: string,
  parts: Parts,
  { credentials, knownEpoch }: GreetingOptions,
) {
  const { store, file, settings, self } = parts;
  const epoch = Math.max(knownEpoch ?? 0, lastEpochOf(file.content.epochs));
  wire.sendNotice({
    kind: "hello",
    version: HANDSHAKE_VERSION,
    ...(credentials && { accessKey: credentials.accessKey, proof: proofOf(credentials.secretKey, nonce) }),
    ...{ brokerName: settings.brokerName, brokerAddr: self.brokerAddr, memberId: file.content.memberId },
    ...{ canLead: knownEpoch !== undefined, epoch, segmentBytes: store.geometry.segmentBytes },
  });
  const offer = await expectFromMaster(wire, "offer");
  if (knownEpoch !== undefined && lastEpochOf(offer.epochs) < epoch) {
    throw new ReplicaRefusal(null, `It leads epoch ${lastEpochOf(offer.epochs)}, and this replica has seen ${epoch}.`);
  }
  await setAsideUnconfirmed(offer, parts);
  const { min, committed } = store.positions();
  wire.sendNotice({ kind: "position", minLogOffset: min, endLogOffset: committed, tail: await readTail(store) });
  const { startLogOffset } = await expectFromMaster(wire, "welcome");
  await file.save({ epochs: offer.epochs });
  return { brokerAddr: offer.brokerAddr, startLogOffset };
}

/** Removes what an earlier leader wrote and the present one never had. The epochs prove that nobody was promised it. */
async function setAsideUnconfirmed(offer: NoticeOf<"offer">, parts: Parts): Promise<void> {
  const { store, file, log } = parts;
  const { min, written } = store.positions();
  const agreedEnd = commonEnd({ epochs: file.content.epochs, endLogOffset: written }, offer);
  if (agreedEnd === undefined) return;
  const leaderDeletions = new Map(offer.deletions);
  const [deletedAlone] =
    [...store.topicDeletions()].find(
      ([topic, logOffset]) => logOffset > Math.max(min, offer.minLogOffset, leaderDeletions.get(topic) ?? 0),
    ) ?? [];
  if (agreedEnd < written && agreedEnd >= min) {
    const { lengthBytes, savedAs } = await store.truncate(agreedEnd);
    log.warn(
      `Set aside ${lengthBytes} bytes from log offset ${agreedEnd}, which were never acknowledged, in ${savedAs}`,
    );
  }
  if (deletedAlone === undefined) return;
  await discardLog(parts);
  throw new Error(
    `Its deletion of the topic ${deletedAlone} never reached the new leader, so it is copying the log afresh.`,
  );
}

/** The new identity comes first, so that an emptied log is never taken for an in-sync one. */
export async function discardLog({ store, file }: Parts): Promise<void> {
  await file.save({ memberId: randomUUID(), epochs: [] });
  await store.reset();
}

/**
 * An Apache master checks nothing. So the slave asks for its own tail again, and compares.
 * Resolves with the first frame that lies beyond what it holds, if one came with the tail.
 */
export async function greetApache(wire: Wire, { store }: Parts): Promise<Frame | undefined> {
  const tail = await readTail(store);
  const end = store.positions().committed;
  // Offset 0 would ask for the master's last segment. A record's first byte is always 0.
  const from = tail ? Math.max(1, tail.logOffset) : 0;
  wire.sendOffset(from);
  if (!tail) return undefined;
  const received: Buffer[] = [Buffer.alloc(from - tail.logOffset)];
  for (let reached = from; ;) {
    const frame = await wire.next();
    if (frame.kind !== "bytes" || frame.logOffset !== reached) throw missingTail(reached, from, end);
    if (reached < tail.logOffset + tail.length) received.push(frame.bytes);
    reached += frame.bytes.length;
    if (reached < end) continue;
    checkTail(tail, Buffer.concat(received), end);
    return reached > end
      ? { kind: "bytes", logOffset: end, bytes: frame.bytes.subarray(end - frame.logOffset) }
      : undefined;
  }
}

function checkTail(tail: Tail, received: Buffer, end: number): void {
  if (crc32(received.subarray(0, tail.length)) === tail.crc32) return;
  throw new ReplicaRefusal("diverged", `The slave's log differs from the master's before offset ${end}.`);
}

function missingTail(reached: number, from: number, end: number): ReplicaRefusal {
  return reached > from
    ? new ReplicaRefusal("diverged", `The slave's log ends at ${end}, past the master's end at ${reached}.`)
    : new ReplicaRefusal(
        "behind-retention",
        `The master has nothing at offset ${from}: it no longer retains it, or its log is another.`,
      );
}
