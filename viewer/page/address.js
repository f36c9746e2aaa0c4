// What is shown is kept after the # of the page's address, so that the address restores it.

const WRITE_DELAY_MS = 150; // browsers limit how often the address may change

let values = new URLSearchParams(location.hash.slice(1));
let timer = 0;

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

/** @param {Record<string, string | number>} changes an empty value takes its name away */
export function set(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") values.delete(name);
    else values.set(name, String(value));
  }
  clearTimeout(timer);
  // The address may change in the meantime, just before "hashchange" tells of it.
  const before = location.hash;
  timer = window.setTimeout(() => {
    if (location.hash === before) history.replaceState(null, "", `#${values}`);
  }, WRITE_DELAY_MS);
}

/** @param {() => void} follow is called when a link, the history or the user changes the address */
export function onChange(follow) {
  window.addEventListener("hashchange", () => {
    clearTimeout(timer);
    values = new URLSearchParams(location.hash.slice(1));
    follow();
  });
}
