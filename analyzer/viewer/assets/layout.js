// Which CPUs and threads the timeline has, and where.
import { state, summary } from "./state.js";

export const RULER = 22;
export const ROW = 17;
export const STRIP = 20;
export const COUNTER = 30;
/** When several threads have calls, each starts with this many rows. */
const USUAL_ROWS = 14;
/** Of an explanation. */
export const MAX_CAUSES = 12;
/** A wait or a thread with less of an explanation is left out, as by `qprof why`. */
export const LEAST_SHARE = 0.01;

/**
 * The numbers of the threads in the chain of waits by their ids, the most to blame first.
 * @returns {Map<number, number>}
 */
export function chainThreads() {
  const { threads } = summary();
  const own = threads[state.call?.thread ?? -1];
  if (!own || !state.why) return new Map();
  const { causes, call, late_ns: whole = call.wall_ns } = state.why;
  const blamed = causes
    .slice(0, MAX_CAUSES)
    .filter((cause) => cause.ns >= LEAST_SHARE * whole)
    .flatMap((cause) => [...cause.through, cause]);
  const ids = [own.tid, ...blamed.map((place) => place.tid)];
  // An id may have had several lives. The one that matters began last before the call's end.
  const end = call.begin_ns + call.wall_ns;
  const fits = (/** @type {Thread} */ thread) =>
    ids.includes(thread.tid) && thread.host === own.host && thread.begin_ns <= end;
  const found = [...threads.keys()].filter((number) => fits(threads[number]));
  const rank = (/** @type {number} */ number) => ids.indexOf(threads[number].tid);
  return new Map(
    found.sort((a, b) => rank(a) - rank(b)).map((number) => [threads[number].tid, number]),
  );
}

/**
 * An id may have had several lives. This is the one that began last by a time, or -1.
 * @param {number} host @param {number} tid
 */
export const threadNumber = (host, tid, time = Infinity) =>
  summary()
    .threads.map((thread) => thread.host === host && thread.tid === tid && thread.begin_ns <= time)
    .lastIndexOf(true);

/** @param {Thread} thread */
export const isRecorded = (thread) =>
  thread.rows > 0 || thread.has_marks || thread.counters.length > 0;

/**
 * Threads with calls, then those in the explanation, and the busiest of the rest first.
 * @param {Iterable<number>} chain
 */
export function orderThreads(chain = chainThreads().values()) {
  const { threads } = summary();
  const numbers = threads.map((_, number) => number);
  const recorded = numbers.filter((number) => isRecorded(threads[number]));
  const main = new Set([...recorded, ...chain]);
  const others = numbers
    .filter((number) => (threads[number].listed || number === state.thread - 1) && !main.has(number))
    .sort((a, b) => threads[b].running_ns - threads[a].running_ns);
  return recorded.length ? { main: [...main], others } : { main: [...main, ...others], others: [] };
}

/** @param {Thread} thread */
export const countersTop = (thread) => STRIP + (thread.has_marks ? ROW : 0);

export function layOut() {
  const { threads, cpus, scheduler } = summary();
  const { main, others } = orderThreads();
  const hasRivals = threads.filter((thread) => thread.rows).length > 1;
  /** @type {Band[]} */
  const bands = [];
  let bottom = RULER;
  /** @param {Band["kind"]} kind @param {number} number @param {number} height */
  const add = (kind, number, height, above = 0, rows = 0) => {
    bands.push({ kind, number, top: bottom, height, callsTop: bottom + above, rows });
    bottom += height;
  };
  /** @param {number} number */
  const addThread = (number) => {
    const thread = threads[number];
    const isChosen = state.call?.thread === number || state.thread - 1 === number;
    const usual = hasRivals && !isChosen ? USUAL_ROWS : thread.rows;
    const rows = Math.min(state.rows[number] ?? usual, thread.rows);
    const above = countersTop(thread) + thread.counters.length * COUNTER;
    const below = (rows ? 6 : 0) + (thread.ending ? ROW : 0);
    add("thread", number, above + rows * ROW + below, above, rows);
  };
  if (cpus.length && scheduler !== "self" && scheduler !== "none") {
    if (state.cpus) cpus.forEach((_, number) => add("cpu", number, STRIP));
    else add("cpus", cpus.length, STRIP);
  }
  main.forEach(addThread);
  if (others.length) add("others", others.length, STRIP + 4);
  if (state.others) others.forEach(addThread);

  /** @param {Band["kind"]} kind */
  const byNumber = (kind) =>
    new Map(bands.filter((band) => band.kind === kind).map((band) => [band.number, band]));
  return { bands, threadBands: byNumber("thread"), cpuBands: byNumber("cpu"), bottom };
}
