import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  decodeFrame,
  encodeFrame,
  Fields,
  FrameError,
  FrameReader,
  LANGUAGES,
  MAX_FRAME_BYTES,
  EncodedSendAnswer,
  RequestCode,
  ResponseCode,
} from ".";
import { parseJsonHeader } from "./frame-decoder";
import { scanJsonHeader } from "./json-header-scanner";
import { OutputBuffer } from "./output-buffer";

const runs = { seed: 11, numRuns: 300 };
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary" }),
  fc.string({ unit: fc.constantFrom(...'\u0001\u0002"\\a') }),
);
const CODES = [...Object.values(RequestCode), ...Object.values(ResponseCode)];
const command = fc.record({
  code: fc.oneof(fc.constantFrom(...CODES), fc.integer({ min: 4000, max: 32767 })),
  fields: fc.dictionary(fc.stringMatching(/^[a-zA-Z_]{1,12}$/), text),
  remark: fc.option(text.filter(Boolean), { nil: undefined }),
  body: fc.oneof(fc.uint8Array(), fc.constant(new Uint8Array(5000).fill(7))),
});
const envelope = fc.record({
  opaque: fc.integer(),
  flag: fc.integer({ min: 0, max: 3 }),
  format: fc.constantFrom("json", "binary"),
  version: fc.nat(1000),
  language: fc.constantFrom(...LANGUAGES),
});

const plain = (decoded) => ({ ...decoded, fields: decoded.fields.toObject(), body: decoded.body.toString("hex") });

function jsonFrame(header) {
  const frame = Buffer.concat([Buffer.alloc(8), Buffer.from(header)]);
  frame.writeInt32BE(frame.length - 4, 0);
  frame.writeInt32BE(frame.length - 8, 4);
  return frame;
}

function readAll(chunks) {
  const reader = new FrameReader();
  const commands = [];
  for (const chunk of chunks) {
    reader.push(chunk);
    for (let next = reader.next(); next; next = reader.next()) commands.push(plain(next));
  }
  return commands;
}

const JAVA_SEND =
  '{"code":310,"extFields":{"a":"shop","b":"orders","e":0,"g":"1798175889243","i":"KEYS\\u0001已付\\u0002","k":false},' +
  '"flag":0,"language":"JAVA","opaque":4,"remark":"FOUND","serializeTypeCurrentRPC":"JSON","version":401}';

describe("frames", () => {
  it("round-trip in both header formats, however the stream is cut", () => {
    fc.assert(
      fc.property(fc.array(fc.tuple(command, envelope), { maxLength: 4 }), fc.array(fc.nat(6000)), (frames, cuts) => {
        const stream = Buffer.concat(frames.map(([sent, sentIn]) => encodeFrame(sent, sentIn)));
        const edges = [0, ...cuts.sort((left, right) => left - right), Infinity];
        const chunks = edges.slice(1).map((end, index) => stream.subarray(edges[index], end));
        const expected = frames.map(([sent, sentIn]) => ({
          ...sent,
          ...sentIn,
          body: Buffer.from(sent.body).toString("hex"),
        }));
        expect(readAll(chunks)).toEqual(expected);
      }),
      runs,
    );
  });

  it("keep every code in a binary header, which has room for the low 16 bits of POP's", () => {
    const frameOf = (code) => encodeFrame({ code }, { opaque: 1, format: "binary" });
    expect(frameOf(RequestCode.POP_MESSAGE).readUInt16BE(8)).toBe(3442);
    expect(CODES.map((code) => decodeFrame(frameOf(code)).code)).toEqual(CODES);
  });

  it("outlive the lent memory that they came in, read or not", () => {
    const cuts = fc.array(fc.tuple(fc.integer({ min: 1, max: 6000 }), fc.nat(2)), { minLength: 1 });
    fc.assert(
      fc.property(fc.array(command, { maxLength: 5 }), cuts, (sent, reads) => {
        const stream = Buffer.concat(sent.map((each) => encodeFrame(each)));
        const [reader, memory, received] = [new FrameReader(), Buffer.alloc(6000), []];
        const take = (most) => {
          for (let next; most-- > 0 && (next = reader.next());) received.push(next);
        };
        for (let at = 0, turn = 0; at < stream.length; turn++) {
          const [length, taken] = reads[turn % reads.length];
          reader.lend(memory, stream.copy(memory, 0, at, Math.min(stream.length, (at += length))));
          take(taken);
          reader.endLoan();
          memory.fill(0x22);
        }
        take(Infinity);
        expect(received.map(plain)).toEqual(readAll([stream]));
      }),
      runs,
    );
  });

  it("arrive one byte at a time", () => {
    const frame = jsonFrame(JAVA_SEND);
    expect(readAll(Array.from(frame, (byte) => Buffer.of(byte)))).toEqual([plain(decodeFrame(frame))]);
  });

  it("may have spaces, nulls, unknown members and a numeric language", () => {
    const header =
      '{ "code": 11, "language": 9, "extra": [1], "remark": null, "extFields": { "a": null, "b": 1.5, "c": true } }';
    const decoded = decodeFrame(jsonFrame(header));
    expect(decoded).toMatchObject({ code: 11, language: "GO", remark: undefined });
    expect(decoded.fields.toObject()).toEqual({ b: "1.5", c: "true" });
  });

  it("read escaped pairs, and the last of two fields with one name", () => {
    const { fields } = decodeFrame(jsonFrame('{"code":1,"extFields":{"a":"x","a":"\\ud83d\\ude00\\u4e2d\\/"}}'));
    expect(fields.get("a")).toBe("😀中/");
    expect(fields.toObject()).toEqual({ a: "😀中/" });
  });

  it("are refused from their first bytes when too long or of an unknown format", () => {
    const length = Buffer.alloc(4);
    length.writeInt32BE(MAX_FRAME_BYTES);
    expect(() => readAll([length])).toThrow(/over the limit/);
    expect(() => readAll([Buffer.from("GET / HTTP/1.1")])).toThrow(FrameError);
    expect(() => readAll([Buffer.of(0, 1, 0, 0, 9, 0, 0, 1)])).toThrow(/format 9/);
  });

  it("give a command or a FrameError, whatever bytes are changed", () => {
    const changes = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(command, envelope, changes, (sent, sentIn, edits) => {
        const frame = encodeFrame({ ...sent, body: undefined }, sentIn);
        for (const [position, byte] of edits) frame[position % frame.length] = byte;
        try {
          readAll([frame]);
        } catch (error) {
          expect(error).toBeInstanceOf(FrameError);
        }
      }),
      { ...runs, numRuns: 2000 },
    );
  });

  it("mean the same to the quick scanner as to the full parser", () => {
    const edit = fc.tuple(
      fc.nat(JAVA_SEND.length),
      fc.nat(3),
      fc.string({ unit: fc.constantFrom(...'{}":,\\u0-9a'), maxLength: 3 }),
    );
    let accepted = 0;
    fc.assert(
      fc.property(fc.array(edit, { maxLength: 2 }), (edits) => {
        const edited = edits.reduce(
          (header, [at, cut, added]) => header.slice(0, at) + added + header.slice(at + cut),
          JAVA_SEND,
        );
        const header = Buffer.from(edited);
        const scanned = scanJsonHeader(Buffer.concat([header, Buffer.from('"}}')]), 0, header.length);
        if (!scanned) return;
        accepted++;
        expect(plain(scanned)).toEqual(plain(parseJsonHeader(header)));
      }),
      { ...runs, numRuns: 5000 },
    );
    expect(accepted).toBeGreaterThan(1000);
  });

  it("are not completed by what is left of a longer header", () => {
    const header = Buffer.from(JAVA_SEND);
    for (let end = 1; end < header.length; end++) {
      expect(scanJsonHeader(header, 0, header.length)?.opaque).toBe(4);
      expect(scanJsonHeader(header, 0, end)).toBeUndefined();
    }
  });
});

describe("fields", () => {
  const fields = Fields.from({ offset: "-12", far: "9223372036854775807", word: "12x", empty: "", yes: "TRUE" });

  it("read numbers and booleans", () => {
    expect([fields.integer("offset"), fields.integer("empty", 3), fields.integer("absent", 4)]).toEqual([-12, 3, 4]);
    expect(fields.integer("far")).toBeGreaterThan(Number.MAX_SAFE_INTEGER);
    expect([fields.boolean("yes"), fields.boolean("word"), fields.boolean("absent", true)]).toEqual([
      true,
      false,
      true,
    ]);
  });

  it("name the field that is missing or wrong", () => {
    expect(() => fields.string("topic")).toThrow("topic is missing");
    expect(() => fields.integer("word")).toThrow('word must be a whole number, not "12x"');
  });
});

it("a pre-encoded send reply says what an ordinary one would", () => {
  const reply = new EncodedSendAnswer("7F00000100002A9F", { TRACE_ON: "true" });
  fc.assert(
    fc.property(envelope, fc.maxSafeNat(), fc.nat(), fc.maxSafeNat(), (to, logOffset, queueId, queueOffset) => {
      const out = new OutputBuffer();
      reply.write(out, to, logOffset, queueId, queueOffset);
      const msgId = `7F00000100002A9F${logOffset.toString(16).toUpperCase().padStart(16, "0")}`;
      const fields = { TRACE_ON: "true", msgId, queueId, queueOffset };
      const ordinary = encodeFrame({ code: 0, fields }, { opaque: to.opaque, format: to.format, flag: 1 });
      expect(readAll([Buffer.concat(out.pieces())])).toEqual(readAll([ordinary]));
    }),
    runs,
  );
});
