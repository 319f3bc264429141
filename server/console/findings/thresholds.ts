// Which alert rules hold at this moment. Whether one has held for long enough is the alert tracker's question.
import { type AlertRule, RULE_SUBJECTS } from "@/lib/api/alert-rules";
import type { RawFinding } from "@/lib/api/findings";
import type { Group } from "@/lib/api/groups";
import { matchesPattern } from "@/lib/name-patterns";
import { paths } from "@/lib/paths";
import { storePaths } from "@/lib/store-paths";
import { largest, mapLimited } from "../collections";
import type { ConsoleServices } from "../services";
import { gatherTopics, mergeTopicParts } from "../topics/read";
import { redrivenCountOf } from "./sources";

const FLUSH_SPAN_MS = 60_000;

export interface Breach extends RawFinding {
  forMs: number;
  /** The figure is not known, so this neither fires an alert nor ends one. */
  isUndecided: boolean;
  /** Those that the figure comes from. */
  brokers: string[];
}

/** `figure` is in messages or milliseconds. */
function breachOf(rule: AlertRule, figure: number | null, name: string, brokers: string[], href: string): Breach[] {
  const { metric, threshold, severity, forSeconds } = rule;
  const limit = metric.endsWith("Seconds") ? threshold * 1000 : threshold;
  if (figure !== null && figure <= limit) return [];
  const isCount = metric === "lagMessages" || metric === "deadLetters";
  const figures: RawFinding["values"] = isCount
    ? { count: figure ?? 0, limit }
    : { valueMs: figure ?? 0, limitMs: limit };
  const values = { rule: rule.name, [RULE_SUBJECTS[metric]]: name, ...figures };
  const kind = `alerts.breaches.${metric}`;
  return [{ kind, severity, href, values, forMs: forSeconds * 1000, isUndecided: figure === null, brokers }];
}

export async function groupBreaches(services: ConsoleServices, rules: AlertRule[], groups: Group[]): Promise<Breach[]> {
  const nowMs = services.clock.nowMs();
  const breaches: Breach[] = [];
  for (const rule of rules) {
    for (const summary of groups) {
      const { group, brokers, lag, oldestUnreadAt, deadLetters } = summary;
      if (rule.group === null || !matchesPattern(rule.group, group)) continue;
      const add = (figure: number | null, href: string) =>
        breaches.push(...breachOf(rule, figure, group, brokers, href));
      if (rule.metric === "lagMessages") add(lag, paths.group(group));
      else if (rule.metric === "oldestUnreadSeconds") {
        const ageMs = oldestUnreadAt === null ? null : nowMs - oldestUnreadAt;
        add(lag === 0 || lag === null ? lag : ageMs, paths.group(group));
      } else if (deadLetters > rule.threshold) {
        add(deadLetters - (await redrivenCountOf(services, summary)), paths.deadLetters(group));
      }
    }
  }
  return breaches;
}

/** A broker that has not synced in the last minute has had no slow sync. */
export function flushBreaches({ history }: ConsoleServices, rules: AlertRule[]): Breach[] {
  const own = rules.filter(({ metric }) => metric === "flushP99Ms");
  if (own.length === 0) return [];
  const { series } = history.series({
    metric: "syncTime",
    by: "broker",
    spanMs: FLUSH_SPAN_MS,
    points: 2,
    limit: 1000,
  });
  return series.flatMap(({ name: broker, p99 = [] }) =>
    own.flatMap((rule) => breachOf(rule, largest(p99) ?? 0, broker, [broker], storePaths({ broker }).flush)),
  );
}

/** Finds the topics that have gone quiet. It remembers each one's last message, which retention may delete. */
export class QuietTopics {
  private quietSince = new Map<string, number>();

  async breaches({ admin, clock }: ConsoleServices, rules: AlertRule[]): Promise<Breach[]> {
    const patterns = [...new Set(rules.flatMap(({ topic }) => topic ?? []))];
    // Apache RocketMQ gives no times for a long list, so a topic that a rule names is asked for alone.
    const selectors = [
      ...(patterns.some((pattern) => pattern.includes("*")) ? [{ kind: "normal" as const }] : []),
      ...patterns.filter((pattern) => !pattern.includes("*")).map((topic) => ({ topic })),
    ];
    const answers = await mapLimited(selectors, 8, (selector) => gatherTopics(admin, selector));
    const isPartial = answers.some(({ unreachable }) => unreachable.length > 0);
    const nowMs = clock.nowMs();
    const remembered = this.quietSince;
    this.quietSince = new Map(isPartial ? remembered : []);
    return [...new Map(answers.flatMap(({ byName }) => [...byName])).values()].flatMap((parts) => {
      const { topic, lastStoreTimestamp, messageCount } = mergeTopicParts(parts);
      const sinceMs = lastStoreTimestamp ?? remembered.get(topic) ?? nowMs;
      this.quietSince.set(topic, sinceMs);
      const brokers = parts.map(({ broker }) => broker.brokerName);
      const judge = (rule: AlertRule) => {
        const isOver = nowMs - sinceMs > rule.threshold * 1000;
        // A silent broker may have newer messages. An empty topic may have been quiet since before this process began.
        const isKnown = isOver ? !isPartial && messageCount !== null : lastStoreTimestamp !== null;
        return breachOf(rule, isKnown ? nowMs - sinceMs : null, topic, brokers, paths.topic(topic));
      };
      const isOfRule = ({ topic: pattern }: AlertRule) =>
        pattern === topic || (pattern !== null && parts[0].kind === "normal" && matchesPattern(pattern, topic));
      return rules.filter(isOfRule).flatMap(judge);
    });
  }
}
