// A flame graph, with callers above what they call. A click on a box makes it the widest.

import * as address from "./address.js";
import { ask } from "./api.js";
import { byId, inputById, make } from "./dom.js";
import { coloursOf } from "./palette.js";
import { grouped } from "./ranks.js";
import { showTooltip } from "./tooltip.js";
import { count, duration, percent } from "./words.js";

/**
 * @typedef {{id: number, parent_id: number | null, name: string, source: string, family: string,
 *   total_ns: number, count: number | null}} ServedNode
 * @typedef {{name: string, family: string, ns: number, count: number, ids: (number | string)[],
 *   parent?: Box}} Box the nodes that have the same path of names
 */

const BOX_HEIGHT = 21;
const NARROWEST_SHARE = 0.001;
const NARROWEST_NAMED_SHARE = 0.02;
const ROOT = "root";
const OWN_CODE = "annotation"; // the family whose colour samples have outside any traced call

class FlameGraph {
  /**
   * @param {ServedNode[]} nodes
   * @param {string} noun what their counts are of
   */
  constructor(nodes, noun) {
    this.noun = noun;
    this.byParent = grouped(nodes, (node) => node.parent_id === null ? ROOT : node.parent_id);
    /** @type {Box} */
    this.root = { name: "all", family: "", ns: 0, count: 0, ids: [ROOT] };
    for (const box of this.childrenOf(this.root)) this.root.ns += box.ns;
    this.depth = 0;
  }

  /**
   * @param {Box} parent
   * @returns {Box[]}
   */
  childrenOf(parent) {
    const nodes = parent.ids.flatMap((id) => this.byParent.get(id) || []);
    return [...grouped(nodes, (node) => `${node.source} ${node.name}`).values()].map((same) => ({
      name: String(same[0].name),
      family: same[0].family || (same[0].source ? parent.family || OWN_CODE : ""),
      ns: same.reduce((sum, node) => sum + node.total_ns, 0),
      count: same.reduce((sum, node) => sum + (node.count || 0), 0),
      ids: same.map((node) => node.id),
      parent,
    })).sort((one, other) => other.ns - one.ns);
  }

  /**
   * @param {Box} box
   * @param {number} depth
   * @param {number} left
   * @param {number} width these two are shares of the whole
   */
  place(box, depth, left, width) {
    const { fill, ink } = box.family ? coloursOf(box) : { fill: "var(--compute)", ink: "inherit" };
    const element = make("button", width < NARROWEST_NAMED_SHARE ? "" : box.name);
    const counted = box.count ? `, ${count(box.count, this.noun)}` : "";
    const lines = [box.name, `${duration(box.ns)}, ${percent(box.ns / this.root.ns)} of all${counted}`];
    Object.assign(element.style, {
      top: `${depth * BOX_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`, background: fill, color: ink,
    });
    element.setAttribute("aria-label", box.name);
    element.onclick = () => this.show(box);
    element.onpointermove = (event) => showTooltip(lines, event);
    element.onpointerleave = (event) => showTooltip([], event);
    byId("flames").append(element);
    this.depth = Math.max(this.depth, depth);
  }

  /** @param {Box} widest */
  show(widest) {
    /** @type {Box[]} */
    const callers = [];
    for (let box = widest.parent; box; box = box.parent) callers.unshift(box);
    byId("flames").replaceChildren();
    this.depth = 0;
    callers.forEach((box, depth) => this.place(box, depth, 0, 1));
    const pending = [{ box: widest, depth: callers.length, left: 0 }];
    for (const { box, depth, left } of pending) {
      let next = left;
      this.place(box, depth, left, box.ns / widest.ns);
      for (const child of this.childrenOf(box)) {
        if (child.ns / widest.ns >= NARROWEST_SHARE) pending.push({ box: child, depth: depth + 1, left: next });
        next += child.ns / widest.ns;
      }
    }
    byId("flames").style.height = `${(this.depth + 2) * BOX_HEIGHT}px`;
  }
}

/** @param {import("./api.js").Report} report */
export async function showFlame(report) {
  const ofSamples = (address.get("flame") || (report.has_samples ? "samples" : "events")) === "samples";
  const of = inputById("flame-of").value = ofSamples ? "samples" : "events";
  const span = ofSamples && address.getSpan("select_from", "select_to");
  byId("flame-of").onchange = () => {
    address.set({ flame: inputById("flame-of").value });
    showFlame(report);
  };
  const { nodes } = await ask("flame", { of, ...span });
  const graph = new FlameGraph(nodes, ofSamples ? "sample" : "call");
  const scope = span ? `in the ${duration(span.to - span.from)} selected on the timeline` : "in the whole run";
  byId("flames").replaceChildren();
  if (graph.root.ns) graph.show(graph.root);
  byId("flame-hint").textContent = graph.root.ns
    ? `Width is time on all ranks ${scope}. Click a box to widen it.`
    : `There are none ${scope}.${ofSamples ? " Record more samples with --sample cpu." : ""}`;
}
