import { z } from "zod";
import type { FieldError } from "@/lib/api/common";
import type { Route } from "@/lib/api/define";
import { plainIssues } from "@/lib/api/plain-issues";
import { repeatedName } from "@/lib/messages/json-tree";
import { badRequest, errorOfList, HttpError } from "./problem";
import { unknownField, unknownFields } from "./unknown-fields";

const DEFAULT_MAX_BODY_BYTES = 1024 * 1024;
const MAX_REPORTED_ERRORS = 20;
const NO_FIELDS = z.object({});

export function refuseAny(found: Iterable<FieldError>): void {
  const errors: FieldError[] = [];
  for (const error of found) if (errors.push(error) === MAX_REPORTED_ERRORS) break;
  if (errors.length > 0) throw errorOfList(400, "invalid-request", errors);
}

function validate(schema: z.ZodType, value: unknown, part: string): unknown {
  const { data, error } = schema.safeParse(value, plainIssues);
  refuseAny(error?.issues.map((issue) => ({ path: issue.path.join(".") || part, message: issue.message })) ?? []);
  return data;
}

function isList(schema: z.core.$ZodType): boolean {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) {
    return isList(schema.unwrap());
  }
  return schema instanceof z.ZodArray;
}

/** The health check, the metrics and the OpenAPI document. Probes and scrapers add fields of their own. */
const isForMonitors = ({ method, role, prefix }: Route) => method === "GET" && (role === "public" || prefix === "");

/** Clients add `_` to avoid caches, and send paging fields to lists that have no pages. Ignoring these is safe. */
function isHarmless(name: string, { response }: Route): boolean {
  const answersList = response instanceof z.ZodObject && "nextCursor" in response.shape;
  return name === "_" || (answersList && (name === "limit" || name === "cursor"));
}

/** The parts of a query that would have no effect. */
function* ignoredInQuery(route: Route, search: URLSearchParams): Generator<FieldError> {
  if (isForMonitors(route)) return;
  const fields = new Map<string, z.core.$ZodType>(Object.entries(route.query?.shape ?? {}));
  for (const name of new Set(search.keys())) {
    const field = fields.get(name);
    if (!field && !isHarmless(name, route)) yield unknownField(name, [...fields.keys()]);
    if (field && !isList(field) && new Set(search.getAll(name).filter(Boolean)).size > 1) {
      yield { path: name, message: "takes one value, and was given several" };
    }
  }
}

/** An empty value counts as absent, as an empty form field does. */
function queryValues(schema: z.ZodObject, search: URLSearchParams): Record<string, unknown> {
  const fields: Record<string, z.core.$ZodType> = schema.shape;
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, field]) => {
      const values = search.getAll(name).filter((value) => value !== "");
      return values.length === 0 ? [] : [[name, isList(field) ? values : values.at(-1)]];
    }),
  );
}

async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const tooLarge = () => new HttpError(413, "body-too-large", `This route takes a body of at most ${maxBytes} bytes.`);
  if (Number(request.headers.get("content-length")) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  const reader = request.body?.getReader();
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    sizeBytes += chunk.value.length;
    if (sizeBytes > maxBytes) throw tooLarge();
    chunks.push(chunk.value);
  }
  if (sizeBytes === 0) return {};
  let text: string, body: unknown;
  try {
    // The decoder drops a byte order mark, which JSON.parse would refuse.
    text = new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
    body = JSON.parse(text);
  } catch (error) {
    throw badRequest(`The body is not JSON in UTF-8: ${(error as Error).message}`);
  }
  const repeated = repeatedName(text);
  if (repeated !== undefined)
    refuseAny([{ path: repeated.slice(0, 80), message: "is given twice, and one would be lost" }]);
  return body;
}

/** Validates a request against its route. A field that the route does not declare is refused, wherever it is. */
export async function parseInput(route: Route, request: Request, params: Record<string, string>) {
  const search = new URL(request.url).searchParams;
  refuseAny(ignoredInQuery(route, search));
  const body = route.consumes ? {} : await readJson(request, route.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES);
  refuseAny(unknownFields(route.body ?? NO_FIELDS, body));
  return {
    params: route.params && validate(route.params, params, "path"),
    query: route.query && validate(route.query, queryValues(route.query, search), "query"),
    body: route.body && validate(route.body, body, "body"),
  };
}
