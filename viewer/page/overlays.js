// Draws what lies across the rows: losses, the critical path, arrows, and what is chosen.

import { PIECE } from "./api.js";
import { extent, extentOf, hatch, laneTop, xOf } from "./paint.js";
import { colour } from "./palette.js";
import { LANE_HEIGHT } from "./rows.js";

/**
 * @typedef {import("./paint.js").Frame} Frame
 * @typedef {import("./rows.js").Band} Band
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./api.js").Place} Place
 */

const HEAD_LENGTH = 6;
const WEDGE = 10;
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
      const { branch: { track, ranks, kind }, depth, map } = row;
      if (track && kind === "track") this.trackRows.set(track.track_id, row);
      if (depth > open.depth) open.bottom = row.top + row.height;
      else open = { bottom: 0, depth: Infinity };
      if (!map) continue;
      const { top, height } = kind === "rank" ? row : map;
      ranks.forEach((rank, index) => {
        const share = height / ranks.length;
        const place = { top: top + index * share, height: share, bottom: top + (index + 1) * share, depth };
        // A pinned rank comes first, and is in its heat map too.
        if (!this.ranks.has(rank.rank_id)) this.ranks.set(rank.rank_id, place);
        if (kind === "rank") open = place;
      });
    }
  }

  /**
   * @param {{track_id: number, rank_id: number}} place
   * @returns {Band & {bottom?: number}} of the track, or else of what stands for its rank;
   *   of no height if that is hidden
   */
  of({ track_id, rank_id }) {
    return this.trackRows.get(track_id) || this.ranks.get(rank_id) || { top: 0, height: 0 };
  }
}

/**
 * @param {import("./scene.js").Scene} scene
 * @param {Heights} heights
 * @param {Place} place
 * @returns {Band} of the event's own lane, if that is on the screen
 */
export function laneOf(scene, heights, place) {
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
 * @param {Frame} frame
 * @param {Band[]} ends
 * @param {number[]} times
 * @param {boolean} isDashed
 */
function paintLine(frame, [source, target], times, isDashed) {
  const { pen, width } = frame;
  if (!source.height || !target.height) return;
  // From edge to edge, so as not to cross the names.
  const fromY = source.top + (source.top <= target.top ? source.height : 0);
  const toY = target.top + (source.top < target.top ? 0 : target.height);
  const [fromX, toX] = times.map((time) => xOf(frame, time));
  const head = HEAD_LENGTH * Math.sqrt(pen.lineWidth);
  const angle = Math.atan2(toY - fromY, toX - fromX);
  // A dashed line that reaches far beyond the canvas takes long to draw.
  pen.setLineDash(isDashed && toX - fromX < 10 * width ? [3, 3] : []);
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.lineTo(toX, toY);
  pen.stroke();
  pen.setLineDash([]);
  pen.beginPath();
  pen.moveTo(toX, toY);
  for (const side of [angle - 0.45, angle + 0.45]) {
    pen.lineTo(toX - head * Math.cos(side), toY - head * Math.sin(side));
  }
  pen.fill();
}

/**
 * A message goes from the start of its send to the end of its receive. A launch is dashed.
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {import("./api.js").Arrow} arrow
 */
function paintArrow(frame, heights, { kind, from, to }) {
  if (!from || !to) return;
  const arrival = kind === "message" && to.end !== null ? to.end : to.start;
  const ends = [from, to].map((place) => laneOf(frame.scene, heights, place));
  paintLine(frame, ends, [from.start, arrival], kind === "launch");
}

/**
 * From a call to what it waited for. If it waits still, the arrow stands where both are in view.
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {import("./api.js").EventDetails} chosen
 */
function paintWaits(frame, heights, { place: own, related, counted_ns }) {
  const { pen, scene, span } = frame;
  pen.strokeStyle = pen.fillStyle = colour("alarm");
  for (const { relation, place, rank_id } of related) {
    const other = place ? laneOf(scene, heights, place) : heights.of({ track_id: -1, rank_id: Number(rank_id) });
    const ends = [laneOf(scene, heights, own), other];
    const since = Math.max(own.start, place ? place.start : own.start);
    const time = (Math.max(since, span.from) + Math.min(span.to, own.start + counted_ns)) / 2;
    if (relation === "needs" && since < time) paintLine(frame, ends, [time, time], false);
    if (relation === "waited-for") paintLine(frame, ends, [since, since], false);
  }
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
  const { top, height } = laneOf(scene, heights, chosen.place);
  const [left, width] = extent(frame, start, end === null ? start + chosen.counted_ns : end);
  if (height) pen.strokeRect(left, top, width, height);
  paintWaits(frame, heights, chosen);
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
    const { top, height } = heights.of(report.tracks[track_id]);
    for (const piece of height ? pieces : []) {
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
 * A wedge at each end of an outlier's line in a heat map.
 * @param {Frame} frame
 * @param {Row[]} rows
 * @param {Map<import("./api.js").Rank, string>} outliers
 */
export function paintOutliers({ pen, width }, rows, outliers) {
  pen.beginPath();
  for (const { branch: { ranks, kind }, map } of rows) {
    if (!map || kind !== "group") continue;
    ranks.forEach((rank, index) => {
      const y = map.top + (index + 0.5) * map.height / ranks.length;
      for (const [edge, tip] of outliers.has(rank) ? [[0, WEDGE], [width, width - WEDGE]] : []) {
        pen.moveTo(edge, y - WEDGE / 2);
        pen.lineTo(tip, y);
        pen.lineTo(edge, y + WEDGE / 2);
      }
    });
  }
  pen.fillStyle = colour("alarm");
  pen.fill();
}

/**
 * @param {Frame} frame
 * @param {Heights} heights
 * @param {import("./api.js").Selection} selection
 */
export function paintSelection(frame, heights, { from, to, ranks }) {
  const { pen } = frame;
  const [left, width] = extent(frame, from, to);
  const [area, edges] = [new Path2D(), new Path2D()];
  for (const { rank_id } of ranks) {
    const { top, bottom = top } = heights.of({ track_id: -1, rank_id });
    area.rect(left, top, width, bottom - top);
    for (const x of [left, left + width]) edges.rect(x, top, 1, bottom - top);
  }
  pen.fillStyle = colour("accent");
  pen.fill(edges);
  pen.globalAlpha = 0.18;
  pen.fill(area);
  pen.globalAlpha = 1;
}
