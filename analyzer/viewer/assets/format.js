/** @type {[number, string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const HOUR = 3600e9;
/** The sums of thousands of threads would not fit their column. */
const LONGEST_IN_SECONDS = 10 * HOUR;

/** @param {number} ns */
const unitOf = (ns) => UNITS.find(([size]) => Math.abs(ns) >= size * 0.9995) ?? UNITS[3];

/** About three significant digits. @param {number} ns */
export function duration(ns) {
  if (Math.abs(ns) >= LONGEST_IN_SECONDS) return `${(ns / HOUR).toFixed(1)} h`;
  const [size, unit] = unitOf(ns);
  const value = ns / size;
  const isWhole = size === 1 || Math.abs(value) >= 99.95;
  return `${isWhole ? count(Math.round(value)) : value.toPrecision(3)} ${unit}`;
}

/** Of "2.5ms" and the like; 0 for no text, and null for anything else. @param {string} text */
export function parseDuration(text) {
  const [, number, unit] = /^\s*(\d+\.?\d*|\.\d+)\s*(\S+)\s*$/.exec(text) ?? [];
  const size = UNITS.find(([, name]) => name === unit?.replace("us", "µs"))?.[0];
  return size ? Math.round(Number(number) * size) : text.trim() ? null : 0;
}

/** A time, with enough digits to tell it from one `step` later. @param {number} ns */
export function instant(ns, step = 1000, largest = ns) {
  const [size, unit] = unitOf(Math.max(largest, step));
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export const count = (number) => grouped.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun, plural = `${noun}s`) =>
  `${count(number)} ${number === 1 ? noun : plural}`;

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return `${value.toFixed(value < 9.95 ? 1 : 0)}%`;
}

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string | null} path */
export const baseName = (path) => path?.slice(path.lastIndexOf("/") + 1) ?? "";

/** @param {{name: string, tid: number}} thread */
export const threadName = (thread) => `${thread.name || "thread"} (${thread.tid})`;
