import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { pino, type Logger as PinoLogger } from "pino";

export type Logger = Pick<PinoLogger, "debug" | "info" | "warn" | "error">;

export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const STDERR = 2;

function asSentence(json: string): string {
  const { time, level, msg, err, ...fields } = JSON.parse(json) as Record<string, unknown> & { err?: Error };
  const details = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : "";
  return `${String(time)} ${String(level).padEnd(5)} ${String(msg)}${details}${err ? `\n${err.stack}` : ""}\n`;
}

/** Logs to standard error: sentences on a terminal, JSON lines elsewhere. It works in a worker thread too. */
export function createLogger(level: LogLevel): Logger {
  const isTerminal = isatty(STDERR);
  const write = (line: string) => {
    try {
      writeSync(STDERR, isTerminal ? asSentence(line) : line);
    } catch {
      // A closed or full log must not stop the broker.
    }
  };
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, { write });
}

const ignore = () => {};
export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
