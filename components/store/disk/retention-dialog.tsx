"use client";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { Checkbox, Field, FormDialog, Input, Notice, submission } from "@/components/ui";
import type { DiskStatus, RetentionPolicy } from "@/lib/broker-calls/retention";
import { useFormat } from "@/lib/hooks/format";
import { useStoreNode, useUpdateRetention } from "@/lib/hooks/store";

const HOUR_MS = 3_600_000;
const WATERMARKS = [
  ["diskMaxUsedSpaceRatio", "expired"],
  ["diskSpaceCleanForciblyRatio", "forced"],
  ["diskSpaceWarningLevelRatio", "refuse"],
] as const;

type NumberKey = (typeof WATERMARKS)[number][0] | "fileReservedTime" | "storeCapacityBytes";

export function RetentionDialog({ status, onClose }: { status: DiskStatus; onClose: () => void }) {
  const t = useTranslations();
  const format = useFormat();
  const query = useStoreNode();
  const update = useUpdateRetention();
  const [changes, setChanges] = useState<Partial<RetentionPolicy>>({});
  const policy = { ...status.policy, ...changes };
  const change = (next: Partial<RetentionPolicy>) => setChanges({ ...changes, ...next });
  const numberInput = (key: NumberKey, min: number, max?: number) => (
    <Input
      required
      type="number"
      min={min}
      max={max}
      defaultValue={status.policy[key]}
      onChange={(event) => change({ [key]: event.target.valueAsNumber })}
    />
  );
  const isOrdered =
    policy.diskMaxUsedSpaceRatio <= policy.diskSpaceCleanForciblyRatio &&
    policy.diskSpaceCleanForciblyRatio <= policy.diskSpaceWarningLevelRatio;
  const size = policy.storeCapacityBytes > 0 ? format.bytes(policy.storeCapacityBytes) : "";
  return (
    <FormDialog
      title={t("disk.retention.open")}
      description={t("disk.retention.description")}
      submitLabel={t("common.save")}
      disabledReason={Object.keys(changes).length === 0 && t("disk.retention.unchanged")}
      {...submission(update, { query, body: changes }, t("disk.retention.saved"), onClose)}
    >
      <div className="grid gap-3 sm:grid-cols-2">
        <Field label={t("disk.retention.hours")} hint="fileReservedTime">
          {numberInput("fileReservedTime", 0)}
        </Field>
        <Field label={t("disk.retention.deleteWhen")} hint={t("disk.retention.deleteWhenHint")}>
          <Input required value={policy.deleteWhen} onChange={(event) => change({ deleteWhen: event.target.value })} />
        </Field>
      </div>
      <div className="grid items-end gap-3 sm:grid-cols-3">
        {WATERMARKS.map(([key, name]) => (
          <Field key={key} label={`${t(`disk.watermarks.${name}.name`)} (%)`}>
            {numberInput(key, 1, 99)}
          </Field>
        ))}
      </div>
      <Checkbox
        label={t("disk.retention.force")}
        hint="cleanFileForciblyEnable"
        checked={policy.cleanFileForciblyEnable}
        onChange={(cleanFileForciblyEnable) => change({ cleanFileForciblyEnable })}
      />
      <Field label={t("disk.retention.capacity")} hint={`${size} ${t("disk.retention.capacityHint")}`}>
        {numberInput("storeCapacityBytes", 0)}
      </Field>
      {!isOrdered && <Notice tone="warn">{t("disk.retention.disordered")}</Notice>}
      {effectsOf(policy, status).map((effect) => (
        <Notice key={effect} tone="warn">
          {t(`disk.retention.effects.${effect}`)}
        </Notice>
      ))}
    </FormDialog>
  );
}

/** What these settings would do to the store as it is now. */
function effectsOf(policy: RetentionPolicy, { usage, retainedMs, policy: present }: DiskStatus) {
  const storeBytes = usage.logBytes + usage.queueBytes + usage.indexBytes;
  const isCapacityChanged = policy.storeCapacityBytes !== present.storeCapacityBytes;
  const ratio = isCapacityChanged
    ? storeBytes / (policy.storeCapacityBytes || Infinity)
    : usage.usedBytes / usage.capacityBytes;
  const isShortened = policy.fileReservedTime < present.fileReservedTime;
  const effects = [
    ["expires", isShortened && (retainedMs ?? 0) > policy.fileReservedTime * HOUR_MS],
    ["deletes", policy.cleanFileForciblyEnable && ratio * 100 >= policy.diskSpaceCleanForciblyRatio],
    ["refuses", ratio * 100 >= policy.diskSpaceWarningLevelRatio],
  ] as const;
  return effects.filter(([, applies]) => applies).map(([effect]) => effect);
}
