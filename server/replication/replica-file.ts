import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { StoreMetadata } from "@/server/store/store";
import { epochSchema } from "./epochs";

const FILE_NAME = "gantry/replication.json";

const contentSchema = z.object({
  version: z.literal(1),
  /** Names this copy of the log in the in-sync set. */
  memberId: z.string(),
  fingerprint: z.string(),
  epochs: z.array(epochSchema),
  /** The replicas that this master has fed, so that one is still missed after a restart. */
  replicas: z.array(
    z.object({ id: z.string(), address: z.string(), kind: z.enum(["gantry", "apache"]), lastContactAt: z.number() }),
  ),
});
type Content = z.infer<typeof contentSchema>;

/** What replication keeps in the store. */
export class ReplicaFile {
  private current: Content;

  /**
   * The fingerprint differs for a copy of the store's folder. A copy or a restored backup may lack
   * acknowledged messages, so it must not inherit the original's place in the in-sync set.
   */
  constructor(
    private readonly store: StoreMetadata,
    fingerprint: string,
  ) {
    const saved = store.loadMetadata(FILE_NAME, (text) => contentSchema.parse(JSON.parse(text))).value;
    this.current =
      saved?.fingerprint === fingerprint
        ? saved
        : { version: 1, memberId: randomUUID(), fingerprint, epochs: saved?.epochs ?? [], replicas: [] };
  }

  get content(): Readonly<Content> {
    return this.current;
  }

  save(changes: Partial<Pick<Content, "memberId" | "epochs" | "replicas">> = {}): Promise<void> {
    this.current = { ...this.current, ...changes };
    return this.store.saveMetadata(FILE_NAME, JSON.stringify(this.current));
  }
}
