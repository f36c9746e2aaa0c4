// The labels to the left of the rows, with their buttons.

import { button, make, refill } from "./dom.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./rows.js").Row} Row
 * @typedef {object} Controls
 * @property {(branch: import("./rows.js").Branch) => void} toggle
 * @property {(ranks: Rank[], isPinned: boolean) => void} pin
 * @property {(ranks: Rank[]) => void} hide
 * @property {(rank: Rank) => boolean} isPinned
 */

const INDENT = 12;
const MARK_HEIGHT = 16;
const RANK_MARK_PIXELS = 40;

/**
 * @param {Row} row
 * @param {import("./rows.js").Band} map
 * @param {Map<Rank, string>} outliers
 * @returns {HTMLElement[]} the numbers of some ranks, to stand beside their lines; outliers have first call
 */
function rankMarks({ branch: { ranks }, top }, map, outliers) {
  const stride = 2 ** Math.max(0, Math.ceil(Math.log2(ranks.length * RANK_MARK_PIXELS / map.height)));
  const indexes = [...outliers.keys()].map((rank) => ranks.indexOf(rank)).filter((index) => index >= 0);
  /** @type {number[]} */
  const taken = [];
  for (let index = 0; index < ranks.length; index += stride) indexes.push(index);
  return indexes.flatMap((index) => {
    const y = Math.floor(map.top - top + map.height * index / ranks.length) - 1;
    if (y < MARK_HEIGHT || taken.some((other) => Math.abs(other - y) < MARK_HEIGHT)) return [];
    const words = outliers.get(ranks[index]);
    const mark = make(words ? "span.mark.outlier" : "span.mark.hint", `rank ${ranks[index].rank}`);
    taken.push(y);
    mark.title = words || "";
    mark.style.top = `${y}px`;
    return [mark];
  });
}

/**
 * @param {import("./rows.js").Branch} branch
 * @param {Controls} controls
 * @returns {HTMLElement}
 */
function actions({ kind, ranks }, controls) {
  const isPinned = controls.isPinned(ranks[0]);
  const pin = kind === "rank" ? [button(isPinned ? "Unpin" : "Pin", () => controls.pin(ranks, !isPinned))] : [];
  return make("span.actions", ...pin, button("Hide", () => controls.hide(ranks)));
}

/**
 * @param {Row} row
 * @param {Map<Rank, string>} outliers
 * @param {Controls | null} controls
 * @returns {HTMLElement}
 */
function labelOf(row, outliers, controls) {
  const { branch, top, height, depth, isOpen, map } = row;
  const opens = controls && branch.children.length > 0;
  const name = controls && opens ? button(branch.label, () => controls.toggle(branch)) : make("span", branch.label);
  const outlying = branch.kind === "rank" && outliers.get(branch.ranks[0]);
  const label = make(`div.${branch.kind}`, name, make("span.hint", branch.note));
  label.title = `${branch.label} ${outlying || branch.note}`;
  label.dataset.key = branch.key;
  Object.assign(label.style,
    { top: `${top}px`, height: `${height}px`, paddingLeft: `${6 + (depth + Number(!opens)) * INDENT}px` });
  name.classList.toggle("outlier", Boolean(outlying));
  if (opens) name.setAttribute("aria-expanded", String(isOpen));
  if (controls && branch.ranks.length) label.append(actions(branch, controls));
  if (map && branch.kind === "group") label.append(...rankMarks(row, map, outliers));
  return label;
}

/**
 * The keyboard's focus stays on its label, or else goes to what holds them all.
 * @param {HTMLElement} holder
 * @param {Row[]} rows
 * @param {Map<Rank, string>} outliers
 * @param {Controls | null} controls
 */
export function showLabels(holder, rows, outliers, controls) {
  const focused = /** @type {HTMLElement | null} */ (holder.querySelector("[data-key]:focus-within"));
  refill(holder, rows.map((row) => labelOf(row, outliers, controls)));
  if (!focused || focused.isConnected) return;
  const heir = holder.querySelector(`[data-key="${focused.dataset.key}"] button`) || holder.parentElement;
  /** @type {HTMLElement} */ (heir).focus({ preventScroll: true });
}
