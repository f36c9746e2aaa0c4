// Shows the overview, which the server writes, and waits with it for the analysis.

import { request } from "./api.js";
import { byId } from "./dom.js";

const POLL_MS = 700;

let timer = 0;
let shown = "";

export async function showOverview() {
  const markup = await (await request("overview")).text();
  // The server has escaped all text, and the page's policy would run no script from here.
  if (markup !== shown) byId("overview").innerHTML = shown = markup;
  clearTimeout(timer);
  if (document.getElementById("analysing") && !byId("overview").hidden) {
    timer = window.setTimeout(showOverview, POLL_MS);
  }
  const button = document.getElementById("analyze");
  if (button) button.onclick = () => request("analyze", {}, "").then(showOverview);
}
