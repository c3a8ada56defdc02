// Where answers come from: the server, or in a one-file page, the page itself.
import { byId } from "./dom.js";
import { learnShortNames } from "./names.js";

export const isOneFile = byId("answer-summary") !== null;

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @param {string} path @param {RequestInit} [options] */
async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("qprof view is not running any more.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {string} route @param {Query} query @returns {Promise<any>} */
export async function get(route, query = {}) {
  const answer = await answerTo(route, query);
  learnShortNames(answer.short_names ?? {});
  return answer;
}

/** @param {string} route @param {Query} query */
function answerTo(route, query) {
  if (isOneFile) return (embeddedRoutes[route] ?? (() => embedded(route)))(query);
  const given = Object.entries(query).filter(([, value]) => value != null);
  const text = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return request(`${route}?${text}`);
}

/** @param {string} route @param {object} body @returns {Promise<any>} */
export const post = (route, body) =>
  request(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/**
 * Makes a function that asks one question at a time, and of those that pile up, only the last.
 * The answer to a question that has been replaced is dropped, unless `stale` answers are wanted.
 * @param {string} route
 * @param {(answer: any) => void} show
 * @param {(error: unknown) => void} fail
 * @returns {(query: Query | null) => void} null withdraws the question
 */
export function asker(route, show, fail, stale = false) {
  /** @type {Query | null | undefined} */
  let next;
  let busy = false;
  return async (query) => {
    next = query;
    if (busy) return;
    busy = true;
    while (next) {
      const asked = next;
      next = undefined;
      const isWanted = () => stale || next === undefined;
      await get(route, asked)
        .then((answer) => isWanted() && show(answer))
        .catch((error) => isWanted() && fail(error));
    }
    busy = false;
  };
}

/** @type {Map<string, any>} */
const parsed = new Map();

/** @param {string} name */
function embedded(name) {
  if (!parsed.has(name)) {
    const text = byId(`answer-${name}`)?.textContent;
    if (!text) throw new Error("This needs the trace itself: open it with qprof view.");
    const answer = JSON.parse(text);
    for (const lane of /** @type {Lane[]} */ (answer.lanes ?? []))
      lane.items.sort((a, b) => a[0] - b[0]);
    parsed.set(name, answer);
  }
  return parsed.get(name);
}

/**
 * After a loss, the bar of a call with no recorded entry may have room only for its last part.
 * @param {Item} call
 * @returns {[begin: number, duration: number]}
 */
export function extentOf(call) {
  const wall = call[13] ? call[4] + call[6] + call[8] + call[10] : 0;
  const duration = Math.max(call[1], wall);
  return [call[0] + call[1] - duration, duration];
}

/** @returns {Lane[]} */
const embeddedLanes = () => embedded("timeline").lanes;

/** @param {Query[string]} list */
const numbersIn = (list) =>
  new Set(
    String(list ?? "")
      .split(",")
      .map((text) => parseInt(text)),
  );

/** @param {Query} query @param {boolean} isLate */
const whyOfFinding = ({ label = null, caller_tid, at }, isLate) =>
  /** @type {Finding[]} */ (embedded("findings").findings).find(
    ({ label: own, why }) =>
      why &&
      own === label &&
      why.call.tid === caller_tid &&
      why.call.begin_ns === at &&
      !!why.late_ns === isLate,
  )?.why;

/** @type {Record<string, (query: Query) => any>} */
const embeddedRoutes = {
  "why/late": (query) => whyOfFinding(query, true) ?? embedded("why/late"),
  "why/wait": (query) => whyOfFinding(query, false) ?? embedded("why/wait"),
  events(query) {
    const { threads, hosts, names } = /** @type {Summary} */ (embedded("summary"));
    const { tid, host } = threads[Number(query.thread)];
    const sum = /** @type {MarkSum[]} */ (embedded("marks").marks).find(
      ({ thread, name }) => thread === query.thread && name === query.name,
    );
    const list = /** @type {KeptEvents[]} */ (embedded("events").lists).find(
      (one) =>
        one.tid === tid &&
        one.name === names[Number(query.name)] &&
        (hosts.length < 2 || one.host === hosts[host]),
    );
    // An id may have had several lives.
    const { first_ns = 0, last_ns = 0, count = 0 } = sum ?? {};
    const kept = list?.events.filter(({ time_ns }) => first_ns <= time_ns && time_ns <= last_ns);
    const events = kept?.filter(({ time_ns }) => time_ns >= Number(query.begin)) ?? [];
    if (count && !events.length)
      throw new Error("This page has only the first events. For the rest, use qprof view.");
    return { events, count: count - (kept?.length ?? 0) + events.length, next_ns: null };
  },
  timeline(query) {
    const [threads, cpus] = [numbersIn(query.threads), numbersIn(query.cpus)];
    const isChosen = (/** @type {Lane} */ lane) =>
      lane.thread === undefined ? cpus.has(lane.cpu ?? -1) : threads.has(lane.thread);
    return { lanes: embeddedLanes().filter(isChosen) };
  },
  durations(query) {
    const points = embeddedLanes()
      .filter((lane) => lane.kind === "calls")
      .flatMap((lane) =>
        lane.items
          .filter((call) => call[2] === query.function)
          .map((call) => [...extentOf(call), lane.thread ?? 0, lane.row, 1, call[13] ?? 0]),
      )
      .sort((a, b) => a[5] - b[5] || b[1] - a[1] || a[0] - b[0]);
    return { points, slowest: points.slice(0, 3).filter((point) => point[5] === points[0][5]) };
  },
  why({ label, caller_tid, at, length }) {
    const { functions } = /** @type {Summary} */ (embedded("summary"));
    const number = functions.findIndex((row) => row.label === label);
    const why =
      embedded("why")[[number, caller_tid, at, length].join(" ")] ??
      whyOfFinding({ label, caller_tid, at }, false);
    if (why) return why;
    throw new Error(
      "This page explains only the slowest calls of the functions with the highest spikes. " +
        "For any other, open the trace with qprof view.",
    );
  },
};
