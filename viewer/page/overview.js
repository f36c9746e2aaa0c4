// Shows the overview, which the server writes, and waits with it for the index and the analysis.

import { ask, finishAnalysis, request } from "./api.js";
import { byId, make } from "./dom.js";

const POLL_MS = 500;
const GLANCE_POLL_MS = 100;
const GLANCE_WORDS = new Map([
  ["exact", "This picture is of every event of every rank."],
  ["upper-bound", "This picture is an estimate: where a rank's threads or GPU streams were busy at the same time, " +
    "it counts each of them, so the coloured shares may be too high."],
]);

let shown = "";
let isWaiting = false;

/** Until a large report's index is ready, it shows a heat map that needs none. */
export async function awaitIndex() {
  const progress = make("p.hint");
  const section = Object.assign(make("div.overview", progress), { id: "glance" });
  for (let state, hasPicture = false; !(state = await ask("opening")).is_indexed;) {
    document.title = byId("title").textContent = state.name;
    const percent = state.percent === null ? "" : `, ${state.percent}%`;
    progress.textContent = `This report is being indexed, once (${state.step}${percent}). The tabs work after that.`;
    if (!section.isConnected) byId("overview").replaceChildren(section);
    if (state.glance && !hasPicture) {
      section.insertAdjacentHTML("beforeend", await (await request("glance")).text());
      section.append(make("p.hint", GLANCE_WORDS.get(state.glance) || ""));
      hasPicture = true;
    }
    await new Promise((resume) => setTimeout(resume, hasPicture ? POLL_MS : GLANCE_POLL_MS));
  }
}

async function awaitAnalysis() {
  if (isWaiting) return;
  isWaiting = true;
  try {
    await finishAnalysis();
  } finally {
    isWaiting = false;
  }
  await showOverview();
}

export async function showOverview() {
  const markup = await (await request("overview")).text();
  // The server has escaped all text, and the page's policy would run no script from here.
  if (markup !== shown) byId("overview").innerHTML = shown = markup;
  if (document.getElementById("analysing")) awaitAnalysis();
  const button = document.getElementById("analyze");
  if (button) button.onclick = () => request("analyze", {}, "").then(showOverview);
}
