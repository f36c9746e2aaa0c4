// What is shown is kept after the # of the page's address, so that the address restores it, and
// the browser's Back and Forward undo and redo.

const WRITE_DELAY_MS = 150; // browsers limit how often the address may change
const GESTURE_PAUSE_MS = 1000;

let values = new URLSearchParams(location.hash.slice(1));
let known = location.hash; // the address that `values` come from
let timer = 0;
let isNewStep = false;
let lastGestureMs = -Infinity;

/**
 * @param {string} name
 * @returns {string} empty if it is absent
 */
export function get(name) {
  return values.get(name) || "";
}

/**
 * @param {string} name
 * @returns {string[]}
 */
export function getAll(name) {
  return values.getAll(name);
}

/**
 * @param {string} from
 * @param {string} to
 * @returns {import("./api.js").Span | null} from the two values of these names
 */
export function getSpan(from, to) {
  const span = { from: parseFloat(get(from)), to: parseFloat(get(to)) };
  return span.from < span.to && Number.isFinite(span.to - span.from) ? span : null;
}

/** @param {"pushState" | "replaceState"} how */
function write(how) {
  clearTimeout(timer);
  timer = 0;
  // The address may have changed already, just before "hashchange" tells of it.
  if (location.hash !== known) return;
  history[how](null, "", `#${values}`);
  known = location.hash;
}

function catchUp() {
  if (timer) write("replaceState");
}

/** Makes the next change one that Back undoes. */
export function step() {
  catchUp();
  isNewStep = true;
  lastGestureMs = -Infinity;
}

/** The same for the many small changes of a zoom or a drag, which are one step together. */
export function continueGesture() {
  if (performance.now() - lastGestureMs > GESTURE_PAUSE_MS) step();
  lastGestureMs = performance.now();
}

/** @param {Record<string, string | number>} changes an empty value takes its name away */
export function set(changes) {
  const before = String(values);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") values.delete(name);
    else values.set(name, String(value));
  }
  if (String(values) === before) return;
  if (isNewStep) write("pushState");
  else timer = timer || window.setTimeout(catchUp, WRITE_DELAY_MS);
  isNewStep = false;
}

/** @param {() => void} follow is called when a link, the history or the user changes the address */
export function onChange(follow) {
  window.addEventListener("click", catchUp, true); // it may be on a link
  window.addEventListener("hashchange", () => {
    clearTimeout(timer);
    timer = 0;
    isNewStep = false;
    lastGestureMs = -Infinity;
    known = location.hash;
    values = new URLSearchParams(known.slice(1));
    follow();
  });
}

/**
 * @template {unknown[]} Arguments
 * @param {(...given: Arguments) => unknown} act
 * @returns {(...given: Arguments) => void} the same, as a step that Back undoes
 */
export function asStep(act) {
  return (...given) => {
    step();
    act(...given);
  };
}
