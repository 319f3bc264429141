import { Sql92Filter } from "./sql92-filter";
import { TagFilter } from "./tag-filter";
import { excerpt, FilterSyntaxError, MAX_EXPRESSION_LENGTH, type MessageFilter } from "./types";

export { FilterSyntaxError } from "./types";
export type { FilterMistake, FilterType, MessageFilter, PropertySource } from "./types";

/**
 * Compiles a subscription's filter, or throws `FilterSyntaxError`. A missing type means `TAG`.
 * Each filter counts its own mistakes, so keep one for as long as its subscription lasts.
 */
export function compileFilter(type: string | undefined, expression: string): MessageFilter {
  if (expression.length > MAX_EXPRESSION_LENGTH) {
    throw new FilterSyntaxError(
      `the filter has ${expression.length} characters, and the limit is ${MAX_EXPRESSION_LENGTH}.`,
      MAX_EXPRESSION_LENGTH,
      expression.length - MAX_EXPRESSION_LENGTH,
    );
  }
  if (!type || type === "TAG") return new TagFilter(expression);
  if (type === "SQL92") return new Sql92Filter(expression);
  throw new FilterSyntaxError(`the type "${excerpt(type)}" is unknown. Use TAG or SQL92.`, 0, 0);
}
