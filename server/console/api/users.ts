import { createUser, deleteUser, listUsers, updateUser } from "@/lib/api/users";
import { hashPassword } from "../auth/users";
import { pageByKey } from "../http/cursor";
import { handle } from "../http/handler";

export const userHandlers = [
  handle(listUsers, ({ query, services }) => pageByKey(services.auth.users.list(), (user) => user.username, query)),

  handle(createUser, async ({ body: { username, password, role }, services, audit }) => {
    audit({ target: username, after: { username, role } });
    return services.auth.users.create(username, await hashPassword(password), role);
  }),

  handle(updateUser, async ({ params, body, services, audit }) => {
    const { users } = services.auth;
    const passwordHash = body.password && (await hashPassword(body.password));
    const { id, username, role } = users.get(params.id);
    const after = { role: body.role ?? role, passwordChanged: passwordHash ? true : undefined };
    audit({ target: username, before: { role }, after });
    if (body.role) users.setRole(id, body.role);
    if (passwordHash) users.setPassword(id, passwordHash);
    return users.get(id);
  }),

  handle(deleteUser, ({ params, services, audit }) => {
    const { id, username, role } = services.auth.users.get(params.id);
    audit({ target: username, before: { username, role } });
    services.auth.users.delete(id);
  }),
];
