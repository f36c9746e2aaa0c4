// A table that a click on a column's heading sorts.

import { button, make } from "./dom.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => string | number} value what it is sorted by; numbers come largest first
 * @property {(item: Item) => Node | string} cell
 */

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number} value
 * @param {(value: number) => string} inWords
 * @returns {Column<Item>}
 */
export function numberColumn(title, value, inWords) {
  return { title, value, cell: (item) => inWords(value(item)) };
}

/**
 * @template Item
 * @param {Column<Item>[]} columns
 * @param {Item[]} items at least one
 * @param {string} firstOrder the title of a column
 * @returns {{table: HTMLElement, lines: Map<Item, HTMLElement>}}
 */
export function sortableTable(columns, items, firstOrder) {
  const kinds = columns.map(({ value }) => typeof value(items[0]) === "number" ? "number" : "name");
  const lines = new Map(items.map((item) =>
    [item, make("tr", ...columns.map(({ cell }, index) => make(`td.${kinds[index]}`, cell(item))))]));
  const body = make("tbody");
  const heads = columns.map(({ title }, index) => make(`th.${kinds[index]}`, button(title, () => sortBy(index))));

  /** @param {number} index of a column; a second time turns the order round */
  function sortBy(index) {
    const { value } = columns[index];
    const before = heads[index].getAttribute("aria-sort");
    const rises = before ? before === "descending" : kinds[index] === "name";
    const sorted = [...lines].sort(([one], [other]) =>
      (rises ? 1 : -1) * (Number(value(one) > value(other)) - Number(value(one) < value(other))));
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", rises ? "ascending" : "descending");
    body.replaceChildren(...sorted.map(([, line]) => line));
  }

  sortBy(columns.findIndex(({ title }) => title === firstOrder));
  return { table: make("table.sortable", make("thead", make("tr", ...heads)), body), lines };
}
