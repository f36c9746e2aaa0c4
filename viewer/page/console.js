// The SQL console.

import * as address from "./address.js";
import { ask, request } from "./api.js";
import { button, byId, clipped, inputById, link, make } from "./dom.js";
import { showSchema } from "./schema.js";
import { count } from "./words.js";

/** @typedef {import("./api.js").Value} Value */

const FIRST_QUERY = `SELECT event_id, rank, source, name, start, duration
FROM events
ORDER BY duration DESC
LIMIT 20`;
const DRAFT = "draft"; // in the storage of the browser's tab: what was typed last, until it is run

let latestRun = 0;
let latestSql = "";

/**
 * @param {string} column
 * @param {Value} value
 * @returns {HTMLElement}
 */
function cell(column, value) {
  if (value === null) return make("td.hint", "NULL");
  if (typeof value !== "number") return make("td", clipped(value));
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
  const size = has_more ? `The first ${counted}; the CSV has them all.` : counted;
  return make("div", make("p.hint", size), make("table", make("tr", ...heads), ...lines));
}

/**
 * @param {string} sql
 * @returns {HTMLElement}
 */
function takeAway(sql) {
  const note = make("span.hint");
  const fetchCsv = () => request("csv", {}, sql);
  return make("div.tools",
    button("Copy as CSV", async () => {
      await navigator.clipboard.writeText(await (await fetchCsv()).text());
      note.textContent = "Copied.";
    }),
    button("Download CSV", async () => {
      const href = URL.createObjectURL(await (await fetchCsv()).blob());
      Object.assign(link("", href), { download: "query.csv" }).click();
      URL.revokeObjectURL(href);
    }), note);
}

function offerDraft() {
  const draft = sessionStorage.getItem(DRAFT);
  byId("draft").hidden = !draft || draft === inputById("query").value;
}

/** @param {string} sql */
async function run(sql) {
  const thisRun = ++latestRun;
  inputById("query").value = latestSql = sql;
  if (sql === sessionStorage.getItem(DRAFT)) sessionStorage.removeItem(DRAFT);
  offerDraft();
  address.set({ sql });
  byId("results").replaceChildren(make("p.hint", "Running…"));
  const shown = await ask("sql", {}, sql).then(
    (answer) => [takeAway(sql), ...answer.results.map(resultTable)],
    (error) => [make("p.failed.text", error.message)]);
  if (thisRun === latestRun) byId("results").replaceChildren(...shown);
}

export async function showConsole() {
  const query = inputById("query");
  const asked = address.get("sql");
  const runAsStep = address.asStep(run);
  byId("run").onclick = () => runAsStep(query.value);
  byId("views").onclick = async () => {
    byId("schema").hidden = !byId("schema").hidden;
    await showSchema(runAsStep);
  };
  byId("draft").onclick = () => {
    query.value = sessionStorage.getItem(DRAFT) || "";
    offerDraft();
  };
  query.oninput = () => {
    sessionStorage.setItem(DRAFT, query.value);
    offerDraft();
  };
  query.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) runAsStep(query.value);
  };
  if (asked && asked !== latestSql) await run(asked);
  query.value = query.value || sessionStorage.getItem(DRAFT) || FIRST_QUERY;
  offerDraft();
}
