import { isUtf8 } from "node:buffer";
import iconv from "iconv-lite";
import type { MessageFilters } from "@/lib/api/message-schema";
import { getProperty } from "@/server/message/properties";
import type { RecordView } from "@/server/message/record-view";
import { readableBody } from "@/server/message/summary";
import { compileFilter } from "./index";

/** A compressed body that grows past this is not searched. */
const MAX_SEARCHED_BODY_BYTES = 16 * 1024 * 1024;

export type RecordMatcher = (record: RecordView) => boolean;

/** Null if GBK cannot spell the text. */
function encodeGbk(text: string): Buffer | null {
  const bytes = iconv.encode(text, "gbk");
  return iconv.decode(bytes, "gbk") === text ? bytes : null;
}

function bodyMatcher(text: string): RecordMatcher {
  const utf8 = Buffer.from(text);
  const gbk = utf8.length === text.length ? null : encodeGbk(text);
  return (record) => {
    const body = readableBody(record.body, record.sysFlag, MAX_SEARCHED_BODY_BYTES);
    if (!body) return false;
    // A GBK pair can occur by chance across two UTF-8 characters.
    return body.includes(utf8) || (gbk !== null && body.includes(gbk) && !isUtf8(body));
  };
}

function propertyMatcher(type: "TAG" | "SQL92", expression: string): RecordMatcher {
  const filter = compileFilter(type, expression);
  let text = "";
  const properties = { get: (name: string) => getProperty(text, name) };
  return (record) => {
    text = record.propertiesText;
    return filter.matches(properties);
  };
}

/** The console's filters as one test. Tags and SQL92 mean what they mean to a consumer. Throws `FilterSyntaxError`. */
export function compileRecordMatcher({ tag, sql, text }: MessageFilters): RecordMatcher {
  const tests = [
    ...(tag?.trim() ? [propertyMatcher("TAG", tag.trim())] : []),
    ...(sql?.trim() ? [propertyMatcher("SQL92", sql)] : []),
    ...(text ? [bodyMatcher(text)] : []),
  ];
  return (record) => tests.every((test) => test(record));
}
