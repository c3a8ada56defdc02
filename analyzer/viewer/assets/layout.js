// Which CPUs and threads the timeline has, and where.
import { state, summary } from "./state.js";

export const RULER = 22;
export const ROW = 17;
export const STRIP = 20;
export const COUNTER = 30;
/** When several threads have calls, each starts with this many rows. */
const USUAL_ROWS = 14;

/** The number of a thread that an explanation names. @param {{tid: number, pid: number}} place */
export function threadAt({ tid, pid }) {
  const { threads } = summary();
  const own = state.call?.thread ?? -1;
  if (threads[own]?.tid === tid) return own;
  const host = threads[own]?.host ?? 0;
  return threads.findIndex((other) => other.tid === tid && other.pid === pid && other.host === host);
}

/** @param {Thread} thread */
export const isRecorded = (thread) => thread.rows > 0 || thread.has_marks || thread.counters.length > 0;

/** Threads with calls, then those in the explanation, and the busiest of the rest first. */
export function orderThreads() {
  const { threads } = summary();
  const numbers = threads.map((_, number) => number);
  const recorded = numbers.filter((number) => isRecorded(threads[number]));
  const blamed = [...new Map(state.why?.chain.map((part) => [part.tid, part])).values()].map(threadAt);
  const main = new Set([...recorded, ...blamed.filter((number) => number >= 0)]);
  const others = numbers
    .filter((number) => threads[number].listed && !main.has(number))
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
    const isChosen = state.call?.thread === number;
    const usual = hasRivals && !isChosen ? USUAL_ROWS : thread.rows;
    const rows = Math.min(state.rows[number] ?? usual, thread.rows);
    const above = countersTop(thread) + thread.counters.length * COUNTER;
    add("thread", number, above + rows * ROW + (rows ? 6 : 0), above, rows);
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
