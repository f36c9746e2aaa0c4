// The colours of theme.css, for canvases. A family has a hue, and each of its names a shade of it.

/** The families that have a colour of their own, and their words in the legend. */
export const FAMILIES = new Map([
  ["communication", "MPI"], ["device-work", "GPU work"], ["device-call", "CUDA call"], ["annotation", "range"],
  ["system", "OS call"],
]);
export const SAMPLE = "sample"; // a family that no event has
const SHADES = [0, 0.36, -0.13, 0.18, 0.52];
const DARK_BELOW = 135;

/** @type {Map<string, number[]>} */
const known = new Map();

export function forgetColours() {
  known.clear();
}

/**
 * @param {string} name of a variable of theme.css
 * @returns {number[]} red, green and blue
 */
export function channels(name) {
  let found = known.get(name);
  if (!found) {
    const value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    const digits = value.length === 4 ? value.replace(/\w/g, "$&$&") : value;
    found = [1, 3, 5].map((at) => parseInt(digits.slice(at, at + 2), 16));
    known.set(name, found);
  }
  return found;
}

/**
 * @param {string} name
 * @returns {string}
 */
export function colour(name) {
  return `rgb(${channels(name)})`;
}

/**
 * @param {{name: string, family: string}} event
 * @returns {{fill: string, ink: string}}
 */
export function coloursOf({ name, family }) {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.charCodeAt(0)) % 1000003;
  const shade = SHADES[hash % SHADES.length] / (family === "device-work" ? 2 : 1);
  const [red, green, blue] = channels(FAMILIES.has(family) || family === SAMPLE ? family : "other").map((value) =>
    Math.round(value + shade * (shade > 0 ? 255 - value : value)));
  const isDark = 0.3 * red + 0.59 * green + 0.11 * blue < DARK_BELOW;
  return { fill: `rgb(${red},${green},${blue})`, ink: isDark ? "#fff" : "#10151a" };
}
