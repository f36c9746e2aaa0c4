// Finds what is under the pointer, and says it in words.

import { isSparseLoop, PIECE } from "./api.js";
import { byId, make } from "./dom.js";
import { laneTop } from "./paint.js";
import { LANE_HEIGHT } from "./rows.js";
import { SHARES } from "./scene.js";
import { amount, count, duration, percent } from "./words.js";

/**
 * @typedef {import("./api.js").Piece} Piece
 * @typedef {{lines: string[], piece?: Piece, rankId?: number}} Hit the first line is a heading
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
 * @param {import("./scene.js").Heat} heat
 * @param {import("./rows.js").Row} row
 * @param {Point} point
 * @returns {Hit | null}
 */
function heatHit({ span, columns, rows, shares }, { branch, top, height }, { time, y }) {
  const column = Math.floor((time - span.from) / (span.to - span.from) * columns);
  const line = Math.floor((y - top) / height * rows);
  const [recorded, mpi, gpu, cuda] = shares.subarray((line * columns + column) * SHARES);
  const [first, next] = [line, line + 1].map((at) => Math.floor(at * branch.ranks.length / rows));
  const rank = branch.ranks[first];
  if (column < 0 || column >= columns || (!recorded && (time < rank.start || time > rank.end))) return null;
  const others = next - first > 1 ? ` and ${next - first - 1} more` : "";
  const busy = `${percent(mpi / recorded)} in MPI` + (cuda ? `, ${percent(cuda / recorded)} in CUDA calls` : "") +
    (gpu ? `, GPU ${percent(gpu / recorded)} busy` : "");
  const lines = [
    `rank ${rank.rank}${others}: ${rank.program} on ${rank.host}`,
    recorded ? `Of the time recorded here: ${busy}` : NOT_RECORDED,
  ];
  return { lines, rankId: rank.rank_id };
}

/**
 * @param {Piece} piece
 * @param {import("./api.js").Name} name
 * @returns {string[]}
 */
function describe(piece, { name, source }) {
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
export function hitOn(scene, row, point) {
  const { track, key } = row.branch;
  const heat = scene.heat.get(key);
  const pieces = track && scene.tracks.get(track.track_id);
  if (heat) return heatHit(heat, row, point);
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
