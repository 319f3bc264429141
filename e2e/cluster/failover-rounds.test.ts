// FAILOVER_ROUNDS=50 runs it for longer, with the default lease, and prints how long each kind of failover took.
import { afterAll, expect, it, onTestFinished } from "vitest";
import { startEtcd } from "../support/etcd";
import { cleanUp, startProduct } from "../support/product";
import { checkHistory } from "./history";
import { eventually, ReplicaGroup, type Member } from "./replica-group";
import { QUEUE_IDS, TOPIC, Workload } from "./workload";

const FAULTS: Record<string, (leader: Member) => unknown> = {
  killed: (leader) => leader.product.stop("SIGKILL"),
  paused: (leader) => leader.signal("SIGSTOP"),
  "cut off from etcd and followers": (leader) => (leader.toEtcd.cut(), leader.toFollowers.cut()),
  "cut off from etcd": (leader) => leader.toEtcd.cut(),
  "cut off from followers": (leader) => leader.toFollowers.cut(),
};
const isLongRun = process.env.FAILOVER_ROUNDS !== undefined;
const ROUNDS = Number(process.env.FAILOVER_ROUNDS ?? 4);
const SENDS_BETWEEN_FAULTS = 100;

afterAll(cleanUp);

async function startGroup() {
  const [etcd, nameServer] = await Promise.all([startEtcd(), startProduct({ command: ["namesrv"] })]);
  onTestFinished(etcd.stop);
  const settings = {
    minInSyncReplicas: 2,
    mappedFileSizeCommitLog: 1024 * 1024,
    ...(!isLongRun && { leaderLeaseSeconds: 2 }),
  };
  const group = await ReplicaGroup.start({
    etcdAddr: etcd.address,
    namesrvAddr: nameServer.namesrvAddr,
    size: 3,
    settings,
  });
  onTestFinished(() => group.close());
  await eventually(async () => (await (await group.settled()).leader.client()).createTopic(TOPIC, QUEUE_IDS.length));
  const load = new Workload(
    nameServer.namesrvAddr,
    group.members.map(({ address }) => address),
  );
  onTestFinished(() => load.close());
  return { group, load };
}

/** Resolves with the time from the fault to another broker's first acknowledgement. */
async function failOver(group: ReplicaGroup, load: Workload, inflict: (leader: Member) => unknown): Promise<number> {
  const wanted = load.acknowledged.length + SENDS_BETWEEN_FAULTS;
  await eventually(() => expect(load.acknowledged.length).toBeGreaterThan(wanted));
  const { leader } = await group.settled();
  const faultAtMs = performance.now();
  await inflict(leader);
  const bySuccessor = () =>
    load.acknowledged.find(({ broker, sentAtMs }) => sentAtMs > faultAtMs && broker !== leader.address);
  await eventually(() => expect(bySuccessor()).toBeDefined());
  await eventually(() => expect(load.routedTo ?? leader.address).not.toBe(leader.address));
  await leader.heal();
  return bySuccessor()!.answeredAtMs - faultAtMs;
}

it(
  "keeps every promise while the leader is killed, paused and cut off under load",
  { timeout: 120_000 + ROUNDS * 60_000 },
  async () => {
    const { group, load } = await startGroup();
    const kinds = Object.keys(FAULTS);
    const seconds = Object.fromEntries(kinds.map((kind): [string, string[]] => [kind, []]));
    for (let round = 0; round < ROUNDS; round++) {
      const kind = kinds[round % kinds.length];
      seconds[kind].push(((await failOver(group, load, FAULTS[kind])) / 1000).toFixed(1));
    }
    await load.stop();
    await group.settled();
    const final = await eventually(async () => {
      const logs = await Promise.all(group.members.map(({ address }) => load.readAll(address)));
      expect(new Set(logs.map((log) => log.length)).size).toBe(1);
      return logs;
    });
    const { acknowledged, read } = load;
    if (isLongRun)
      console.log({ acknowledged: acknowledged.length, read: read.length, stored: final[0].length, seconds });
    expect(read.length).toBeGreaterThan(0);
    expect(checkHistory({ acknowledged, read, final }).slice(0, 20)).toEqual([]);
  },
);
