// Starts the page, and switches its tabs and its theme.

import * as address from "./address.js";
import { ask } from "./api.js";
import { showConsole } from "./console.js";
import { byId, make, showTrouble } from "./dom.js";
import { showFlame } from "./flame.js";
import { followGestures } from "./gestures.js";
import { showOverview } from "./overview.js";
import { FAMILIES, forgetColours } from "./palette.js";
import { hasGaps } from "./rows.js";
import { Timeline } from "./timeline.js";

/** @param {import("./api.js").Report} report its sources without a colour of their own share one */
function showLegend({ families, ranks }) {
  const used = [...FAMILIES].filter(([name]) => families.some(({ family }) => family === name));
  const shown = [["compute", "computing"], ...used];
  const others = new Set(families.filter(({ family }) => !FAMILIES.has(family)).map(({ source }) => source));
  if (others.size) shown.push(["other", [...others].join(", ")]);
  if (ranks.some(hasGaps)) shown.push(["unrecorded", "not recorded"]);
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
  showLegend(report);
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
