// Two iterations side by side, at one scale, and what takes longer in the first.

import { ask, PIECE } from "./api.js";
import { freshCanvas, link, make } from "./dom.js";
import { showLabels } from "./labels.js";
import { paintRows, paintRuler } from "./paint.js";
import { idsOf, ranksInWords } from "./ranks.js";
import { AS_RECORDED, Tree } from "./rows.js";
import { fetchScene } from "./scene.js";
import { numberColumn, sortableTable } from "./table.js";
import { hitOn, showTooltip } from "./tooltip.js";
import { count, duration } from "./words.js";

/**
 * @typedef {import("./api.js").Figures} Figures
 * @typedef {import("./api.js").NameTotal} NameTotal
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./api.js").Span} Span
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{iteration: number, start: number, end: number}} Iteration
 */

const LABELS_WIDTH = 200;
const GAP = 16; // as in page.css
const TALLEST = 700;
const SLACK_PIXELS = 3;
const LISTED_NAMES = 12;

/**
 * @param {Iteration} iteration
 * @returns {Span}
 */
function spanOf({ start, end }) {
  return { from: start, to: Math.max(end, start + 1) };
}

/**
 * @param {Rank[]} ranks
 * @param {Figures[][]} figures of the two iterations
 * @returns {{rank: Rank, extraNs: number}} the one whose time outside MPI grew most
 */
function busiest(ranks, figures) {
  return ranks.map((rank) => {
    const [slow, usual] = figures.map((all) => all[rank.rank_id].recorded_ns - all[rank.rank_id].mpi_ns);
    return { rank, extraNs: slow - usual };
  }).reduce((best, each) => each.extraNs > best.extraNs ? each : best);
}

/**
 * @param {NameTotal[][]} totals of the two iterations
 * @param {Iteration[]} iterations
 * @returns {HTMLElement[]}
 */
function differences(totals, iterations) {
  const names = new Map(totals.flat().map((name) => [name.name_id, name]));
  const rows = [...names.values()].map((name) => {
    const both = totals.map((all) => all.find(({ name_id }) => name_id === name.name_id) || { calls: 0, total_ns: 0 });
    return { name, both, extraNs: both[0].total_ns - both[1].total_ns };
  }).sort((one, other) => Math.abs(other.extraNs) - Math.abs(one.extraNs)).slice(0, LISTED_NAMES);
  /** @type {import("./table.js").Column<(typeof rows)[0]>[]} */
  const columns = [
    { title: "name", value: ({ name }) => name.short_name, cell: ({ name }) => name.short_name },
    numberColumn("difference", (row) => row.extraNs, (ns) => `${ns > 0 ? "+" : ""}${duration(ns)}`),
  ];
  iterations.forEach(({ iteration }, index) => columns.push(
    numberColumn(`time in ${count(iteration)}`, ({ both }) => both[index].total_ns, duration),
    numberColumn(`calls in ${count(iteration)}`, ({ both }) => both[index].calls, count)));
  return rows.length ? [sortableTable(columns, rows, "difference").table] : [];
}

/**
 * @param {Iteration} iteration
 * @param {string} kind
 * @param {{span: Span, width: number, rows: Row[], scene: import("./scene.js").Scene}} picture
 * @param {Rank} pinned
 * @returns {{element: HTMLElement, paint: () => void}} it can be painted once it is on the page
 */
function side(iteration, kind, { span, width, rows, scene }, pinned) {
  const [ruler, canvas] = [make("canvas.ruler"), make("canvas")];
  const height = rows.reduce((sum, row) => sum + row.height, 0);
  const place = `#tab=timeline&from=${iteration.start}&to=${iteration.end}&pinned=${pinned.rank_id}`;
  const title = `${kind === "usual" ? "Usual iteration" : "Iteration"} ${count(iteration.iteration)}`;
  const heading = make("p", make(`b.${kind}`, title), ` ${duration(iteration.end - iteration.start)} `,
    link("Open on the timeline", place));
  const nsAPixel = (span.to - span.from) / width;
  /** @type {(event: MouseEvent) => import("./tooltip.js").Hit} */
  const hitAt = ({ offsetX, offsetY: y }) =>
    hitOn(scene, rows, { time: span.from + offsetX * nsAPixel, y, slackNs: SLACK_PIXELS * nsAPixel });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  ruler.style.width = `${width}px`;
  canvas.onpointermove = (event) => showTooltip(hitAt(event).lines, event);
  canvas.onpointerleave = (event) => showTooltip([], event);
  canvas.onclick = (event) => {
    const { piece, isSample } = hitAt(event);
    if (piece) location.hash = `${place}&${isSample ? "stack" : "event"}=${piece[PIECE.EVENT_ID] || ""}`;
  };

  function paint() {
    const frame = { pen: freshCanvas(canvas), span, width, scene, search: "", origin: span.from };
    paintRuler({ ...frame, pen: freshCanvas(ruler) });
    paintRows(frame, rows);
  }

  return { element: make("div", heading, ruler, canvas), paint };
}

/**
 * @param {import("./api.js").Report} report
 * @param {Rank[]} ranks of the loop
 * @param {Iteration[]} iterations the chosen one, and the usual one
 * @param {HTMLElement} holder
 * @returns {Promise<() => void>} shows it there
 */
export async function comparison(report, ranks, iterations, holder) {
  const spans = iterations.map(spanOf);
  const length = Math.max(...spans.map(({ from, to }) => to - from));
  const width = Math.max(1, Math.floor((holder.clientWidth - LABELS_WIDTH - GAP) / 2));
  const figures = await Promise.all(spans.map(async (span) => (await ask("ranks", span)).ranks));
  const { rank, extraNs } = busiest(ranks, figures);
  const members = new Set(ranks);
  const hidden = new Set(report.ranks.filter((each) => !members.has(each)));
  const tree = new Tree(report);
  tree.arrange({ ...AS_RECORDED, pinned: [rank], hidden, isCompact: true });
  let top = 0;
  const rows = tree.rows().filter(({ branch }) => branch.kind !== "folder").map((row) => {
    const moved = { ...row, top, map: row.map && { ...row.map, top: row.map.top - row.top + top } };
    top += row.height;
    return moved;
  }).filter((row) => row.top < TALLEST);
  const [sides, totals] = await Promise.all([
    Promise.all(iterations.map(async (iteration, index) => {
      const span = spans[index];
      const picture = { span, width: Math.ceil(width * (span.to - span.from) / length), rows };
      const scene = await fetchScene({ ...picture, ranks });
      return side(iteration, index ? "usual" : "outlier", { ...picture, scene }, rank);
    })),
    Promise.all(spans.map(async (span) => (await ask("statistics", { ...span, rank_ids: idsOf([rank]) })).names)),
  ]);
  const labels = make("div.labels");
  const who = ranksInWords([rank], report.ranks);
  const verdict = extraNs > 0 ? `Time outside MPI grew most on ${who}, by ${duration(extraNs)}`
    : "No rank spends more time outside MPI than in the usual iteration";
  showLabels(labels, rows, new Map(), null);
  return () => {
    holder.replaceChildren(make("h2", verdict), make("div.sides", labels, ...sides.map(({ element }) => element)),
      make("p.hint", `The calls and ranges of ${who} that differ most:`), ...differences(totals, iterations));
    for (const { paint } of sides) paint();
  };
}
