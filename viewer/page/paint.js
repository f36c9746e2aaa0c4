// Draws the ruler and the rows.

import { isSparseLoop, PIECE } from "./api.js";
import { colour, coloursOf, SAMPLE } from "./palette.js";
import { hasGaps, LANE_HEIGHT, TRACK_PADDING } from "./rows.js";
import { heatOf, matchKey } from "./scene.js";
import { amount, moment } from "./words.js";

/**
 * @typedef {import("./api.js").Piece} Piece
 * @typedef {import("./rows.js").Row} Row
 * @typedef {object} Frame what one picture is drawn from
 * @property {CanvasRenderingContext2D} pen its y is that of the rows
 * @property {import("./api.js").Span} span
 * @property {number} width
 * @property {import("./scene.js").Scene} scene
 * @property {string} search in lower case
 * @property {number} [origin] the time that the ruler counts from
 */

const TICK_WIDTH = 130;
const LABEL_MIN_WIDTH = 44;
const AGGREGATE_LABEL_MIN_WIDTH = 110;
const GAP_LABEL_MIN_WIDTH = 90;
const LETTER_MIN_WIDTH = 4;
const DIM = 0.2;

/**
 * @param {{span: import("./api.js").Span, width: number}} frame
 * @param {number} time
 * @returns {number}
 */
export function xOf({ span, width }, time) {
  return (time - span.from) / (span.to - span.from) * width;
}

/**
 * @param {Frame} frame
 * @param {number} start
 * @param {number} end
 * @returns {number[]} the left edge and the width, cut to the canvas, and at least a pixel wide
 */
export function extent(frame, start, end) {
  const left = Math.round(Math.max(-2, xOf(frame, start)));
  const right = Math.round(Math.min(frame.width + 2, xOf(frame, end)));
  return [left, right < -1 ? 0 : Math.max(1, right - left)];
}

/**
 * @param {Frame} frame
 * @param {Piece} piece
 * @returns {number[]}
 */
export function extentOf(frame, piece) {
  return extent(frame, piece[PIECE.START], piece[PIECE.START] + piece[PIECE.DURATION]);
}

/**
 * @param {Frame} frame
 * @returns {{step: number, times: number[]}} round times across the span
 */
export function ticks({ span, width, origin = 0 }) {
  const least = Math.max(1, (span.to - span.from) * TICK_WIDTH / width);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) || 10);
  const times = [];
  const first = origin + Math.ceil((span.from - origin) / step) * step;
  for (let time = first; time < span.to; time += step) times.push(time);
  return { step, times };
}

/** @param {Frame} frame */
export function paintRuler(frame) {
  const { step, times } = ticks(frame);
  const { origin = 0 } = frame;
  frame.pen.fillStyle = colour("faint");
  for (const time of times) {
    const x = Math.round(xOf(frame, time));
    frame.pen.fillRect(x, 6, 1, 20);
    const text = moment(time - origin, step, frame.span.to - origin);
    if (x + 5 + frame.pen.measureText(text).width < frame.width) frame.pen.fillText(text, x + 5, 13);
  }
}

/**
 * Slanting lines, for what is not known or not the program's own.
 * @param {CanvasRenderingContext2D} pen
 * @param {number[]} box left, top, width and height
 * @param {string} style
 */
export function hatch(pen, [left, top, width, height], style) {
  pen.save();
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
  pen.beginPath();
  for (let x = left - height; x < left + width; x += 7) {
    pen.moveTo(x, top + height);
    pen.lineTo(x + height, top);
  }
  pen.strokeStyle = style;
  pen.stroke();
  pen.restore();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} left
 * @param {number} middle
 * @param {number} width
 */
function paintLabel(pen, text, left, middle, width) {
  let shown = text.slice(0, width / LETTER_MIN_WIDTH).replace(/\s/g, " ");
  const needed = pen.measureText(shown).width;
  if (needed > width || shown.length < text.length) {
    shown = `${shown.slice(0, Math.max(1, Math.min(1, width / needed) * shown.length - 2))}…`;
  }
  pen.fillText(shown, left, middle, width);
}

/**
 * Marks where the search matches, which shows also among events that are too short to draw.
 * @param {Frame} frame
 * @param {Parameters<typeof matchKey>[0]} owner
 * @param {number} top
 * @param {number} height
 */
function paintMatches(frame, owner, top, height) {
  frame.pen.fillStyle = colour("match");
  for (const { from, to } of frame.search && frame.scene.matches.get(matchKey(owner)) || []) {
    const [left, width] = extent(frame, from, to);
    frame.pen.fillRect(left, top, width, height);
  }
}

/**
 * An aggregate, or a loop of polls, is as pale as it is sparse.
 * @param {Frame} frame
 * @param {Piece[]} pieces
 * @param {number} top
 * @param {Map<number, {fill: string, ink: string, isMatch: boolean}>} styles by name
 */
function paintLane(frame, pieces, top, styles) {
  const { pen, scene, search } = frame;
  const height = LANE_HEIGHT - 1;
  for (const piece of pieces) {
    const name = scene.names[piece[PIECE.NAME_ID]] || { name: "", short_name: "", family: "" };
    const style = styles.get(piece[PIECE.NAME_ID]) ||
      { ...coloursOf(name), isMatch: name.name.toLowerCase().includes(search) };
    const [left, width] = extentOf(frame, piece);
    const isAggregate = piece[PIECE.EVENTS] > 1;
    const isDim = search && (isAggregate || !style.isMatch);
    const density = isAggregate || isSparseLoop(piece) ? piece[PIECE.BUSY] / (piece[PIECE.DURATION] + 1) : 1;
    styles.set(piece[PIECE.NAME_ID], style);
    pen.globalAlpha = isDim ? DIM : 0.4 + 0.6 * density;
    pen.fillStyle = style.fill;
    pen.fillRect(left, top, width > 3 && !isAggregate ? width - 1 : width, height);
    if (piece[PIECE.IS_OPEN]) hatch(pen, [left, top, width, height], "#fff9");
    if (width < (isAggregate ? AGGREGATE_LABEL_MIN_WIDTH : LABEL_MIN_WIDTH)) continue;
    const text = isAggregate ? `mostly ${name.short_name}` : name.short_name;
    pen.globalAlpha = isDim ? 0.45 : 1;
    pen.fillStyle = isDim || density < 0.5 ? colour("ink") : style.ink;
    paintLabel(pen, piece[PIECE.IS_OPEN] ? `${text} (never ended)` : text, Math.max(0, left) + 4,
      top + height / 2 + 1, width - 10);
  }
  pen.globalAlpha = 1;
}

/**
 * Neighbours in one function are one block.
 * @param {Frame} frame
 * @param {Piece[]} pieces
 * @param {number} top
 */
function paintSamples(frame, pieces, top) {
  const { pen, scene, search } = frame;
  const height = LANE_HEIGHT - 1;
  /** @type {{nameId: number, left: number, right: number}[]} */
  const blocks = [];
  for (const piece of pieces) {
    const [left, width] = extentOf(frame, piece);
    const last = blocks[blocks.length - 1];
    const nameId = piece[PIECE.NAME_ID];
    if (last && last.nameId === nameId && left - last.right <= Math.max(1, width / 4)) last.right = left + width;
    else blocks.push({ nameId, left, right: left + width });
  }
  pen.globalAlpha = search ? 2 * DIM : 1;
  for (const { nameId, left, right } of blocks) {
    const { name } = scene.functions[nameId];
    const { fill, ink } = coloursOf({ name, family: SAMPLE });
    const width = right - left;
    pen.fillStyle = fill;
    pen.fillRect(left, top, width > 3 ? width - 1 : width, height);
    pen.fillStyle = ink;
    if (width >= LABEL_MIN_WIDTH) paintLabel(pen, name, Math.max(0, left) + 4, top + height / 2, width - 10);
  }
  pen.globalAlpha = 1;
}

/**
 * @param {Frame} frame
 * @param {Row} row
 * @param {Piece[]} pieces
 * @param {string} unit
 */
function paintCounter(frame, { top, height }, pieces, unit) {
  const { pen } = frame;
  const highest = pieces.reduce((most, piece) => Math.max(most, piece[PIECE.HIGH]), 0);
  const scale = highest ? (height - 2 * TRACK_PADDING) / highest : 0;
  pen.fillStyle = colour("faint");
  pen.globalAlpha = 0.3;
  for (const piece of pieces) {
    const [left, width] = extentOf(frame, piece);
    for (const value of [piece[PIECE.LOW], piece[PIECE.HIGH]]) {
      pen.fillRect(left, top + height, width, -Math.max(1, value * scale));
    }
  }
  pen.globalAlpha = 1;
  pen.fillStyle = colour("ink");
  pen.fillText(pieces.length ? `up to ${amount(highest, unit)}` : "no reading in view", 4, top + 11);
}

/**
 * @param {Frame} frame
 * @param {number[]} box
 */
function paintGap({ pen }, box) {
  const [left, top, width, height] = box;
  hatch(pen, box, colour("unrecorded"));
  if (width < GAP_LABEL_MIN_WIDTH || height < 12) return;
  pen.fillStyle = colour("ink");
  pen.fillText("not recorded", Math.max(0, left) + 6, top + Math.min(height, LANE_HEIGHT) / 2 + 2);
}

/**
 * A heat map is clear where nothing was recorded, so that hatching below it shows through.
 * @param {Frame} frame
 * @param {import("./api.js").Rank[]} ranks
 * @param {number} top
 * @param {number} height
 */
function hatchLives(frame, ranks, top, height) {
  const { pen } = frame;
  if (!ranks.some(hasGaps)) return;
  pen.save();
  pen.beginPath();
  ranks.forEach((rank, index) => {
    const [left, width] = extent(frame, rank.start, rank.end);
    if (hasGaps(rank)) pen.rect(left, top + index * height / ranks.length, width, height / ranks.length);
  });
  pen.clip();
  hatch(pen, [0, top, frame.width, height], colour("unrecorded"));
  pen.restore();
}

/**
 * @param {Frame} frame
 * @param {Row} row
 * @param {import("./heat.js").Heat} heat
 * @param {import("./rows.js").Band} map
 */
function paintHeat(frame, row, heat, { top, height }) {
  const { pen } = frame;
  const { ranks } = row.branch;
  const left = xOf(frame, heat.span.from);
  hatchLives(frame, ranks, top, height);
  pen.imageSmoothingEnabled = false;
  pen.globalAlpha = frame.search ? 2 * DIM : 1;
  pen.drawImage(heat.pictureOf(row, height), left, top, xOf(frame, heat.span.to) - left, height);
  pen.globalAlpha = 1;
  ranks.forEach(({ rank_id }, index) => {
    const [first, next] = [index, index + 1].map((edge) => Math.ceil(edge * height / ranks.length));
    paintMatches(frame, { rank_id }, top + Math.min(first, next - 1), Math.max(1, next - first));
  });
}

/**
 * @param {Frame} frame
 * @param {Row} row
 * @param {import("./api.js").Track} track
 * @param {Parameters<typeof paintLane>[3]} styles
 */
function paintTrack(frame, row, { track_id, rank_id, kind, unit }, styles) {
  const { top, height } = row;
  const pieces = frame.scene.tracks.get(track_id);
  if (!pieces) return;
  if (kind === "counter") return paintCounter(frame, row, pieces.rows[0] || [], unit);
  for (const gap of pieces.unrecorded) {
    const [left, width] = extentOf(frame, gap);
    paintGap(frame, [left, top + 1, width, height - 1]);
  }
  pieces.rows.forEach((lane, index) => {
    paintMatches(frame, { rank_id, track_id, row: index }, laneTop(row, index), LANE_HEIGHT);
    paintLane(frame, lane, laneTop(row, index), styles);
  });
  for (const stall of pieces.stalls) {
    const [left, width] = extentOf(frame, stall);
    hatch(frame.pen, [left, top, width, height], colour("ink"));
  }
}

/**
 * @param {Frame} frame
 * @param {Row[]} rows
 */
export function paintRows(frame, rows) {
  const { pen, scene, width } = frame;
  const { times } = ticks(frame);
  const styles = new Map();
  for (const row of rows) {
    const { branch: { track, kind }, top, height, map } = row;
    const heat = heatOf(scene, row);
    pen.fillStyle = colour(track ? "paper" : "panel");
    pen.fillRect(0, top, width, height);
    pen.fillStyle = colour("line");
    if (kind !== "samples") pen.fillRect(0, top, width, 1);
    for (const time of times) pen.fillRect(Math.round(xOf(frame, time)), top, 1, height);
    if (heat && map) paintHeat(frame, row, heat, map);
    else if (track && kind === "samples") paintSamples(frame, scene.samples.get(track.track_id) || [], laneTop(row, 0));
    else if (track) paintTrack(frame, row, track, styles);
  }
}

/**
 * @param {Row} row
 * @param {number} lane
 * @returns {number}
 */
export function laneTop(row, lane) {
  return row.top + TRACK_PADDING + 1 + lane * LANE_HEIGHT;
}
