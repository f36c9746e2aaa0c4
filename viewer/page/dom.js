// Makes elements. Text is only ever added as text.

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} id
 * @returns {HTMLInputElement}
 */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} kind a tag, with any classes after dots
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  element.append(...children);
  return element;
}

/**
 * Replaces an element's children, but leaves those in place that look the same: an answer that comes
 * late must not take a button from under the pointer or the keyboard.
 * @param {HTMLElement} holder
 * @param {HTMLElement[]} wanted
 */
export function refill(holder, wanted) {
  const unclaimed = new Set(/** @type {HTMLCollectionOf<HTMLElement>} */ (holder.children));
  const children = wanted.map((fresh) => {
    const twin = [...unclaimed].find((child) => child.isEqualNode(fresh));
    if (!twin) return fresh;
    unclaimed.delete(twin);
    // What a click does may have changed all the same.
    const [kept, made] = [twin, fresh].map((each) => [each, ...each.querySelectorAll("button")]);
    kept.forEach((element, index) => { element.onclick = made[index].onclick; });
    return twin;
  });
  for (const child of unclaimed) child.remove();
  children.forEach((child, index) => {
    if (holder.children[index] !== child) holder.insertBefore(child, holder.children.item(index));
  });
}

/**
 * @param {string} text
 * @param {string} href
 * @returns {HTMLElement}
 */
export function link(text, href) {
  return Object.assign(make("a", text), { href });
}

/**
 * @param {string} text
 * @param {number} eventId
 * @param {(eventId: number) => void} follow is called in place of the link, so that the rest of the view stays
 * @returns {HTMLElement}
 */
export function eventLink(text, eventId, follow) {
  const anchor = link(text, `#tab=timeline&event=${eventId}`);
  anchor.onclick = (event) => {
    event.preventDefault();
    follow(eventId);
  };
  return anchor;
}

/**
 * @param {string} text
 * @param {() => unknown} act
 * @returns {HTMLElement}
 */
export function button(text, act) {
  return Object.assign(make("button", text), { onclick: () => act() });
}

/**
 * @param {string} text
 * @returns {HTMLElement} one line of it, and all after a click
 */
export function clipped(text) {
  const element = make("div.clipped", text);
  element.onclick = () => element.classList.add("whole");
  return element;
}

/**
 * @param {string} placeholder
 * @param {Map<HTMLElement, string>} texts
 * @returns {HTMLElement} a field that hides the elements whose text lacks what is typed
 */
export function sieve(placeholder, texts) {
  const field = Object.assign(document.createElement("input"), { type: "search", placeholder });
  field.oninput = () => {
    for (const [element, text] of texts) element.hidden = !text.toLowerCase().includes(field.value.toLowerCase());
  };
  return field;
}

/**
 * Sizes a canvas to its place on the screen, and clears it.
 * @param {HTMLElement} element
 * @returns {CanvasRenderingContext2D} in CSS pixels
 */
export function freshCanvas(element) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/** @param {string} message empty to take the last one away */
export function showTrouble(message) {
  byId("trouble").textContent = message;
  byId("trouble").hidden = !message;
}
