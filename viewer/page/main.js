// Starts the page, and switches its tabs and its theme.

import * as address from "./address.js";
import { ask } from "./api.js";
import { showConsole } from "./console.js";
import { byId, make, showTrouble } from "./dom.js";
import { showFlame } from "./flame.js";
import { followGestures } from "./gestures.js";
import { showOverview } from "./overview.js";
import { forgetColours } from "./palette.js";
import { Timeline } from "./timeline.js";

const LEGEND = new Map([
  ["compute", "computing"], ["mpi", "MPI"], ["gpu", "GPU work"], ["cuda", "CUDA call"], ["nvtx", "NVTX range"],
  ["osrt", "OS call"],
]);

/** @param {string[]} sources those without a colour of their own share one */
function showLegend(sources) {
  const shown = [...LEGEND].filter(([name]) => name === "compute" || sources.includes(name));
  const others = sources.filter((name) => !LEGEND.has(name));
  if (others.length) shown.push(["other", others.join(", ")]);
  for (const [name, words] of shown) byId("legend").append(make(`i.${name}`), words);
}

function applyTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.classList.toggle("dark", (localStorage.getItem("theme") || preferred) === "dark");
  forgetColours();
}

async function start() {
  /** @type {import("./api.js").Report} */
  const report = await ask("report");
  const timeline = new Timeline(report);
  /** @type {Map<string, () => Promise<void>>} */
  const tabs = new Map([
    ["overview", showOverview],
    ["timeline", () => timeline.restore()],
    ["flame", () => showFlame(report)],
    ["sql", showConsole],
  ]);
  const buttons = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("nav button"));

  function showTab() {
    const current = tabs.has(address.get("tab")) ? address.get("tab") : "overview";
    showTrouble("");
    byId("tooltip").hidden = true;
    buttons.forEach((button) => button.setAttribute("aria-current", String(button.dataset.tab === current)));
    for (const tab of tabs.keys()) byId(tab).hidden = tab !== current;
    for (const [tab, show] of tabs) if (tab === current) show();
  }

  document.title = byId("title").textContent = report.name;
  showLegend(report.sources);
  buttons.forEach((button) => button.addEventListener("click", () => {
    address.set({ tab: String(button.dataset.tab) });
    showTab();
  }));
  byId("theme").onclick = () => {
    localStorage.setItem("theme", document.documentElement.classList.contains("dark") ? "light" : "dark");
    applyTheme();
    timeline.refresh();
  };
  followGestures(timeline);
  address.onChange(showTab);
  showTab();
}

window.addEventListener("unhandledrejection", (event) => showTrouble(event.reason.message));
applyTheme();
start();
