// The server's routes, and the shapes of their answers. docs/viewer-routes.md describes them.

import { byId } from "./dom.js";

/**
 * @typedef {{rank_id: number, step: number, rank: number, program: string, host: string,
 *   start: number, end: number, recorded_ns: number}} Rank
 * @typedef {{track_id: number, rank_id: number, pid: number, program: string, kind: string,
 *   name: string, unit: string, is_of_host: number, length: number, rows: number,
 *   hidden: number, has_samples: number}} Track
 * @typedef {{rank_id: number | null, message: string, lost: number | null, start: number,
 *   end: number | null}} Loss
 * @typedef {{name: string, start: number, end: number, events: number, has_samples: boolean,
 *   families: {source: string, family: string}[], ranks: Rank[], tracks: Track[],
 *   losses: Loss[], analysis: string, totals_notice: string}} Report
 * @typedef {{name: string, short_name: string, source: string, kind: string, family: string}} Name
 * @typedef {{name_id: number, name: string, short_name: string, source: string, calls: number,
 *   total_ns: number, mean_ns: number, min_ns: number, max_ns: number}} NameTotal
 * @typedef {Record<string, number>} Figures of a rank: `recorded_ns`, `computing_ns` and so on
 * @typedef {number[]} Piece the fields are named in PIECE
 * @typedef {{track_id: number, rows: Piece[][], stalls: Piece[], unrecorded: Piece[]}} TrackPieces
 * @typedef {{event_id: number, track_id: number, rank_id: number, start: number,
 *   end: number | null}} Place
 * @typedef {{kind: string, from: Place | null, to: Place | null, src_rank?: number,
 *   dst_rank?: number, tag?: number, bytes?: number}} Arrow
 * @typedef {string | number | null} Value
 * @typedef {{relation: string, place: Place | null, rank_id: number | null, short_name: string,
 *   wait_ns: number | null}} Related
 * @typedef {{name: string, short_name: string, place: Place, links: Arrow[], related: Related[], counted_ns: number,
 *   views: Record<string, Record<string, Value>[] | null>}} EventDetails
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {ranks: Rank[]}} Selection
 */

const PATIENCE_MS = 500;
const POLL_MS = 500;

let overdue = 0; // requests

export const PIECE = {
  START: 0, DURATION: 1, NAME_ID: 2, EVENT_ID: 3, EVENTS: 4, BUSY: 5, IS_OPEN: 6,
  LOW: 2, HIGH: 3, // of a counter
};

/**
 * @param {Piece} piece
 * @returns {boolean} whether it is a loop of polls so far apart that its time is the program's
 */
export function isSparseLoop(piece) {
  return piece[PIECE.EVENTS] === 1 && piece[PIECE.BUSY] < piece[PIECE.DURATION];
}

/**
 * Says on the page that the server is awaited, if it takes long.
 * @template Answer
 * @param {Promise<Answer>} answer
 * @returns {Promise<Answer>}
 */
async function awaitServer(answer) {
  let isOverdue = false;
  const timer = setTimeout(() => {
    isOverdue = true;
    byId("waiting").hidden = !++overdue;
  }, PATIENCE_MS);
  try {
    return await answer;
  } finally {
    clearTimeout(timer);
    if (isOverdue) byId("waiting").hidden = !--overdue;
  }
}

/**
 * @param {string} route
 * @param {Record<string, string | number>} [parameters]
 * @param {string} [body] makes it a POST
 * @returns {Promise<Response>} rejects with the server's own words
 */
export async function request(route, parameters = {}, body = undefined) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) query.set(name, String(value));
  const options = body === undefined ? {} : { method: "POST", body };
  const response = await awaitServer(fetch(`api/v1/${route}?${query}`, options)).catch(() => {
    throw new Error("The server does not answer. Is `trace view` still running, and the tunnel?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {Parameters<typeof request>} what
 * @returns {Promise<any>}
 */
export async function ask(...what) {
  return awaitServer((await request(...what)).json());
}

/** Starts the analysis, unless it has been started, and returns when it has ended. */
export async function finishAnalysis() {
  while ((await ask("analyze", {}, "")).analysis === "running") {
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}

/**
 * @param {Span} span
 * @returns {Span} in whole nanoseconds
 */
export function whole({ from, to }) {
  return { from: Math.floor(from), to: Math.ceil(to) };
}
