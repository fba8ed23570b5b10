// A table whose headings sort and whose rows can be chosen.

import { wentWrong } from "./data.js";
import { button, byId, element } from "./dom.js";
import { choose } from "./selection.js";
import { count } from "./units.js";

/** @typedef {import("./report").Measured} Measured */
/** @typedef {import("./figures.js").Figures} Figures */

/**
 * @typedef {object} Row
 * @property {number} id
 * @property {string} name
 * @property {Figures} figures
 * @property {boolean} isChosen
 * @property {boolean} [isLast] It stands for many, and would hide the largest.
 */

/** @typedef {[heading: string, value: (row: Row) => Measured, format: (value: Measured) => string]} Column */

/** A table with more rows than the first of these shows the second, until all are asked for. */
const [MOST_ROWS, FIRST_ROWS] = [20, 10];

const byName = new Intl.Collator("en", { numeric: true });

/** @type {Set<string>} */
const unfolded = new Set();

/**
 * @param {object} table
 * @param {string} table.id Its name in the address.
 * @param {string} table.heading That of the names.
 * @param {Column[]} table.columns
 * @param {Row[]} table.rows
 * @param {string} table.usualOrder
 * @param {(row: Row) => void} table.onChoice
 * @param {Map<string, string>} sorts
 */
export function sortableTable(table, sorts) {
  const { id, heading, columns, rows, usualOrder, onChoice } = table;
  const titles = [heading, ...columns.map((column) => column[0])];
  // Another selection may lack the column that was sorted by.
  const order = titles.flatMap((title) => [title, `-${title}`]).find((it) => it === sorts.get(id)) ?? usualOrder;
  const [isDescending, sortedBy] = [order.startsWith("-"), order.replace(/^-/, "")];
  const sortValue = columns.find((column) => column[0] === sortedBy)?.[1];
  const sorted = sortedRows(rows, sortValue, isDescending);
  const most = rows.reduce((most, row) => Math.max(most, sortValue?.(row) ?? 0), 0);

  const headings = titles.map((text, at) => {
    const next = (text === sortedBy ? !isDescending : at > 0) ? `-${text}` : text;
    const sort = () => choose({ sorts: new Map([...sorts, [id, next]]) });
    const cell = element("th", at === 0 ? "name" : "", button("", `sort-${id}-${at}`, sort, text));
    cell.scope = "col";
    if (text === sortedBy) cell.ariaSort = isDescending ? "descending" : "ascending";
    return cell;
  });
  /** @param {Row} row */
  const lineOf = (row) => {
    const name = button("", `row-${id}-${row.id}`, () => onChoice(row), row.name);
    name.ariaPressed = String(row.isChosen);
    const first = element("td", "name", name);
    first.style.setProperty("--share", String(most > 0 ? Math.max(sortValue?.(row) ?? 0, 0) / most : 0));
    const cells = columns.map(([title, value, format]) => {
      const figure = value(row);
      return element("td", !figure ? "quiet" : wentWrong(title) ? "bad" : "", format(figure));
    });
    return element("tr", row.isChosen ? "chosen" : "", first, ...cells);
  };

  const isCut = rows.length > MOST_ROWS && !unfolded.has(id);
  const shown = sorted.filter((row, at) => !isCut || at < FIRST_ROWS || row.isChosen);
  const body = element("tbody", "", ...shown.map(lineOf));
  const grid = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
  grid.ariaLabel = `By ${heading}`;
  const box = element("div", "table", element("div", "scrolls", grid));
  const showAll = () => {
    unfolded.add(id);
    box.replaceWith(sortableTable(table, sorts));
    byId(`row-${id}-${sorted[FIRST_ROWS].id}`).focus();
  };
  if (isCut) {
    const more = button("link more", `all-${id}`, showAll, `Show all ${count(rows.length)}`);
    box.append(more, element("p", "hint on-paper", `${count(rows.length - shown.length)} more rows are not printed.`));
  }
  return box;
}

/**
 * What was not measured comes last, in either direction. Equals keep their order.
 * @param {Row[]} rows
 * @param {Column[1] | undefined} value Without it, they go by name.
 * @param {boolean} isDescending
 */
function sortedRows(rows, value, isDescending) {
  const sign = isDescending ? -1 : 1;
  const keyed = rows.map((row) => ({ row, last: Number(row.isLast ?? false), key: value?.(row) ?? null }));
  keyed.sort((a, b) => {
    if (a.last !== b.last) return a.last - b.last;
    if (!value) return sign * byName.compare(a.row.name, b.row.name);
    return a.key === null || b.key === null ? Number(a.key === null) - Number(b.key === null) : sign * (a.key - b.key);
  });
  return keyed.map(({ row }) => row);
}
