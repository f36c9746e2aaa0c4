// The statistics of some ranks and some time: totals by name, and of one name a histogram and its events.

import * as address from "./address.js";
import { ask } from "./api.js";
import { button, eventLink, make, sieve } from "./dom.js";
import { listOf, ranksIn, ranksInWords } from "./ranks.js";
import { numberColumn, sortableTable } from "./table.js";
import { count, duration, moment } from "./words.js";

/**
 * @typedef {import("./api.js").NameTotal} NameTotal
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {object} Question
 * @property {Record<string, string | number>} filter for the routes
 * @property {(calls: number) => string} heading
 * @property {Rank[]} ranks
 * @property {Rank[]} all
 * @property {number} nameId whose histogram is shown at first, or 0
 * @property {(eventId: number) => void} follow
 * @property {(ranks: Rank[]) => void} [changeRanks]
 * @typedef {{event_id: number, rank_id: number, start: number, duration: number}} Listed
 * @typedef {{edges: number[], counts: number[], events: Listed[], has_more: boolean}} Durations
 */

/** The lengths of one name's events. A bar narrows the list to its own. */
class Histogram {
  /**
   * @param {Question} question
   * @param {NameTotal} name
   */
  constructor(question, name) {
    this.question = question;
    this.filter = { ...question.filter, name_id: name.name_id };
    this.bars = make("div.bars");
    this.axis = make("div.axis.hint");
    this.list = make("div.events");
    this.element = make("section.histogram", make("h3.name", name.short_name), this.bars, this.axis, this.list);
  }

  async load() {
    /** @type {Durations} */
    const answer = await ask("durations", this.filter);
    const { edges, counts } = answer;
    const tallest = Math.max(...counts);
    this.bars.replaceChildren(...counts.map((calls, bin) => {
      const limits = { least_ns: edges[bin], most_ns: edges[bin + 1] - 1 };
      const words = `${count(calls, "event")} of ${duration(edges[bin])} to ${duration(edges[bin + 1])}`;
      const fill = make("i");
      const bar = button("", async () =>
        this.showList(words, limits, await ask("durations", { ...this.filter, ...limits })));
      fill.style.height = calls ? `max(2px, ${100 * calls / tallest}%)` : "0";
      bar.append(fill);
      return Object.assign(bar, { title: words, disabled: !calls });
    }));
    this.axis.replaceChildren(...counts.length
      ? [0, counts.length >> 1, counts.length].map((edge) => make("span", duration(edges[edge]))) : []);
    this.showList("The longest first", {}, answer);
  }

  /**
   * @param {string} heading
   * @param {Record<string, number>} limits
   * @param {Durations} answer
   */
  showList(heading, limits, answer) {
    const { all, follow } = this.question;
    const table = make("table");
    /** @type {Listed} */
    let last;
    /** @param {Durations} part */
    const add = ({ events, has_more }) => {
      table.append(...events.map((event) => make("tr",
        make("td.number", eventLink(duration(event.duration), event.event_id, follow)),
        make("td", ranksInWords([all[event.rank_id]], all)), make("td.hint", `at ${moment(event.start, 1000)}`))));
      last = events[events.length - 1];
      more.hidden = !has_more;
    };
    const more = button("More", async () => {
      more.hidden = true;
      add(await ask("durations", { ...this.filter, ...limits, most_ns: last.duration, event_id: last.event_id }));
    });
    add(answer);
    this.list.replaceChildren(make("p.hint", heading), table, more);
  }
}

/**
 * @param {Question} question
 * @returns {HTMLElement[]}
 */
function ranksField({ ranks, all, changeRanks }) {
  if (!changeRanks) return [];
  const input = Object.assign(document.createElement("input"),
    { placeholder: "all", size: 12, value: ranks.length < all.length ? listOf(ranks.map(({ rank }) => rank)) : "" });
  input.onchange = () => {
    const wanted = input.value.trim() ? ranksIn(all, input.value, "rank") : all;
    input.setCustomValidity(wanted.length ? "" : "Give ranks of this run, such as 0,8-15");
    if (input.reportValidity()) changeRanks(wanted);
  };
  return [make("label", "Ranks ", input)];
}

/**
 * @param {(name: NameTotal) => void} choose
 * @returns {import("./table.js").Column<NameTotal>[]}
 */
function columns(choose) {
  return [
    {
      title: "name",
      value: (name) => name.short_name,
      cell: (name) => Object.assign(button(name.short_name, () => choose(name)), { title: name.name }),
    },
    { title: "source", value: (name) => name.source, cell: (name) => name.source },
    numberColumn("calls", (name) => name.calls, count),
    numberColumn("total", (name) => name.total_ns, duration),
    numberColumn("mean", (name) => name.mean_ns, duration),
    numberColumn("shortest", (name) => name.min_ns, duration),
    numberColumn("longest", (name) => name.max_ns, duration),
  ];
}

/**
 * @param {Question} question
 * @returns {Promise<import("./panel.js").Content & {calls: number}>}
 */
export async function statisticsPanel(question) {
  /** @type {{calls: number, names: NameTotal[], unlisted: number}} */
  const { calls, names, unlisted } = await ask("statistics", question.filter);
  const heading = question.heading(calls);
  const totals = make("div.totals", make("div.tools", ...ranksField(question)));
  const side = make("div.side", make("p.hint", "Click a name for a histogram of its events, and a list of them."));
  if (!names.length) return { heading, calls, body: totals };

  /** @param {NameTotal} chosen */
  async function choose(chosen) {
    const histogram = new Histogram(question, chosen);
    for (const [name, line] of lines) line.classList.toggle("chosen", name === chosen);
    side.replaceChildren(histogram.element);
    await histogram.load();
  }

  const { table, lines } = sortableTable(columns((name) => {
    address.set({ name: name.name_id });
    choose(name);
  }), names, "total");
  totals.children[0].append(sieve("Filter by name", new Map([...lines].map(([{ name }, line]) => [line, name]))));
  totals.append(table, make("p.hint", unlisted ? `and ${count(unlisted, "name")} with less time` : ""));
  const first = names.find(({ name_id }) => name_id && name_id === question.nameId);
  if (first) await choose(first);
  return { heading, calls, body: make("div.statistics", totals, side) };
}
