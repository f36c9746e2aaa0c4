// The tree of programs, hosts, ranks and tracks, and the rows that its open parts make.

import { groupAlike, grouped, MEASURES, ranksInWords } from "./ranks.js";
import { count, duration } from "./words.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./api.js").Track} Track
 * @typedef {object} Branch
 * @property {string} key
 * @property {"group" | "rank" | "folder" | "track" | "samples"} kind a closed group shows a heat map
 * @property {string} label
 * @property {string} note
 * @property {Rank[]} ranks in the order in which they are drawn
 * @property {Branch[]} children
 * @property {boolean} opensFirst
 * @property {Track} [track]
 * @typedef {{top: number, height: number}} Band
 * @typedef {{branch: Branch, top: number, height: number, depth: number, isOpen: boolean,
 *   map: Band | null}} Row `map` is where its heat map is
 * @typedef {object} Arrangement
 * @property {Rank[]} pinned
 * @property {Set<Rank>} hidden
 * @property {string} order one of MEASURES, "alike", or else by number
 * @property {import("./api.js").Figures[]} figures what the order goes by
 * @property {boolean} [isCompact] only pinned ranks are open at first
 */

export const LANE_HEIGHT = 19;
export const TRACK_PADDING = 3;
const HEADING_HEIGHT = 22;
const COUNTER_HEIGHT = 36;
const HEAT_HEIGHT = 520; // for all ranks together
const TALLEST_HEAT_LINE = 8;
const MAX_OPEN_RANKS = 8;
const MAX_LISTED_RANKS = 48;
const MAX_PINNED_TRACKS = 3; // so that two pinned ranks fit on a screen

/** @type {Arrangement} */
export const AS_RECORDED = { pinned: [], hidden: new Set(), order: "", figures: [] };

/**
 * @param {Rank} rank
 * @returns {boolean} whether some of its life was not recorded
 */
export function hasGaps({ start, end, recorded_ns }) {
  return recorded_ns < end - start;
}

/**
 * @param {Track[]} tracks
 * @returns {Branch[]} a thread's samples follow it
 */
function trackBranches(tracks) {
  const hasSeveral = tracks.some((track) => track.pid !== tracks[0].pid);
  return tracks.flatMap((track) => {
    const leaf = { ranks: [], children: [], opensFirst: false, track };
    const note = (hasSeveral ? `${track.program} ${track.pid} ` : "") +
      (track.hidden ? `${count(track.hidden, "event")} too deep to draw` : "");
    /** @type {Branch[]} */
    const branches = [{ ...leaf, key: `t${track.track_id}`, kind: "track", label: track.name, note }];
    if (track.has_samples) {
      branches.push({ ...leaf, key: `u${track.track_id}`, kind: "samples", label: "samples", note: "" });
    }
    return branches;
  });
}

/**
 * @param {string} key
 * @param {string} label
 * @param {Track[]} tracks
 * @returns {Branch[]} none if there are no tracks
 */
function folder(key, label, tracks) {
  if (!tracks.length) return [];
  const note = count(tracks.length);
  const children = trackBranches(tracks);
  return [{ key, kind: "folder", label, note, ranks: [], children, opensFirst: false }];
}

export class Tree {
  /** @param {import("./api.js").Report} report */
  constructor(report) {
    this.report = report;
    this.tracksByRank = grouped(report.tracks, (track) => track.is_of_host ? -1 : track.rank_id);
    /** @type {Set<string>} the branches that are not as they were at first */
    this.toggled = new Set();
    this.arrangement = AS_RECORDED;
    /** @type {Rank[]} those that are not hidden */
    this.shown = [];
    /** @type {Branch[]} */
    this.roots = [];
  }

  /** @param {Arrangement} arrangement */
  arrange(arrangement) {
    const { ranks } = this.report;
    const hostCounters = grouped(this.tracksByRank.get(-1) || [], (track) => ranks[track.rank_id].host);
    this.arrangement = arrangement;
    this.shown = ranks.filter((rank) => !arrangement.hidden.has(rank));
    this.roots = arrangement.pinned.map((rank) => this.rankBranch(rank, true)).concat(
      this.groups(ranks, ["step", "program", "host"]),
      ...[...hostCounters].map(([host, tracks]) => folder(`n${tracks[0].track_id}`, `counters of ${host}`, tracks)));
  }

  /**
   * A step or a host has a level only if there are several. Sorted ranks have none for their hosts.
   * @param {Rank[]} ranks with the hidden ones, so that hiding changes no key
   * @param {("step" | "program" | "host")[]} levels
   * @returns {Branch[]}
   */
  groups(ranks, [level, ...below]) {
    const all = this.report.ranks;
    const { order, figures } = this.arrangement;
    if (level === "host" && order === "alike") {
      return groupAlike(this.inOrder(ranks), figures).flatMap(({ ranks: members, words }) => members.length === 1
        ? this.groups(members, [])
        : this.group(`a${members[0].rank_id}`, ranksInWords(members, all), words, members, []));
    }
    if (!level || (level === "host" && order)) {
      return this.inOrder(ranks).filter((rank) => !this.arrangement.pinned.includes(rank))
        .map((rank) => this.rankBranch(rank, false));
    }
    if (level !== "program" && all.every((rank) => rank[level] === all[0][level])) return this.groups(ranks, below);
    return [...grouped(ranks, (rank) => rank[level])].flatMap(([name, members]) =>
      this.group(`${level[0]}${members[0].rank_id}`, level === "step" ? `step ${name}` : String(name),
        (level === "host" ? "host, " : "") + count(this.inOrder(members).length, "rank"), members, below));
  }

  /**
   * @param {string} key
   * @param {string} label
   * @param {string} note
   * @param {Rank[]} members
   * @param {("step" | "program" | "host")[]} below
   * @returns {Branch[]} none if all its ranks are hidden or pinned
   */
  group(key, label, note, members, below) {
    const children = this.groups(members, below);
    const leadsToGroups = below.includes("program") || (below.length > 0 && this.arrangement.order === "alike");
    const opensFirst = leadsToGroups || this.shown.length <= MAX_LISTED_RANKS;
    const ranks = this.inOrder(members);
    return children.length ? [{ key, kind: "group", label, note, ranks, children, opensFirst }] : [];
  }

  /**
   * @param {Rank[]} ranks
   * @returns {Rank[]} without the hidden ones
   */
  inOrder(ranks) {
    const { hidden, order, figures } = this.arrangement;
    const shown = ranks.filter((rank) => !hidden.has(rank));
    if (!MEASURES.has(order)) return shown;
    return shown.sort((one, other) => figures[other.rank_id][`${order}_ns`] - figures[one.rank_id][`${order}_ns`]);
  }

  /**
   * @param {Rank} rank
   * @returns {string}
   */
  rankNote(rank) {
    const { order, figures } = this.arrangement;
    const measure = order === "alike" ? "computing" : order;
    if (!this.tracksByRank.has(rank.rank_id)) return "no events";
    if (!MEASURES.has(measure)) return "at a glance";
    return `${MEASURES.get(measure)} ${duration(figures[rank.rank_id][`${measure}_ns`])}`;
  }

  /**
   * @param {Rank} rank
   * @param {boolean} isPinned
   * @returns {Branch}
   */
  rankBranch(rank, isPinned) {
    const id = rank.rank_id;
    const all = this.tracksByRank.get(id) || [];
    const tracks = all.filter((track) => track.kind !== "counter");
    const lesser = isPinned ? tracks.slice(1).sort((one, other) => other.length - one.length)
      .slice(MAX_PINNED_TRACKS - 1) : [];
    return {
      key: `${isPinned ? "k" : "r"}${id}`,
      kind: "rank",
      label: isPinned ? ranksInWords([rank], this.report.ranks) : `rank ${rank.rank}`,
      note: isPinned ? `${rank.program}${this.arrangement.isCompact ? "" : ", pinned"}` : this.rankNote(rank),
      ranks: [rank],
      children: trackBranches(tracks.filter((track) => !lesser.includes(track))).concat(
        folder(`m${id}`, "more tracks", tracks.filter((track) => lesser.includes(track))),
        folder(`c${id}`, "counters", all.filter((track) => track.kind === "counter"))),
      opensFirst: isPinned || (!this.arrangement.isCompact && this.shown.length <= MAX_OPEN_RANKS),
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
   * Opens a rank, all that it is in, and any folder of it that has the track.
   * @param {{track_id: number, rank_id: number}} place
   * @param {Branch[]} branches
   */
  reveal(place, branches = this.roots) {
    const holder = branches.find(({ ranks, children }) => ranks.some((rank) => rank.rank_id === place.rank_id) ||
      children.some(({ track }) => track && track.track_id === place.track_id));
    if (!holder) return;
    if (!this.isOpen(holder)) this.toggle(holder);
    this.reveal(place, holder.children);
  }

  /**
   * A tall heat map leaves a line for its name, so that its first ranks can be named beside it too.
   * @param {Branch} branch
   * @param {number} top
   * @returns {{height: number, map: Band | null}}
   */
  measure(branch, top) {
    const { track, ranks, kind } = branch;
    if (track && track.kind === "counter") return { height: COUNTER_HEIGHT, map: null };
    if (track) {
      const lanes = kind === "samples" ? 1 : Math.max(1, track.rows);
      return { height: lanes * LANE_HEIGHT + 2 * TRACK_PADDING, map: null };
    }
    if (kind === "folder" || (kind === "group" && this.isOpen(branch))) return { height: HEADING_HEIGHT, map: null };
    const lines = Math.round(ranks.length * Math.min(TALLEST_HEAT_LINE, HEAT_HEIGHT / this.shown.length));
    const height = Math.max(HEADING_HEIGHT - 1 - 2 * TRACK_PADDING, lines);
    const above = height > 2 * HEADING_HEIGHT ? HEADING_HEIGHT : 1 + TRACK_PADDING;
    return { height: above + height + TRACK_PADDING, map: { top: top + above, height } };
  }

  /** @returns {Row[]} */
  rows() {
    /** @type {Row[]} */
    const rows = [];
    let top = 0;
    /** @type {(branches: Branch[], depth: number) => void} */
    const add = (branches, depth) => {
      for (const branch of branches) {
        const row = { branch, top, depth, isOpen: this.isOpen(branch), ...this.measure(branch, top) };
        rows.push(row);
        top += row.height;
        if (row.isOpen) add(branch.children, depth + 1);
      }
    };
    add(this.roots, 0);
    return rows;
  }
}

/**
 * @param {Row[]} rows
 * @param {Rank[]} all
 * @param {number} top
 * @param {number} bottom
 * @returns {Rank[]} those that are drawn between two heights; failing that, those of a heading there
 */
export function ranksBetween(rows, all, top, bottom) {
  const crossed = rows.filter((row) => row.top <= bottom && top < row.top + row.height);
  const drawn = crossed.flatMap(({ branch: { track, ranks }, map }) => {
    if (!map) return track && !track.is_of_host ? [all[track.rank_id]] : [];
    const [first, last] = [Math.floor(top), Math.floor(bottom) + 1].map((y) =>
      Math.max(0, (y - map.top) * ranks.length / map.height));
    return ranks.length > 1 ? ranks.slice(Math.floor(first), Math.ceil(last)) : ranks;
  });
  return [...new Set(drawn.length ? drawn : crossed.flatMap(({ branch }) => branch.ranks))];
}
