// Numbers as people read them.

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const PREFIXES = ["", "k", "M", "G", "T"];

/**
 * @param {number} value
 * @param {number} limit
 * @returns {number} how many times it can be divided by 1000, up to the limit
 */
function thousands(value, limit) {
  return Math.max(0, Math.min(limit, Math.floor(Math.log10(Math.abs(value) * 1.0005) / 3)));
}

/**
 * @param {number} value
 * @param {number} power
 * @returns {string}
 */
function threeDigits(value, power) {
  const scaled = value / 1000 ** power;
  return String(Math.abs(scaled) < 1000 ? Number(scaled.toPrecision(3)) : Math.round(scaled));
}

/**
 * @param {number} ns
 * @returns {string}
 */
export function duration(ns) {
  const power = thousands(ns, TIME_UNITS.length - 1);
  return `${threeDigits(ns, power)} ${TIME_UNITS[power]}`;
}

/**
 * @param {number} ns
 * @param {number} stepNs the smallest difference that must show
 * @param {number} [largestNs] chooses the unit
 * @returns {string}
 */
export function moment(ns, stepNs, largestNs = ns) {
  const power = thousands(largestNs, TIME_UNITS.length - 1);
  const decimals = 3 * power - Math.floor(Math.log10(Math.max(1, stepNs)));
  return `${(ns / 1000 ** power).toFixed(Math.max(0, decimals))} ${TIME_UNITS[power]}`;
}

/**
 * @param {import("./api.js").Span} span
 * @returns {string}
 */
export function spanInWords({ from, to }) {
  return `${duration(to - from)} from ${moment(from, (to - from) / 100, to)}`;
}

/**
 * @param {number} value
 * @param {string} unit
 * @returns {string}
 */
export function amount(value, unit) {
  const power = thousands(value, PREFIXES.length - 1);
  return `${threeDigits(value, power)} ${PREFIXES[power]}${unit}`;
}

/**
 * @param {number} number
 * @param {string} [noun]
 * @returns {string}
 */
export function count(number, noun = "") {
  const digits = number.toLocaleString("en-US");
  return noun ? `${digits} ${noun}${number === 1 ? "" : "s"}` : digits;
}

/**
 * @param {number} share
 * @returns {string}
 */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}
