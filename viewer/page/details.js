// The panel below the timeline: all about one event, or the statistics of many.

import { byId, link, make } from "./dom.js";
import { amount, count, duration, moment } from "./words.js";

/**
 * @typedef {import("./api.js").Value} Value
 * @typedef {{name: string, source: string, calls: number, total_ns: number, mean_ns: number,
 *   min_ns: number, max_ns: number}} NameTotal
 */

// What the first facet says already, or what means nothing to a reader.
const SKIPPED_COLUMNS = new Set(["event_id", "process_id", "step", "rank", "pid", "tid", "name", "start",
  "end", "duration", "kind", "stack_id", "end_tid", "symbol", "range_event", "launch_event",
  "operation_event", "device_uuid", "peer_kind", "role", "family"]);
const STACK_COLUMNS = new Set(["stack", "backtrace"]);

export function hideDetails() {
  byId("details").hidden = true;
}

/**
 * @param {string} heading
 * @param {HTMLElement} body
 * @param {() => void} close
 */
function show(heading, body, close) {
  const button = Object.assign(make("button.close", "Close"), { onclick: close });
  byId("details").replaceChildren(button, make("h2.text", heading), body);
  byId("details").hidden = false;
}

/**
 * @param {string} column
 * @param {Value} value
 * @returns {string}
 */
function inWords(column, value) {
  if (typeof value !== "number") return String(value);
  if (column.endsWith("_start")) return moment(value, 1);
  if (column.endsWith("_ns")) return duration(value);
  if (column.endsWith("bytes")) return value < 1000 ? `${value} B` : `${amount(value, "B")} (${count(value)})`;
  if (column === "bytes_per_second") return amount(value, "B/s");
  if (column === "address" || column === "color") return `0x${value.toString(16)}`;
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
}

/**
 * @param {string} title
 * @param {[string, Value][]} fields
 * @returns {HTMLElement[]} a facet, and one for each stack among the fields
 */
function facets(title, fields) {
  const plain = fields.filter(([column]) => !STACK_COLUMNS.has(column)).map(([column, value]) =>
    make("div", make("dt", column.replace(/_/g, " ")), make("dd.text", inWords(column, value))));
  const stacks = fields.filter(([column]) => STACK_COLUMNS.has(column)).map(([, value]) =>
    make("section", make("h3", "backtrace, innermost first"),
      make("pre", String(value).split(";").reverse().join("\n"))));
  const facet = make("section", make("h3", title.replace(/_/g, " ")), make("dl", ...plain));
  return plain.length ? [facet, ...stacks] : stacks;
}

/**
 * @param {import("./api.js").Arrow} each
 * @param {number} eventId
 * @param {(eventId: number) => void} choose
 * @returns {HTMLElement}
 */
function arrowItem({ kind, from, to, src_rank, dst_rank, tag, bytes }, eventId, choose) {
  const isOutgoing = from !== null && from.event_id === eventId;
  const other = isOutgoing ? to : from;
  let text = isOutgoing ? "the GPU work that it launched" : "the call that launched it";
  if (kind === "message") {
    text = `${isOutgoing ? `to rank ${dst_rank}` : `from rank ${src_rank}`}, tag ${tag}, ${amount(bytes || 0, "B")}`;
  }
  if (!other) return make("li", `${text} (the other side was not recorded)`);
  const anchor = link(text, `#tab=timeline&event=${other.event_id}`);
  anchor.onclick = (event) => {
    event.preventDefault();
    choose(other.event_id);
  };
  return make("li", anchor);
}

/**
 * @param {import("./api.js").Place} place
 * @param {number} countedNs
 * @returns {[string, Value][]}
 */
function lengthFields({ start, end }, countedNs) {
  if (end === null) return [["duration", "never ended"], ["counts as", duration(countedNs)]];
  if (countedNs === end - start) return [["duration", duration(countedNs)]];
  return [["loop lasted", duration(end - start)], ["counts as", "no time: the program ran between the polls"]];
}

/**
 * @param {import("./api.js").EventDetails} details
 * @param {import("./api.js").Report} report
 * @param {(eventId: number) => void} choose
 * @param {() => void} close
 */
export function showEvent({ place, links, views, counted_ns }, report, choose, close) {
  const { events, ...others } = views;
  const [event] = events || [{ name: "", source: "", kind: "", count: 1 }];
  const rank = report.ranks[place.rank_id];
  const track = report.tracks[place.track_id];
  const body = make("div.facets", ...facets(`${event.source} ${event.kind}`, [
    ["start", moment(place.start, 1)],
    ...lengthFields(place, counted_ns),
    ...(Number(event.count) > 1 ? [/** @type {[string, Value]} */ (["calls", event.count])] : []),
    ["rank", `${rank.rank} on ${rank.host}`],
    ["process", `${track.program} ${track.pid}`],
    ["track", track.name],
    ["event id", place.event_id],
  ]));
  if (links.length) {
    const items = links.map((each) => arrowItem(each, place.event_id, choose));
    body.append(make("section", make("h3", "leads to"), make("ul", ...items)));
  }
  const said = new Set();
  for (const [view, rows] of Object.entries(others)) {
    if (!rows) body.append(make("p.hint", `The view ${view} takes long to search; ask it in SQL.`));
    for (const row of rows || []) {
      const fields = Object.entries(row).filter(([column, value]) => value !== null && !SKIPPED_COLUMNS.has(column));
      if (!fields.every((field) => said.has(String(field)))) body.append(...facets(view, fields));
      for (const field of fields) said.add(String(field));
    }
  }
  show(String(event.name), body, close);
}

/**
 * @param {string} heading
 * @param {{names: NameTotal[], unlisted: number}} statistics
 * @param {() => void} close
 */
export function showStatistics(heading, { names, unlisted }, close) {
  const columns = ["calls", "total", "mean", "shortest", "longest"].map((title) => make("th.number", title));
  const rows = names.map(({ name, source, calls, total_ns, mean_ns, min_ns, max_ns }) => make("tr",
    Object.assign(make("td.name", name), { title: name }), make("td", source), make("td.number", count(calls)),
    ...[total_ns, mean_ns, min_ns, max_ns].map((ns) => make("td.number", duration(ns)))));
  const table = make("table", make("tr", make("th", "name"), make("th", "source"), ...columns), ...rows);
  const rest = make("p.hint", unlisted ? `and ${count(unlisted, "name")} with less time` : "");
  show(heading, make("div", names.length ? table : "", rest), close);
}
