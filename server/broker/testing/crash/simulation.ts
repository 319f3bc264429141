// Runs the real store and broker on a disk that forgets, crashes them, and checks each restart against a model.
import { silentLogger, type Logger } from "@/server/base/log";
import type { Settings } from "@/server/config/settings";
import { encodeHost } from "@/server/message/host";
import { openStore } from "@/server/store/open-store";
import { repairStore } from "@/server/store/repair/repair";
import { verifyAndRecord, verifyStore } from "@/server/store/repair/verify";
import type { Store, StoreOptions } from "@/server/store/store";
import { openBroker, type Broker } from "../../broker";
import { Refusal } from "../../refusal";
import { delayLevelsMs } from "../../scheduled/delay/route";
import { SimulatedArchive } from "./archiving";
import * as harm from "./bad-days";
import { BAD_DAYS, COPY, STORE, type BadDay, type Running, type Scene, type TailDamage } from "./bad-days";
import { checkDeliveries, checkTables, findMissing } from "./check-broker";
import { checkNothingIsCut, checkRepaired, checkRestored } from "./check-damage";
import { checkStore } from "./check-store";
import { Machine, type Ending, type SimulatedProcess } from "./machine";
import { Model, Violation } from "./model";
import { PopConsumers } from "./pop-consumers";
import { SeededRandom } from "./seeded-random";
import { ARCHIVE_SETTINGS, chooseSettings } from "./settings";
import { watch } from "./watch";
import { Workload } from "./workload";

const STARTS_PER_SEED = 8;
/** One seed in this many has POP consumers. */
const POP_SEEDS = 3;
const WIND_DOWN_SECONDS = 12;
const ENDINGS: Partial<Record<BadDay, Ending[]>> & { none: Ending[] } = {
  none: ["power-cut", "power-cut", "power-cut", "power-cut", "kill", "clean"],
  "tail-damage": ["power-cut", "kill"],
  // A power cut as well can take the only sign that the lost file had been synced.
  "lost-segment": ["kill", "kill", "clean"],
  "restored-file": ["kill", "clean"],
  clock: ["power-cut", "kill", "clean", "clean", "clean"],
};
const ignore = () => {};

export interface Tally {
  crashes: number;
  crashesInRecovery: number;
  livesWithFaults: number;
  records: number;
  cleanups: number;
  popped: number;
  badDays: Record<BadDay, number>;
  repairs: number;
  /** Damage that a start could not tell from a torn write, and so cut, saved and reported. */
  cutAsTorn: number;
  uploads: number;
  crashesInUploads: number;
  restores: number;
}

export interface SimulationMode {
  /** Gives every process this kind of incident. */
  only?: BadDay;
  hasArchive?: boolean;
}

class Simulation {
  private readonly random: SeededRandom;
  private readonly machine: Machine;
  private readonly model = new Model();
  private readonly settings: Settings;
  private readonly log: Logger;
  private readonly scene: Scene;
  private readonly popConsumers: PopConsumers | undefined;
  private readonly only: BadDay | undefined;
  private readonly archive: SimulatedArchive | undefined;
  private stopArchive = async () => {};
  private backup: harm.BackedUpFile | undefined;

  constructor(
    seed: number,
    private readonly tally: Tally,
    private readonly trace: (line: string) => void,
    { only, hasArchive }: SimulationMode,
  ) {
    this.only = only;
    this.random = new SeededRandom(seed);
    this.machine = new Machine(this.random);
    this.scene = { machine: this.machine, model: this.model, random: this.random, trace };
    this.settings = chooseSettings(this.random);
    if (seed % POP_SEEDS === 0) this.popConsumers = new PopConsumers(this.model, this.machine, this.random, trace);
    if (hasArchive) Object.assign(this.settings, ARCHIVE_SETTINGS);
    this.archive = hasArchive ? new SimulatedArchive(this.scene, tally) : undefined;
    const note = (...parts: unknown[]) => this.noteLogLine(parts);
    this.log = { ...silentLogger, warn: note, error: note };
  }

  async run(): Promise<void> {
    this.trace(`${this.settings.flushDiskType}, transient pool ${this.settings.transientStorePoolEnable}`);
    for (let count = 0; count < STARTS_PER_SEED; count++) {
      while (this.random.chance(0.25)) await this.crashInRecovery();
      const badDay = this.only ?? (this.random.chance(0.5) ? this.random.pick(BAD_DAYS) : undefined);
      if (badDay) this.tally.badDays[badDay]++;
      await this.work(await this.start(), badDay);
      if (this.backup) await this.restoreBackup(this.backup);
      if (badDay === "tail-damage") await this.mend(this.damageTail());
      else if (this.machine.disk.stat(COPY)) await this.mend(null);
    }
    await this.windDown(await this.start());
    if (this.only ? this.only === "tail-damage" : this.random.chance(0.3)) await this.repairWithoutCopy();
  }

  /** A start reads only the end of each queue, so the manual asks for `gantry verify` after a file is put back. */
  private async restoreBackup(backup: harm.BackedUpFile): Promise<void> {
    const { machine } = this;
    this.backup = undefined;
    harm.restoreFile(this.scene, backup);
    if (machine.disk.stat(COPY)) return;
    const instance = this.boot();
    await instance.run("verify", verifyAndRecord(this.storeOptions(instance)));
    await instance.run("a sync", machine.disk.syncDirectory(`${STORE}/gantry`));
    machine.end("clean");
  }

  private damageTail(): TailDamage | null {
    const { mappedFileSizeCommitLog, flushDiskType } = this.settings;
    return harm.damageTail(this.scene, mappedFileSizeCommitLog, flushDiskType === "SYNC_FLUSH");
  }

  /** Starts the store on its harmed log, and repairs it. Null if the start cut the damage as a torn tail. */
  private async startAndRepair(damage: TailDamage | null, copyDirectory?: string) {
    const { machine, model } = this;
    let instance = this.boot();
    const store = (await instance.run("recovery", openStore(this.storeOptions(instance)))) as Store;
    this.trace(`after the harm: ${JSON.stringify([store.status(), store.recovery.notes])}`);
    const isKept = checkNothingIsCut(store, model, damage);
    machine.end("kill");
    if (!isKept) {
      this.tally.cutAsTorn++;
      // The backup may have what was cut.
      if (this.archive) this.archive.backedUpTo = null;
      model.syncedEnd = model.acknowledgedEnd = model.answeredEnd = store.positions().written;
      return null;
    }
    instance = this.boot();
    const repairing = repairStore({ ...this.storeOptions(instance), copyDirectory }, () => true);
    const result = (await instance.run("a repair", repairing))!;
    this.trace(`repair: ${JSON.stringify([result.plan.steps, result.plan.lost])}`);
    if (result.outcome === "repaired") this.tally.repairs++;
    machine.end("clean");
    return result;
  }

  /** With a copy of the log at hand, nothing may be lost, so the seed goes on. */
  private async mend(damage: TailDamage | null): Promise<void> {
    if (!this.machine.disk.stat(COPY)) return;
    const result = await this.startAndRepair(damage, COPY);
    if (result) checkRestored(result, this.model);
    this.machine.disk.removeNow(COPY);
  }

  private async repairWithoutCopy(): Promise<void> {
    await this.work(await this.start(), "tail-damage");
    const damage = this.damageTail();
    const result = damage && (await this.startAndRepair(damage));
    if (!result) return;
    const instance = this.boot();
    const store = (await instance.run("recovery", openStore(this.storeOptions(instance)))) as Store;
    await instance.run("the check", checkRepaired(store, this.model, damage, result));
  }

  private async crashInRecovery(): Promise<void> {
    const { machine, random } = this;
    const instance = this.boot();
    const ending = random.chance(0.8) ? "power-cut" : "kill";
    machine.endAfterOperations(random.between(0, random.pick([15, 80])), ending);
    if (random.chance(0.2)) machine.injectFault();
    await instance.run(
      "recovery",
      openStore(this.storeOptions(instance)).catch((error: unknown) => {
        if (!machine.hasFaults && !instance.ending) throw error;
      }),
    );
    machine.end(ending);
    this.tally.crashesInRecovery++;
  }

  private async start(): Promise<Running> {
    const { machine, model, settings, log, random } = this;
    const instance = this.boot();
    if (random.chance(0.05)) {
      const derived = random.pick(["consumequeue", "index"]);
      this.trace(`${derived}/ is removed`);
      await instance.run("a removal", machine.disk.remove(`${STORE}/${derived}`));
      await instance.run(
        "a removal",
        machine.disk.syncDirectory(STORE).catch(() => undefined),
      );
    }
    const store = (await instance.run("recovery", openStore(this.storeOptions(instance)))) as Store;
    this.trace(`recovered ${JSON.stringify(store.positions())} ${JSON.stringify(store.recovery.notes)}`);
    await instance.run("the check", checkStore(store, machine.disk, model));
    checkDeliveries(model);
    store.storeHost = encodeHost("127.0.0.1", 10911);
    store.onCleanup(({ trigger, segments, queues }) => {
      this.tally.cleanups++;
      // The archive also drops a segment whose topics have all been deleted.
      const hasExpired = trigger === "archive" ? queues.length > 0 : segments.some((it) => it.isExpired);
      const isEarly = settings.fileReservedTime > 0 && !model.isTimeInDoubt && hasExpired;
      if (isEarly) machine.violation ??= new Violation("retention", "a segment was deleted as expired within the hour");
    });
    watch(store, machine, model, this.trace);
    if (this.archive && random.chance(0.25)) await this.archive.checkRestore(settings);
    const archive = await this.archive?.open(store, settings, log);
    const broker = openBroker({ store, settings, clock: instance.clock, log });
    checkTables(broker, model);
    this.popConsumers?.connect(broker);
    const workload = new Workload(broker, model, machine, random);
    archive?.backUp({ broker });
    archive?.start(broker);
    this.stopArchive = async () => archive?.stop();
    await this.archive?.check(store);
    return { broker, workload };
  }

  private async work(running: Running, badDay: BadDay | undefined): Promise<void> {
    const { machine, random } = this;
    const { instance, disk } = machine;
    const { broker, workload } = running;
    const ending = random.pick(ENDINGS[badDay ?? "none"] ?? ENDINGS.none);
    if (random.chance(0.5)) await this.checkSendsWork(broker, workload);
    if (ending !== "clean") machine.endAfterOperations(random.between(0, random.pick([60, 1500])), ending);
    if (this.archive) this.archive.faultOdds = random.pick([0, 0, 0.1, 0.5]);
    if (ending !== "clean" && this.archive && random.chance(0.5))
      this.archive.endAfterCalls(random.between(0, 30), ending);
    const faultOdds = badDay ? 0 : random.pick([0, 0.1]);
    const steps = random.between(3, random.pick([10, 10, 50]));
    const badStep = random.between(1, steps);
    for (let left = steps; left > 0 && !instance.ending; left--) {
      if (random.chance(faultOdds)) machine.injectFault();
      if (random.chance(faultOdds / 4)) this.squeeze(broker.store);
      if (random.chance(0.05)) disk.writeBack();
      if (random.chance(0.02)) disk.evict();
      if (badDay === "clock" && random.chance(0.25)) harm.stepClock(this.scene);
      if (left === badStep) await this.strike(running, badDay);
      if (instance.ending) break;
      workload.act();
      if (!instance.ending) this.popConsumers?.act();
      if (random.chance(0.6)) await instance.sleep(random.pick([0, 1, 1, 5, 20, 150]));
    }
    if (badDay === "clock" && ending === "clean" && random.chance(0.5)) await this.checkArrivals(workload);
    if (machine.hasFaults) this.tally.livesWithFaults++;
    if (ending !== "clean") return machine.end(ending);
    if (!machine.hasFaults) return this.stop(broker);
    await instance.run(
      "a stop",
      broker
        .stop()
        .catch(ignore)
        .then(this.stopArchive)
        .then(() => broker.store.close())
        .catch(ignore),
    );
    machine.end("kill");
  }

  private async strike(running: Running, badDay: BadDay | undefined): Promise<void> {
    if (!badDay || badDay === "clock" || badDay === "tail-damage") return;
    if (badDay === "restored-file") return void (this.backup = harm.backUpFile(this.scene));
    this.machine.hasFaults = true;
    if (badDay === "lost-segment") await harm.loseSegment(this.scene, running);
    else if (badDay === "lost-derived-file") harm.loseDerivedFile(this.scene);
    else await harm.runShort(this.scene, running, badDay);
  }

  private async checkArrivals(workload: Workload): Promise<void> {
    const { machine, model } = this;
    workload.isWindingDown = true;
    for (let second = 0; second < WIND_DOWN_SECONDS && findMissing(model); second++) await machine.instance.sleep(1000);
    const missing = findMissing(model);
    if (missing) throw new Violation("arrives", `the ${missing.kind} message ${missing.id} never arrived`);
  }

  /** Lowers the capacity, so that the watermarks force cleanups and refuse sends. */
  private squeeze(store: Store): void {
    this.machine.hasFaults = true;
    const storeCapacityBytes = Math.ceil(store.usage().usedBytes / this.random.pick([0.8, 0.95, 1.5])) + 1;
    Object.assign(this.settings, { storeCapacityBytes });
  }

  private async windDown({ broker, workload }: Running): Promise<void> {
    const { model } = this;
    workload.isWindingDown = true;
    await this.checkSendsWork(broker, workload);
    await this.checkArrivals(workload);
    await this.popConsumers?.drain();
    this.tally.popped += this.popConsumers?.deliveryCount ?? 0;
    await this.archive?.checkCatchesUp();
    await this.stop(broker);
    await this.archive?.checkRestore(this.settings, model.end);
    checkDeliveries(model);
    await this.verify();
    this.tally.records += model.log.length;
  }

  /** What `gantry verify` does: it compares the queue and index files with a rebuild from the log. */
  private async verify(): Promise<void> {
    const instance = this.boot();
    const [fault] = (await instance.run("verify", verifyStore(this.storeOptions(instance))))?.faults ?? [];
    if (fault) throw new Violation("equals-rebuild", `${fault.file}: ${fault.detail}`);
  }

  private async stop(broker: Broker): Promise<void> {
    await this.machine.instance.run(
      "a clean stop",
      broker
        .stop()
        .then(this.stopArchive)
        .then(() => broker.store.close()),
    );
    this.model.syncedEnd = this.model.end;
    this.machine.end("clean");
  }

  private async checkSendsWork({ offsets }: Broker, workload: Workload): Promise<void> {
    const { instance } = this.machine;
    const deadlineMs = instance.clock.monotonicMs() + 10_000;
    while (offsets.overrunTopics.size > 0 && instance.clock.monotonicMs() < deadlineMs) await instance.sleep(10);
    const outcome = await instance.run("a send", workload.send("orders"));
    if (outcome instanceof Refusal) throw new Violation("sends-work", outcome.message);
  }

  private boot(): SimulatedProcess {
    const instance = this.machine.boot();
    Object.assign(this.settings, { storeCapacityBytes: 2 ** 40 });
    instance.onEnd = (ending) => {
      const [unreserved] = this.machine.disk.unreservedWrites();
      if (unreserved)
        throw new Violation("reserved", `${unreserved.path} was written at a hole, ${unreserved.position}`);
      this.trace(`${ending}: appended to ${this.model.end}, synced to ${this.model.syncedEnd}`);
      if (ending === "power-cut") this.model.acknowledgedEnd = 0;
      if (ending === "clean") return;
      this.model.isTimeInDoubt ||= this.machine.clockSteps > 0;
      this.model.crashCount++;
      this.tally.crashes++;
    };
    return instance;
  }

  private storeOptions({ clock }: SimulatedProcess): StoreOptions {
    const { settings, log: logger, machine } = this;
    const levels = delayLevelsMs(settings.messageDelayLevel);
    const recheckBytes = this.random.pick([0, 500, 2 ** 24]);
    return {
      recheckBytes,
      directory: STORE,
      settings,
      disk: machine.disk,
      clock,
      logger,
      delayLevelsMs: levels,
    };
  }

  /** A loss is excused only when the broker reports it, and only on a disk that was made to fail. */
  private noteLogLine(parts: unknown[]): void {
    if (this.machine.instance.ending) return;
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
  popped: 0,
  badDays: Object.fromEntries(BAD_DAYS.map((name) => [name, 0])) as Tally["badDays"],
  repairs: 0,
  cutAsTorn: 0,
  uploads: 0,
  crashesInUploads: 0,
  restores: 0,
});

export const replayCommand = (seed: number, { only, hasArchive }: SimulationMode) =>
  `npm run crashes -- --seed ${seed}${only ? ` --only ${only}` : ""}${hasArchive ? " --archive" : ""}`;

/** Rejects with the first broken promise, and the command that shows it again. */
export async function simulate(
  seed: number,
  tally: Tally,
  trace: (line: string) => void = () => {},
  mode: SimulationMode = {},
) {
  try {
    await new Simulation(seed, tally, trace, mode).run();
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new Error(`Seed ${seed}: ${reason}\nReplay it with: ${replayCommand(seed, mode)}`, { cause });
  }
}
