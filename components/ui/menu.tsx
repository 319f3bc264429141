"use client";
import { Check } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactElement, ReactNode } from "react";
import { cn } from "@/lib/cn";
import type { Role } from "@/lib/roles";
import { useRoleRefusal } from "./button";

export interface MenuItem {
  label: string;
  onSelect: () => void;
  icon?: ReactNode;
  danger?: boolean;
  needs?: Role;
  disabledReason?: string | false;
  /** Set on every item of a menu that picks one of several. */
  checked?: boolean;
}

export function Menu({ trigger, heading, items }: { trigger: ReactElement; heading?: ReactNode; items: MenuItem[] }) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align="end"
          sideOffset={6}
          collisionPadding={8}
          className="bg-surface z-50 max-w-72 min-w-44 rounded-lg border p-1 shadow-lg"
        >
          {heading && <DropdownMenu.Label className="mb-1 border-b px-2 pt-1.5 pb-2">{heading}</DropdownMenu.Label>}
          {items.map((item) => (
            <Item key={item.label} {...item} />
          ))}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

function Item({ label, onSelect, icon, danger, needs, disabledReason, checked }: MenuItem) {
  const reason = useRoleRefusal(needs) ?? disabledReason;
  return (
    <DropdownMenu.Item
      {...(checked !== undefined && { role: "menuitemradio", "aria-checked": checked })}
      disabled={Boolean(reason)}
      onSelect={onSelect}
      className={cn(
        "data-highlighted:bg-subtle data-disabled:text-muted flex cursor-pointer items-center gap-2 rounded-md px-2 py-1.5 outline-none data-disabled:cursor-not-allowed [&_svg]:size-4 [&_svg]:shrink-0",
        danger && "text-bad",
      )}
    >
      {icon}
      <span className="flex-1">
        {label}
        {reason && <span className="block text-xs">{reason}</span>}
      </span>
      {checked && <Check aria-hidden className="text-accent" />}
    </DropdownMenu.Item>
  );
}
