import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  resolve: { alias: { "@": import.meta.dirname } },
  test: {
    // Installing the package takes minutes and needs the registry, so `npm run test:package` does that apart.
    include: mode === "package" ? ["e2e/*.check.ts"] : ["{components,lib,server,e2e}/**/*.test.{ts,tsx}"],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // A product that restarts wants its old ports back, and another test can have been given one meanwhile.
    retry: { count: 1, condition: /ended with status 1.*already in use/s },
    maxWorkers: 2,
  },
}));
