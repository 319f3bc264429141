import type { Problem } from "@/lib/api/common";
import { hasRole } from "@/lib/roles";
import type { Route } from "@/lib/api/define";
import type { Actor } from "@/lib/api/session";
import type { ConsoleServices } from "../services";
import { AuditTrail } from "./audit-trail";
import type { Handler } from "./handler";
import { parseInput } from "./input";
import { createMatcher } from "./match";
import { refuseForeignOrigin } from "./origin";
import { HttpError, problemResponse, toProblem } from "./problem";
import { STREAM_HEADERS, streamBody } from "./stream";

function authorise(route: Route, actor: Actor | null): void {
  if (route.role === "public") return;
  if (!actor) {
    throw new HttpError(401, "unauthenticated", "Sign in, or send a valid token as Authorization: Bearer TOKEN.");
  }
  if (!hasRole(actor.role, route.role)) {
    throw new HttpError(403, "forbidden", `This needs the ${route.role} role; ${actor.name} has ${actor.role}.`);
  }
}

/** The one way into the API: it authenticates, authorises, validates and audits every request. */
export class Router {
  private readonly match;
  private readonly stopping = new AbortController();
  private readonly running = new Set<AbortController>();

  constructor(
    handlers: Handler[],
    private readonly services: ConsoleServices,
  ) {
    this.match = createMatcher(handlers);
  }

  async handle(request: Request): Promise<Response> {
    const added = new Headers();
    const response = await this.route(request, added).catch((error: unknown) =>
      problemResponse(this.problemOf(error, request.signal)),
    );
    added.forEach((value, name) => response.headers.append(name, value));
    if (!response.headers.has("cache-control")) response.headers.set("cache-control", "no-store");
    response.headers.set("x-content-type-options", "nosniff");
    if (request.method !== "HEAD") return response;
    await response.body?.cancel();
    return new Response(null, response);
  }

  /** Ends the streams that are open, so that the HTTP server can close. */
  stop(): void {
    this.stopping.abort();
    for (const stream of this.running) stream.abort();
  }

  private async route(request: Request, responseHeaders: Headers): Promise<Response> {
    const { services } = this;
    const match = this.match(request.method, new URL(request.url).pathname);
    const { route, run } = match.handler;
    if (route.method !== "GET") refuseForeignOrigin(request);
    const actor = await services.auth.authenticate(request.headers);
    const trail = new AuditTrail(services, match, request, actor);
    const life = this.lifeOf(request, route);
    try {
      authorise(route, actor);
      const input = await parseInput(route, request, match.params);
      const { signal } = life;
      const context = { ...input, actor, services, request, responseHeaders, signal, audit: trail.add };
      const answer = await run(context as never);
      if (route.stream) {
        const body = await streamBody(this.jsonLines(answer as AsyncIterable<unknown>, trail, life), signal);
        return new Response(body, { headers: { "content-type": "application/x-ndjson", ...STREAM_HEADERS } });
      }
      trail.close();
      if (answer instanceof Response) return answer;
      return route.response ? Response.json(answer) : new Response(null, { status: 204 });
    } catch (error) {
      this.running.delete(life);
      const problem = this.problemOf(error, life.signal);
      trail.close(problem);
      return problemResponse(problem);
    }
  }

  private lifeOf(request: Request, route: Route): AbortController {
    const life = new AbortController();
    request.signal.addEventListener("abort", () => life.abort(), { once: true });
    if (request.signal.aborted || this.stopping.signal.aborted) life.abort();
    if (route.stream) this.running.add(life);
    return life;
  }

  /** A failure after the first line can no longer change the status, so it is the last line. */
  private async *jsonLines(events: AsyncIterable<unknown>, trail: AuditTrail, life: AbortController) {
    let started = false;
    try {
      for await (const event of events) {
        started = true;
        yield `${JSON.stringify(event)}\n`;
        if (life.signal.aborted) break;
      }
    } catch (error) {
      const problem = this.problemOf(error, life.signal);
      trail.close(problem);
      if (!started) throw new HttpError(problem.status, problem.code, problem.detail, problem);
      yield `${JSON.stringify({ problem })}\n`;
    } finally {
      this.running.delete(life);
      trail.close();
    }
  }

  private problemOf(error: unknown, signal: AbortSignal): Problem {
    const cause = signal.aborted ? new HttpError(503, "cancelled", "The request was cancelled.") : error;
    return toProblem(cause, this.services.log);
  }
}
