import { z } from "zod";
import { listOf, pageQuery, roleSchema } from "./common";
import { defineRoute } from "./define";

export const MIN_PASSWORD_LENGTH = 8;

export const username = z
  .string()
  .trim()
  .toLowerCase()
  .min(1)
  .max(64)
  .regex(/^[\p{L}\p{N}._@-]+$/u, "may hold only letters, digits and the signs . _ @ -");
export const password = z
  .string()
  .min(MIN_PASSWORD_LENGTH, `needs at least ${MIN_PASSWORD_LENGTH} characters`)
  .max(128);

export const userSchema = z.object({
  id: z.string(),
  username: z.string(),
  role: roleSchema,
  createdAt: z.number(),
  lastSignInAt: z.number().nullable(),
});
export type User = z.infer<typeof userSchema>;

const params = z.object({ id: z.string().max(64) });

export const listUsers = defineRoute({
  id: "user.list",
  method: "GET",
  path: "/users",
  role: "admin",
  summary: "List users",
  query: z.object(pageQuery(1000)),
  response: listOf(userSchema),
});

export const createUser = defineRoute({
  id: "user.create",
  method: "POST",
  path: "/users",
  role: "admin",
  summary: "Create a user",
  body: z.object({ username, password, role: roleSchema }),
  response: userSchema,
});

export const updateUser = defineRoute({
  id: "user.update",
  method: "PATCH",
  path: "/users/{id}",
  role: "admin",
  summary: "Change a user's role or password. A new password ends the user's sessions",
  params,
  body: z.strictObject({ role: roleSchema.optional(), password: password.optional() }),
  response: userSchema,
});

export const deleteUser = defineRoute({
  id: "user.delete",
  method: "DELETE",
  path: "/users/{id}",
  role: "admin",
  summary: "Delete a user. The last admin cannot be deleted",
  params,
});
