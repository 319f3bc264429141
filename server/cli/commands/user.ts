import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { dataOption } from "../options";

interface ResetOptions {
  data: string;
  passwordStdin?: true;
}

export function addUserCommand(program: Command): void {
  program
    .command("user")
    .description("manage the console's users")
    .command("reset-password")
    .description("give a user a new random password, print it, and end the user's sessions")
    .argument("[username]", "whose password", "admin")
    .addOption(dataOption())
    .option("--password-stdin", "read the new password from standard input")
    .action(async (username: string, options: ResetOptions) => {
      const { resetPasswordOffline } = await import("@/server/console/auth/offline");
      const given = options.passwordStdin && (await text(process.stdin)).replace(/\r?\n$/, "");
      const password = await resetPasswordOffline(options.data, username, given);
      console.error(`The password of ${username} is changed.`);
      if (given === undefined) console.log(password);
    });
}
