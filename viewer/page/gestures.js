// Turns the pointer, the wheel and the keys into changes of the timeline.

import * as address from "./address.js";
import { PIECE, whole } from "./api.js";
import { byId, inputById } from "./dom.js";
import { followGrip } from "./panel.js";
import { ranksBetween } from "./rows.js";
import { figureLink } from "./toolbar.js";

/**
 * @typedef {import("./inspector.js").Inspector} Inspector
 * @typedef {import("./timeline.js").Timeline} Timeline
 */

const KEY_ZOOM = 1.5;
const KEY_PAN_SHARE = 0.15;
const WHEEL_ZOOM_A_PIXEL = 0.003;
const PIXELS_A_LINE = 30;
const CLICK_PIXELS = 4;
const TYPING_PAUSE_MS = 250;

/**
 * @param {Timeline} timeline
 * @param {number} x stays at its time
 * @param {number} factor of the span's length
 */
function zoom(timeline, x, factor) {
  const { from, to } = timeline.span;
  const pivot = timeline.timeAt(x);
  address.continueGesture();
  timeline.setSpan({ from: pivot + (from - pivot) * factor, to: pivot + (to - pivot) * factor });
}

/**
 * @param {Timeline} timeline
 * @param {number} pixels
 */
function pan(timeline, pixels) {
  address.continueGesture();
  timeline.setSpan({ from: timeline.timeAt(pixels), to: timeline.timeAt(timeline.canvas.clientWidth + pixels) });
}

/**
 * The first click of a double one opens the panel and may scroll the rows, so the second can land
 * on anything. It is therefore taken wherever it lands, and means what the first one hit.
 * @param {Inspector} inspector
 * @param {() => boolean} wasDrag
 */
function followClicks(inspector, wasDrag) {
  const { timeline } = inspector;
  /** @type {import("./tooltip.js").Hit | null} */
  let first = null;

  /** @param {MouseEvent} event */
  function click(event) {
    const { piece, rankId, isSample } = first = timeline.hitAt(event);
    address.step();
    if (rankId !== undefined) timeline.reveal({ track_id: -1, rank_id: rankId });
    else if (!piece) inspector.clear();
    else if (!piece[PIECE.EVENT_ID]) zoom(timeline, timeline.pointOf(event).x, 0.1);
    else if (isSample) inspector.chooseSample(piece[PIECE.EVENT_ID]);
    else inspector.choose(piece[PIECE.EVENT_ID]);
  }

  window.addEventListener("mousedown", (event) => {
    if (event.detail < 2) first = null;
    if (first) event.preventDefault();
  }, true);
  window.addEventListener("click", (event) => {
    if (first && event.detail > 1) {
      const { piece } = first;
      event.preventDefault();
      event.stopPropagation();
      if (piece) timeline.zoomTo(piece[PIECE.START], piece[PIECE.START] + piece[PIECE.DURATION]);
    } else if (event.target === timeline.canvas && !wasDrag()) {
      click(event);
    }
  }, true);
}

/**
 * A drag moves the view. With Shift it selects a span of the ranks that it crosses, and on the ruler of all.
 * @param {Inspector} inspector
 * @param {HTMLElement} surface
 * @returns {() => boolean} whether the pointer moved since it was last pressed
 */
function followDrags(inspector, surface) {
  const { timeline } = inspector;
  const isRuler = surface !== timeline.canvas;
  /** @type {{start: PointerEvent, last: PointerEvent, selects: boolean} | null} */
  let drag = null;
  let hasMoved = false;

  surface.addEventListener("pointerdown", (start) => {
    if (start.button !== 0) return;
    drag = { start, last: start, selects: start.shiftKey || isRuler };
    hasMoved = false;
    surface.setPointerCapture(start.pointerId);
  });
  surface.addEventListener("mousedown", (event) => {
    event.preventDefault(); // which would take the focus away again
    timeline.scroller.focus({ preventScroll: true });
  });
  surface.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const { start, last } = drag;
    if (!hasMoved && Math.hypot(event.x - start.x, event.y - start.y) < CLICK_PIXELS) return;
    drag.last = event;
    hasMoved = true;
    if (drag.selects) {
      const points = [start, event].map((each) => timeline.pointOf(each));
      const [times, heights] = [points.map(({ x }) => timeline.timeAt(x)), points.map(({ y }) => y)];
      const crossed = isRuler ? []
        : ranksBetween(timeline.rows, timeline.report.ranks, Math.min(...heights), Math.max(...heights));
      const ranks = crossed.length ? crossed : timeline.tree.shown;
      timeline.selection = { from: Math.min(...times), to: Math.max(...times), ranks };
      timeline.redraw();
    } else {
      timeline.scroller.scrollTop += last.y - event.y;
      pan(timeline, last.x - event.x);
    }
  });
  surface.addEventListener("pointerup", () => {
    if (drag && hasMoved && drag.selects && timeline.selection && timeline.selection.ranks.length) {
      address.step();
      inspector.select(timeline.selection);
    }
    drag = null;
  });
  surface.addEventListener("pointercancel", () => { drag = null; });
  surface.addEventListener("wheel", (event) => {
    const unit = event.deltaMode ? PIXELS_A_LINE : 1;
    event.preventDefault();
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      pan(timeline, (event.deltaX || event.deltaY) * unit);
    } else {
      zoom(timeline, timeline.pointOf(event).x, Math.exp(event.deltaY * unit * WHEEL_ZOOM_A_PIXEL));
    }
  }, { passive: false });
  return () => hasMoved;
}

/** @param {Inspector} inspector */
function followKeysAndHover(inspector) {
  const { timeline } = inspector;
  const { canvas } = timeline;
  const pivot = () => timeline.pointer ? timeline.pointOf(timeline.pointer).x : canvas.clientWidth / 2;
  /** @type {Record<string, () => void>} by the keys' places, whatever the keyboard's language */
  const actions = {
    KeyW: () => zoom(timeline, pivot(), 1 / KEY_ZOOM),
    KeyS: () => zoom(timeline, pivot(), KEY_ZOOM),
    KeyA: () => pan(timeline, -KEY_PAN_SHARE * canvas.clientWidth),
    KeyD: () => pan(timeline, KEY_PAN_SHARE * canvas.clientWidth),
    Escape: address.asStep(() => inspector.clear()),
  };

  window.addEventListener("keydown", (event) => {
    const isTyped = /** @type {Element} */ (event.target).matches("input:not([type=checkbox])");
    const isForUs = !byId("timeline").hidden && !isTyped && !event.ctrlKey && !event.metaKey && !event.altKey;
    if (!isForUs || !actions[event.code]) return;
    event.preventDefault(); // a list would choose by the letter
    actions[event.code]();
  });
  canvas.addEventListener("pointermove", (event) => timeline.hover(event.buttons ? null : event));
  for (const type of ["pointerleave", "pointerdown"]) canvas.addEventListener(type, () => timeline.hover(null));
}

/** @param {Inspector} inspector */
function followSearch(inspector) {
  let typing = 0;
  let finding = Promise.resolve(); // each step goes on from the one before, however slow the link is
  /** @param {boolean} isBackward */
  const findNext = (isBackward) => {
    const find = () => {
      address.step();
      return inspector.findNext(isBackward);
    };
    clearTimeout(typing);
    finding = finding.then(find, find);
  };

  byId("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = window.setTimeout(() => {
      if (!address.get("listed")) address.step();
      inspector.listMatches();
    }, TYPING_PAUSE_MS);
  });
  byId("search").addEventListener("keydown", (event) => {
    if (event.key === "Enter") findNext(event.shiftKey);
  });
  byId("next").onclick = () => findNext(false);
  byId("previous").onclick = () => findNext(true);
}

/** @param {Timeline} timeline */
function followTools(timeline) {
  byId("figure").onclick = () => Object.assign(byId("figure"), figureLink(timeline));
  byId("whole").onclick = address.asStep(() => timeline.setSpan(timeline.wholeRun));
  for (const id of ["arrows", "path", "colour"]) {
    byId(id).onchange = address.asStep(() => {
      address.set({ [id]: id === "colour" ? inputById(id).value : Number(inputById(id).checked) });
      timeline.refresh();
    });
  }
  byId("order").onchange = address.asStep(() => {
    const order = inputById("order").value;
    const { from, to } = whole(timeline.span);
    const isPart = order && (from > timeline.wholeRun.from || to < timeline.wholeRun.to);
    address.set({ order, order_from: isPart ? from : "", order_to: isPart ? to : "" });
    timeline.sort();
  });
}

/** @param {Inspector} inspector */
export function followGestures(inspector) {
  const { timeline } = inspector;
  followClicks(inspector, followDrags(inspector, timeline.canvas));
  followDrags(inspector, byId("ruler"));
  followKeysAndHover(inspector);
  followSearch(inspector);
  followTools(timeline);
  followGrip();
  timeline.scroller.addEventListener("scroll", () => {
    if (!byId("timeline").hidden) address.set({ top: Math.round(timeline.scroller.scrollTop) || "" });
    timeline.refresh();
  });
  new ResizeObserver(() => timeline.refresh()).observe(timeline.canvas);
}
