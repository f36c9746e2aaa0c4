// Finds what is under the pointer, and says it in words.

import { isSparseLoop, PIECE } from "./api.js";
import { byId, make } from "./dom.js";
import { laneTop } from "./paint.js";
import { LANE_HEIGHT } from "./rows.js";
import { heatOf } from "./scene.js";
import { amount, count, duration } from "./words.js";

/**
 * @typedef {import("./api.js").Piece} Piece
 * @typedef {{lines: string[], piece?: Piece, isSample?: boolean, rankId?: number}} Hit
 *   the first line is a heading
 * @typedef {{time: number, y: number, slackNs: number}} Point
 */

const NOT_RECORDED = "Nothing was recorded here.";

/**
 * @param {Piece[]} pieces
 * @param {Point} point
 * @returns {Piece | undefined} the nearest, so that thin ones can be hit
 */
function pieceAt(pieces, { time, slackNs }) {
  /** @type {(piece: Piece) => number} */
  const distance = (piece) =>
    Math.max(0, piece[PIECE.START] - time, time - piece[PIECE.START] - piece[PIECE.DURATION]);
  return pieces.filter((piece) => distance(piece) <= slackNs)
    .sort((one, other) => distance(one) - distance(other))[0];
}

/**
 * @param {import("./heat.js").Heat} heat
 * @param {import("./api.js").Rank[]} ranks
 * @param {import("./rows.js").Band} map
 * @param {Point} point
 * @returns {Hit | null}
 */
function heatHit(heat, ranks, { top, height }, { time, y }) {
  const line = ranks.length > 1 ? Math.floor(y - top) : 0;
  if (line < 0 || line >= height) return null;
  const { rank, sharers } = heat.rankAt(ranks, height, line);
  const words = heat.describe(rank, time);
  if (!words || (!words.length && (time < rank.start || time > rank.end))) return null;
  const lines = [
    `rank ${rank.rank}: ${rank.program} on ${rank.host}`,
    ...words.length ? words : [NOT_RECORDED],
    ...sharers > 1 ? [`It is the most unusual of the ${sharers} ranks on this line.`] : [],
  ];
  return { lines, rankId: rank.rank_id };
}

/**
 * @param {import("./scene.js").Scene} scene
 * @param {Piece | undefined} piece
 * @returns {Hit | null}
 */
function sampleHit({ functions }, piece) {
  if (!piece) return null;
  const { name } = functions[piece[PIECE.NAME_ID]];
  const time = duration(piece[PIECE.BUSY]);
  const lines = piece[PIECE.EVENTS] > 1
    ? [`mostly ${name}`, `${count(piece[PIECE.EVENTS], "sample")}, ${time}; click to zoom in`]
    : [name, `One sample, which stands for ${time}; click for its stack`];
  return { lines, piece, isSample: true };
}

/**
 * @param {Piece} piece
 * @param {import("./api.js").Name} name
 * @returns {string[]}
 */
function describe(piece, { short_name: name, source }) {
  const time = duration(piece[PIECE.BUSY]);
  if (piece[PIECE.EVENTS] > 1) {
    return [`mostly ${name}`, `${count(piece[PIECE.EVENTS], "event")}, ${time}; click to zoom in`];
  }
  if (isSparseLoop(piece)) {
    return [name, `${source}, polls now and then for ${duration(piece[PIECE.DURATION])}, which is the program's time`];
  }
  return [name, `${source}, ${piece[PIECE.IS_OPEN] ? `never ended; at least ${time}` : time}`];
}

/**
 * @param {import("./scene.js").Scene} scene
 * @param {import("./rows.js").Row} row
 * @param {Point} point
 * @returns {Hit | null}
 */
function hitOnRow(scene, row, point) {
  const { track, kind, ranks } = row.branch;
  const heat = heatOf(scene, row);
  const pieces = track && scene.tracks.get(track.track_id);
  if (heat && row.map) return heatHit(heat, ranks, row.map, point);
  if (track && kind === "samples") return sampleHit(scene, pieceAt(scene.samples.get(track.track_id) || [], point));
  if (!track || !pieces) return null;
  const isCounter = track.kind === "counter";
  const lane = isCounter ? 0 : Math.floor((point.y - laneTop(row, 0)) / LANE_HEIGHT);
  const piece = pieceAt(pieces.rows[lane] || [], point);
  const notes = [
    ...pieceAt(pieces.stalls, point) ? ["The thread waited for the tracer here."] : [],
    ...pieceAt(pieces.unrecorded, point) ? [NOT_RECORDED] : [],
  ];
  if (!piece) return notes.length ? { lines: notes } : null;
  if (!isCounter) return { lines: describe(piece, scene.names[piece[PIECE.NAME_ID]]).concat(notes), piece };
  const values = new Set([PIECE.LOW, PIECE.HIGH].map((at) => amount(piece[at], track.unit)));
  return { lines: [track.name, [...values].join(" to ")] };
}

/**
 * @param {import("./scene.js").Scene} scene
 * @param {import("./rows.js").Row[]} rows
 * @param {Point} point
 * @returns {Hit}
 */
export function hitOn(scene, rows, point) {
  const row = rows.find(({ top, height }) => top <= point.y && point.y < top + height);
  return row && hitOnRow(scene, row, point) || { lines: [] };
}

/**
 * @param {string[]} lines none to hide it
 * @param {{clientX: number, clientY: number}} pointer
 */
export function showTooltip([heading, ...rest], { clientX, clientY }) {
  const tooltip = byId("tooltip");
  tooltip.hidden = heading === undefined;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(make("b.text", heading), ...rest.map((line) => make("div.hint", line)));
  tooltip.style.left = "0";
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${Math.min(clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px`;
}
