// What the user has chosen on the timeline, and the panel shows: an event, a sample, a span, or the
// matches of a search.

import * as address from "./address.js";
import { ask, whole } from "./api.js";
import { eventPanel, samplePanel } from "./details.js";
import { button, byId, inputById, make } from "./dom.js";
import { laneOf } from "./overlays.js";
import { hidePanel, restorePanelHeight, showPanel } from "./panel.js";
import { idsOf, ranksIn, ranksInWords } from "./ranks.js";
import { statisticsPanel } from "./statistics.js";
import { count, spanInWords } from "./words.js";

/**
 * @typedef {import("./api.js").Rank} Rank
 * @typedef {import("./panel.js").Content} Content
 */

const SMALLEST_SHOWN_SHARE = 1 / 200;
const MAX_PINNED_AT_ONCE = 16;
const NOTHING_CHOSEN = {
  event: "", stack: "", select_from: "", select_to: "", select_ranks: "", listed: "", name: "",
};

export class Inspector {
  /** @param {import("./timeline.js").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.ranks = timeline.report.ranks;
    this.question = 0; // counts those for the panel, so that a late answer is dropped
  }

  /** Shows what the address says. The rows are scrolled last, since the panel takes room from them. */
  async restore() {
    const { timeline } = this;
    const [eventId, stack, top, nameId] = ["event", "stack", "top", "name"].map((name) => Number(address.get(name)));
    const hasSpan = address.getSpan("from", "to") !== null;
    const selected = address.getSpan("select_from", "select_to");
    const ranks = ranksIn(this.ranks, address.get("select_ranks") || idsOf(this.ranks), "rank_id");
    const isListed = address.get("listed");
    const revealed = address.getAll("reveal").flatMap((place) =>
      this.ranks.filter(({ step, rank }) => place === `${step}.${rank}`));
    const question = ++this.question;
    timeline.search = inputById("search").value = address.get("search");
    byId("found").textContent = "";
    restorePanelHeight();
    await timeline.restore();
    if (question !== this.question) return;
    timeline.scroller.scrollTop = top;
    if (eventId) await this.choose(eventId, { moves: !hasSpan, reveals: !top && !revealed.length });
    else if (stack) await this.chooseSample(stack);
    else if (selected && ranks.length) await this.select({ ...selected, ranks }, nameId);
    else if (isListed) await this.listMatches(nameId);
    else this.clear();
    if (question + 1 !== this.question) return;
    if (top) timeline.scroller.scrollTop = top;
    if (revealed.length) this.bringTogether(revealed);
  }

  /**
   * Pins a finding's cause, the rank of its event, and the one that this waited for.
   * @param {Rank[]} revealed the cause, and a rank that lost time
   */
  bringTogether([first, ...others]) {
    const { chosen } = this.timeline;
    const awaited = chosen
      ? chosen.related.slice(0, 1).map(({ place, rank_id }) => place ? place.rank_id : rank_id) : [];
    const concerned = chosen ? [chosen.place.rank_id, ...awaited].map((id) => this.ranks[Number(id)]) : others;
    address.set({ reveal: "" });
    this.timeline.pin([first, ...concerned], true);
    if (chosen) this.timeline.reveal(chosen.place);
  }

  /** @param {Record<string, string | number>} choice what the address is to say of it */
  forgetAllBut(choice) {
    this.timeline.chosen = this.timeline.selection = null;
    address.set({ ...NOTHING_CHOSEN, ...choice });
    this.timeline.redraw();
  }

  clear() {
    this.question++;
    this.forgetAllBut({});
    hidePanel();
  }

  /**
   * @template {Content} Answer
   * @param {Promise<Answer>} asked
   * @returns {Promise<Answer | null>} null if it failed, which the panel says, or if another was asked for since
   */
  async show(asked) {
    const question = ++this.question;
    const close = address.asStep(() => this.clear());
    try {
      const content = await asked;
      if (question !== this.question) return null;
      showPanel(content, close);
      return content;
    } catch (error) {
      const message = /** @type {Error} */ (error).message;
      if (question === this.question) showPanel({ heading: "Nothing to show", body: make("p.failed", message) }, close);
      return null;
    }
  }

  /** @returns {(eventId: number) => void} follows a link to an event */
  follower() {
    return address.asStep((eventId) => this.choose(eventId, { moves: true }));
  }

  /**
   * @param {number} eventId
   * @param {{moves?: boolean, reveals?: boolean}} how whether to bring its time and row into view
   */
  async choose(eventId, { moves = false, reveals = moves } = {}) {
    const { timeline } = this;
    this.forgetAllBut({ event: eventId });
    byId("found").textContent = "";
    const shown = await this.show(eventPanel(eventId, timeline.report, this.follower()));
    if (!shown) return;
    const { place } = timeline.chosen = shown.details;
    const { start } = place;
    const end = place.end === null ? this.ranks[place.rank_id].end : place.end;
    const { from, to } = timeline.span;
    if (reveals) timeline.reveal(place);
    timeline.scrollTo(laneOf(timeline.scene, timeline.heights, place));
    if (moves && (start < from || end > to || end - start < (to - from) * SMALLEST_SHOWN_SHARE)) {
      timeline.zoomTo(start, end);
    }
    timeline.redraw();
  }

  /** @param {number} stack its number */
  async chooseSample(stack) {
    this.forgetAllBut({ stack });
    await this.show(samplePanel(stack));
  }

  /**
   * @param {import("./api.js").Selection} exact
   * @param {number} [nameId] whose histogram is shown
   */
  async select(exact, nameId = 0) {
    const { ranks } = exact;
    const span = whole(exact);
    const rank_ids = idsOf(ranks);
    this.forgetAllBut({ select_from: span.from, select_to: span.to, select_ranks: rank_ids, name: nameId || "" });
    this.timeline.selection = { ...span, ranks };
    await this.show(statisticsPanel({
      filter: { ...span, rank_ids },
      heading: (calls) => `${spanInWords(span)}: ${count(calls, "event")} on ${ranksInWords(ranks, this.ranks)}`,
      ranks,
      all: this.ranks,
      nameId,
      follow: this.follower(),
      changeRanks: address.asStep((others) => this.select({ ...span, ranks: others })),
    }));
  }

  /** @returns {Rank[] | null} those that the search names, if it is for ranks */
  searchedRanks() {
    const found = /^ranks?\s+(\d[-\d,\s]*)$/i.exec(inputById("search").value.trim());
    return found && ranksIn(this.ranks, found[1], "rank");
  }

  /**
   * @param {Rank[]} ranks
   * @returns {Content}
   */
  ranksPanel(ranks) {
    if (!ranks.length) return { heading: "There is no such rank", body: make("div") };
    const { timeline } = this;
    const wanted = new Set(ranks);
    /** @type {[string, () => void][]} */
    const actions = [
      ["Pin", () => timeline.pin(ranks.slice(0, MAX_PINNED_AT_ONCE), true)],
      ["Hide", () => timeline.hide(ranks)],
      ["Hide all others", () => timeline.hide(this.ranks.filter((rank) => !wanted.has(rank)))],
      ["Statistics", () => this.select({ ...timeline.span, ranks })],
    ];
    const buttons = actions.map(([label, act]) => button(label, address.asStep(() => {
      this.endSearch();
      act();
    })));
    const body = make("div.tools", ...buttons, make("span.hint", "Enter pins."));
    return { heading: ranksInWords(ranks, this.ranks), body };
  }

  endSearch() {
    inputById("search").value = "";
    this.takeSearch();
    this.clear();
  }

  /** @returns {string} the part of a name that is searched for */
  takeSearch() {
    const text = this.timeline.search = this.searchedRanks() ? "" : inputById("search").value;
    address.set({ search: text });
    byId("found").textContent = "";
    this.timeline.refresh();
    return text;
  }

  /** @param {number} [nameId] whose histogram is shown */
  async listMatches(nameId = 0) {
    const ranks = this.searchedRanks();
    const text = this.takeSearch();
    const { shown } = this.timeline.tree;
    if (!text) this.clear();
    if (ranks) await this.show(Promise.resolve(this.ranksPanel(ranks)));
    if (!text || !shown.length) return;
    this.forgetAllBut({ listed: 1, name: nameId || "" });
    const listed = await this.show(statisticsPanel({
      filter: { text, rank_ids: idsOf(shown) },
      heading: (calls) =>
        `${count(calls, "event")} with “${text}” in the name, on ${ranksInWords(shown, this.ranks)}`,
      ranks: shown,
      all: this.ranks,
      nameId,
      follow: this.follower(),
    }));
    if (listed) byId("found").textContent = `${count(listed.calls)} found`;
  }

  /**
   * Goes on from the chosen event or the edge of the view, and around the ends of the run.
   * @param {boolean} isBackward
   */
  async findNext(isBackward) {
    const { timeline } = this;
    const ranks = this.searchedRanks();
    if (ranks && ranks.length) {
      this.endSearch();
      return timeline.pin(ranks.slice(0, MAX_PINNED_AT_ONCE), true);
    }
    const filter = { text: this.takeSearch(), rank_ids: idsOf(timeline.tree.shown) };
    const wish = { ...filter, backward: Number(isBackward), count: 1 };
    const { from, to } = whole(timeline.span);
    const { start, event_id } = timeline.chosen
      ? timeline.chosen.place : { start: isBackward ? to : from, event_id: 0 };
    if (!filter.text) return;
    const [next, { calls }] =
      await Promise.all([ask("search", { ...wish, start, event_id }), ask("statistics", filter)]);
    const found = next.event_id ? next : await ask("search", wish);
    if (!found.event_id) return this.listMatches();
    await this.choose(found.event_id, { moves: true });
    byId("found").textContent = `${count(found.number)} of ${count(calls)}`;
  }
}
