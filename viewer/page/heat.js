// The heat maps: what each rank did in each cell of time, in one of several colourings.

import { ask, request } from "./api.js";
import { channels } from "./palette.js";
import { byProgram, median } from "./ranks.js";
import { amount, count, percent } from "./words.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./api.js").Span} Span
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{span: Span, columns: number, colouring: string}} Grid
 */

const SHARES = 4; // of a cell, each out of FULL: recorded, in MPI, GPU busy, in CUDA calls
const FULL = 255;
const RANKS_A_REQUEST = 2048;
const PART_COLOURS = ["compute", "cuda", "mpi", "gpu"];
const FULLY_DISTANT = 0.5;

/**
 * @param {Grid} grid
 * @param {number[]} ids rising
 * @param {(list: Record<string, string | number>, ranks: number) => Promise<ArrayLike<number>[]>} fetchSome
 * @returns {Promise<Map<number, ArrayLike<number>>>}
 */
async function fetchByRank({ span, columns }, ids, fetchSome) {
  const jobs = [];
  for (let first = 0; first < ids.length; first += RANKS_A_REQUEST) {
    const some = ids.slice(first, first + RANKS_A_REQUEST);
    const last = some[some.length - 1];
    const list = last - some[0] === some.length - 1 ? `${some[0]}-${last}` : some.join();
    jobs.push(fetchSome({ ...span, width: columns, rank_ids: list }, some.length));
  }
  return new Map((await Promise.all(jobs)).flat().map((cells, index) => [ids[index], cells]));
}

/**
 * GPU work comes first, since a host that waits meanwhile is not idle.
 * @param {ArrayLike<number>} shares
 * @param {number} column
 * @returns {number[]} the parts of the cell that show each of PART_COLOURS
 */
function partsOf(shares, column) {
  const recorded = shares[column * SHARES];
  const gpu = Math.min(recorded, shares[column * SHARES + 2]);
  const mpi = Math.min(recorded - gpu, shares[column * SHARES + 1]);
  const cuda = Math.min(recorded - gpu - mpi, shares[column * SHARES + 3]);
  return [recorded - gpu - mpi - cuda, cuda, mpi, gpu];
}

/**
 * @param {Rank[]} ranks
 * @param {Map<number, ArrayLike<number>>} shares
 * @param {number} columns
 * @returns {Map<number, ArrayLike<number>>} how much less of each cell than its program's median a rank is in MPI
 */
function distances(ranks, shares, columns) {
  const found = new Map();
  for (const members of byProgram(ranks)) {
    const rows = members.map(({ rank_id }) => shares.get(rank_id) || []);
    const own = members.map(() => new Float32Array(columns));
    for (let column = 0; column < columns; column++) {
      const inMpi = rows.map((row) => row[column * SHARES + 1] / row[column * SHARES]);
      const middle = median(inMpi.filter(Number.isFinite));
      inMpi.forEach((share, index) => { own[index][column] = middle - share || 0; });
    }
    members.forEach(({ rank_id }, index) => found.set(rank_id, own[index]));
  }
  return found;
}

export class Heat {
  /**
   * @param {Grid} grid
   * @param {Map<number, ArrayLike<number>>} shares by rank
   * @param {Map<number, ArrayLike<number>>} values what the colouring shows, as shares of a cell
   */
  constructor({ span, columns, colouring }, shares, values) {
    this.span = span;
    this.columns = columns;
    this.colouring = colouring;
    this.shares = shares;
    this.values = values;
    this.fullValue = colouring === "distance" ? FULLY_DISTANT : 1;
    /** @type {Map<number, number>} how much a rank deserves a line that it shares with others */
    this.weights = new Map();
    for (const [id, cells] of values) {
      let weight = 0;
      for (let column = 0; column < columns; column++) {
        weight += Math.abs(cells[column]);
        if (colouring === "blame") this.fullValue = Math.max(this.fullValue, Math.round(cells[column]));
      }
      this.weights.set(id, weight);
    }
    /** @type {WeakMap<Row, {theme: string, picture: HTMLCanvasElement}>} */
    this.pictures = new WeakMap();
  }

  /**
   * @param {Grid} grid
   * @param {Rank[]} ranks
   * @returns {Promise<Heat>}
   */
  static async fetch(grid, ranks) {
    const { span, columns, colouring } = grid;
    const ids = ranks.map(({ rank_id }) => rank_id).sort((one, other) => one - other);
    const cellNs = (span.to - span.from) / columns;
    const isOfWaits = colouring === "waiting" || colouring === "blame";
    const [shares, waits] = await Promise.all([
      fetchByRank(grid, ids, async (list, rows) => {
        const bytes = await (await request("activity", { ...list, rows })).arrayBuffer();
        const size = columns * SHARES;
        return Array.from({ length: rows }, (_, row) => new Uint8Array(bytes, row * size, size));
      }),
      isOfWaits && fetchByRank(grid, ids, async (list) =>
        (await ask("waits", { ...list, measure: colouring })).ranks.map((/** @type {number[]} */ cells) =>
          Float32Array.from(cells, (ns) => ns / cellNs))),
    ]);
    return new Heat(grid, shares, waits || distances(ranks, shares, columns));
  }

  /**
   * Of the ranks that share a line of pixels, the most unusual is shown, since a mean would hide it.
   * @param {Rank[]} ranks of a heat map
   * @param {number} height
   * @param {number} line
   * @returns {{rank: Rank, sharers: number}}
   */
  rankAt(ranks, height, line) {
    const [first, next] = [line, line + 1].map((edge) => Math.floor(edge * ranks.length / height));
    const sharers = ranks.slice(first, Math.max(first + 1, next));
    /** @type {(rank: Rank) => number} */
    const weight = ({ rank_id }) => this.weights.get(rank_id) || 0;
    return { rank: sharers.reduce((best, rank) => weight(rank) > weight(best) ? rank : best), sharers: sharers.length };
  }

  /**
   * @param {number} rankId
   * @param {number | null} level from 0 to 1 down a stacked bar; null to mix the colours
   * @param {Uint8ClampedArray} pixels
   */
  colourLine(rankId, level, pixels) {
    const shares = this.shares.get(rankId) || [];
    const values = this.values.get(rankId) || [];
    const inks = (this.colouring ? ["calm", "less", this.colouring] : PART_COLOURS).map(channels);
    for (let column = 0; column < this.columns; column++) {
      const recorded = shares[column * SHARES];
      const value = Math.max(-1, Math.min(1, values[column] / this.fullValue)) * recorded;
      const parts = this.colouring
        ? [recorded - Math.abs(value), Math.max(0, -value), Math.max(0, value)] : partsOf(shares, column);
      let reach = 0;
      const barPart = level === null ? -1 : parts.findIndex((part) => (reach += part) >= level * recorded);
      for (let channel = 0; channel < 3; channel++) {
        let mixed = 0;
        for (let part = 0; part < parts.length; part++) mixed += parts[part] * inks[part][channel];
        pixels[4 * column + channel] = barPart < 0 ? mixed / recorded : inks[barPart][channel];
      }
      pixels[4 * column + 3] = recorded;
    }
  }

  /**
   * What a single rank did is drawn as stacked bars, and all else with mixed colours.
   * @param {Row} row
   * @param {number} height
   * @returns {HTMLCanvasElement} with a line for each line of the screen
   */
  pictureOf(row, height) {
    const theme = document.documentElement.className;
    const known = this.pictures.get(row);
    if (known && known.theme === theme) return known.picture;
    const image = new ImageData(this.columns, height);
    const isStacked = row.branch.kind === "rank" && !this.colouring;
    for (let line = 0; line < height; line++) {
      this.colourLine(this.rankAt(row.branch.ranks, height, line).rank.rank_id,
        isStacked ? (line + 0.5) / height : null, image.data.subarray(4 * line * this.columns));
    }
    const picture = Object.assign(document.createElement("canvas"), { width: this.columns, height });
    /** @type {CanvasRenderingContext2D} */ (picture.getContext("2d")).putImageData(image, 0, 0);
    this.pictures.set(row, { theme, picture });
    return picture;
  }

  /**
   * @param {Rank} rank
   * @param {number} time
   * @returns {string[] | null} none if nothing was recorded, and null outside the map
   */
  describe({ rank_id }, time) {
    const column = Math.floor((time - this.span.from) / (this.span.to - this.span.from) * this.columns);
    const [shares, values] = [this.shares.get(rank_id), this.values.get(rank_id)];
    if (!shares || !values || column < 0 || column >= this.columns) return null;
    const [recorded, mpi, gpu, cuda] = [0, 1, 2, 3].map((share) => shares[column * SHARES + share] / FULL);
    const value = values[column];
    /** @type {Record<string, string>} */
    const colourings = {
      waiting: `Waits for other ranks ${percent(value)} of this time`,
      blame: `Keeps ${amount(value, "")}other ranks waiting, on average`,
      distance: `${percent(Math.abs(value))} ${value > 0 ? "less" : "more"} of this time in MPI than the median rank`,
    };
    const busy = `${percent(mpi / recorded)} in MPI` + (cuda ? `, ${percent(cuda / recorded)} in CUDA calls` : "") +
      (gpu ? `, GPU ${percent(gpu / recorded)} busy` : "");
    return recorded ? [`Of the time recorded here: ${busy}`].concat(colourings[this.colouring] || []) : [];
  }

  /** @returns {string[][]} the names of the colouring's colours, and their words */
  legend() {
    /** @type {Record<string, string[][]>} */
    const legends = {
      waiting: [["calm", "no waiting"], ["waiting", "waits all the time"]],
      blame: [["calm", "delays nobody"], ["blame", `keeps ${count(this.fullValue, "rank")} waiting`]],
      distance: [["less", "more in MPI"], ["calm", "as the median rank"], ["distance", "works more"]],
    };
    return legends[this.colouring] || [];
  }
}
