// The timeline's state: the span and the rows in view, and how the ranks are arranged. It draws at
// once from what it has, and again when the server has answered.

import * as address from "./address.js";
import { ask, whole } from "./api.js";
import { byId, freshCanvas, inputById, showTrouble } from "./dom.js";
import { showLabels } from "./labels.js";
import * as overlays from "./overlays.js";
import { paintRows, paintRuler } from "./paint.js";
import { idsOf, MEASURES, ranksIn } from "./ranks.js";
import { AS_RECORDED, Tree } from "./rows.js";
import { emptyScene, fetchScene } from "./scene.js";
import { showArrangement, showLegend } from "./toolbar.js";
import { hitOn, showTooltip } from "./tooltip.js";
import { spanInWords } from "./words.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./api.js").Span} Span
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{track_id: number, rank_id: number}} Place
 */

const SHORTEST_SPAN_NS = 20;
const SLACK_PIXELS = 3;
const SCROLL_MARGIN = 30;

export class Timeline {
  /** @param {import("./api.js").Report} report */
  constructor(report) {
    this.report = report;
    this.tree = new Tree(report);
    this.wholeRun = { from: report.start, to: Math.max(report.end, report.start + SHORTEST_SPAN_NS) };
    this.span = this.wholeRun;
    /** @type {import("./api.js").Selection | null} */
    this.selection = null;
    /** @type {import("./api.js").EventDetails | null} */
    this.chosen = null;
    this.search = "";
    /** @type {Map<Rank, string>} */
    this.outliers = new Map();
    /** @type {Promise<void> | null} the search for those */
    this.marking = null;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row[]} those that have a label */
    this.labelled = [];
    this.heights = new overlays.Heights([]);
    this.scene = emptyScene();
    this.isFetching = false;
    this.isStale = false;
    this.frameRequest = 0;
    this.sortings = 0; // counts them, so that a late answer is dropped
    /** @type {MouseEvent | null} while it hovers over the canvas */
    this.pointer = null;
    this.canvas = byId("tracks");
    this.scroller = byId("scroller");
  }

  /** Shows the span and the ranks that the address names. */
  async restore() {
    const { ranks } = this.report;
    inputById("path").checked = address.get("path") === "1";
    inputById("arrows").checked = address.get("arrows") !== "0";
    inputById("colour").value = address.get("colour");
    this.tree.toggled = new Set(address.get("toggled").split(".").filter(Boolean));
    this.scene.heatKey = "";
    this.setSpan(address.getSpan("from", "to") || this.wholeRun);
    this.arrange({
      ...AS_RECORDED,
      pinned: ranksIn(ranks, address.get("pinned"), "rank_id"),
      hidden: new Set(ranksIn(ranks, address.get("hidden"), "rank_id")),
    });
    this.marking = this.marking || this.markOutliers();
    await this.sort();
  }

  async markOutliers() {
    /** @type {{rank_id: number, words: string}[]} */
    const outliers = (await ask("ranks")).outliers;
    this.outliers = new Map(outliers.map(({ rank_id: id, words }) => [this.report.ranks[id], words]));
    this.arrange({});
  }

  /** Puts the ranks in the order that the address names. */
  async sort() {
    const sorting = ++this.sortings;
    const order = address.get("order");
    const isKnown = order === "alike" || MEASURES.has(order);
    inputById("order").value = isKnown ? order : "";
    const figures = isKnown ? (await ask("ranks", { ...address.getSpan("order_from", "order_to") })).ranks : [];
    const canSort = isKnown && (order === "alike" || `${order}_ns` in { ...figures[0] });
    if (sorting === this.sortings) this.arrange({ order: canSort ? order : "", figures });
  }

  /** @param {Partial<import("./rows.js").Arrangement>} changes */
  arrange(changes) {
    const arrangement = { ...this.tree.arrangement, ...changes };
    const pinned = arrangement.pinned.map((rank) => rank.rank_id).join();
    address.set({ pinned, hidden: idsOf([...arrangement.hidden]) });
    this.tree.arrange(arrangement);
    showArrangement(this);
    this.layOut();
  }

  /**
   * @param {Rank[]} ranks
   * @param {boolean} isPinned
   */
  pin(ranks, isPinned) {
    const { pinned, hidden } = this.tree.arrangement;
    this.arrange({
      pinned: isPinned ? [...new Set([...pinned, ...ranks])] : pinned.filter((rank) => !ranks.includes(rank)),
      hidden: new Set([...hidden].filter((rank) => !ranks.includes(rank))),
    });
    if (isPinned) this.reveal({ track_id: -1, rank_id: ranks[0].rank_id });
  }

  /** @param {Rank[]} ranks */
  hide(ranks) {
    const hidden = new Set([...this.tree.arrangement.hidden, ...ranks]);
    this.arrange({ hidden, pinned: this.tree.arrangement.pinned.filter((rank) => !hidden.has(rank)) });
  }

  /** @param {Span} span is kept within reach of the run */
  setSpan({ from, to }) {
    const run = this.wholeRun;
    // In whole nanoseconds, so that the address brings back the very same span.
    const length = Math.round(Math.max(SHORTEST_SPAN_NS, Math.min(to - from, 1.2 * (run.to - run.from))));
    const start = Math.round(Math.max(run.from - length / 10,
      Math.min((from + to - length) / 2, run.to - length * 0.9)));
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

  /**
   * @param {MouseEvent} pointer
   * @returns {{x: number, y: number}} on the canvas, and among all rows
   */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - Math.round(top) + Math.round(this.scroller.scrollTop) };
  }

  layOut() {
    this.rows = this.tree.rows();
    this.heights = new overlays.Heights(this.rows);
    const last = this.rows[this.rows.length - 1];
    byId("labels").style.height = `${last ? last.top + last.height : 0}px`;
    address.set({ toggled: [...this.tree.toggled].join(".") });
    this.refresh();
  }

  /** @param {import("./rows.js").Band} band is brought into view, by a short way if it is near */
  scrollTo({ top, height }) {
    const { scrollTop, clientHeight } = this.scroller;
    const lacking = top + Math.min(height + SCROLL_MARGIN, clientHeight) - scrollTop - clientHeight;
    if (top < scrollTop || lacking > clientHeight) this.scroller.scrollTop = top - clientHeight / 3;
    else if (lacking > 0) this.scroller.scrollTop += lacking;
  }

  /** @param {Place} place */
  reveal(place) {
    const hidden = new Set(this.tree.arrangement.hidden);
    if (hidden.delete(this.report.ranks[place.rank_id])) this.arrange({ hidden });
    this.tree.reveal(place);
    this.layOut();
    const { top, height, bottom = top + height } = this.heights.of(place);
    this.scrollTo({ top, height: bottom - top });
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
          ranks: this.tree.shown,
          colouring: inputById("colour").value,
          search: this.search,
          arrows: inputById("arrows").checked,
          path: inputById("path").checked,
        }, this.scene);
        showTrouble(this.report.totals_notice);
        showLegend(this);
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
    const width = this.canvas.clientWidth;
    if (!width) return;
    const rows = this.visibleRows();
    const frame = { pen: freshCanvas(this.canvas), span, width, scene, search: this.search.toLowerCase() };
    paintRuler({ ...frame, pen: freshCanvas(byId("ruler")) });
    frame.pen.translate(0, -Math.round(this.scroller.scrollTop));
    paintRows(frame, rows);
    overlays.paintOutliers(frame, rows, this.outliers);
    overlays.paintLosses(frame, overlays.lossAreas(heights, report));
    overlays.paintPath(frame, heights, report);
    overlays.paintArrows(frame, heights, this.chosen);
    if (selection) overlays.paintSelection(frame, heights, selection);
    byId("window").textContent = spanInWords(span);
    byId("notice").textContent = scene.notice;
    if (this.pointer) this.hover(this.pointer);
    if (rows.length !== this.labelled.length || rows[0] !== this.labelled[0]) {
      showLabels(byId("labels"), rows, this.outliers, this.controls());
      this.labelled = rows;
    }
  }

  /** @returns {import("./labels.js").Controls} */
  controls() {
    return {
      toggle: (branch) => {
        this.tree.toggle(branch);
        this.layOut();
      },
      pin: address.asStep(this.pin.bind(this)),
      hide: address.asStep(this.hide.bind(this)),
      isPinned: (rank) => this.tree.arrangement.pinned.includes(rank),
    };
  }

  /** @param {MouseEvent | null} pointer */
  hover(pointer) {
    this.pointer = pointer;
    showTooltip(pointer ? this.hitAt(pointer).lines : [], pointer || { clientX: 0, clientY: 0 });
  }

  /**
   * @param {MouseEvent} pointer
   * @returns {import("./tooltip.js").Hit}
   */
  hitAt(pointer) {
    const { x, y } = this.pointOf(pointer);
    const time = this.timeAt(x);
    const slackNs = this.timeAt(x + SLACK_PIXELS) - time;
    const hit = hitOn(this.scene, this.rows, { time, y, slackNs });
    const losses = overlays.lossAreas(this.heights, this.report).filter((area) =>
      area.start - slackNs <= time && time <= area.end + slackNs && area.top <= y && y < area.bottom);
    return { ...hit, lines: hit.lines.concat(losses.map((area) => area.message)) };
  }
}
