"use client";
import { ArrowDown, ArrowUp, ChevronLeft, ChevronRight, ChevronsUpDown } from "lucide-react";
import { useTranslations } from "next-intl";
import { parseAsInteger, useQueryState } from "nuqs";
import { type ReactNode, useState } from "react";
import { cn } from "@/lib/cn";
import { type SortValue, sortRows } from "@/lib/sort-rows";
import { Button, IconButton } from "./button";
import { Checkbox } from "./form";
import { NoMatch } from "./states";

export interface Column<Row> {
  id: string;
  header: ReactNode;
  cell: (row: Row) => ReactNode;
  sortBy?: (row: Row) => SortValue;
  /** Right-aligned columns hold numbers, and sort largest first. */
  align?: "right";
  hideBelow?: "sm" | "md" | "lg" | "xl";
  className?: string;
}

interface Selection {
  selected: ReadonlySet<string>;
  onChange: (selected: Set<string>) => void;
}

interface DataTableProps<Row> {
  label: string;
  rows: readonly Row[];
  rowKey: (row: Row) => string | number;
  columns: readonly Column<Row>[];
  empty?: ReactNode;
  /** A column's id, with a leading minus for descending order. */
  defaultSort?: string;
  /** Prefixes this table's `sort` and `page` in the URL. */
  urlKey?: string;
  pageSize?: number;
  expand?: (row: Row) => ReactNode;
  selection?: Selection;
}

const hidden = { sm: "max-sm:hidden", md: "max-md:hidden", lg: "max-lg:hidden", xl: "max-xl:hidden" };
const cellClass = "px-2 first:pl-4 last:pr-4 sm:px-3";

function columnClass<Row>({ align, hideBelow, className }: Column<Row>): string {
  return cn(cellClass, align === "right" && "text-right tabular-nums", hideBelow && hidden[hideBelow], className);
}

export function DataTable<Row>(props: DataTableProps<Row>) {
  const {
    label,
    rows,
    rowKey,
    columns,
    empty,
    defaultSort = "",
    urlKey = "",
    pageSize = 50,
    expand,
    selection,
  } = props;
  const t = useTranslations("common.table");
  const [sort, setSort] = useQueryState(`${urlKey}sort`, { defaultValue: defaultSort });
  const [wantedPage, setPage] = useQueryState(`${urlKey}page`, parseAsInteger.withDefault(1));
  if (rows.length === 0) return empty ?? <NoMatch />;

  const sortBy = columns.find(({ id }) => id === sort.replace(/^-/, ""))?.sortBy;
  const sorted = sortBy ? sortRows(rows, sortBy, sort.startsWith("-")) : rows;
  const page = Math.max(1, Math.min(wantedPage, Math.ceil(rows.length / pageSize)));
  const shown = rows.length > pageSize ? sorted.slice((page - 1) * pageSize, page * pageSize) : sorted;
  const onSort = (next: string) => void Promise.all([setSort(next), setPage(1)]);

  return (
    <>
      <div role="group" aria-label={label} tabIndex={0} className="relative overflow-x-auto -outline-offset-2">
        <table aria-label={label} className="w-full text-left">
          <thead className="text-muted text-xs">
            <tr className="h-9">
              {selection && (
                <th className={cn(cellClass, "w-0")}>
                  <SelectBox
                    label={t("selectAll")}
                    keys={rows.map((row) => String(rowKey(row)))}
                    selection={selection}
                  />
                </th>
              )}
              {expand && (
                <th className="w-0">
                  <span className="sr-only">{t("details")}</span>
                </th>
              )}
              {columns.map((column) => (
                <Heading key={column.id} column={column} sort={sort} onSort={onSort} />
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <TableRow key={rowKey(row)} row={row} {...props} />
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > pageSize && <Pager page={page} pageSize={pageSize} total={rows.length} onPage={setPage} />}
    </>
  );
}

function Heading<Row>({ column, sort, onSort }: { column: Column<Row>; sort: string; onSort: (sort: string) => void }) {
  const t = useTranslations("common");
  const { id, header, sortBy, align } = column;
  const direction = sort === id ? "ascending" : sort === `-${id}` ? "descending" : undefined;
  const Icon = direction ? { ascending: ArrowUp, descending: ArrowDown }[direction] : ChevronsUpDown;
  const descendNext = direction ? direction === "ascending" : align === "right";
  return (
    <th
      scope="col"
      aria-sort={direction}
      className={cn(columnClass(column), "font-sans text-xs font-medium whitespace-nowrap")}
    >
      {sortBy ? (
        <button
          type="button"
          onClick={() => onSort(descendNext ? `-${id}` : id)}
          className={cn(
            "hover:text-ink inline-flex h-6 items-center gap-1 rounded",
            align === "right" && "flex-row-reverse",
            direction && "text-ink",
          )}
        >
          {header}
          <Icon aria-hidden className={cn("size-3", !direction && "opacity-50")} />
        </button>
      ) : (
        header || <span className="sr-only">{t("actions")}</span>
      )}
    </th>
  );
}

function TableRow<Row>({ row, rowKey, columns, expand, selection }: DataTableProps<Row> & { row: Row }) {
  const t = useTranslations("common.table");
  const [open, setOpen] = useState(false);
  const key = String(rowKey(row));
  return (
    <>
      <tr className="hover:bg-subtle/50 h-10 border-t">
        {selection && (
          <td className={cellClass}>
            <SelectBox label={t("select", { row: key })} keys={[key]} selection={selection} />
          </td>
        )}
        {expand && (
          <td className="pl-2">
            <Button
              variant="ghost"
              size="sm"
              className="flex px-1.5"
              aria-label={t("details")}
              aria-expanded={open}
              onClick={() => setOpen(!open)}
            >
              <ChevronRight className={cn("transition-transform", open && "rotate-90")} />
            </Button>
          </td>
        )}
        {columns.map((column) => (
          <td key={column.id} className={cn("py-1.5", columnClass(column))}>
            {column.cell(row)}
          </td>
        ))}
      </tr>
      {open && expand && (
        <tr className="bg-canvas border-t">
          <td colSpan={columns.length + (selection ? 2 : 1)} className="max-w-0 p-4">
            {expand(row)}
          </td>
        </tr>
      )}
    </>
  );
}

function SelectBox({ label, keys, selection }: { label: string; keys: string[]; selection: Selection }) {
  function toggle(checked: boolean) {
    const next = new Set(selection.selected);
    for (const key of keys) next[checked ? "add" : "delete"](key);
    selection.onChange(next);
  }
  return (
    <Checkbox hideLabel label={label} checked={keys.every((key) => selection.selected.has(key))} onChange={toggle} />
  );
}

function Pager({
  page,
  pageSize,
  total,
  onPage,
}: {
  page: number;
  pageSize: number;
  total: number;
  onPage: (page: number) => unknown;
}) {
  const t = useTranslations("common.table");
  const last = Math.min(total, page * pageSize);
  return (
    <div className="text-muted flex items-center justify-end gap-1 border-t px-4 py-2 text-xs tabular-nums">
      <span className="mr-2">{t("range", { first: (page - 1) * pageSize + 1, last, total })}</span>
      <IconButton
        size="sm"
        label={t("previous")}
        icon={<ChevronLeft />}
        disabledReason={page === 1 && t("firstPage")}
        onClick={() => onPage(page - 1)}
      />
      <IconButton
        size="sm"
        label={t("next")}
        icon={<ChevronRight />}
        disabledReason={last === total && t("lastPage")}
        onClick={() => onPage(page + 1)}
      />
    </div>
  );
}

export function LoadMore({
  query,
}: {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage: () => unknown };
}) {
  const t = useTranslations("common.table");
  if (!query.hasNextPage) return null;
  return (
    <div className="flex justify-center p-3">
      <Button busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
        {t("loadMore")}
      </Button>
    </div>
  );
}
