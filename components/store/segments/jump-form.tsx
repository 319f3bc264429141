"use client";
import { CornerDownLeft } from "lucide-react";
import { useTranslations } from "next-intl";
import { useRouter } from "next/navigation";
import { type FormEvent, useState } from "react";
import { toast } from "sonner";
import { Button, DateTimeInput, Input, Segmented } from "@/components/ui";
import { useLocateRecord, useStorePaths } from "@/lib/hooks/store";

/** Decimal, with any separators of thousands, or hexadecimal after 0x. Segment names have 20 digits; ids have more. */
export function parseLogOffset(text: string): number | null {
  const plain = text.replace(/[\s,_]/g, "");
  return /^(\d{1,20}|0x[\da-f]{1,14})$/i.test(plain) && Number.isSafeInteger(Number(plain)) ? Number(plain) : null;
}

export function JumpForm() {
  const t = useTranslations("segments.jump");
  const router = useRouter();
  const storePaths = useStorePaths();
  const locate = useLocateRecord();
  const [by, setBy] = useState<"place" | "time">("place");
  const [text, setText] = useState("");
  const [time, setTime] = useState<number | null>(null);
  const open = (logOffset: number | null) => router.push(storePaths.record(logOffset ?? 0));

  function submit(event: FormEvent) {
    event.preventDefault();
    const logOffset = by === "place" ? parseLogOffset(text) : null;
    if (logOffset !== null) return open(logOffset);
    const place = by === "time" && time !== null ? { time } : { id: text.trim() };
    locate.mutate(place, { onSuccess: open, onError: (error) => toast.error(error.message) });
  }

  const options = (["place", "time"] as const).map((value) => ({ value, label: t(value) }));
  return (
    <form aria-label={t("label")} onSubmit={submit} className="flex flex-wrap items-center gap-2">
      <Segmented label={t("by")} value={by} onChange={setBy} options={options} />
      {by === "time" ? (
        <DateTimeInput required aria-label={t("time")} value={time} onChange={setTime} />
      ) : (
        <Input
          required
          aria-label={t("placeholder")}
          placeholder={t("placeholder")}
          className="w-60 min-w-56 flex-1 font-mono placeholder:font-sans"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      )}
      <Button type="submit" variant="primary" busy={locate.isPending}>
        <CornerDownLeft />
        {t("go")}
      </Button>
    </form>
  );
}
