// A flame graph, with callers above what they call. A click on a box makes it the widest. The address
// holds every choice, and the server sends only the boxes that can be seen.

import * as address from "./address.js";
import { ask, whole } from "./api.js";
import { byId, inputById, make } from "./dom.js";
import { coloursOf } from "./palette.js";
import { grouped } from "./ranks.js";
import { showTooltip } from "./tooltip.js";
import { count, duration, percent } from "./words.js";

/**
 * @typedef {import("./api.js").Report} Report
 * @typedef {{total_ns: number, versus_ns: number, matched_ns: number, count: number | null}} Sums
 * @typedef {Sums & {id: number | null, parent_id?: number | null, name: string, source?: string, family: string,
 *   is_match?: boolean}} Box the root's id is null
 * @typedef {{process_id: number, tid: number, pid: number, program: string, name: string | null}} Thread
 * @typedef {Sums & {nodes: Box[], left_out: number, own: {name: string, own_ns: number, versus_ns: number}[],
 *   threads: Thread[]}} Answer
 * @typedef {{id: string, words: string}} Side
 * @typedef {{of: string, own: Side | null, versus: Side | null, thread: string, spanKind: string,
 *   span: import("./api.js").Span | null, text: string, zoom: string}} Choice
 */

const BOX_HEIGHT = 21;
const BOXES_ACROSS = 1000;
const NARROWEST_NAMED_SHARE = 0.02;
const STRONGEST_TINT = 65; // percent, over which the names can still be read
const OWN_CODE = "annotation"; // the family whose colour samples have outside any traced call
const SPANS = new Map([["selected", ["select_from", "select_to"]], ["shown", ["from", "to"]]]);

let latestRequest = 0;

/** @param {Sums} sums */
const widthOf = (sums) => sums.total_ns + sums.versus_ns;

/** @param {import("./api.js").Rank} rank */
const keyOf = (rank) => `${rank.step}.${rank.rank}`;

/**
 * @param {Report} report
 * @param {import("./api.js").Rank} rank
 */
function rankWords({ ranks }, rank) {
  return `${ranks[0].step === ranks[ranks.length - 1].step ? "" : `step ${rank.step}, `}rank ${rank.rank}`;
}

/** @param {string} kind */
function spanOf(kind) {
  const [from, to] = SPANS.get(kind) || ["", ""];
  return address.getSpan(from, to);
}

/**
 * @param {Report} report
 * @returns {Choice}
 */
function readChoice(report) {
  const of = ["samples", "wall", "events"].find((each) => each === address.get("flame")) ||
    (report.has_samples ? "samples" : "events");
  /** @param {string} name */
  const side = (name) => {
    const rank = of !== "events" && report.ranks.find((each) => keyOf(each) === address.get(name));
    return rank ? { id: String(rank.rank_id), words: rankWords(report, rank) } : null;
  };
  const own = side("flame_rank");
  const versus = own && side("flame_versus");
  const wanted = address.get("flame_span") || "selected";
  const span = of === "events" ? null : spanOf(wanted);
  return {
    of, own, versus, span, spanKind: span ? wanted : "all", text: address.get("flame_text"),
    thread: own && !versus ? address.get("flame_thread") : "", zoom: address.get("flame_zoom"),
  };
}

class Graph {
  /**
   * @param {Answer} answer
   * @param {Choice} choice
   * @param {(changes: Record<string, string | number>) => void} choose
   */
  constructor(answer, choice, choose) {
    this.answer = answer;
    this.choice = choice;
    this.choose = choose;
    /** @type {Box} */
    this.root = { ...answer, id: null, name: "all", family: "" };
    this.zoom = answer.nodes.find(({ id }) => String(id) === choice.zoom) || this.root;
    this.callees = grouped(answer.nodes, (box) => String(box.parent_id));
  }

  /**
   * @param {Box} box
   * @returns {{fill: string, ink: string}}
   */
  colours(box) {
    if (!this.choice.versus) return box.family ? coloursOf(box) : { fill: "var(--compute)", ink: "inherit" };
    const excess = (box.total_ns - box.versus_ns) / Math.max(1, box.total_ns, box.versus_ns);
    const tint = `var(${excess > 0 ? "--alarm" : "--accent"}) ${STRONGEST_TINT * Math.abs(excess)}%`;
    return { fill: `color-mix(in srgb, ${tint}, var(--line))`, ink: "inherit" };
  }

  /** @param {Box} box */
  describe(box) {
    const { of, own, versus } = this.choice;
    if (own && versus) {
      return [box.name, `${own.words}: ${duration(box.total_ns)}`, `${versus.words}: ${duration(box.versus_ns)}`];
    }
    const counted = box.count ? `, ${count(box.count, of === "events" ? "call" : "sample")}` : "";
    return [box.name, `${duration(box.total_ns)}, ${percent(box.total_ns / this.root.total_ns)} of all${counted}`];
  }

  /**
   * @param {Box} box
   * @param {number} depth
   * @param {number} left
   * @param {number} width these two are shares of the whole
   */
  element(box, depth, left, width) {
    const { fill, ink } = this.colours(box);
    const element = make("button", width < NARROWEST_NAMED_SHARE ? "" : box.name);
    if (this.choice.text && (box.is_match || !box.matched_ns)) element.className = box.is_match ? "match" : "unmatched";
    Object.assign(element.style, {
      top: `${depth * BOX_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`, background: fill, color: ink,
    });
    element.setAttribute("aria-label", box.name);
    element.onclick = () => this.choose({ flame_zoom: box.id ?? "" });
    element.onpointermove = (event) => showTooltip(this.describe(box), event);
    element.onpointerleave = (event) => showTooltip([], event);
    return element;
  }

  /** The server sends no other callees of the zoom's callers, so those fill their rows. */
  drawBoxes() {
    const pending = [{ box: this.root, depth: 0, left: 0 }];
    const boxes = document.createDocumentFragment();
    for (const { box, depth, left } of pending) {
      let next = left;
      boxes.append(this.element(box, depth, left, Math.min(1, widthOf(box) / widthOf(this.zoom))));
      for (const callee of this.callees.get(String(box.id)) || []) {
        if (callee.source && !callee.family) callee.family = box.family || OWN_CODE;
        if (widthOf(callee)) pending.push({ box: callee, depth: depth + 1, left: next });
        next += widthOf(callee) / widthOf(this.zoom);
      }
    }
    byId("flames").replaceChildren(boxes);
    byId("flames").style.height = `${(pending[pending.length - 1].depth + 2) * BOX_HEIGHT}px`;
  }

  drawList() {
    const { own, versus } = this.choice;
    const headings = own && versus ? ["own time", own.words, versus.words] : ["own time", "", ""];
    const rows = this.answer.own.map(({ name, own_ns: ns, versus_ns: versusNs }) => {
      const button = Object.assign(make("button", name), { title: name });
      button.onclick = () => this.choose({ flame_text: name });
      const last = versus ? duration(versusNs) : percent(ns / this.zoom.total_ns);
      return make("tr", make("td.name", button), make("td.number", duration(ns)), make("td.number", last));
    });
    const heading = make("tr", ...headings.map((words, index) => make(index ? "th.number" : "th", words)));
    byId("flame-list").replaceChildren(heading, ...rows);
  }

  hint() {
    const { of, own, versus, thread, span, text } = this.choice;
    const whose = `${thread ? `thread ${thread.split(".")[1]} of ` : ""}${own ? own.words : "all ranks"}`;
    const when = span ? `in ${duration(span.to - span.from)} of the timeline` : "in the whole run";
    if (!widthOf(this.root)) {
      return `There are none on ${whose} ${when}.${of === "events" ? "" : " Record more samples with --sample cpu."}`;
    }
    if (!widthOf(this.zoom)) return `The box that was widened has no time on ${whose} ${when}. Click "all".`;
    const share = percent(this.zoom.matched_ns / widthOf(this.zoom));
    return [
      versus
        ? `Width is the time of ${whose} and ${versus.words} together ${when}. ` +
          `Red has more on ${whose}, and blue more on ${versus.words}.`
        : `Width is time on ${whose} ${when}.`,
      "Click a box to widen it.",
      this.answer.left_out ? `Too narrow to draw: ${count(this.answer.left_out)} more.` : "",
      text ? `Names with "${text}" have ${share} of ${this.zoom.name}.` : "",
    ].join(" ");
  }

  draw() {
    byId("flame-hint").textContent = this.hint();
    if (!widthOf(this.zoom)) this.callees.clear();
    if (!widthOf(this.root)) return;
    this.drawBoxes();
    this.drawList();
  }
}

/**
 * @param {string} id of a <select>
 * @param {string[][]} options each a value and its words
 */
function offer(id, options) {
  byId(id).replaceChildren(...options.map(([value, words]) => new Option(words, value)));
}

/**
 * @param {Report} report
 * @param {Choice} choice
 */
function showChoice(report, { of, own, versus, spanKind, text }) {
  if (!byId("flame-rank").childElementCount) {
    const ranks = [...report.ranks].sort((one, other) => one.step - other.step || one.rank - other.rank)
      .map((rank) => [keyOf(rank), `${rankWords(report, rank)}: ${rank.program}`]);
    offer("flame-rank", [["", "All ranks"], ...ranks]);
    offer("flame-versus", [["", "Compare with…"], ...ranks.map(([key, words]) => [key, `versus ${words}`])]);
  }
  offer("flame-span", [
    ["all", "Whole run"], ["selected", "The span selected on the timeline"], ["shown", "The timeline's view"],
  ].filter(([kind]) => kind === "all" || spanOf(kind)));
  inputById("flame-of").value = of;
  inputById("flame-rank").value = own ? address.get("flame_rank") : "";
  inputById("flame-versus").value = versus ? address.get("flame_versus") : "";
  inputById("flame-span").value = spanKind;
  inputById("flame-text").value = text;
  byId("flame-rank").hidden = byId("flame-span").hidden = of === "events";
  byId("flame-versus").hidden = !own;
  byId("flame-thread").hidden = !own || Boolean(versus);
}

/**
 * @param {Thread[]} threads
 * @param {string} chosen
 */
function showThreads(threads, chosen) {
  offer("flame-thread", [["", "All threads"], ...threads.map(({ process_id: process, tid, pid, program, name }) =>
    [`${process}.${tid}`, tid === pid ? `${program}, main thread` : `${name || program}, thread ${tid}`])]);
  inputById("flame-thread").value = chosen;
}

/** @param {Report} report */
export async function showFlame(report) {
  const request = ++latestRequest;
  const choice = readChoice(report);
  const { of, own, versus, span, text, zoom } = choice;
  const [process = "", tid = ""] = choice.thread.split(".");
  /** @param {Record<string, string | number>} changes */
  const choose = (changes) => {
    if ("flame_text" in changes) address.continueGesture();
    else address.step();
    address.set(changes);
    return showFlame(report);
  };

  showChoice(report, choice);
  byId("flame-of").onchange = () => choose({ flame: inputById("flame-of").value, flame_zoom: "" });
  byId("flame-rank").onchange = () => choose({ flame_rank: inputById("flame-rank").value, flame_thread: "" });
  for (const name of ["thread", "versus", "span"]) {
    byId(`flame-${name}`).onchange = () => choose({ [`flame_${name}`]: inputById(`flame-${name}`).value });
  }
  byId("flame-text").oninput = () => choose({ flame_text: inputById("flame-text").value });
  // The old picture goes at once, so that it never stands under the new choice.
  byId("flames").replaceChildren();
  byId("flame-list").replaceChildren();
  byId("flame-hint").textContent = "Loading…";
  byId("tooltip").hidden = true;
  byId("flame").setAttribute("aria-busy", "true");
  const [outcome] = await Promise.allSettled([ask("flame", {
    of, zoom, text, tid, process_id: process, width: BOXES_ACROSS,
    rank_ids: own?.id ?? "", versus_ids: versus?.id ?? "", ...span && whole(span),
  })]);
  if (request !== latestRequest) return;
  byId("flame").setAttribute("aria-busy", "false");
  if (outcome.status === "rejected") {
    byId("flame-hint").textContent = outcome.reason.message;
    return;
  }
  showThreads(outcome.value.threads, choice.thread);
  new Graph(outcome.value, choice, choose).draw();
}
