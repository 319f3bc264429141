"use client";
import { useTranslations } from "next-intl";
import { Badge, Field, Select } from "@/components/ui";
import { type Role, ROLES } from "@/lib/roles";

export function RoleBadge({ role }: { role: Role }) {
  const t = useTranslations("common.roles");
  return <Badge tone={role === "admin" ? "accent" : "neutral"}>{t(role)}</Badge>;
}

export function RoleField({ value, onChange }: { value: Role; onChange: (role: Role) => void }) {
  const t = useTranslations();
  return (
    <Field label={t("users.role")} hint={t(`users.roleHelp.${value}`)}>
      <Select value={value} onChange={(event) => onChange(event.target.value as Role)}>
        {ROLES.map((role) => (
          <option key={role} value={role}>
            {t(`common.roles.${role}`)}
          </option>
        ))}
      </Select>
    </Field>
  );
}
