// Draws what lies across the rows: losses, the critical path, arrows, and what is chosen.

import { PIECE } from "./api.js";
import { extent, extentOf, hatch, laneTop, xOf } from "./paint.js";
import { colour } from "./palette.js";
import { LANE_HEIGHT } from "./rows.js";

/**
 * @typedef {import("./paint.js").Frame} Frame
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./api.js").Place} Place
 */

const HEAD_LENGTH = 6;
const MANY_ARROWS = 150;

/** Finds the heights at which ranks, tracks and events are, however much is closed. */
export class Heights {
  /** @param {Row[]} rows all of them */
  constructor(rows) {
    /** @type {Map<number, Row>} */
    this.trackRows = new Map();
    /** @type {Map<number, {top: number, height: number, bottom: number}>} bottom: of its tracks */
    this.ranks = new Map();
    let open = { bottom: 0, depth: Infinity };
    for (const row of rows) {
      const { branch: { track, ranks, kind }, top, height, depth } = row;
      if (track) this.trackRows.set(track.track_id, row);
      if (depth > open.depth) open.bottom = top + height;
      else open = { bottom: 0, depth: Infinity };
      if (kind === "group" && row.isOpen) continue;
      ranks.forEach((rank, index) => {
        const share = height / ranks.length;
        const place = { top: top + index * share, height: share, bottom: top + (index + 1) * share, depth };
        this.ranks.set(rank.rank_id, place);
        if (kind === "rank") open = place;
      });
    }
  }

  /**
   * @param {{track_id: number, rank_id: number}} place
   * @returns {{top: number, height: number}} of the track, or else of what stands for its rank
   */
  of({ track_id, rank_id }) {
    return this.trackRows.get(track_id) || this.ranks.get(rank_id) || { top: 0, height: 0 };
  }
}

/**
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {Place} place
 * @returns {{top: number, height: number}} of the event's own lane, if that is on the screen
 */
function laneOf({ scene }, heights, place) {
  const row = heights.trackRows.get(place.track_id);
  const pieces = scene.tracks.get(place.track_id);
  if (!row || !pieces) return heights.of(place);
  const end = place.end === null ? place.start : place.end;
  let lane = pieces.rows.findIndex((each) => each.some((piece) => piece[PIECE.EVENT_ID] === place.event_id));
  // It may be within an aggregate.
  if (lane < 0) {
    lane = pieces.rows.map((each) => each.some((piece) => piece[PIECE.START] <= place.start &&
      end <= piece[PIECE.START] + piece[PIECE.DURATION])).lastIndexOf(true);
  }
  return lane < 0 ? row : { top: laneTop(row, lane), height: LANE_HEIGHT - 1 };
}

/**
 * A message goes from the start of its send to the end of its receive. A launch is dashed.
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {import("./api.js").Arrow} arrow
 */
function paintArrow(frame, heights, { kind, from, to }) {
  if (!from || !to) return;
  const { pen, width } = frame;
  const arrival = kind === "message" && to.end !== null ? to.end : to.start;
  const [source, target] = [from, to].map((place) => laneOf(frame, heights, place));
  // From edge to edge, so as not to cross the names.
  const fromY = source.top + (source.top <= target.top ? source.height : 0);
  const toY = target.top + (source.top < target.top ? 0 : target.height);
  const [fromX, toX] = [xOf(frame, from.start), xOf(frame, arrival)];
  const angle = Math.atan2(toY - fromY, toX - fromX);
  // A dashed line that reaches far beyond the canvas takes long to draw.
  pen.setLineDash(kind === "launch" && toX - fromX < 10 * width ? [3, 3] : []);
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.lineTo(toX, toY);
  pen.stroke();
  pen.setLineDash([]);
  pen.beginPath();
  pen.moveTo(toX, toY);
  for (const side of [angle - 0.45, angle + 0.45]) {
    pen.lineTo(toX - HEAD_LENGTH * Math.cos(side), toY - HEAD_LENGTH * Math.sin(side));
  }
  pen.fill();
}

/**
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {import("./api.js").EventDetails | null} chosen
 */
export function paintArrows(frame, heights, chosen) {
  const { pen, scene } = frame;
  pen.strokeStyle = pen.fillStyle = colour("ink");
  pen.globalAlpha = scene.arrows.length > MANY_ARROWS ? 0.25 : 0.55;
  for (const arrow of scene.arrows) paintArrow(frame, heights, arrow);
  pen.globalAlpha = 1;
  if (!chosen) return;
  pen.lineWidth = 2;
  for (const arrow of chosen.links) paintArrow(frame, heights, arrow);
  const { start, end } = chosen.place;
  const { top, height } = laneOf(frame, heights, chosen.place);
  const [left, width] = extent(frame, start, end === null ? frame.span.to : end);
  pen.strokeRect(left, top, width, height);
  pen.lineWidth = 1;
}

/**
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {import("./api.js").Report} report
 */
export function paintPath(frame, heights, report) {
  frame.pen.fillStyle = colour("alarm");
  for (const { track_id, pieces } of frame.scene.path) {
    const { top } = heights.of(report.tracks[track_id]);
    for (const piece of pieces) {
      const [left, width] = extentOf(frame, piece);
      frame.pen.globalAlpha = 0.3 + 0.7 * piece[PIECE.BUSY] / (piece[PIECE.DURATION] + 1);
      frame.pen.fillRect(left, top, width, 4);
    }
  }
  frame.pen.globalAlpha = 1;
}

/**
 * @param {Heights} heights
 * @param {import("./api.js").Report} report
 * @returns {{start: number, end: number, top: number, bottom: number, message: string, label: string}[]}
 */
export function lossAreas(heights, report) {
  const ofAll = { top: 0, bottom: 4 };
  return report.losses.map(({ rank_id, start, end, message, lost }) => {
    const { top, bottom } = rank_id === null ? ofAll : heights.ranks.get(rank_id) || ofAll;
    const label = lost ? "events lost" : "not recorded";
    return { start, end: end === null ? report.end : end, top, bottom, message, label };
  });
}

/**
 * @param {Frame} frame
 * @param {ReturnType<typeof lossAreas>} areas
 */
export function paintLosses(frame, areas) {
  for (const { start, end, top, bottom, label } of areas) {
    const [left, width] = extent(frame, start, end);
    hatch(frame.pen, [left, top, width, bottom - top], colour("alarm"));
    frame.pen.fillStyle = colour("alarm");
    frame.pen.fillRect(left, top, 1, bottom - top);
    if (width > 90 && bottom - top > 12) frame.pen.fillText(label, left + 6, top + 12);
  }
}

/**
 * @param {Frame} frame
 * @param {import("./api.js").Span} span
 * @param {number} top
 * @param {number} height
 */
export function paintSelection(frame, span, top, height) {
  const [left, width] = extent(frame, span.from, span.to);
  frame.pen.fillStyle = colour("accent");
  for (const x of [left, left + width]) frame.pen.fillRect(x, top, 1, height);
  frame.pen.globalAlpha = 0.13;
  frame.pen.fillRect(left, top, width, height);
  frame.pen.globalAlpha = 1;
}
