"use client";
import { useTranslations } from "next-intl";
import { useSearchParams } from "next/navigation";
import { useSession, useSetUp } from "@/lib/hooks/session";
import { AuthCard } from "./auth-card";
import { CredentialsForm } from "./credentials-form";
import { SignInPage } from "./sign-in-page";

export function SetUpPage() {
  const t = useTranslations("auth.setUp");
  const token = useSearchParams().get("token");
  const session = useSession();
  const setUp = useSetUp();
  if (!token || !session.data?.needsSetup) return <SignInPage />;
  return (
    <AuthCard title={t("title")} description={t("description")}>
      <CredentialsForm
        isNew
        submitLabel={t("submit")}
        status={setUp}
        onSubmit={(credentials) => setUp.mutate({ token, ...credentials })}
      />
    </AuthCard>
  );
}
