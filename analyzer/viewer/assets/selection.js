// Selects on the timeline what an answer names by its thread's id and its times.
import { get } from "./source.js";
import { ABOUT, around, state, summary, update } from "./state.js";

/** An id may have had several lives. @param {Moment} moment */
export function threadOf({ tid, host, begin_ns }) {
  const { threads, hosts } = summary();
  const fits = threads.map(
    (thread) => thread.tid === tid && (host == null || hosts[thread.host] === host),
  );
  const living = threads.map((thread, number) => fits[number] && thread.begin_ns <= begin_ns);
  return living.includes(true) ? living.lastIndexOf(true) : fits.indexOf(true);
}

/** The row in which a call is drawn, or one past the last. @param {ChosenCall} call @param {string} key */
async function rowOf({ thread, begin, duration }, key) {
  const { functions, threads } = summary();
  const query = { begin, end: begin + duration, threads: thread };
  /** @type {{lanes: Lane[]}} */
  const { lanes } = await get("timeline", query).catch(() => ({ lanes: [] }));
  const isIt = (/** @type {Item} */ item) => item[0] === begin && functions[item[2]]?.key === key;
  const lane = lanes.find(({ kind, items }) => kind === "calls" && items.some(isIt));
  return lane?.row ?? threads[thread].rows;
}

/**
 * Selects a call, or with `late_ns` the time before it.
 * @param {string} key its function's
 * @param {Moment & {end_ns: number}} moment
 * @param {Partial<typeof state>} more what else changes in the same step
 */
export async function selectCall(key, moment, late_ns = 0, more = {}) {
  const { begin_ns: begin, end_ns: end } = moment;
  const call = { thread: threadOf(moment), row: 0, begin, duration: end - begin };
  if (call.thread < 0) return;
  const { trace } = state;
  call.row = await rowOf(call, key);
  if (trace !== state.trace) return;
  const view = around(begin - late_ns, end - begin + late_ns);
  update({ ...more, fn: key, call: late_ns ? { ...call, about: ABOUT.late } : call, view }, true);
}

/** @param {Moment} moment @param {number} duration */
export function selectWait(moment, duration, key = "") {
  const [thread, begin] = [threadOf(moment), moment.begin_ns];
  if (thread < 0) return;
  const call = { thread, row: summary().threads[thread].rows, begin, duration, about: ABOUT.wait };
  update({ fn: key, call, view: around(begin, duration) }, true);
}

/** @param {Waited & {tid: number, host?: string | null}} sum */
export const selectLongest = ({ tid, host, max_begin_ns, max_ns }, key = "") =>
  selectWait({ tid, host, begin_ns: max_begin_ns }, max_ns, key);
