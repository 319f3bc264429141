"use client";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { FormDialog, submission } from "@/components/ui";
import { useChangePassword } from "@/lib/hooks/session";
import { PasswordField } from "./password-field";

export function ChangePasswordDialog({ onClose }: { onClose: () => void }) {
  const t = useTranslations("auth");
  const change = useChangePassword();
  const [currentPassword, setCurrentPassword] = useState("");
  const [newPassword, setNewPassword] = useState("");
  return (
    <FormDialog
      title={t("changePassword")}
      description={t("changePasswordHelp")}
      submitLabel={t("changePassword")}
      {...submission(change, { currentPassword, newPassword }, t("passwordChanged"), onClose)}
    >
      <PasswordField label={t("currentPassword")} value={currentPassword} onChange={setCurrentPassword} />
      <PasswordField isNew label={t("newPassword")} value={newPassword} onChange={setNewPassword} />
    </FormDialog>
  );
}
