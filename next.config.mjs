// This file also loads at run time, in an install without dev dependencies, so it imports nothing.
export default {
  agentRules: false,
  poweredByHeader: false,
  devIndicators: false,
  images: { unoptimized: true },
  // `npm run typecheck` does this, so that a user's first start need not wait for it.
  typescript: { ignoreBuildErrors: true },
  experimental: { agentUpgrade: false, preloadEntriesOnStart: false },
  turbopack: {
    root: import.meta.dirname,
    // Stands in for next-intl's plugin, which is a dev dependency.
    resolveAlias: { "next-intl/config": "./lib/i18n/request.ts" },
  },
};
