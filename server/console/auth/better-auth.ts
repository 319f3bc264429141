import { drizzleAdapter } from "better-auth/adapters/drizzle";
import { betterAuth } from "better-auth/minimal";
import type { Logger } from "@/server/base/log";
import { accounts, sessions, users, verifications } from "../db/auth";
import type { Database } from "../db/database";

const SESSION_SECONDS = 7 * 24 * 3600;

export interface InstallSecrets {
  cookieSecret: string;
  /** Browsers share cookies between the ports of a host, so each installation names its own. */
  cookiePrefix: string;
}

/** better-auth's HTTP handler is never mounted, so only the calls that `Auth` makes can be reached. */
export function createBetterAuth(db: Database, secrets: InstallSecrets, log: Logger) {
  return betterAuth({
    baseURL: "http://localhost",
    secret: secrets.cookieSecret,
    database: drizzleAdapter(db, {
      provider: "sqlite",
      schema: { user: users, session: sessions, account: accounts, verification: verifications },
    }),
    user: { additionalFields: { role: { type: "string", input: false } } },
    emailAndPassword: { enabled: true, disableSignUp: true },
    session: { expiresIn: SESSION_SECONDS, disableSessionRefresh: true },
    telemetry: { enabled: false },
    rateLimit: { enabled: false },
    advanced: { cookiePrefix: secrets.cookiePrefix, useSecureCookies: false },
    logger: { log: (_level, message) => log.debug(`better-auth: ${message}`) },
  });
}

export type BetterAuth = ReturnType<typeof createBetterAuth>;
