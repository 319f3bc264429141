import { mkdir, open, readFile, rename } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import { errorCode, errorMessage, GantryError } from "@/server/base/errors";
import { parseRocketmqJson, stringifyRocketmqJson, tableOf } from "@/server/base/rocketmq-json";
import { badRequest } from "@/server/protocol";

export const ORDER_TOPIC_NAMESPACE = "ORDER_TOPIC_CONFIG";
const MAX_FILE_CHARACTERS = 4 * 1024 * 1024;

const fileSchema = z.object({ configTable: tableOf(tableOf(z.string())) });
type Namespaces = Map<string, Map<string, string>>;

/** The name server's namespaces of names and values, kept in RocketMQ's `kvConfig.json`. */
export class KvConfig {
  private lastChange: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly file: string | undefined,
    private namespaces: Namespaces,
  ) {}

  /** Without a file, the values last as long as the process. */
  static async open(file: string | undefined): Promise<KvConfig> {
    if (file === undefined) return new KvConfig(file, new Map());
    try {
      return new KvConfig(file, fileSchema.parse(parseRocketmqJson(await readFile(file))).configTable);
    } catch (error) {
      if (errorCode(error) === "ENOENT") return new KvConfig(file, new Map());
      const cause = error instanceof z.ZodError ? "it has no configTable of text values" : errorMessage(error);
      throw new GantryError("bad-kv-config", `Cannot read ${file}: ${cause}. Correct the file or move it away.`);
    }
  }

  namespace(name: string): ReadonlyMap<string, string> | undefined {
    return this.namespaces.get(name);
  }

  /** An undefined value deletes the key. The change shows once it is saved. */
  set(namespace: string, key: string, value: string | undefined): Promise<void> {
    const change = this.lastChange.then(async () => {
      const values = new Map(this.namespaces.get(namespace));
      if (value !== undefined) values.set(key, value);
      else if (!values.delete(key)) return;
      const namespaces = new Map(this.namespaces).set(namespace, values);
      await this.save(namespaces);
      this.namespaces = namespaces;
    });
    this.lastChange = change.catch(() => undefined);
    return change;
  }

  private async save(configTable: Namespaces): Promise<void> {
    const text = stringifyRocketmqJson({ configTable });
    if (text.length > MAX_FILE_CHARACTERS) {
      throw badRequest(`The KV config is limited to ${MAX_FILE_CHARACTERS} characters in all`);
    }
    if (this.file === undefined) return;
    await mkdir(path.dirname(this.file), { recursive: true });
    const temporary = await open(`${this.file}.tmp`, "w");
    try {
      await temporary.writeFile(text);
      await temporary.sync();
    } finally {
      await temporary.close();
    }
    await rename(`${this.file}.tmp`, this.file);
  }
}
