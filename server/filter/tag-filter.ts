import { javaHash } from "@/server/message/java-hash";
import { javaTrim } from "./java-values";
import { excerpt, type FilterMistake, type MessageFilter, type PropertySource } from "./types";

/** `*`, or tags joined by `||`. */
export class TagFilter implements MessageFilter {
  readonly type = "TAG";
  readonly matchesAll: boolean;
  private readonly tags: Set<string>;
  private readonly tagCodes: Set<number>;
  private droppedCount = 0;

  constructor(readonly expression: string) {
    this.matchesAll = expression === "" || expression === "*";
    this.tags = new Set(expression.split("||").map(javaTrim).filter(Boolean));
    this.tagCodes = new Set([...this.tags].map((tag) => javaHash(tag)));
  }

  matchesTagCode(tagCode: number): boolean {
    if (this.matchesAll || this.tagCodes.has(tagCode)) return true;
    this.droppedCount++;
    return false;
  }

  matches(properties: PropertySource): boolean {
    if (this.matchesAll || this.tags.has(properties.get("TAGS") ?? "")) return true;
    this.droppedCount++;
    return false;
  }

  mistakes(): FilterMistake[] {
    if (this.matchesAll) return [];
    if (this.tags.size === 0) {
      return [this.mistake(this.expression, "The filter names no tag. Use * for every message.")];
    }
    const suspect = [...this.tags].find((tag) => /^\*$|[|,]| or /i.test(tag));
    if (suspect === undefined) return [];
    const cure = suspect === "*" ? "It means every message only when it stands alone." : "Join tags with ||.";
    return [this.mistake(suspect, `"${excerpt(suspect)}" is read as one literal tag. ${cure}`)];
  }

  private mistake(text: string, message: string): FilterMistake {
    const position = this.expression.indexOf(text);
    const { droppedCount } = this;
    return { kind: "suspect-tag", message, position, length: text.length, droppedCount };
  }
}
