import { type JsonRecord, isRecord } from "@/server/console/operations/fields";

const MAX_GUESSED_COLUMNS = 9;

/**
 * The columns of the main tables. The first row whose fields before the bar are all in an item is used. `a.b` is a field
 * of a field, or of each item in it. A table that is not here shows its first plain fields.
 */
const CHOSEN_COLUMNS = [
  "topic kind messageCount | brokers.writeQueueNums brokers.permission messagesPerSecond lastStoreTimestamp groups",
  "group state memberCount lag | oldestUnreadAt deadLetters topics",
  "storeTimestamp topic queueId queueOffset offsetMsgId | redrivenAt tag keys preview",
  "brokerName topic queueId committedOffset maxOffset lag | clientId oldestUnread.storeTimestamp owner",
  "brokerName topic queueId before after | clientId replayed skipped clamped",
  "accessKey source admin disabled | topicPerms groupPerms",
  "severity title detail |",
  "id messagesPerSecond bytesPerSecond isInForce | usage.messagesPerSecond usage.bytesPerSecond differsOn",
  "at actor action target outcome | cluster error",
  "id state copied total | topics to toGroup createdAt error",
  "kind logOffset sizeBytes fault | record.storeTimestamp record.topic record.queueId record.queueOffset record.keys",
  "at kind group | attempt dueAt record.offsetMsgId",
].map((row) => row.split("|").map((part) => part.split(" ").filter(Boolean)));

export const isPlain = (value: unknown) => ![value].flat().some(isRecord);

export function valueAt(row: unknown, [name, ...rest]: string[]): unknown {
  if (name === undefined) return row;
  if (Array.isArray(row)) return row.map((item) => valueAt(item, [name, ...rest]));
  return isRecord(row) ? valueAt(row[name], rest) : undefined;
}

/** Null for rows that a table cannot show, because each has tables of its own. */
export function columnsOf(rows: JsonRecord[], isList: boolean): string[] | null {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const chosen = CHOSEN_COLUMNS.find(([needed = []]) => needed.every((name) => names.includes(name)));
  // A list's later pages may fill a column that is empty in the first.
  const isUsed = (name = "") => (isList ? names.includes(name) : rows.some((row) => (row[name] ?? null) !== null));
  if (chosen) return chosen.flat().filter((column) => isUsed(column.split(".")[0]));
  if (!isList && names.includes("events")) return null;
  const plain = names.filter((name) => rows.every((row) => isPlain(row[name])));
  return (isList ? plain : names).slice(0, MAX_GUESSED_COLUMNS);
}
