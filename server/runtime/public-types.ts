// The build ships this file as the package's types, so it imports nothing and holds only declarations.
/// <reference lib="esnext.disposable" />

export interface GantryOptions {
  /** Where the store is kept. Without it, a temporary folder is made, and removed by `stop()`. */
  dataDir?: string;
  /** Keys as in broker.conf, such as `{ flushDiskType: "SYNC_FLUSH" }`. A bad value rejects. */
  settings?: Record<string, string | number | boolean | undefined>;
  /** Topics to create, with four queues each, if they are missing. Some clients cannot create their own. */
  topics?: readonly string[];
  /** Also serve the web console. */
  console?: boolean;
  /** Creates the console's user `admin`. Without it, use `setupUrl`. */
  adminPassword?: string;
}

export interface Gantry extends AsyncDisposable {
  /** `host:port` for remoting clients, such as the Java client 4.x and ali-ons. */
  readonly namesrvAddr: string;
  /** `host:port` of the broker itself, which clients learn from the name server. */
  readonly brokerAddr: string;
  /** `host:port` for RocketMQ 5's gRPC clients, which call it their endpoint. */
  readonly grpcAddr: string;
  /** Undefined without the console. */
  readonly consoleUrl: string | undefined;
  /** The one-time link that creates the console's first user, if it has none. */
  readonly setupUrl: string | undefined;
  readonly dataDir: string;
  /** Finishes what is in flight, flushes and closes everything. It may be called more than once. */
  stop(): Promise<void>;
}

/** Starts a name server and a broker, on free loopback ports unless `settings` names others. */
export declare function startGantry(options?: GantryOptions): Promise<Gantry>;
