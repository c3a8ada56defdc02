// What the page shows. The part that the user chose is kept in the address, which restores it.
import { clamp } from "./dom.js";

const SHORTEST_VIEW_NS = 20;
const ADDRESS_DELAY_MS = 150;

/** What a chosen call stands for, if not for the call itself: its late start, or a wait. */
export const ABOUT = { late: 1, wait: 2 };

const chosenDefaults = {
  tab: "timeline",
  table: "functions",
  detail: "calls",
  weight: "wall",
  search: "",
  /** The key of the selected function. */
  fn: "",
  /** The earlier trace. */
  old: "",
  /** The tables are about this thread id alone. */
  tid: 0,
  /** The number + 1 of the thread that is pointed out on the timeline, and a time in it or 0. */
  thread: 0,
  moment: 0,
  /** The key of the function whose calls longer than `tailFrom` are selected. */
  tailOf: "",
  tailFrom: 0,
  /** The key of the function for which a period or a deadline was typed. */
  loopOf: "",
  period: 0,
  deadline: 0,
  /** The numbers of the name and the thread whose marks are listed, and from when. */
  mark: 0,
  markThread: 0,
  markFrom: 0,
  findings: true,
  scroll: 0,
  arrows: true,
  cpus: true,
  /** Threads that have nothing to do with the calls. */
  others: false,
  view: /** @type {Span | null} */ (null),
  range: /** @type {Span | null} */ (null),
  call: /** @type {ChosenCall | null} */ (null),
  /** Rows of calls, for the threads that were folded or unfolded. */
  rows: /** @type {Record<string, number>} */ ({}),
};

export const state = {
  ...chosenDefaults,
  summary: /** @type {Summary | null} */ (null),
  status: /** @type {Status | null} */ (null),
  why: /** @type {Why | null} */ (null),
  /** The numbers of the functions that the commands' matcher found for a search. */
  found: /** @type {{search: string, functions: number[]} | null} */ (null),
  /** Grows when another trace is opened. */
  trace: 0,
  theme: "",
};

/** @typedef {keyof typeof state} Key */

/** @type {{keys: Key[], action: () => void}[]} */
const watchers = [];
let addressTimer = 0;

/** @param {Key[]} keys @param {() => void} action */
export function watch(keys, action) {
  watchers.push({ keys, action });
}

/**
 * @param {Partial<typeof state>} changes
 * @param {boolean} isStep whether the browser's Back button undoes it
 */
export function update(changes, isStep = false) {
  const keys = /** @type {Key[]} */ (Object.keys(changes));
  const changed = keys.filter((key) => state[key] !== changes[key]);
  if (!changed.length) return;
  if (isStep) history.replaceState(null, "", address());
  Object.assign(state, changes);
  if (isStep) history.pushState(null, "", address());
  if (changed.some((key) => key in chosenDefaults)) {
    clearTimeout(addressTimer);
    addressTimer = setTimeout(() => history.replaceState(null, "", address()), ADDRESS_DELAY_MS);
  }
  for (const { keys: watched, action } of watchers)
    if (changed.some((key) => watched.includes(key))) action();
}

const chosenKeys = /** @type {(keyof typeof chosenDefaults)[]} */ (Object.keys(chosenDefaults));

/** @param {unknown} value */
function encode(value) {
  if (typeof value !== "object" || value === null) return String(value ?? "");
  const isCall = "duration" in value;
  const numbers = Array.isArray(value) || isCall ? Object.values(value) : Object.entries(value);
  return numbers.flat().map(Number).map(Math.round).join("_");
}

/** @param {keyof typeof chosenDefaults} key @param {string} text */
function decode(key, text) {
  const usual = chosenDefaults[key];
  if (typeof usual === "string") return text;
  if (typeof usual === "boolean") return text === "true";
  const numbers = text.split("_").map((part) => Math.max(0, parseInt(part) || 0));
  if (typeof usual === "number") return numbers[0];
  if (key === "rows")
    return Object.fromEntries(numbers.flatMap((n, i) => (i % 2 ? [[numbers[i - 1], n]] : [])));
  const [thread, row, begin, duration, about] = numbers;
  if (key === "call")
    return numbers.length >= 4 ? { thread, row, begin, duration, ...(about && { about }) } : null;
  return numbers.length === 2 && numbers[0] < numbers[1] ? numbers : null;
}

function address() {
  const unusual = chosenKeys.filter((key) => encode(state[key]) !== encode(chosenDefaults[key]));
  return `#${new URLSearchParams(unusual.map((key) => [key, encode(state[key])]))}`;
}

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const values = chosenKeys.map((key) => {
    const text = given.get(key);
    return /** @type {const} */ ([key, text === null ? chosenDefaults[key] : decode(key, text)]);
  });
  update(Object.fromEntries(values.filter(([key, value]) => encode(value) !== encode(state[key]))));
}

/** What makes sense for one trace only. */
export const unselected = {
  ...{ view: null, range: null, call: null, fn: "", tid: 0 },
  ...{ thread: 0, moment: 0, rows: {}, tailOf: "", tailFrom: 0, found: null },
  ...{ mark: 0, markThread: 0, markFrom: 0 },
};

/** For code that runs only once a trace is open. */
export const summary = () => /** @type {Summary} */ (state.summary);

/** @returns {Span} */
export const wholeSpan = () => [
  summary().begin_ns,
  Math.max(summary().end_ns, summary().begin_ns + SHORTEST_VIEW_NS),
];

export const viewSpan = () => state.view ?? wholeSpan();

/** Moved and cut to lie within the trace. @param {number} begin @param {number} end */
export function fitted(begin, end) {
  const [first, last] = wholeSpan();
  const length = Math.max(end - begin, SHORTEST_VIEW_NS);
  if (length >= last - first) return null;
  const from = clamp((begin + end - length) / 2, first, last - length);
  return /** @type {Span} */ ([from, from + length]);
}

/** With some room on both sides. @param {number} begin @param {number} length */
export const around = (begin, length) => fitted(begin - length * 0.15, begin + length * 1.15);

/** The parameters that narrow the tables. */
export const scope = () => ({
  begin: state.range && Math.round(state.range[0]),
  end: state.range && Math.round(state.range[1]),
  tid: state.tid || null,
});

/**
 * The chosen call. If it touches the range, it is cut there as by `--begin` and `--end`.
 * @returns {(ChosenCall & {range: Span | null}) | null}
 */
export function callInRange() {
  const { call, range } = state;
  if (!call || !range || call.about) return call && { ...call, range: null };
  const begin = Math.max(call.begin, range[0]);
  const duration = Math.min(call.begin + call.duration, range[1]) - begin;
  const isInside = duration > 0 || duration === call.duration;
  return isInside ? { ...call, begin, duration, range } : { ...call, range: null };
}

/** @param {string} text */
export const matchesSearch = (text) => text.toLowerCase().includes(state.search.toLowerCase());

export const chosenFunction = () => state.summary?.functions.find((row) => row.key === state.fn);

/** The selected function's calls that take longer than this are its selected tail; 0 if none. */
export const chosenTail = () =>
  state.tailOf === state.fn && chosenFunction() ? state.tailFrom : 0;

/** @param {string} key */
export function chooseFunction(key) {
  if (key !== state.fn) update({ fn: key, call: null }, true);
}
