// The chart of a main loop's iterations. A click on one opens it beside a usual one.

import * as address from "./address.js";
import { ask } from "./api.js";
import { comparison } from "./comparison.js";
import { button, byId, freshCanvas, inputById, make, refill } from "./dom.js";
import { colour } from "./palette.js";
import { ranksInWords } from "./ranks.js";
import { showTooltip } from "./tooltip.js";
import { count, duration } from "./words.js";

/**
 * @typedef {import("./api.js").Report} Report
 * @typedef {{iteration: number, duration: number, iterations: number}} Bar the slowest of some
 * @typedef {{loop_id: number, iterations: number, usual_ns: number, rank_ids: number[], bars: Bar[],
 *   slowest: {iteration: number, duration: number}[]}} Loop
 */

const NARROWEST_BAR = 3;
const AXIS_WIDTH = 70;
const MARGIN = 18;
const TALLEST_IN_USUALS = 10; // or a slow first iteration would flatten all the others
const NUMBER_WIDTH = 90;

let showings = 0; // counts them, so that a late answer is dropped

/**
 * @param {Loop} loop
 * @returns {{barWidth: number, barAt: (x: number) => Bar | undefined}}
 */
function layoutOf({ bars }) {
  const barWidth = (byId("chart").clientWidth - AXIS_WIDTH) / bars.length;
  return { barWidth, barAt: (x) => bars[Math.floor((x - AXIS_WIDTH) / barWidth)] };
}

/**
 * @param {Loop} loop
 * @param {Map<number, string>} colours of some iterations
 */
function paintChart(loop, colours) {
  const { bars, usual_ns } = loop;
  const { clientWidth: width, clientHeight } = byId("chart");
  const { barWidth } = layoutOf(loop);
  const pen = freshCanvas(byId("chart"));
  const tallestNs = Math.min(loop.slowest[0].duration, TALLEST_IN_USUALS * usual_ns) || 1;
  const floor = clientHeight - MARGIN;
  const perBar = bars[0].iterations;
  /** @type {(ns: number) => number} */
  const yOf = (ns) => floor - Math.min(1, ns / tallestNs) * (floor - MARGIN);
  bars.forEach((bar, index) => {
    const left = AXIS_WIDTH + index * barWidth;
    const marked = [...colours].find(([iteration]) => Math.floor(iteration / perBar) === index);
    pen.fillStyle = colour(marked ? marked[1] : "unrecorded");
    pen.fillRect(left, floor, barWidth - Math.max(1, barWidth / 8), yOf(bar.duration) - floor);
    if (bar.duration > tallestNs) pen.fillText("▲", left + barWidth / 2 - 6, MARGIN / 2);
    pen.fillStyle = colour("faint");
    if (index % Math.ceil(NUMBER_WIDTH / barWidth) === 0) pen.fillText(count(index * perBar), left, floor + 11);
  });
  pen.fillStyle = colour("ink");
  pen.fillRect(AXIS_WIDTH - 4, Math.round(yOf(usual_ns)), width, 1);
  pen.textAlign = "right";
  pen.fillText(duration(usual_ns), AXIS_WIDTH - 8, yOf(usual_ns));
  pen.fillStyle = colour("faint");
  if (yOf(usual_ns) > 2 * MARGIN) pen.fillText(duration(tallestNs), AXIS_WIDTH - 8, MARGIN);
}

/**
 * @param {Loop} loop
 * @param {(iteration: number) => void} choose
 */
function showChart(loop, choose) {
  const chart = byId("chart");
  const { barAt } = layoutOf(loop);
  const perBar = loop.bars[0].iterations;
  byId("loop-hint").textContent = `${count(loop.iterations, "iteration")}; the line is the usual ` +
    `${duration(loop.usual_ns)}. ${perBar > 1 ? `A bar is the slowest of ${count(perBar)}. ` : ""}Slowest:`;
  refill(byId("slowest"), loop.slowest.map(({ iteration, duration: ns }) =>
    Object.assign(button(count(iteration), () => choose(iteration)), { title: duration(ns) })));
  chart.onclick = (event) => {
    const bar = barAt(event.offsetX);
    if (bar) choose(bar.iteration);
  };
  chart.onpointermove = (event) => {
    const bar = barAt(event.offsetX);
    showTooltip(bar ? [`iteration ${count(bar.iteration)}`,
      `${duration(bar.duration)}, ${(bar.duration / loop.usual_ns).toFixed(1)} times the usual`] : [], event);
  };
  chart.onpointerleave = (event) => showTooltip([], event);
  paintChart(loop, new Map());
}

/**
 * @param {Report} report
 * @param {() => boolean} isLate
 */
async function showLoops(report, isLate) {
  const width = Math.ceil(Math.max(1, byId("iterations").clientWidth - AXIS_WIDTH) / NARROWEST_BAR);
  /** @type {{loops: Loop[]}} */
  const { loops } = await ask("iterations", { width });
  if (isLate()) return;
  if (!loops.length) throw new Error("No main loop was found in this run.");
  const longest = loops.reduce((best, each) => each.iterations > best.iterations ? each : best);
  const loop = loops.find(({ loop_id }) => String(loop_id) === address.get("loop")) || longest;
  /** @type {(each: Loop) => import("./api.js").Rank[]} */
  const ranksOf = ({ rank_ids }) => rank_ids.map((id) => report.ranks[id]);
  /** @type {(changes: Record<string, string | number>) => void} */
  const go = address.asStep((changes) => {
    address.set(changes);
    showIterations(report);
  });
  byId("loops").hidden = false;
  byId("loop").replaceChildren(...loops.map((each) => {
    const programs = new Set(ranksOf(each).map(({ program }) => program));
    const label = `${[...programs].join(", ")}: ${ranksInWords(ranksOf(each), report.ranks)}`;
    return new Option(label, String(each.loop_id), false, each === loop);
  }));
  byId("loop").onchange = () => go({ loop: inputById("loop").value, iteration: "" });
  showChart(loop, (iteration) => go({ iteration }));

  // The first iteration is often slow only because it is the first.
  const slowest = loop.slowest.find(({ iteration }) => iteration > 0) || loop.slowest[0];
  const { chosen, usual } =
    await ask("iteration", { loop_id: loop.loop_id, iteration: address.get("iteration") || slowest.iteration });
  if (isLate()) return;
  if (!usual) throw new Error("There is no other iteration to compare this one with.");
  paintChart(loop, new Map([[chosen.iteration, "alarm"], [usual.iteration, "accent"]]));
  const show = await comparison(report, ranksOf(loop), [chosen, usual], byId("comparison"));
  if (!isLate()) show();
}

/** @param {Report} report */
export async function showIterations(report) {
  const showing = ++showings;
  const isLate = () => showing !== showings;
  await showLoops(report, isLate).catch((error) => {
    if (!isLate()) byId("comparison").replaceChildren(make("p.hint", error.message));
  });
}
