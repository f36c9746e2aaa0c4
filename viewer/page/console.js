// The SQL console.

import * as address from "./address.js";
import { ask } from "./api.js";
import { byId, inputById, link, make } from "./dom.js";
import { count } from "./words.js";

/** @typedef {import("./api.js").Value} Value */

const FIRST_QUERY = `SELECT event_id, rank, source, name, start, duration
FROM events
ORDER BY duration DESC
LIMIT 20`;
const VIEWS_QUERY = `SELECT name, (SELECT group_concat(name, ', ') FROM pragma_table_info(v.name)) AS columns
FROM sqlite_master v
WHERE type = 'view' AND name GLOB '[a-z]*'
ORDER BY name`;

let latestRun = 0;

/**
 * @param {string} column
 * @param {Value} value
 * @returns {HTMLElement}
 */
function cell(column, value) {
  if (value === null) return make("td.hint", "NULL");
  if (typeof value !== "number") return make("td.text", value);
  const isEvent = column === "event_id" || column.endsWith("_event");
  return make("td.number", isEvent ? link(String(value), `#tab=timeline&event=${value}`) : String(value));
}

/**
 * @param {{columns: string[], rows: Value[][], has_more: boolean}} result
 * @returns {HTMLElement}
 */
function resultTable({ columns, rows, has_more }) {
  const heads = columns.map((column, index) =>
    make(rows.some((row) => typeof row[index] === "number") ? "th.number" : "th", column));
  const lines = rows.map((row) => make("tr", ...row.map((value, index) => cell(columns[index], value))));
  const counted = count(rows.length, "row");
  const size = has_more ? `The first ${counted}; trace sql prints them all.` : counted;
  return make("div", make("p.hint", size), make("table", make("tr", ...heads), ...lines));
}

/** @param {string} sql */
async function run(sql) {
  const thisRun = ++latestRun;
  inputById("query").value = sql;
  address.set({ sql });
  byId("results").replaceChildren(make("p.hint", "Running…"));
  const shown = await ask("sql", {}, sql).then(
    (answer) => answer.results.map(resultTable),
    (error) => [make("p.failed.text", error.message)]);
  if (thisRun === latestRun) byId("results").replaceChildren(...shown);
}

export async function showConsole() {
  const query = inputById("query");
  const asked = address.get("sql");
  byId("run").onclick = () => run(query.value);
  byId("views").onclick = () => run(VIEWS_QUERY);
  query.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(query.value);
  };
  if (asked && asked !== query.value) await run(asked);
  query.value = query.value || FIRST_QUERY;
}
