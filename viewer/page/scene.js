// Fetches what the rows on the screen show. The page holds no more of a report than this.

import { ask, whole } from "./api.js";
import { Heat } from "./heat.js";
import { idsOf, listOf } from "./ranks.js";

/**
 * @typedef {import("./api.js").Piece} Piece
 * @typedef {import("./api.js").Span} Span
 * @typedef {import("./rows.js").Row} Row
 * @typedef {object} Scene
 * @property {Map<number, import("./api.js").TrackPieces>} tracks
 * @property {Record<number, import("./api.js").Name>} names
 * @property {Map<number, Piece[]>} samples by track
 * @property {Record<number, import("./api.js").Name>} functions the names of those
 * @property {Heat | null} heat of all ranks that are not hidden
 * @property {string} heatKey what that was fetched for
 * @property {Heat | null} strips finer, for the rows of single ranks
 * @property {Map<string, Span[]>} matches of the search, by matchKey()
 * @property {import("./api.js").Arrow[]} arrows
 * @property {{track_id: number, pieces: Piece[]}[]} path
 * @property {string} notice
 * @typedef {object} Wish
 * @property {Span} span
 * @property {number} width
 * @property {Row[]} rows
 * @property {import("./api.js").Rank[]} ranks those that are not hidden
 * @property {string} [colouring] of heat maps
 * @property {string} [search]
 * @property {boolean} [arrows]
 * @property {boolean} [path]
 */

const STRIP_CELL_WIDTH = 2;
const MAP_CELL_WIDTH = 5;
const MAX_MAP_CELLS = 500000;
const MAX_WIDTH = 8192;

/** @returns {Scene} */
export function emptyScene() {
  return {
    tracks: new Map(), names: {}, samples: new Map(), functions: {}, heat: null, heatKey: "", strips: null,
    matches: new Map(), arrows: [], path: [], notice: "",
  };
}

/**
 * @param {{rank_id: number, track_id?: number, row?: number}} owner a rank, or a row of a track
 * @returns {string}
 */
export function matchKey({ rank_id, track_id, row }) {
  return [rank_id, track_id, row].join();
}

/**
 * @param {Scene} scene
 * @param {Row} row
 * @returns {Heat | null} what its map is drawn from
 */
export function heatOf(scene, row) {
  return row.map && ((row.branch.kind === "rank" && scene.strips) || scene.heat);
}

/**
 * @param {Scene} scene
 * @param {Span & {width: number, text: string}} question
 * @param {Record<string, string>} owners
 */
async function addMatches(scene, question, owners) {
  const { from, to, width } = question;
  for (const { edges, ...owner } of (await ask("matches", { ...question, ...owners })).matches) {
    const times = edges.map((/** @type {number} */ pixel) => from + pixel * (to - from) / width);
    scene.matches.set(matchKey(owner),
      Array.from({ length: times.length / 2 }, (_, run) => ({ from: times[2 * run], to: times[2 * run + 1] })));
  }
}

/**
 * Scrolling needs no new heat map.
 * @param {Scene} scene
 * @param {Wish} wish
 * @param {Scene} last
 */
async function addHeat(scene, { span, width, ranks, colouring = "" }, last) {
  const columns = Math.ceil(Math.min(width / MAP_CELL_WIDTH, MAX_MAP_CELLS / ranks.length));
  const key = JSON.stringify([span, columns, colouring, idsOf(ranks)]);
  scene.heat = key === last.heatKey ? last.heat : await Heat.fetch({ span, columns, colouring }, ranks);
  scene.heatKey = key;
}

/**
 * @param {Wish} exact
 * @param {Scene} last
 * @returns {Promise<Scene>}
 */
export async function fetchScene(exact, last = emptyScene()) {
  const scene = emptyScene();
  const span = whole(exact.span);
  const width = Math.max(1, Math.min(MAX_WIDTH, Math.round(exact.width)));
  const { rows, ranks, colouring, search: text, arrows, path } = exact;
  const [track_ids, sampledIds] = ["track", "samples"].map((wanted) =>
    listOf(rows.flatMap(({ branch: { track, kind } }) => track && kind === wanted ? [track.track_id] : [])));
  const singles = rows.flatMap(({ branch }) => branch.kind === "rank" ? branch.ranks : []);
  const hasMaps = rows.some(({ branch, map }) => map && (colouring || branch.kind === "group"));
  const mapped = hasMaps ? ranks : singles;
  const cells = hasMaps ? Math.ceil(width / MAP_CELL_WIDTH) : width;
  /** @param {Error} error of a part that the rest can do without */
  const tell = (error) => { scene.notice = error.message; };

  await Promise.all([
    hasMaps && addHeat(scene, { ...exact, span, width }, last).catch(colouring ? tell : undefined),
    singles.length && !colouring &&
      Heat.fetch({ span, columns: Math.ceil(width / STRIP_CELL_WIDTH), colouring: "" }, singles)
        .then((strips) => { scene.strips = strips; }),
    track_ids && ask("timeline", { ...span, width, track_ids }).then((answer) => {
      for (const track of answer.tracks) scene.tracks.set(track.track_id, track);
      scene.names = answer.names;
    }),
    sampledIds && ask("samples", { ...span, width, track_ids: sampledIds }).then((answer) => {
      for (const { track_id, pieces } of answer.tracks) scene.samples.set(track_id, pieces);
      scene.functions = answer.names;
    }),
    track_ids && arrows && ask("links", { ...span, width, track_ids }).then((answer) => {
      scene.arrows = answer.links;
      if (answer.too_many) scene.notice = scene.notice || "Zoom in to see arrows.";
    }),
    text && track_ids && addMatches(scene, { ...span, width, text }, { track_ids }).catch(tell),
    text && mapped.length &&
      addMatches(scene, { ...span, width: cells, text }, { rank_ids: idsOf(mapped) }).catch(tell),
    path && ask("critical-path", { ...span, width }).then((answer) => { scene.path = answer.tracks; }, tell),
  ]);
  return scene;
}
