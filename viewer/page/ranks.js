// Lists of ranks, and how ranks compare: which behave alike.

import { count, percent } from "./words.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./api.js").Figures} Figures
 */

/** What ranks can be sorted by, and how a share of a rank's time is said. */
export const MEASURES = new Map([
  ["computing", "computes"], ["mpi", "in MPI"], ["gpu", "has its GPU busy"], ["waiting", "waits"],
  ["blame", "makes others wait"],
]);
const COMPARED = ["computing", "gpu"];
// A difference is noticeable from this part of the median on, within these shares of the recorded time.
const NOTICEABLE = { ofMedian: 0.15, least: 0.002, most: 0.05 };
const LONGEST_SPELT_LIST = 24;

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string | number} keyOf
 * @returns {Map<string | number, Item[]>}
 */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

/**
 * @param {number[]} numbers
 * @returns {string} such as 0,8-15
 */
export function listOf(numbers) {
  const runs = [];
  for (const number of [...new Set(numbers)].sort((one, other) => one - other)) {
    if (runs.length && runs[runs.length - 1][1] === number - 1) runs[runs.length - 1][1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => first === last ? first : `${first}-${last}`).join();
}

/**
 * @param {Rank[]} ranks
 * @returns {string} the list of their ids
 */
export function idsOf(ranks) {
  return listOf(ranks.map((rank) => rank.rank_id));
}

/**
 * @param {Rank[]} ranks
 * @param {string} list such as 0,8-15
 * @param {"rank" | "rank_id"} key what its numbers are
 * @returns {Rank[]} in the list's order; none if it is no list
 */
export function ranksIn(ranks, list, key) {
  const runs = list.replace(/\s*-\s*/g, "-").split(/[\s,]+/).filter(Boolean)
    .map((run) => /^(\d+)(?:-(\d+))?$/.exec(run));
  if (runs.includes(null)) return [];
  return [...new Set(/** @type {string[][]} */ (runs).flatMap(([, first, last = first]) =>
    ranks.filter((rank) => Number(first) <= rank[key] && rank[key] <= Number(last))))];
}

/**
 * @param {Rank[]} ranks
 * @param {Rank[]} all
 * @returns {string}
 */
export function ranksInWords(ranks, all) {
  const list = listOf(ranks.map(({ rank }) => rank));
  const steps = new Set(ranks.map(({ step }) => step));
  if (ranks.length === all.length && ranks.length > 1) return "all ranks";
  if (steps.size !== 1 || list.length > LONGEST_SPELT_LIST) return count(ranks.length, "rank");
  const ofStep = all.every(({ step }) => steps.has(step)) ? "" : ` of step ${ranks[0].step}`;
  return `${ranks.length > 1 ? "ranks" : "rank"} ${list}${ofStep}`;
}

/**
 * @param {Rank[]} ranks
 * @returns {Rank[][]} those of each program, which alone can be expected to behave alike
 */
export function byProgram(ranks) {
  return [...grouped(ranks, ({ step, program }) => `${step} ${program}`).values()];
}

/**
 * @param {ArrayLike<number>} values
 * @returns {number}
 */
export function median(values) {
  const sorted = Float32Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * @param {Figures} figures
 * @param {string} measure
 * @returns {number} its share of the rank's recorded time
 */
export function shareOf(figures, measure) {
  return figures[`${measure}_ns`] / figures.recorded_ns || 0;
}

/**
 * @param {number} middle the median share
 * @returns {number}
 */
function noticeable(middle) {
  return Math.max(NOTICEABLE.least, Math.min(NOTICEABLE.most, NOTICEABLE.ofMedian * middle));
}

/**
 * From the median outward, a rank joins the first group whose first rank it is like.
 * @param {Rank[]} ranks of one program
 * @param {Figures[]} figures
 * @returns {{ranks: Rank[], words: string}[]} the smallest group first
 */
export function groupAlike(ranks, figures) {
  const points = ranks.map((rank) => ({ rank, at: COMPARED.map((each) => shareOf(figures[rank.rank_id], each)) }));
  const middle = COMPARED.map((_, index) => median(points.map(({ at }) => at[index])));
  /** @type {(one: number[], other: number[]) => number} 1 where a difference becomes noticeable */
  const distance = (one, other) =>
    Math.max(...middle.map((share, index) => Math.abs(one[index] - other[index]) / noticeable(share)));
  /** @type {(typeof points)[]} */
  const groups = [];
  for (const point of points.sort((one, other) => distance(one.at, middle) - distance(other.at, middle))) {
    const group = groups.find(([first]) => distance(first.at, point.at) <= 1);
    if (group) group.push(point);
    else groups.unshift([point]);
  }
  return groups.sort((one, other) => one.length - other.length).map((group) => ({
    ranks: group.map(({ rank }) => rank).sort((one, other) => one.rank - other.rank),
    words: COMPARED.flatMap((measure, index) =>
      index && !group[0].at[index] ? [] : [`${MEASURES.get(measure)} ${percent(group[0].at[index])}`]).join(", "),
  }));
}
