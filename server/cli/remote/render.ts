// Any answer of the API as lines of text: its plain fields, then its lists as tables.
import stringWidth from "string-width";
import { formatTime } from "@/lib/format/time";
import { recordsIn } from "@/server/console/operations/answers";
import { type JsonRecord, isRecord } from "@/server/console/operations/fields";
import { kebabCase } from "@/server/console/operations/operations";
import { columnsOf, isPlain, valueAt } from "./columns";
import { printable } from "./terminal";

const GAP = "  ";
const MIN_LAST_COLUMN_WIDTH = 30;
const TIME_NAME = /^(at|time|endTime|(at|now|since|joined)Ms)$|(At|Timestamp|Since|Until|(At|Since|Seen|Pull|From)Ms)$/;
/** They steer the command, which reports them in its own words. */
const UNSHOWN = ["nextCursor", "startCursor", "unreachable", "upTo", "warning", "done", "progress"];
/** Their keys are users' names, not fields. */
const NAME_MAPS = /^(properties|attributes|\w+Perms|values)$/;

const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
const labelOf = (name: string) => kebabCase(name).replaceAll("-", " ");
const padded = (text: string, width: number) => text + " ".repeat(Math.max(0, width - stringWidth(text)));
const indented = (lines: string[]) => lines.map((line) => line && GAP + line);

/** Unknown is a dash. */
export function textOf(name: string, value: unknown): string {
  if (value === null || value === undefined) return "-";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number")
    return TIME_NAME.test(name) ? formatTime(value, timeZone) : String(Math.round(value * 1000) / 1000);
  if (Array.isArray(value)) return value.map((item) => textOf(name, item)).join(", ");
  if (typeof value === "string") return printable(value);
  return Object.entries(value)
    .map(([key, field]) => `${printable(key)}=${textOf(key, field)}`)
    .join(" ");
}

function cutTo(text: string, width: number): string {
  if (width === Infinity || stringWidth(text) <= width) return text;
  let kept = "";
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    if (stringWidth(kept + segment) >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

/** Rows may come in several parts. The heading is printed once, and a column grows but never shrinks. */
export class TextTable {
  private readonly widths: number[] = [];

  constructor(
    private readonly columns: string[],
    private readonly screenWidth: number,
  ) {}

  lines(rows: JsonRecord[]): string[] {
    const { columns, widths } = this;
    const cells = rows.map((row) => columns.map((column) => textOf(column, valueAt(row, column.split(".")))));
    if (widths.length === 0) cells.unshift(columns.map((column) => this.headingOf(column)));
    for (const row of cells)
      row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, stringWidth(cell))));
    const used = widths.slice(0, -1).reduce((total, width) => total + width + GAP.length, 0);
    // Only a body's preview is cut, since `message get` shows the whole of it.
    const rest = columns.at(-1) === "preview" ? Math.max(MIN_LAST_COLUMN_WIDTH, this.screenWidth - used) : Infinity;
    const fitted = (cell: string, index: number) =>
      index < columns.length - 1 ? padded(cell, widths[index]!) : cutTo(cell, rest);
    return cells.map((row) => row.map(fitted).join(GAP).trimEnd());
  }

  private headingOf(column: string): string {
    const short = /^(brokers|record)\./.test(column) ? column.replace(/^\w+\./, "") : column;
    return labelOf(short.replace(/Timestamp$/, "Time").replace(".", " ")).toUpperCase();
  }
}

function tableOf(rows: JsonRecord[], isList: boolean, width: number): string[] {
  const columns = columnsOf(rows, isList);
  if (columns) return new TextTable(columns, width).lines(rows);
  return rows.flatMap((row, index) => [...(index > 0 ? [""] : []), ...renderFields(row, width)]);
}

function pairsOf(pairs: [label: string, text: string][]): string[] {
  const labelWidth = pairs.reduce((widest, [label]) => Math.max(widest, stringWidth(label)), 0);
  return pairs.map(([label, text]) => (padded(label, labelWidth) + GAP + text).trimEnd());
}

function sectionOf(name: string, value: unknown, width: number): string[] {
  if (typeof value === "string") return value.split(/\r?\n/).map(printable);
  if (!isRecord(value)) return tableOf(recordsIn(value), false, width);
  if (!NAME_MAPS.test(name)) return renderFields(value, width);
  return pairsOf(Object.entries(value).map(([key, field]) => [printable(key), textOf("", field)]));
}

function renderFields(answer: JsonRecord, width: number): string[] {
  const shown = Object.entries(answer).filter(
    ([name, value]) => !UNSHOWN.includes(name) && !(Array.isArray(value) && value.length === 0),
  );
  const isSection = ([name, value]: [string, unknown]) =>
    !isPlain(value) || (typeof value === "string" && (name === "body" || name === "source") && value.includes("\n"));
  const pairs = shown.filter((field) => !isSection(field));
  const blocks = shown.filter(isSection).map(([name, value]) => {
    const lines = sectionOf(name, value, width - GAP.length);
    return lines.length > 0 ? [`${labelOf(name)}:`, ...indented(lines)] : [];
  });
  return [pairsOf(pairs.map(([name, value]) => [`${labelOf(name)}:`, textOf(name, value)])), ...blocks]
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

export function renderAnswer(answer: JsonRecord, width: number): string[] {
  const rows = recordsIn(answer.items);
  if (!("items" in answer && "nextCursor" in answer)) return renderFields(answer, width);
  return rows.length > 0 ? tableOf(rows, true, width) : [];
}
