// The tree of programs, hosts, ranks and tracks, and the rows that its open parts make.

import { count } from "./words.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./api.js").Track} Track
 * @typedef {object} Branch
 * @property {string} key
 * @property {"group" | "rank" | "folder" | "track"} kind a closed group shows a heat map
 * @property {string} label
 * @property {string} note
 * @property {Rank[]} ranks their ids are consecutive
 * @property {Branch[]} children
 * @property {boolean} opensFirst
 * @property {Track} [track]
 * @typedef {{branch: Branch, top: number, height: number, depth: number, isOpen: boolean}} Row
 */

export const LANE_HEIGHT = 19;
export const TRACK_PADDING = 3;
const HEADING_HEIGHT = 22;
const COUNTER_HEIGHT = 36;
const HEAT_HEIGHT = 640; // for all ranks together
const MAX_OPEN_RANKS = 8;
const MAX_LISTED_RANKS = 48;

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
 * @param {Rank} rank
 * @returns {boolean} whether some of its life was not recorded
 */
export function hasGaps({ start, end, recorded_ns }) {
  return recorded_ns < end - start;
}

/**
 * @param {Track[]} tracks
 * @returns {Branch[]}
 */
function trackBranches(tracks) {
  const hasSeveral = tracks.some((track) => track.pid !== tracks[0].pid);
  return tracks.map((track) => ({
    key: `t${track.track_id}`,
    kind: "track",
    label: track.name,
    note: (hasSeveral ? `${track.program} ${track.pid} ` : "") +
      (track.hidden ? `${count(track.hidden, "event")} too deep to draw` : ""),
    ranks: [],
    children: [],
    opensFirst: false,
    track,
  }));
}

/**
 * @param {string} key
 * @param {string} label
 * @param {Track[]} counters
 * @returns {Branch[]} none if there are no counters
 */
function folder(key, label, counters) {
  if (!counters.length) return [];
  const note = count(counters.length);
  const children = trackBranches(counters);
  return [{ key, kind: "folder", label, note, ranks: [], children, opensFirst: false }];
}

export class Tree {
  /** @param {import("./api.js").Report} report */
  constructor(report) {
    this.report = report;
    this.tracksByRank = grouped(report.tracks, (track) => track.is_of_host ? -1 : track.rank_id);
    /** @type {Set<string>} the branches that are not as they were at first */
    this.toggled = new Set();
    const hostCounters = grouped(this.tracksByRank.get(-1) || [],
      (track) => report.ranks[track.rank_id].host);
    this.roots = this.groups(report.ranks, ["step", "program", "host"]).concat(
      ...[...hostCounters].map(([host, tracks]) =>
        folder(`n${tracks[0].track_id}`, `counters of ${host}`, tracks)));
  }

  /**
   * A step or a host has a level only if there are several.
   * @param {Rank[]} ranks
   * @param {("step" | "program" | "host")[]} levels
   * @returns {Branch[]}
   */
  groups(ranks, [level, ...below]) {
    const all = this.report.ranks;
    if (!level) return ranks.map((rank) => this.rankBranch(rank));
    if (level !== "program" && all.every((rank) => rank[level] === all[0][level])) {
      return this.groups(ranks, below);
    }
    return [...grouped(ranks, (rank) => rank[level])].map(([name, members]) => ({
      key: `${level[0]}${members[0].rank_id}`,
      kind: "group",
      label: level === "step" ? `step ${name}` : String(name),
      note: (level === "host" ? "host, " : "") + count(members.length, "rank"),
      ranks: members,
      children: this.groups(members, below),
      opensFirst: level === "step" || all.length <= MAX_LISTED_RANKS,
    }));
  }

  /**
   * @param {Rank} rank
   * @returns {Branch}
   */
  rankBranch(rank) {
    const tracks = this.tracksByRank.get(rank.rank_id) || [];
    const counters = tracks.filter((track) => track.kind === "counter");
    return {
      key: `r${rank.rank_id}`,
      kind: "rank",
      label: `rank ${rank.rank}`,
      note: tracks.length ? "at a glance" : "no events",
      ranks: [rank],
      children: trackBranches(tracks.filter((track) => track.kind !== "counter"))
        .concat(folder(`c${rank.rank_id}`, "counters", counters)),
      opensFirst: this.report.ranks.length <= MAX_OPEN_RANKS,
    };
  }

  /**
   * @param {Branch} branch
   * @returns {boolean}
   */
  isOpen(branch) {
    return branch.opensFirst !== this.toggled.has(branch.key);
  }

  /** @param {Branch} branch */
  toggle(branch) {
    if (!this.toggled.delete(branch.key)) this.toggled.add(branch.key);
  }

  /**
   * Opens a rank, and all that it is in.
   * @param {number} rankId
   * @param {Branch[]} branches
   */
  reveal(rankId, branches = this.roots) {
    const holder = branches.find(({ ranks }) => ranks.some((rank) => rank.rank_id === rankId));
    if (!holder) return;
    if (!this.isOpen(holder)) this.toggle(holder);
    this.reveal(rankId, holder.children);
  }

  /**
   * @param {Branch} branch
   * @returns {number}
   */
  heightOf(branch) {
    const { track, ranks } = branch;
    if (track && track.kind === "counter") return COUNTER_HEIGHT;
    if (track) return Math.max(1, track.rows) * LANE_HEIGHT + 2 * TRACK_PADDING;
    if (branch.kind !== "group" || this.isOpen(branch)) return HEADING_HEIGHT;
    const rankHeight = Math.min(8, HEAT_HEIGHT / this.report.ranks.length);
    return Math.max(HEADING_HEIGHT, Math.round(ranks.length * rankHeight) + 1);
  }

  /** @returns {Row[]} */
  rows() {
    /** @type {Row[]} */
    const rows = [];
    let top = 0;
    /** @type {(branches: Branch[], depth: number) => void} */
    const add = (branches, depth) => {
      for (const branch of branches) {
        const row = { branch, top, height: this.heightOf(branch), depth, isOpen: this.isOpen(branch) };
        rows.push(row);
        top += row.height;
        if (row.isOpen) add(branch.children, depth + 1);
      }
    };
    add(this.roots, 0);
    return rows;
  }
}
