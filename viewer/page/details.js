// All that is known of one event, or of one sample.

import { ask } from "./api.js";
import { clipped, eventLink, make } from "./dom.js";
import { ranksInWords } from "./ranks.js";
import { amount, count, duration, moment } from "./words.js";

/**
 * @typedef {import("./api.js").EventDetails} EventDetails
 * @typedef {import("./api.js").Value} Value
 * @typedef {(eventId: number) => void} Follow
 * @typedef {{function: string, file: string, line: number, object: string, is_own: boolean}} Frame
 */

// What another facet says already, or what means nothing to a reader.
const SKIPPED_COLUMNS = new Set(["event_id", "process_id", "step", "rank", "pid", "tid", "name", "start",
  "end", "duration", "kind", "end_tid", "symbol", "range_event", "range_name", "launch_event", "operation_event",
  "request_event", "device_uuid", "peer_kind", "role", "family", "part", "needs_any", "is_wildcard", "peer_step",
  "peer_rank"]);
const LONGEST_HEADING = 100;

/**
 * @param {string} path
 * @returns {string}
 */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {string} column
 * @param {Value} value
 * @returns {string}
 */
function inWords(column, value) {
  if (typeof value !== "number") return String(value);
  if (/^(is|has)_/.test(column)) return value ? "yes" : "no";
  if (column.endsWith("_start")) return moment(value, 1);
  if (column.endsWith("_ns")) return duration(value);
  if (column.endsWith("bytes")) return value < 1000 ? `${value} B` : `${amount(value, "B")} (${count(value)})`;
  if (column === "bytes_per_second") return amount(value, "B/s");
  if (column === "address" || column === "color") return `0x${value.toString(16)}`;
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
}

/**
 * @param {string} title
 * @param {HTMLElement} body
 * @returns {HTMLElement}
 */
function facet(title, body) {
  return make("section", make("h3", title.replace(/_/g, " ")), body);
}

/**
 * @param {[string, Value][]} fields
 * @returns {HTMLElement}
 */
function fieldList(fields) {
  return make("dl", ...fields.map(([column, value]) =>
    make("div", make("dt", column.replace(/_/g, " ")), make("dd", clipped(inWords(column, value))))));
}

/**
 * @param {Frame[]} frames
 * @returns {HTMLElement}
 */
function frameList(frames) {
  return make("ol.frames", ...frames.map((frame) => {
    const place = frame.file ? `${baseName(frame.file)}:${frame.line}` : baseName(frame.object);
    return make("li", make(frame.is_own ? "b" : "span", frame.function), " ",
      Object.assign(make("span.hint", place), { title: frame.file || frame.object }));
  }));
}

/**
 * @param {import("./api.js").Arrow} each
 * @param {number} eventId
 * @param {Follow} follow
 * @returns {HTMLElement}
 */
function arrowItem({ kind, from, to, src_rank, dst_rank, tag, bytes }, eventId, follow) {
  const isOutgoing = from !== null && from.event_id === eventId;
  const other = isOutgoing ? to : from;
  let text = isOutgoing ? "the GPU work that it launched" : "the call that launched it";
  if (kind === "message") {
    text = `${isOutgoing ? `to rank ${dst_rank}` : `from rank ${src_rank}`}, tag ${tag}, ${amount(bytes || 0, "B")}`;
  }
  return make("li", other ? eventLink(text, other.event_id, follow) : `${text} (the other side was not recorded)`);
}

/**
 * @param {number} eventId
 * @returns {Promise<string>} such as " at ocean.f90:12", if a view has that
 */
async function placeInSource(eventId) {
  /** @type {EventDetails} */
  const { views } = await ask("event", { event_id: eventId });
  const row = Object.values(views).flatMap((rows) => rows || []).find(({ file, line }) => file && line);
  return row ? ` at ${baseName(String(row.file))}:${row.line}` : "";
}

/**
 * @param {EventDetails} details
 * @param {import("./api.js").Rank[]} ranks
 * @param {Follow} follow
 * @returns {Promise<HTMLElement[]>} whom it waits for, and its links
 */
async function ties({ related, links, views, place: own }, ranks, follow) {
  /** @type {Record<string, HTMLElement[]>} */
  const items = { needs: [], "waited-for": [], others: links.map((each) => arrowItem(each, own.event_id, follow)) };
  for (const { relation, place, rank_id, short_name: name, wait_ns } of related) {
    const who = ranksInWords([ranks[place ? place.rank_id : Number(rank_id)]], ranks);
    /** @type {Record<string, string>} */
    const texts = {
      needs: `${who}, which is in ${name}`,
      "waited-for": `${who}, ${duration(Number(wait_ns))} until its ${name}`,
      operation: `part of ${name}${place && relation === "operation" ? await placeInSource(place.event_id) : ""}`,
      range: `launched in the range ${name}`,
      work: `its GPU work ${name}`,
    };
    (items[relation] || items.others).push(make("li.name",
      place ? eventLink(texts[relation], place.event_id, follow) : `${who}, which itself waits for no rank`));
  }
  const needsAny = items.needs.length > 1 && (views.blocked_calls || []).some((row) => row.needs_any);
  /** @type {[string, HTMLElement[]][]} */
  const lists = [
    [needsAny ? "waits for any one of" : "waits for", items.needs], ["waited for", items["waited-for"]],
    ["leads to", items.others],
  ];
  return lists.filter(([, list]) => list.length).map(([title, list]) => facet(title, make("ul", ...list)));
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
 * @param {EventDetails["views"]} views
 * @returns {Promise<HTMLElement[]>} a facet for each row that says something new, and stacks first
 */
async function viewFacets(views) {
  const said = new Set();
  const [stacks, others] = /** @type {HTMLElement[][]} */ ([[], []]);
  for (const [view, rows] of Object.entries(views)) {
    if (!rows) others.push(make("p.hint", `The view ${view} takes long to search; ask it in SQL.`));
    for (const row of rows || []) {
      const fields = Object.entries(row).filter(([column, value]) => value !== null && !SKIPPED_COLUMNS.has(column));
      const isNew = !fields.every((field) => said.has(String(field)));
      if (isNew && row.stack_id) {
        const title = `${view.replace(/s$/, "")}, innermost first`;
        stacks.push(facet(title, frameList((await ask("stack", { stack_id: row.stack_id })).frames)));
      } else if (isNew) {
        others.push(facet(view, fieldList(fields)));
      }
      for (const field of fields) said.add(String(field));
    }
  }
  return stacks.concat(others);
}

/**
 * @param {number} eventId
 * @param {import("./api.js").Report} report
 * @param {Follow} follow
 * @returns {Promise<import("./panel.js").Content & {details: EventDetails}>}
 */
export async function eventPanel(eventId, report, follow) {
  /** @type {EventDetails} */
  const details = await ask("event", { event_id: eventId });
  const { place, name, short_name, counted_ns, views: { events, ...others } } = details;
  const [event] = events || [{ source: "", kind: "", count: 1 }];
  const rank = report.ranks[place.rank_id];
  const track = report.tracks[place.track_id];
  const basics = facet(`${event.source} ${event.kind}`, fieldList([
    ["start", moment(place.start, 1)],
    ...lengthFields(place, counted_ns),
    ...(Number(event.count) > 1 ? [/** @type {[string, Value]} */ (["calls", event.count])] : []),
    ["rank", `${rank.rank} on ${rank.host}`],
    ["process", `${track.program} ${track.pid}`],
    ["track", track.name],
    ["event id", place.event_id],
  ]));
  const facets = await Promise.all([ties(details, report.ranks, follow), viewFacets(others)]);
  const isCut = name !== short_name || name.length > LONGEST_HEADING;
  const wholeName = isCut ? [make("details", make("summary.hint", "The whole name"), make("pre", name))] : [];
  const body = make("div", ...wholeName, make("div.facets", basics, ...facets.flat()));
  return { heading: short_name, body, details };
}

/**
 * @param {number} number of its stack
 * @returns {Promise<import("./panel.js").Content>}
 */
export async function samplePanel(number) {
  /** @type {{frames: Frame[]}} */
  const { frames } = await ask("stack", { number });
  const named = frames.find((frame) => frame.is_own) || frames[0];
  return { heading: `A sample in ${named.function}`, body: facet("its stack, innermost first", frameList(frames)) };
}
