// The timeline's state: the span and rows in view, and what is chosen. It draws at once from what
// it has, and again when the server has answered.

import * as address from "./address.js";
import { ask, whole } from "./api.js";
import { hideDetails, showEvent, showStatistics } from "./details.js";
import { byId, freshCanvas, inputById, make, showTrouble } from "./dom.js";
import * as overlays from "./overlays.js";
import { paintRows, paintRuler } from "./paint.js";
import { Tree } from "./rows.js";
import { emptyScene, fetchScene } from "./scene.js";
import { hitOn } from "./tooltip.js";
import { count, duration, moment } from "./words.js";

/**
 * @typedef {import("./api.js").Span} Span
 * @typedef {import("./rows.js").Row} Row
 */

const SHORTEST_SPAN_NS = 20;
const INDENT = 12;
const RANK_MARK_PIXELS = 40;
const SLACK_PIXELS = 3;
const SMALLEST_SHOWN_SHARE = 1 / 200;

/**
 * @param {import("./api.js").Rank[]} ranks
 * @param {number} height of their heat map
 * @returns {HTMLElement[]} the numbers of some, to stand beside it
 */
function rankMarks(ranks, height) {
  const stride = 2 ** Math.ceil(Math.log2(ranks.length * RANK_MARK_PIXELS / height));
  const marks = [];
  for (let index = stride; index < ranks.length; index += stride) {
    const mark = make("span.mark.hint", `rank ${ranks[index].rank}`);
    mark.style.top = `${height * index / ranks.length}px`;
    marks.push(mark);
  }
  return marks;
}

export class Timeline {
  /** @param {import("./api.js").Report} report */
  constructor(report) {
    this.report = report;
    this.tree = new Tree(report);
    this.wholeRun = { from: report.start, to: Math.max(report.end, report.start + SHORTEST_SPAN_NS) };
    this.span = this.wholeRun;
    /** @type {Span | null} */
    this.selection = null;
    /** @type {import("./api.js").EventDetails | null} */
    this.chosen = null;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row[]} those that have a label */
    this.labelled = [];
    this.heights = new overlays.Heights([]);
    this.scene = emptyScene();
    this.isFetching = false;
    this.isStale = false;
    this.frameRequest = 0;
    this.question = 0; // counts those for the details, so that a late answer is dropped
    this.canvas = byId("tracks");
    this.scroller = byId("scroller");
  }

  /** Shows what the address says. */
  async restore() {
    const span = address.getSpan("from", "to");
    const selection = address.getSpan("select_from", "select_to");
    const [eventId, top] = [address.get("event"), address.get("top")].map(Number);
    const revealed = this.report.ranks.filter(({ step, rank }) =>
      address.getAll("reveal").includes(`${step}.${rank}`));
    inputById("search").value = address.get("search");
    inputById("path").checked = address.get("path") === "1";
    inputById("arrows").checked = address.get("arrows") !== "0";
    this.tree.toggled = new Set(address.get("toggled").split(".").filter(Boolean));
    for (const rank of revealed) this.tree.reveal(rank.rank_id);
    address.set({ reveal: "" });
    this.layOut();
    this.scroller.scrollTop = top;
    if (revealed.length) this.scrollTo({ track_id: -1, rank_id: revealed[0].rank_id });
    this.setSpan(span || this.wholeRun);
    this.clearChoice();
    if (eventId) await this.choose(eventId, { moves: !span, reveals: !top });
    else if (selection) await this.select(selection);
  }

  /** @param {Span} span is kept within reach of the run */
  setSpan({ from, to }) {
    const run = this.wholeRun;
    const length = Math.max(SHORTEST_SPAN_NS, Math.min(to - from, 1.2 * (run.to - run.from)));
    const start = Math.max(run.from - length / 10,
      Math.min((from + to - length) / 2, run.to - length * 0.9));
    this.span = { from: start, to: start + length };
    address.set(whole(this.span));
    this.refresh();
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  zoomTo(start, end) {
    const margin = (end - start) / 2 || 1000;
    this.setSpan({ from: start - margin, to: end + margin });
  }

  /**
   * @param {number} x on the canvas
   * @returns {number}
   */
  timeAt(x) {
    return this.span.from + x / this.canvas.clientWidth * (this.span.to - this.span.from);
  }

  layOut() {
    this.rows = this.tree.rows();
    this.heights = new overlays.Heights(this.rows);
    const last = this.rows[this.rows.length - 1];
    byId("labels").style.height = `${last ? last.top + last.height : 0}px`;
    address.set({ toggled: [...this.tree.toggled].join(".") });
    this.refresh();
  }

  /** @param {{track_id: number, rank_id: number}} place */
  scrollTo(place) {
    const { top, height } = this.heights.of(place);
    const { scrollTop, clientHeight } = this.scroller;
    if (top < scrollTop || top + height + 60 > scrollTop + clientHeight) {
      this.scroller.scrollTop = top - clientHeight / 3;
    }
  }

  /** @param {{track_id: number, rank_id: number}} place */
  reveal(place) {
    this.tree.reveal(place.rank_id);
    this.layOut();
    this.scrollTo(place);
  }

  /** @returns {Row[]} */
  visibleRows() {
    const { scrollTop, clientHeight } = this.scroller;
    return this.rows.filter(({ top, height }) => top + height > scrollTop && top < scrollTop + clientHeight);
  }

  /** One request is under way at a time, and the next asks for the view as it is by then. */
  async refresh() {
    this.redraw();
    this.isStale = true;
    if (this.isFetching) return;
    this.isFetching = true;
    byId("timeline").setAttribute("aria-busy", "true");
    try {
      await Promise.resolve(); // lets the caller finish its changes
      while (this.isStale && this.canvas.clientWidth) {
        this.isStale = false;
        this.scene = await fetchScene({
          span: this.span,
          width: this.canvas.clientWidth,
          rows: this.visibleRows(),
          arrows: inputById("arrows").checked,
          path: inputById("path").checked,
        });
        showTrouble("");
        this.draw();
      }
    } finally {
      this.isFetching = false;
      byId("timeline").setAttribute("aria-busy", "false");
    }
  }

  redraw() {
    this.frameRequest = this.frameRequest || requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = 0;
    const { span, scene, heights, report, selection } = this;
    const { scrollTop, clientHeight } = this.scroller;
    const width = this.canvas.clientWidth;
    if (!width) return;
    const rows = this.visibleRows();
    const search = inputById("search").value.toLowerCase();
    const frame = { pen: freshCanvas(this.canvas), span, width, scene, search };
    const length = span.to - span.from;
    paintRuler({ ...frame, pen: freshCanvas(byId("ruler")) });
    frame.pen.translate(0, -scrollTop);
    paintRows(frame, rows);
    overlays.paintLosses(frame, overlays.lossAreas(heights, report));
    overlays.paintPath(frame, heights, report);
    overlays.paintArrows(frame, heights, this.chosen);
    if (selection) overlays.paintSelection(frame, selection, scrollTop, clientHeight);
    byId("window").textContent = `${duration(length)} from ${moment(span.from, length / 100, span.to)}`;
    byId("notice").textContent = scene.notice;
    if (rows.length !== this.labelled.length || rows[0] !== this.labelled[0]) {
      byId("labels").replaceChildren(...rows.map((row) => this.label(row)));
      this.labelled = rows;
    }
  }

  /**
   * @param {Row} row
   * @returns {HTMLElement}
   */
  label({ branch, top, height, depth, isOpen }) {
    const opens = branch.children.length > 0;
    const label = make(`${opens ? "button" : "div"}.${branch.kind}`, make("span", branch.label),
      make("span.hint", branch.note));
    label.title = `${branch.label} ${branch.note}`;
    Object.assign(label.style,
      { top: `${top}px`, height: `${height}px`, paddingLeft: `${6 + (depth + Number(!opens)) * INDENT}px` });
    if (branch.kind === "group" && !isOpen) label.append(...rankMarks(branch.ranks, height));
    if (opens) {
      label.setAttribute("aria-expanded", String(isOpen));
      label.onclick = () => {
        this.tree.toggle(branch);
        this.layOut();
      };
    }
    return label;
  }

  /**
   * @param {number} x on the canvas
   * @param {number} canvasY
   * @returns {import("./tooltip.js").Hit}
   */
  hitAt(x, canvasY) {
    const [time, y] = [this.timeAt(x), canvasY + this.scroller.scrollTop];
    const slackNs = this.timeAt(x + SLACK_PIXELS) - time;
    const row = this.rows.find(({ top, height }) => top <= y && y < top + height);
    const hit = row && hitOn(this.scene, row, { time, y, slackNs }) || { lines: [] };
    const losses = overlays.lossAreas(this.heights, this.report).filter((area) =>
      area.start - slackNs <= time && time <= area.end + slackNs && area.top <= y && y < area.bottom);
    return { ...hit, lines: hit.lines.concat(losses.map((area) => area.message)) };
  }

  clearChoice() {
    this.question++;
    this.chosen = this.selection = null;
    address.set({ event: "", select_from: "", select_to: "" });
    hideDetails();
    this.redraw();
  }

  /**
   * @param {number} eventId
   * @param {{moves?: boolean, reveals?: boolean}} how whether to bring its time and row into view
   */
  async choose(eventId, { moves = false, reveals = moves } = {}) {
    const question = ++this.question;
    /** @type {import("./api.js").EventDetails} */
    const chosen = await ask("event", { event_id: eventId });
    if (question !== this.question) return;
    this.chosen = chosen;
    this.selection = null;
    address.set({ event: eventId, select_from: "", select_to: "" });
    showEvent(chosen, this.report, (id) => this.choose(id, { moves: true }), () => this.clearChoice());
    const { start } = chosen.place;
    const end = chosen.place.end === null ? this.report.ranks[chosen.place.rank_id].end : chosen.place.end;
    const { from, to } = this.span;
    if (reveals) this.reveal(chosen.place);
    if (moves && (start < from || end > to || end - start < (to - from) * SMALLEST_SHOWN_SHARE)) {
      this.zoomTo(start, end);
    }
    this.redraw();
  }

  /**
   * @param {Record<string, string | number>} filter
   * @param {(calls: number) => string} heading
   */
  async summarize(filter, heading) {
    const question = ++this.question;
    const answer = await ask("statistics", filter);
    if (question === this.question) showStatistics(heading(answer.calls), answer, () => this.clearChoice());
  }

  /** @param {Span} span */
  async select(span) {
    const { from, to } = this.selection = whole(span);
    this.chosen = null;
    address.set({ event: "", select_from: from, select_to: to });
    this.redraw();
    await this.summarize({ from, to }, (calls) =>
      `${duration(to - from)} from ${moment(from, (to - from) / 100)}: ${count(calls, "event")} on all ranks`);
  }

  async listMatches() {
    const text = inputById("search").value;
    this.clearChoice();
    address.set({ search: text });
    if (text) await this.summarize({ text }, (calls) => `${count(calls, "event")} with “${text}” in the name`);
  }

  /**
   * Goes on from the chosen event or the edge of the view, and around the ends of the run.
   * @param {boolean} isBackward
   */
  async findNext(isBackward) {
    const wish = { text: inputById("search").value, backward: Number(isBackward) };
    const { from, to } = whole(this.span);
    const { start, event_id } = this.chosen ? this.chosen.place : { start: isBackward ? to : from, event_id: 0 };
    if (!wish.text) return;
    const found = (await ask("search", { ...wish, start, event_id })).event_id ||
      (await ask("search", wish)).event_id;
    address.set({ search: wish.text });
    await (found ? this.choose(found, { moves: true }) : this.listMatches());
  }
}
