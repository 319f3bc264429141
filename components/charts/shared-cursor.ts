import { useSyncExternalStore } from "react";

/** The time under the pointer, and the chart that the pointer is on. Every chart on the page follows it. */
interface Cursor {
  at: number;
  owner: string;
}

let cursor: Cursor | null = null;
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function setCursor(next: Cursor | null): void {
  if (next?.at === cursor?.at && next?.owner === cursor?.owner) return;
  cursor = next;
  for (const listener of listeners) listener();
}

export function useCursor(): Cursor | null {
  return useSyncExternalStore(
    subscribe,
    () => cursor,
    () => null,
  );
}
