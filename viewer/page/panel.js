// The panel below the timeline, and the grip that resizes it.

import * as address from "./address.js";
import { button, byId, make } from "./dom.js";

/** @typedef {{heading: string, body: HTMLElement}} Content */

const USUAL_HEIGHT = 230;
const LEAST_HEIGHT = 40;
const KEY_PIXELS = 40;

export function hidePanel() {
  byId("details").hidden = byId("grip").hidden = true;
}

/**
 * @param {Content} content
 * @param {() => void} close
 */
export function showPanel({ heading, body }, close) {
  const panel = byId("details");
  const hadFocus = panel.contains(document.activeElement);
  const closer = button("Close", close);
  closer.className = "close";
  panel.replaceChildren(closer, make("h2.name", heading), body);
  panel.hidden = byId("grip").hidden = false;
  panel.scrollTo(0, 0);
  if (hadFocus) panel.focus();
}

export function restorePanelHeight() {
  byId("details").style.height = `${Number(address.get("panel")) || USUAL_HEIGHT}px`;
}

export function followGrip() {
  const grip = byId("grip");
  /** @param {number} pixels */
  const grow = (pixels) => {
    address.set({ panel: Math.round(Math.max(LEAST_HEIGHT, byId("details").offsetHeight + pixels)) });
    restorePanelHeight();
  };

  grip.onpointerdown = (event) => grip.setPointerCapture(event.pointerId);
  grip.onpointermove = (event) => {
    if (event.buttons) grow(grip.getBoundingClientRect().top + grip.offsetHeight / 2 - event.clientY);
  };
  grip.onkeydown = ({ key }) => {
    if (key === "ArrowUp" || key === "ArrowDown") grow(key === "ArrowUp" ? KEY_PIXELS : -KEY_PIXELS);
  };
}
