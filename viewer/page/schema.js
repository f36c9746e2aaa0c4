// The views and tables that SQL can name, with what they and their columns mean.

import { ask } from "./api.js";
import { button, byId, make, sieve } from "./dom.js";

/**
 * @typedef {{summary: string, meanings: Record<string, string>, columns?: string[]}} Description
 * @typedef {{meanings: Record<string, string>, computed: Record<string, Description>,
 *   views: Record<string, Description>}} Schema tools/generate/schema_json.py writes it
 */

const COLUMNS_QUERY = `SELECT name, (SELECT group_concat(name, ' ') FROM pragma_table_info(v.name))
FROM sqlite_master v
WHERE type = 'view' AND name NOT GLOB '_*'`;

/**
 * @param {string} name
 * @param {Description} description
 * @param {(sql: string) => void} run
 * @returns {HTMLElement}
 */
function entry(name, { summary, meanings, columns = [] }, run) {
  return make("details", make("summary", make("code", name), " ", make("span.hint", summary)),
    button("Show some rows", () => run(`SELECT * FROM ${name} LIMIT 20`)),
    make("dl", ...columns.flatMap((column) =>
      [make("dt", make("code", column)), make("dd.hint", meanings[column] || "")])));
}

/** @param {(sql: string) => void} run */
export async function showSchema(run) {
  if (byId("schema").children.length) return;
  /** @type {[Schema, {results: {rows: string[][]}[]}]} */
  const [schema, { results: [{ rows }] }] =
    await Promise.all([fetch("schema.json").then((answer) => answer.json()), ask("sql", {}, COLUMNS_QUERY)]);
  /** @type {[string, Description][]} */
  const views = rows.map(([name, columns]) =>
    [name, { ...schema.views[name] || { summary: "", meanings: {} }, columns: columns.split(" ") }]);
  /** @type {(name: string) => string} nsys's names have capitals, and come last */
  const orderOf = (name) => `${Number(name !== name.toLowerCase())}${name}`;
  const entries = views.concat(Object.entries(schema.computed))
    .sort(([one], [other]) => orderOf(one).localeCompare(orderOf(other)))
    .map(([name, each]) => entry(name, { ...each, meanings: { ...schema.meanings, ...each.meanings } }, run));
  const texts = new Map(entries.map((each) => [each, String(each.textContent)]));
  byId("schema").replaceChildren(sieve("Find a view or a column", texts), ...entries);
}
