// Starts the page, and switches its tabs and its theme.

import * as address from "./address.js";
import { ask, finishAnalysis } from "./api.js";
import { showConsole } from "./console.js";
import { byId, showTrouble } from "./dom.js";
import { showFlame } from "./flame.js";
import { followGestures } from "./gestures.js";
import { Inspector } from "./inspector.js";
import { showIterations } from "./iterations.js";
import { awaitIndex, showOverview } from "./overview.js";
import { forgetColours } from "./palette.js";
import { Timeline } from "./timeline.js";

function applyTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.classList.toggle("dark", (localStorage.getItem("theme") || preferred) === "dark");
  forgetColours();
}

async function start() {
  await awaitIndex();
  /** @type {import("./api.js").Report} */
  const report = await ask("report");
  const timeline = new Timeline(report);
  const inspector = new Inspector(timeline);
  /** @type {Map<string, () => Promise<void>>} */
  const tabs = new Map([
    ["overview", showOverview],
    ["timeline", () => inspector.restore()],
    ["iterations", () => showIterations(report)],
    ["flame", () => showFlame(report)],
    ["sql", showConsole],
  ]);
  const buttons = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("nav button"));

  function showTab() {
    const current = tabs.has(address.get("tab")) ? address.get("tab") : "overview";
    showTrouble(["overview", "sql"].includes(current) ? "" : report.totals_notice);
    timeline.hover(null);
    buttons.forEach((button) => button.setAttribute("aria-current", String(button.dataset.tab === current)));
    for (const tab of tabs.keys()) byId(tab).hidden = tab !== current;
    for (const [tab, show] of tabs) if (tab === current) show();
  }

  function redraw() {
    timeline.refresh();
    if (!byId("iterations").hidden) showIterations(report);
  }

  document.title = byId("title").textContent = report.name;
  buttons.forEach((button) => button.addEventListener("click", () => {
    address.step();
    address.set({ tab: String(button.dataset.tab) });
    showTab();
  }));
  byId("theme").onclick = () => {
    localStorage.setItem("theme", document.documentElement.classList.contains("dark") ? "light" : "dark");
    applyTheme();
    redraw();
  };
  window.addEventListener("resize", redraw);
  followGestures(inspector);
  address.onChange(showTab);
  showTab();
  if (report.analysis !== "running") return;
  await finishAnalysis();
  if (!byId("timeline").hidden) await timeline.sort();
  redraw();
}

window.addEventListener("unhandledrejection", (event) => showTrouble(event.reason.message));
applyTheme();
start();
