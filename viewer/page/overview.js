// Shows the overview, which the server writes, and waits with it for the analysis.

import { finishAnalysis, request } from "./api.js";
import { byId } from "./dom.js";

let shown = "";
let isWaiting = false;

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
