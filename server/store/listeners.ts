import type { Unsubscribe } from "./store";

/** `all` is replaced, never changed, so a listener can leave while the others are being called. */
export class Listeners<Listener> {
  all: readonly Listener[] = [];

  add(listener: Listener): Unsubscribe {
    this.all = [...this.all, listener];
    return () => void (this.all = this.all.filter((other) => other !== listener));
  }
}
