// Fetches what the rows on the screen show. The page holds no more of a report than this.

import { ask, request, whole } from "./api.js";

/**
 * @typedef {import("./api.js").Piece} Piece
 * @typedef {import("./api.js").Span} Span
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{span: Span, columns: number, rows: number, shares: Uint8Array,
 *   picture?: HTMLCanvasElement}} Heat a cell has shares of 255: recorded, in MPI, GPU busy, in CUDA
 * @typedef {object} Scene
 * @property {Map<number, import("./api.js").TrackPieces>} tracks
 * @property {Record<number, import("./api.js").Name>} names
 * @property {Map<string, Heat>} heat by branch
 * @property {import("./api.js").Arrow[]} arrows
 * @property {{track_id: number, pieces: Piece[]}[]} path
 * @property {string} notice
 * @typedef {{span: Span, width: number, rows: Row[], arrows: boolean, path: boolean}} Wish
 */

export const SHARES = 4;
const STRIP_CELL_WIDTH = 2;
const MAP_CELL_WIDTH = 5;
const MAX_WIDTH = 8192;

/** @returns {Scene} */
export function emptyScene() {
  return { tracks: new Map(), names: {}, heat: new Map(), arrows: [], path: [], notice: "" };
}

/**
 * @param {Span} span
 * @param {number} columns
 * @param {string} rankIds
 * @param {number} rows
 * @returns {Promise<Heat>}
 */
async function fetchHeat(span, columns, rankIds, rows) {
  const answer = await request("activity", { ...span, width: columns, rank_ids: rankIds, rows });
  return { span, columns, rows, shares: new Uint8Array(await answer.arrayBuffer()) };
}

/**
 * @param {Wish} wish
 * @returns {Promise<Scene>}
 */
export async function fetchScene({ span: exact, width: pixels, rows, arrows, path }) {
  const scene = emptyScene();
  const span = whole(exact);
  const width = Math.max(1, Math.min(MAX_WIDTH, Math.round(pixels)));
  const trackIds = rows.flatMap(({ branch }) => branch.track ? [branch.track.track_id] : []).join();
  const strips = rows.filter(({ branch }) => branch.kind === "rank");
  const maps = rows.filter(({ branch, isOpen }) => branch.kind === "group" && !isOpen);

  const jobs = maps.map(async ({ branch: { key, ranks }, height }) => {
    const ids = `${ranks[0].rank_id}-${ranks[ranks.length - 1].rank_id}`;
    const columns = Math.ceil(width / MAP_CELL_WIDTH);
    scene.heat.set(key, await fetchHeat(span, columns, ids, Math.min(ranks.length, height - 1)));
  });
  if (strips.length) {
    const ids = strips.map(({ branch }) => branch.ranks[0].rank_id).join();
    const columns = Math.ceil(width / STRIP_CELL_WIDTH);
    jobs.push(fetchHeat(span, columns, ids, strips.length).then(({ shares }) =>
      strips.forEach(({ branch }, index) => scene.heat.set(branch.key, {
        span, columns, rows: 1, shares: shares.subarray(index * columns * SHARES),
      }))));
  }
  if (trackIds) {
    jobs.push(ask("timeline", { ...span, width, track_ids: trackIds }).then((answer) => {
      for (const track of answer.tracks) scene.tracks.set(track.track_id, track);
      scene.names = answer.names;
    }));
  }
  if (trackIds && arrows) {
    jobs.push(ask("links", { ...span, width, track_ids: trackIds }).then((answer) => {
      scene.arrows = answer.links;
      if (answer.too_many) scene.notice = scene.notice || "Zoom in to see arrows.";
    }));
  }
  if (path) {
    jobs.push(ask("critical-path", { ...span, width }).then(
      (answer) => { scene.path = answer.tracks; },
      (error) => { scene.notice = error.message; }));
  }
  await Promise.all(jobs);
  return scene;
}
