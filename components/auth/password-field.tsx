"use client";
import { Eye, EyeOff } from "lucide-react";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { Field, IconButton, Input } from "@/components/ui";
import { MIN_PASSWORD_LENGTH } from "@/lib/api/users";

interface PasswordFieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** A password that is being chosen, not checked. */
  isNew?: boolean;
}

export function PasswordField({ label, value, onChange, isNew }: PasswordFieldProps) {
  const t = useTranslations("auth");
  const [visible, setVisible] = useState(false);
  return (
    <Field label={label} hint={isNew && t("passwordRule", { length: MIN_PASSWORD_LENGTH })}>
      <div className="relative">
        <Input
          required
          type={visible ? "text" : "password"}
          autoComplete={isNew ? "new-password" : "current-password"}
          minLength={isNew ? MIN_PASSWORD_LENGTH : undefined}
          className="w-full pr-9"
          value={value}
          onChange={(event) => onChange(event.target.value)}
        />
        <IconButton
          size="sm"
          className="absolute top-0.75 right-1"
          label={t(visible ? "hide" : "show")}
          icon={visible ? <EyeOff /> : <Eye />}
          onClick={() => setVisible(!visible)}
        />
      </div>
    </Field>
  );
}
