// Turns the pointer, the wheel and the keys into changes of the timeline.

import * as address from "./address.js";
import { PIECE } from "./api.js";
import { byId, inputById } from "./dom.js";
import { showTooltip } from "./tooltip.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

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
  timeline.setSpan({ from: pivot + (from - pivot) * factor, to: pivot + (to - pivot) * factor });
}

/**
 * @param {Timeline} timeline
 * @param {number} pixels
 */
function pan(timeline, pixels) {
  timeline.setSpan({ from: timeline.timeAt(pixels), to: timeline.timeAt(timeline.canvas.clientWidth + pixels) });
}

/**
 * @param {Timeline} timeline
 * @param {MouseEvent} event
 */
function click(timeline, event) {
  const { piece, rankId } = timeline.hitAt(event.offsetX, event.offsetY);
  if (rankId !== undefined) timeline.reveal({ track_id: -1, rank_id: rankId });
  else if (!piece) timeline.clearChoice();
  else if (piece[PIECE.EVENT_ID]) timeline.choose(piece[PIECE.EVENT_ID]);
  else zoom(timeline, event.offsetX, 0.1);
}

/**
 * A drag moves the view. With Shift, or on the ruler, it selects a span.
 * @param {Timeline} timeline
 * @param {HTMLElement} surface
 */
function followDrags(timeline, surface) {
  /** @type {{start: PointerEvent, last: PointerEvent, selects: boolean, hasMoved: boolean} | null} */
  let drag = null;
  const left = () => surface.getBoundingClientRect().left;

  surface.addEventListener("pointerdown", (start) => {
    if (start.button !== 0) return;
    drag = { start, last: start, selects: start.shiftKey || surface !== timeline.canvas, hasMoved: false };
    surface.setPointerCapture(start.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const { start, last } = drag;
    if (!drag.hasMoved && Math.hypot(event.x - start.x, event.y - start.y) < CLICK_PIXELS) return;
    Object.assign(drag, { last: event, hasMoved: true });
    if (drag.selects) {
      const times = [start, event].map(({ x }) => timeline.timeAt(x - left()));
      timeline.selection = { from: Math.min(...times), to: Math.max(...times) };
      timeline.redraw();
    } else {
      timeline.scroller.scrollTop += last.y - event.y;
      pan(timeline, last.x - event.x);
    }
  });
  surface.addEventListener("pointerup", (event) => {
    if (drag && !drag.hasMoved && surface === timeline.canvas) click(timeline, event);
    if (drag && drag.hasMoved && drag.selects && timeline.selection) timeline.select(timeline.selection);
    drag = null;
  });
  surface.addEventListener("pointercancel", () => { drag = null; });
  surface.addEventListener("wheel", (event) => {
    const unit = event.deltaMode ? PIXELS_A_LINE : 1;
    event.preventDefault();
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      pan(timeline, (event.deltaX || event.deltaY) * unit);
    } else {
      zoom(timeline, event.offsetX, Math.exp(event.deltaY * unit * WHEEL_ZOOM_A_PIXEL));
    }
  }, { passive: false });
}

/** @param {Timeline} timeline */
function followKeysAndHover(timeline) {
  const { canvas } = timeline;
  let pointerX = -1;
  const pivot = () => pointerX < 0 ? canvas.clientWidth / 2 : pointerX;
  /** @type {Record<string, () => void>} by the keys' places, whatever the keyboard's language */
  const actions = {
    KeyW: () => zoom(timeline, pivot(), 1 / KEY_ZOOM),
    KeyS: () => zoom(timeline, pivot(), KEY_ZOOM),
    KeyA: () => pan(timeline, -KEY_PAN_SHARE * canvas.clientWidth),
    KeyD: () => pan(timeline, KEY_PAN_SHARE * canvas.clientWidth),
    Escape: () => timeline.clearChoice(),
  };

  window.addEventListener("keydown", (event) => {
    const isForUs = !byId("timeline").hidden && event.target !== byId("search") &&
      !event.ctrlKey && !event.metaKey && !event.altKey;
    if (isForUs && actions[event.code]) actions[event.code]();
  });
  canvas.addEventListener("pointermove", (event) => {
    pointerX = event.offsetX;
    showTooltip(event.buttons ? [] : timeline.hitAt(event.offsetX, event.offsetY).lines, event);
  });
  canvas.addEventListener("pointerleave", (event) => {
    pointerX = -1;
    showTooltip([], event);
  });
  canvas.addEventListener("dblclick", (event) => {
    const { piece } = timeline.hitAt(event.offsetX, event.offsetY);
    if (piece) timeline.zoomTo(piece[PIECE.START], piece[PIECE.START] + piece[PIECE.DURATION]);
  });
}

/** @param {Timeline} timeline */
function followTools(timeline) {
  let typing = 0;
  /** @param {boolean} isBackward */
  const findNext = (isBackward) => {
    clearTimeout(typing);
    timeline.findNext(isBackward);
  };

  byId("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = window.setTimeout(() => timeline.listMatches(), TYPING_PAUSE_MS);
  });
  byId("search").addEventListener("keydown", (event) => {
    if (event.key === "Enter") findNext(event.shiftKey);
  });
  byId("next").onclick = () => findNext(false);
  byId("previous").onclick = () => findNext(true);
  byId("whole").onclick = () => timeline.setSpan(timeline.wholeRun);
  for (const id of ["arrows", "path"]) {
    byId(id).onchange = () => {
      address.set({ [id]: Number(inputById(id).checked) });
      timeline.refresh();
    };
  }
}

/** @param {Timeline} timeline */
export function followGestures(timeline) {
  followDrags(timeline, timeline.canvas);
  followDrags(timeline, byId("ruler"));
  followKeysAndHover(timeline);
  followTools(timeline);
  timeline.scroller.addEventListener("scroll", () => {
    address.set({ top: Math.round(timeline.scroller.scrollTop) || "" });
    timeline.refresh();
  });
  new ResizeObserver(() => timeline.refresh()).observe(timeline.canvas);
}
