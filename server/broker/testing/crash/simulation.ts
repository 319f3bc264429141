// Runs the real store and broker on a disk that forgets, crashes them, and checks each restart against a model.
import { silentLogger, type Logger } from "@/server/base/log";
import type { Settings } from "@/server/config/settings";
import { testSettings } from "@/server/config/testing/settings";
import { encodeHost } from "@/server/message/host";
import { verifyStore } from "@/server/store/forensics/verify";
import { openStore } from "@/server/store/open-store";
import type { Store, StoreOptions } from "@/server/store/store";
import { openBroker, type Broker } from "../../broker";
import { delayLevelsMs } from "../../delay/route";
import { Refusal } from "../../refusal";
import { checkDeliveries, checkTables, findMissing } from "./check-broker";
import { checkStore } from "./check-store";
import { Dice } from "./dice";
import { Machine, type Life } from "./machine";
import { Model, Violation } from "./model";
import { watch } from "./watch";
import { Workload } from "./workload";

const DIRECTORY = "/data/store";
const LIVES = 8;
const WIND_DOWN_SECONDS = 12;

export interface Tally {
  crashes: number;
  crashesInRecovery: number;
  livesWithFaults: number;
  records: number;
  cleanups: number;
}

function chooseSettings(dice: Dice): Settings {
  const mode = dice.pick(["sync", "sync", "async", "async", "transient"]);
  return testSettings({
    flushDiskType: mode === "sync" ? "SYNC_FLUSH" : "ASYNC_FLUSH",
    transientStorePoolEnable: mode === "transient",
    mappedFileSizeCommitLog: dice.pick([4096, 8192, 16_384]),
    mappedFileSizeConsumeQueue: dice.pick([100, 400, 2000]),
    maxHashSlotNum: dice.pick([4, 200]),
    maxIndexNum: dice.pick([30, 300]),
    flushIntervalCommitLog: dice.pick([40, 500]),
    flushCommitLogLeastPages: 0,
    flushIntervalConsumeQueue: dice.pick([60, 1000]),
    flushConsumerOffsetInterval: dice.pick([100, 1000]),
    flushDelayOffsetInterval: dice.pick([150, 10_000]),
    // Everything has expired, but the daily cleanup never comes, in any time zone: only the workload cleans up.
    fileReservedTime: 0,
    deleteWhen: String((new Date(Date.UTC(2026, 0, 15, 12)).getHours() + 12) % 24).padStart(2, "0"),
    messageDelayLevel: "1s 2s 3s",
    transactionTimeOut: 100,
    transactionCheckInterval: dice.pick([200, 900]),
    transactionCheckMax: 3,
  });
}

class Simulation {
  private readonly dice: Dice;
  private readonly machine: Machine;
  private readonly model = new Model();
  private readonly settings: Settings;
  private readonly log: Logger;

  constructor(
    seed: number,
    private readonly tally: Tally,
    private readonly trace: (line: string) => void,
  ) {
    this.dice = new Dice(seed);
    this.machine = new Machine(this.dice);
    this.settings = chooseSettings(this.dice);
    const note = (...parts: unknown[]) => this.noteLogLine(parts);
    this.log = { ...silentLogger, warn: note, error: note };
  }

  async run(): Promise<void> {
    this.trace(`${this.settings.flushDiskType}, transient pool ${this.settings.transientStorePoolEnable}`);
    for (let count = 0; count < LIVES; count++) {
      while (this.dice.chance(0.25)) await this.crashInRecovery();
      await this.work(await this.start());
    }
    await this.windDown(await this.start());
  }

  private async crashInRecovery(): Promise<void> {
    const { machine, dice } = this;
    const life = this.boot();
    const ending = dice.chance(0.8) ? "power-cut" : "kill";
    machine.endAfterOperations(dice.between(0, dice.pick([15, 80])), ending);
    if (dice.chance(0.2)) machine.injectFault();
    await life.run(
      "recovery",
      openStore(this.storeOptions(life)).catch((error: unknown) => {
        if (!machine.hasFaults && !life.ending) throw error;
      }),
    );
    machine.end(ending);
    this.tally.crashesInRecovery++;
  }

  private async start(): Promise<{ broker: Broker; workload: Workload }> {
    const { machine, model, settings, log, dice } = this;
    const life = this.boot();
    if (dice.chance(0.05)) {
      const derived = dice.pick(["consumequeue", "index"]);
      this.trace(`${derived}/ is removed`);
      await life.run("a removal", machine.disk.remove(`${DIRECTORY}/${derived}`));
      await life.run(
        "a removal",
        machine.disk.syncDirectory(DIRECTORY).catch(() => undefined),
      );
    }
    const store = (await life.run("recovery", openStore(this.storeOptions(life)))) as Store;
    this.trace(`recovered ${JSON.stringify(store.positions())} ${JSON.stringify(store.recovery.notes)}`);
    await life.run("the check", checkStore(store, machine.disk, model));
    checkDeliveries(model);
    store.storeHost = encodeHost("127.0.0.1", 10911);
    store.onCleanup(() => this.tally.cleanups++);
    watch(store, life, model, this.trace);
    const broker = openBroker({ store, settings, clock: life.clock, log });
    checkTables(broker, model);
    return { broker, workload: new Workload(broker, model, life, dice) };
  }

  private async work({ broker, workload }: { broker: Broker; workload: Workload }): Promise<void> {
    const { machine, dice } = this;
    const { life, disk } = machine;
    const ending = dice.pick(["power-cut", "power-cut", "power-cut", "power-cut", "kill", "clean"] as const);
    if (dice.chance(0.5)) await this.checkSendsWork(broker, workload);
    if (ending !== "clean") machine.endAfterOperations(dice.between(0, dice.pick([60, 1500])), ending);
    const faultOdds = dice.pick([0, 0, 0.1]);
    for (let left = dice.between(3, dice.pick([10, 10, 50])); left > 0 && !life.ending; left--) {
      if (dice.chance(faultOdds)) machine.injectFault();
      if (dice.chance(faultOdds / 4)) this.squeeze(broker.store);
      if (dice.chance(0.05)) disk.writeBack();
      if (dice.chance(0.02)) disk.evict();
      workload.act();
      if (dice.chance(0.6)) await life.sleep(dice.pick([0, 1, 1, 5, 20, 150]));
    }
    if (machine.hasFaults) this.tally.livesWithFaults++;
    if (ending !== "clean" || machine.hasFaults) return machine.end(ending === "clean" ? "kill" : ending);
    await this.stop(broker);
  }

  /** Lowers the capacity, so that the watermarks force cleanups and refuse sends. */
  private squeeze(store: Store): void {
    this.machine.hasFaults = true;
    const storeCapacityBytes = Math.ceil(store.usage().usedBytes / this.dice.pick([0.8, 0.95, 1.5])) + 1;
    Object.assign(this.settings, { storeCapacityBytes });
  }

  private async windDown({ broker, workload }: { broker: Broker; workload: Workload }): Promise<void> {
    const { machine, model } = this;
    workload.isWindingDown = true;
    await this.checkSendsWork(broker, workload);
    for (let second = 0; second < WIND_DOWN_SECONDS && findMissing(model); second++) await machine.life.sleep(1000);
    const missing = findMissing(model);
    if (missing) throw new Violation("arrives", `the ${missing.kind} message ${missing.id} never arrived`);
    await this.stop(broker);
    checkDeliveries(model);
    await this.verify();
    this.tally.records += model.log.length;
  }

  /** What `gantry verify` does: it holds the queue and index files against a rebuild from the log. */
  private async verify(): Promise<void> {
    const life = this.boot();
    const [fault] = (await life.run("verify", verifyStore(this.storeOptions(life))))?.faults ?? [];
    if (fault) throw new Violation("equals-rebuild", `${fault.file}: ${fault.detail}`);
  }

  private async stop(broker: Broker): Promise<void> {
    await this.machine.life.run(
      "a clean stop",
      broker.stop().then(() => broker.store.close()),
    );
    this.model.syncedEnd = this.model.end;
    this.machine.end("clean");
  }

  private async checkSendsWork({ offsets }: Broker, workload: Workload): Promise<void> {
    const { life } = this.machine;
    const deadlineMs = life.clock.monotonicMs() + 10_000;
    while (offsets.overrunTopics.size > 0 && life.clock.monotonicMs() < deadlineMs) await life.sleep(10);
    const outcome = await life.run("a send", workload.send("orders"));
    if (outcome instanceof Refusal) throw new Violation("sends-work", outcome.message);
  }

  private boot(): Life {
    const life = this.machine.boot();
    Object.assign(this.settings, { storeCapacityBytes: 2 ** 40 });
    life.onEnd = (ending) => {
      const [unreserved] = this.machine.disk.unreservedWrites();
      if (unreserved)
        throw new Violation("reserved", `${unreserved.path} was written at a hole, ${unreserved.position}`);
      this.trace(`${ending}: appended to ${this.model.end}, synced to ${this.model.syncedEnd}`);
      if (ending === "power-cut") this.model.acknowledgedEnd = 0;
      if (ending === "clean") return;
      this.model.crashCount++;
      this.tally.crashes++;
    };
    return life;
  }

  private storeOptions({ clock }: Life): StoreOptions {
    const { settings, log: logger, machine } = this;
    const levels = delayLevelsMs(settings.messageDelayLevel);
    const recheckBytes = this.dice.pick([0, 500, 2 ** 24]);
    return {
      recheckBytes,
      directory: DIRECTORY,
      settings,
      disk: machine.disk,
      clock,
      logger,
      delayLevelsMs: levels,
    };
  }

  /** A loss is excused only when the broker reports it, and only on a disk that was made to fail. */
  private noteLogLine(parts: unknown[]): void {
    if (this.machine.life.ending) return;
    const line = JSON.stringify(parts);
    this.trace(`  log ${line}`);
    const sent = line.includes("is lost") && this.model.sent.get(/M\d{5}/.exec(line)?.[0] ?? "");
    if (sent && this.machine.hasFaults) sent.isReportedLost = true;
  }
}

export const newTally = (): Tally => ({
  crashes: 0,
  crashesInRecovery: 0,
  livesWithFaults: 0,
  records: 0,
  cleanups: 0,
});

/** Rejects with the first broken promise, and the command that shows it again. */
export async function simulate(seed: number, tally = newTally(), trace: (line: string) => void = () => {}) {
  try {
    await new Simulation(seed, tally, trace).run();
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new Error(`Seed ${seed}: ${reason}\nReplay it with: npm run crashes -- --seed ${seed}`, { cause });
  }
}
