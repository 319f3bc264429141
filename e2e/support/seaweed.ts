// A real S3 server on free ports of this machine. `npm test` installs it.
import { CreateBucketCommand, PutObjectCommand, S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findSeaweed } from "@/scripts/system-tools.mjs";
import { freePorts } from "./etcd";
import { temporaryFolder } from "./product";

const HOST = "127.0.0.1";
export const BUCKET = "queues";
const KEYS = { accessKeyId: "gantry-test", secretAccessKey: "gantry-test-secret" };
const PORTS = ["master", "volume", "filer", "s3"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
const START_MS = 60_000;

export const hasSeaweed = findSeaweed() !== undefined;

const running = new Set<ChildProcess>();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

async function end(child: ChildProcess | undefined): Promise<void> {
  if (!child || !running.has(child)) return;
  child.kill("SIGKILL");
  await once(child, "close");
}

export class Seaweed {
  readonly endpoint: string;
  /** For a broker's process. With these, the SDK looks nowhere else for credentials. */
  readonly env = {
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_PROFILE: undefined,
  };
  private readonly folder = temporaryFolder();
  private master: ChildProcess | undefined;
  private child: ChildProcess | undefined;
  private output = "";

  constructor(private readonly ports: number[]) {
    this.endpoint = `http://${HOST}:${ports[PORTS.indexOf("s3.port")]}`;
  }

  settings(prefix: string) {
    return { archiveUrl: `s3://${BUCKET}/${prefix}`, archiveEndpoint: this.endpoint };
  }

  /** Starts it on the data and ports that it had, and does not wait for it. */
  spawn(): void {
    const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
    const config = path.join(this.folder, "s3.json");
    writeFileSync(config, JSON.stringify({ identities: [{ name: "broker", credentials, actions: ["Admin"] }] }));
    this.master ??= this.run({ volume: false, "master.peers": "none", "master.volumeSizeLimitMB": 4096 });
    this.child = this.run({
      ...{
        master: false,
        "master.peers": `${HOST}:${this.ports[0]}.${this.ports[1]}`,
        "volume.max": 16,
        "volume.minFreeSpace": "64MiB",
      },
      ...{ s3: true, "s3.config": config, "s3.iam": false, "s3.port.iceberg": 0 },
      ...{
        "s3.localSocket": path.join(this.folder, "s3.sock"),
        "filer.localSocket": path.join(this.folder, "filer.sock"),
      },
    });
  }

  client(options: S3ClientConfig = {}): S3Client {
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
    const { endpoint } = this;
    const place = { endpoint, region: "us-east-1", forcePathStyle: true, credentials: KEYS };
    return new S3Client({ ...place, maxAttempts: 1, responseChecksumValidation: "WHEN_REQUIRED", ...options });
  }

  /** Resolves once it takes an object. */
  async ready(): Promise<void> {
    const client = this.client();
    const attempt = async () => {
      await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch(() => {});
      return client.send(new PutObjectCommand({ Bucket: BUCKET, Key: "ready", Body: "ready" })).catch(() => null);
    };
    try {
      for (const untilMs = Date.now() + START_MS; !(await attempt()); await sleep(100)) {
        if (Date.now() > untilMs || !running.has(this.child!) || !running.has(this.master!))
          throw new Error(`SeaweedFS did not start: ${this.output}`);
      }
    } finally {
      client.destroy();
    }
  }

  /** Kills all that holds or serves data. The master holds none, and would refuse writes for 15 s after a restart. */
  kill(): Promise<void> {
    return end(this.child);
  }

  async stop(): Promise<void> {
    await Promise.all([end(this.child), end(this.master)]);
    for (const [index, name] of PORTS.entries())
      rmSync(`/tmp/seaweedfs-${name.split(".")[0]}-grpc-${this.ports[index]}.sock`, { force: true });
  }

  private run(ownFlags: Record<string, string | number | boolean>): ChildProcess {
    const flags = {
      ...Object.fromEntries(PORTS.map((name, index) => [name, this.ports[index]])),
      // Left alone, it would listen on the machine's outside address.
      ...{ dir: this.folder, ip: HOST, "ip.bind": HOST, "master.telemetry": false, ...ownFlags },
    };
    const args = ["server", ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)];
    const child = spawn(findSeaweed()!, args, { cwd: this.folder, stdio: ["ignore", "ignore", "pipe"] });
    running.add(child);
    child.on("close", () => running.delete(child));
    child.stderr.on("data", (text) => (this.output = (this.output + text).slice(-4000)));
    return child;
  }
}

export async function startSeaweed(attempts = 3): Promise<Seaweed> {
  const seaweed = new Seaweed(await freePorts(PORTS.length));
  seaweed.spawn();
  try {
    await seaweed.ready();
    return seaweed;
  } catch (error) {
    await seaweed.stop();
    // Another test may have taken a port in the meantime.
    if (attempts > 1 && /already in use/.test(String(error))) return startSeaweed(attempts - 1);
    throw error;
  }
}
