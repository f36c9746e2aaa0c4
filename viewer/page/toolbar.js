// What the timeline's tool bars say: the legend, the ranks that stand out, and those that are hidden.

import * as address from "./address.js";
import { whole } from "./api.js";
import { button, byId, inputById, make, refill } from "./dom.js";
import { FAMILIES } from "./palette.js";
import { idsOf, ranksInWords } from "./ranks.js";
import { hasGaps } from "./rows.js";
import { count, spanInWords } from "./words.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

const MAX_PINNED_OUTLIERS = 4;

/**
 * @param {HTMLElement} holder
 * @param {string[][]} entries the name of a colour, and its words
 */
function fillLegend(holder, entries) {
  holder.replaceChildren(...entries.flatMap(([name, words]) => [make(`i.${name}`), words]));
}

/** @param {Timeline} timeline its sources without a colour of their own share one */
export function showLegend({ report: { families, ranks, tracks }, scene, search }) {
  const used = [...FAMILIES].filter(([name]) => families.some(({ family }) => family === name));
  const shown = [["compute", "computing"], ...used];
  const others = new Set(families.filter(({ family }) => !FAMILIES.has(family)).map(({ source }) => source));
  if (others.size) shown.push(["other", [...others].join(", ")]);
  if (tracks.some((track) => track.has_samples)) shown.push(["sample", "sample"]);
  if (ranks.some(hasGaps)) shown.push(["unrecorded", "not recorded"]);
  fillLegend(byId("legend"), search ? [["match", "match"], ...shown] : shown);
  fillLegend(byId("heat-legend"), scene.heat ? scene.heat.legend() : []);
}

/**
 * @param {Timeline} timeline
 * @returns {HTMLElement[]}
 */
function outlierWords(timeline) {
  const { outliers, report } = timeline;
  if (!outliers.size) return [];
  const [[furthest, words]] = outliers;
  const more = outliers.size > 1 ? `; and ${count(outliers.size - 1, "more outlier")}` : "";
  const pin = address.asStep(() => timeline.pin([...outliers.keys()].slice(0, MAX_PINNED_OUTLIERS), true));
  return [make("b.outlier", ranksInWords([furthest], report.ranks)), make("span", words + more), button("Pin", pin)];
}

/** @param {Timeline} timeline */
export function showArrangement(timeline) {
  const { hidden, order } = timeline.tree.arrangement;
  const span = order && address.getSpan("order_from", "order_to");
  const showAll = address.asStep(() => timeline.arrange({ hidden: new Set() }));
  const isWaiting = order !== inputById("order").value && timeline.tree.arrangement.figures.length > 0;
  byId("order-hint").textContent = isWaiting ? "needs the analysis" : span ? `in ${spanInWords(span)}` : "";
  refill(byId("hidden"), hidden.size ? [button(`Show ${count(hidden.size, "hidden rank")}`, showAll)] : []);
  refill(byId("outliers"), outlierWords(timeline));
}

/**
 * @param {Timeline} timeline
 * @returns {{href: string, download: string}} to a figure of the span in view: of the open ranks, or else of all shown
 */
export function figureLink({ rows, span, tree }) {
  const open = rows.flatMap(({ branch, isOpen }) => branch.kind === "rank" && isOpen ? branch.ranks : []);
  const figure = open.length ? "timeline" : "heat";
  const { from, to } = whole(span);
  const ids = idsOf(open.length ? open : tree.shown);
  return { href: `api/v1/figure?figure=${figure}&from=${from}&to=${to}&rank_ids=${ids}`, download: `${figure}.svg` };
}
