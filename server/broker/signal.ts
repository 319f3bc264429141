/** A list of listeners, called in the order that they were added. */
export class Signal<Args extends unknown[] = []> {
  private listeners: ((...args: Args) => void)[] = [];

  /** Returns the function that removes the listener. */
  add(listener: (...args: Args) => void): () => void {
    this.listeners = [...this.listeners, listener];
    return () => {
      this.listeners = this.listeners.filter((other) => other !== listener);
    };
  }

  emit(...args: Args): void {
    for (const listener of this.listeners) listener(...args);
  }
}
