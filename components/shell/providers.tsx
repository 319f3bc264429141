"use client";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { NextIntlClientProvider } from "next-intl";
import { useRouter } from "next/navigation";
import { NuqsAdapter } from "nuqs/adapters/next/app";
import { Tooltip } from "radix-ui";
import { type ReactNode, useState } from "react";
import { Toaster } from "sonner";
import { statusOf } from "@/components/ui/states";
import { PreferencesContext, type PreferencesControl } from "@/lib/hooks/preferences";
import type { Messages } from "@/lib/i18n/catalogues";
import { preferenceCookies, type Preferences } from "@/lib/preferences";

const YEAR_SECONDS = 365 * 24 * 3600;

function createQueryClient(): QueryClient {
  return new QueryClient({
    defaultOptions: {
      // A console on loopback works while the machine is offline. An answer from the server, even a refusal, is final.
      queries: { networkMode: "always", staleTime: 1000, retry: (failures, error) => failures < 1 && !statusOf(error) },
      mutations: { networkMode: "always" },
    },
  });
}

function storePreference(name: keyof Preferences, value: string | null): void {
  document.cookie = `${preferenceCookies[name]}=${encodeURIComponent(value ?? "")}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}

export function Providers({
  preferences,
  messages,
  children,
}: {
  preferences: Preferences;
  messages: Messages;
  children: ReactNode;
}) {
  const router = useRouter();
  const [queryClient] = useState(createQueryClient);
  const timeZone = preferences.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const choose: PreferencesControl["choose"] = (name, value) => {
    storePreference(name, value);
    router.refresh();
  };
  return (
    <NextIntlClientProvider locale={preferences.locale} messages={messages} timeZone={timeZone}>
      <PreferencesContext value={{ ...preferences, choose }}>
        <QueryClientProvider client={queryClient}>
          <NuqsAdapter>
            <Tooltip.Provider delayDuration={250}>{children}</Tooltip.Provider>
          </NuqsAdapter>
        </QueryClientProvider>
        <Toaster
          theme={preferences.theme}
          toastOptions={{ className: "border-line! bg-surface! font-sans! text-ink! pointer-events-auto" }}
        />
      </PreferencesContext>
    </NextIntlClientProvider>
  );
}
