import { changePassword, getMe, getSession, setUp, signIn, signOut } from "@/lib/api/session";
import { errorCode } from "@/server/base/errors";
import { hashPassword } from "../auth/users";
import { handle } from "../http/handler";
import { badRequest, HttpError } from "../http/problem";

export const sessionHandlers = [
  handle(getSession, ({ actor, services }) => ({ actor, needsSetup: services.auth.users.isEmpty() })),

  handle(getMe, ({ actor }) => actor),

  handle(signIn, async (context) => {
    const { body, services, audit } = context;
    const record = () => audit({ actor: body.username, target: body.username });
    try {
      await services.auth.signIn(body.username, body.password, context);
      record();
    } catch (error) {
      // An unknown name may be a password typed in the wrong field, and a throttled flood must not fill the log.
      if (errorCode(error) === "wrong-credentials" && services.auth.users.findByName(body.username)) record();
      throw error;
    }
  }),

  handle(signOut, (context) => context.services.auth.signOut(context)),

  handle(setUp, async (context) => {
    const { token, username, password } = context.body;
    await context.services.auth.createFirstAdmin(token, username, password);
    context.audit({ actor: username, target: username, after: { username, role: "admin" } });
    await context.services.auth.signIn(username, password, context);
  }),

  handle(changePassword, async (context) => {
    const { actor, body, request, services, audit } = context;
    if (actor.kind !== "user") throw badRequest("A token has no password. Sign in as the user.");
    audit({ target: actor.name });
    await services.auth
      .signIn(actor.name, body.currentPassword, { request, responseHeaders: new Headers() })
      .catch((error: unknown) => {
        if (errorCode(error) !== "wrong-credentials") throw error;
        throw new HttpError(400, "wrong-password", "The current password is wrong.");
      });
    services.auth.users.setPassword(actor.id, await hashPassword(body.newPassword));
    await services.auth.signIn(actor.name, body.newPassword, context);
  }),
];
