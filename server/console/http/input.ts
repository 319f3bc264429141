import { z } from "zod";
import type { Route } from "@/lib/api/define";
import { badRequest, HttpError } from "./problem";

const DEFAULT_MAX_BODY_BYTES = 1024 * 1024;
const MAX_REPORTED_ISSUES = 20;

function validate(schema: z.ZodType, value: unknown, part: string): unknown {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const errors = result.error.issues
    .slice(0, MAX_REPORTED_ISSUES)
    .map((issue) => ({ path: issue.path.join(".") || part, message: issue.message }));
  const detail = errors.map(({ path, message }) => `${path}: ${message}`).join("; ");
  throw new HttpError(400, "invalid-request", detail, { errors });
}

function isList(schema: z.core.$ZodType): boolean {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) {
    return isList(schema.unwrap());
  }
  return schema instanceof z.ZodArray;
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
  try {
    // The decoder drops a byte order mark, which JSON.parse would refuse.
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw badRequest(`The body is not JSON in UTF-8: ${(error as Error).message}`);
  }
}

export async function parseInput(route: Route, request: Request, params: Record<string, string>) {
  const search = new URL(request.url).searchParams;
  const maxBodyBytes = route.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES;
  return {
    params: route.params && validate(route.params, params, "path"),
    query: route.query && validate(route.query, queryValues(route.query, search), "query"),
    body: route.body && validate(route.body, await readJson(request, maxBodyBytes), "body"),
  };
}
