// Draws the ruler and the rows.

import { isSparseLoop, PIECE } from "./api.js";
import { channels, colour, coloursOf } from "./palette.js";
import { hasGaps, LANE_HEIGHT, TRACK_PADDING } from "./rows.js";
import { SHARES } from "./scene.js";
import { amount, moment } from "./words.js";

/**
 * @typedef {import("./api.js").Piece} Piece
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./scene.js").Heat} Heat
 * @typedef {object} Frame what one picture is drawn from
 * @property {CanvasRenderingContext2D} pen its y is that of the rows
 * @property {import("./api.js").Span} span
 * @property {number} width
 * @property {import("./scene.js").Scene} scene
 * @property {string} search in lower case
 */

const TICK_WIDTH = 130;
const LABEL_MIN_WIDTH = 44;
const AGGREGATE_LABEL_MIN_WIDTH = 110;
const GAP_LABEL_MIN_WIDTH = 90;
const LETTER_MIN_WIDTH = 4;
const HEAT_COLOURS = ["compute", "cuda", "mpi", "gpu"];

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
export function ticks({ span, width }) {
  const least = Math.max(1, (span.to - span.from) * TICK_WIDTH / width);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) || 10);
  const times = [];
  for (let time = Math.ceil(span.from / step) * step; time < span.to; time += step) times.push(time);
  return { step, times };
}

/** @param {Frame} frame */
export function paintRuler(frame) {
  const { step, times } = ticks(frame);
  frame.pen.fillStyle = colour("faint");
  for (const time of times) {
    const x = Math.round(xOf(frame, time));
    frame.pen.fillRect(x, 6, 1, 20);
    const text = moment(time, step, frame.span.to);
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
 * An aggregate, or a loop of polls, is as pale as it is sparse.
 * @param {Frame} frame
 * @param {Piece[]} pieces
 * @param {number} top
 * @param {Map<number, {fill: string, ink: string, isDim: boolean}>} styles by name
 */
function paintLane(frame, pieces, top, styles) {
  const { pen, scene, search } = frame;
  const height = LANE_HEIGHT - 1;
  for (const piece of pieces) {
    const name = scene.names[piece[PIECE.NAME_ID]] || { name: "", family: "" };
    const style = styles.get(piece[PIECE.NAME_ID]) ||
      { ...coloursOf(name), isDim: !name.name.toLowerCase().includes(search) };
    const [left, width] = extentOf(frame, piece);
    const isAggregate = piece[PIECE.EVENTS] > 1;
    const density = isAggregate || isSparseLoop(piece) ? piece[PIECE.BUSY] / (piece[PIECE.DURATION] + 1) : 1;
    styles.set(piece[PIECE.NAME_ID], style);
    pen.globalAlpha = style.isDim ? 0.15 : 0.4 + 0.6 * density;
    pen.fillStyle = style.fill;
    pen.fillRect(left, top, width > 3 && !isAggregate ? width - 1 : width, height);
    if (piece[PIECE.IS_OPEN]) hatch(pen, [left, top, width, height], "#fff9");
    if (width < (isAggregate ? AGGREGATE_LABEL_MIN_WIDTH : LABEL_MIN_WIDTH)) continue;
    const text = isAggregate ? `mostly ${name.name}` : name.name;
    pen.globalAlpha = style.isDim ? 0.45 : 1;
    pen.fillStyle = style.isDim || density < 0.5 ? colour("ink") : style.ink;
    paintLabel(pen, piece[PIECE.IS_OPEN] ? `${text} (never ended)` : text, Math.max(0, left) + 4,
      top + height / 2 + 1, width - 10);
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
  if (pieces.length) pen.fillText(`up to ${amount(highest, unit)}`, 4, top + 11);
}

/**
 * GPU work comes first, since a host that waits meanwhile is not idle.
 * @param {Uint8Array} shares
 * @param {number} cell
 * @returns {number[]} the parts of the cell that show each of HEAT_COLOURS
 */
function partsOf(shares, cell) {
  const recorded = shares[cell * SHARES];
  const gpu = Math.min(recorded, shares[cell * SHARES + 2]);
  const mpi = Math.min(recorded - gpu, shares[cell * SHARES + 1]);
  const cuda = Math.min(recorded - gpu - mpi, shares[cell * SHARES + 3]);
  return [recorded - gpu - mpi - cuda, cuda, mpi, gpu];
}

/**
 * A single rank is drawn as stacked bars, and several with mixed colours.
 * @param {Heat} heat
 * @param {number} barHeight 0 to mix
 * @returns {HTMLCanvasElement}
 */
function heatPicture({ columns, rows, shares }, barHeight) {
  const inks = HEAT_COLOURS.map(channels);
  const image = new ImageData(columns, barHeight || rows);
  const { data } = image;
  for (let cell = 0; cell < columns * rows; cell++) {
    const recorded = shares[cell * SHARES];
    const parts = partsOf(shares, cell);
    for (let line = 0, part = 0, reach = parts[0]; recorded && line < barHeight; line++) {
      while (reach * barHeight < (line + 0.5) * recorded) reach += parts[++part];
      for (let channel = 0; channel < 3; channel++) data[4 * (line * columns + cell) + channel] = inks[part][channel];
      data[4 * (line * columns + cell) + 3] = recorded;
    }
    for (let channel = 0; !barHeight && channel < 3; channel++) {
      let mixed = 0;
      for (let part = 0; part < parts.length; part++) mixed += parts[part] * inks[part][channel];
      data[4 * cell + channel] = mixed / recorded;
    }
    data[4 * cell + 3] = recorded;
  }
  const picture = Object.assign(document.createElement("canvas"), { width: columns, height: image.height });
  /** @type {CanvasRenderingContext2D} */ (picture.getContext("2d")).putImageData(image, 0, 0);
  return picture;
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
 * @param {Heat} heat
 */
function paintHeat(frame, { branch, top, height }, heat) {
  const margin = branch.kind === "rank" ? TRACK_PADDING : 0;
  const inner = height - 1 - 2 * margin;
  const left = xOf(frame, heat.span.from);
  heat.picture = heat.picture || heatPicture(heat, margin ? inner : 0);
  hatchLives(frame, branch.ranks, top + 1 + margin, inner);
  frame.pen.imageSmoothingEnabled = false;
  frame.pen.drawImage(heat.picture, left, top + 1 + margin, xOf(frame, heat.span.to) - left, inner);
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
    const { branch: { track, key, kind }, top, height } = row;
    const pieces = track && scene.tracks.get(track.track_id);
    const heat = scene.heat.get(key);
    pen.fillStyle = colour(track ? "paper" : "panel");
    pen.fillRect(0, top, width, height);
    pen.fillStyle = colour("line");
    pen.fillRect(0, top, width, 1);
    for (const time of times) pen.fillRect(Math.round(xOf(frame, time)), top, 1, height);
    if (heat && (kind === "rank" || !row.isOpen)) paintHeat(frame, row, heat);
    if (!track || !pieces) continue;
    if (track.kind === "counter") {
      paintCounter(frame, row, pieces.rows[0] || [], track.unit);
      continue;
    }
    for (const gap of pieces.unrecorded) {
      const [left, gapWidth] = extentOf(frame, gap);
      paintGap(frame, [left, top + 1, gapWidth, height - 1]);
    }
    pieces.rows.forEach((lane, index) => paintLane(frame, lane, laneTop(row, index), styles));
    for (const stall of pieces.stalls) {
      const [left, stallWidth] = extentOf(frame, stall);
      hatch(pen, [left, top, stallWidth, height], colour("ink"));
    }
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
