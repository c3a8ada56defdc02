// The tables of waits, locks and dropped functions, and the choice among the further tables.
import { byId, el, greatest, message } from "./dom.js";
import { eventTable } from "./events.js";
import { numberColumn, timeColumn } from "./figures.js";
import { baseName, count, counted, duration } from "./format.js";
import { Grid } from "./grid.js";
import { nameColumn, nameElement, shortName, shortOf, showFullName } from "./names.js";
import { lockSums, waitSums } from "./scoped.js";
import { matchingDropped } from "./search.js";
import { selectLongest } from "./selection.js";
import { around, chosenTail, matchesSearch, state, summary, update } from "./state.js";
import { slowCallTable } from "./tail.js";

/** @type {Record<string, string>} */
const WAIT_KINDS = {
  thread: "Woken by",
  preempted: "Preempted by",
  timer: "Timer",
  timer_late: "Late timer",
  io: "I/O",
  interrupt: "Interrupt",
  wakeup_latency: "Waking an idle CPU",
  profiler: "In qprof's hooks",
  page_fault: "Page faults",
  kernel: "In the kernel",
  throttled: "Throttled",
  ready: "Ready",
  blocked: "Blocked",
};

/** @param {string | null} thread @param {string[]} stack */
const placeText = (thread, stack) =>
  stack.length ? `${shortOf(stack[stack.length - 1])} (${thread})` : (thread ?? "another thread");

/** @param {Wait} wait */
const hasOther = ({ kind }) => kind === "thread" || kind === "preempted";

/** @param {Wait} wait */
function waitText(wait) {
  const other = hasOther(wait) ? ` ${placeText(wait.waker_thread, wait.waker_stack)}` : "";
  const details = [
    wait.page_faults && counted(wait.page_faults, "fault"),
    wait.major_faults && `${count(wait.major_faults)} major`,
    wait.syscall && `in ${wait.syscall}`,
    wait.device,
    wait.limit?.cgroup,
  ];
  return [(WAIT_KINDS[wait.kind] ?? wait.kind) + other, ...details].filter(Boolean).join(", ");
}

/** Where room is lacking, the other thread's method stays. @type {Column<Wait>} */
export const causeColumn = {
  title: "Cause",
  value: waitText,
  show(wait) {
    const text = waitText(wait);
    if (wait.idle) return el("span", "quiet", `Idle · ${text}`);
    const verb = `${WAIT_KINDS[wait.kind]} `;
    return hasOther(wait) ? el("span", "caused", verb, nameElement(text.slice(verb.length))) : text;
  },
};

/** @template {Waited} Row @returns {Column<Row>[]} */
export const waitedColumns = () => [
  timeColumn("Total", (row) => row.total_ns),
  numberColumn("Waits", (row) => row.count),
  timeColumn("Longest", (row) => row.max_ns),
];

/** Page faults and time in the kernel are no wait to explain. @param {Wait} wait */
export function selectWaitRow(wait, key = "") {
  if (wait.state !== "running") return selectLongest(wait, key);
  update({ call: null, view: around(wait.max_begin_ns - wait.max_ns, 3 * wait.max_ns) }, true);
}

/** @param {number} leftOut */
function noteRows(leftOut) {
  byId("table-note").textContent = leftOut
    ? `${count(leftOut)} shorter ones are left out`
    : "Choose one to see its longest";
}

/** @type {Grid<Wait>} */
const waitGrid = new Grid("Waits", { choose: (wait) => selectWaitRow(wait) });

/** Those that delay work come first, as in the report. @param {() => void} again */
function waitTable(again) {
  const answer = waitSums.get(again);
  if (!answer) return waitSums.excuse();
  const where = (/** @type {Wait} */ wait) =>
    (wait.estimated ? "~" : "") + placeText(wait.thread, wait.stack);
  const textOf = (/** @type {Wait} */ wait) =>
    [wait.thread, ...wait.stack.map(shortOf), waitText(wait)].join(" ");
  const rows = answer.waits
    .filter((wait) => matchesSearch(textOf(wait)))
    .sort((a, b) => Number(a.idle) - Number(b.idle));
  if (!rows.length) return message("No thread waited here.");
  noteRows(answer.left_out);
  const [total, ...more] = waitedColumns();
  return waitGrid.show([total, nameColumn("Where", where), causeColumn, ...more], rows);
}

/** @typedef {Waited & {text: string, longest: LockPlace, lock: LockSum, isPlace: boolean}} LockRow */

/** @type {Set<string>} */
const foldedLocks = new Set();

/** @type {Grid<LockRow>} */
const lockGrid = new Grid("Locks", {
  sortBy: "Total",
  choose: ({ longest, lock }) => selectLongest({ ...longest, host: lock.host }),
  arrange: (rows, order) =>
    rows
      .filter((row) => !row.isPlace)
      .sort(order)
      .flatMap((row) => [row, ...(foldedLocks.has(row.text) ? [] : placesOf(row.lock))]),
  fold: ({ lock }, open = foldedLocks.has(lock.text)) =>
    void (open ? foldedLocks.delete(lock.text) : foldedLocks.add(lock.text)),
  place: (row) => ({
    level: Number(row.isPlace),
    open: row.isPlace ? null : !foldedLocks.has(row.text),
  }),
});

/** The waiter whose longest wait is that of the lock, or of a releaser. @param {LockSum} lock @param {Waited} sum */
const waiterOf = ({ waiters }, sum) =>
  waiters.find((waiter) => waiter.max_begin_ns === sum.max_begin_ns) ??
  waiters.reduce((a, b) => (b.max_ns > a.max_ns ? b : a));

/** @param {LockSum} lock @returns {LockRow[]} */
function placesOf(lock) {
  /** @param {string} role @param {LockPlace} place */
  const row = (role, place) => ({
    ...place,
    text: `${role} ${place.estimated ? "~" : ""}${placeText(place.thread, place.stack)}`,
    longest: waiterOf(lock, place),
    lock,
    isPlace: true,
  });
  return [
    ...lock.waiters.map((place) => row("awaited by", place)),
    ...lock.releasers.map((place) => row("released by", place)),
  ];
}

/** @param {() => void} again */
function lockTable(again) {
  const answer = lockSums.get(again);
  if (!answer) return lockSums.excuse();
  const rows = answer.locks
    .filter((lock) => [lock, ...placesOf(lock)].some(({ text }) => matchesSearch(text)))
    .map((lock) => ({ ...lock, longest: waiterOf(lock, lock), lock, isPlace: false }));
  if (!rows.length) return message("No thread slept in a wait for a lock here.");
  noteRows(answer.left_out);
  return lockGrid.show([nameColumn("Lock", (row) => row.text), ...waitedColumns()], rows);
}

/** @type {Grid<Dropped>} */
const droppedGrid = new Grid("Dropped functions", {
  sortBy: "Calls seen",
  choose: (row) => showFullName(row),
});

function droppedTable() {
  const rows = matchingDropped();
  byId("table-note").textContent = "Over the overhead budget: their time is their callers' own";
  const width = count(greatest(rows, (row) => row.calls_seen)).length * 8 + 20;
  return droppedGrid.show(
    [
      nameColumn("Function", (row) => shortName(row)),
      numberColumn("Calls seen", (row) => row.calls_seen, count, width),
      numberColumn("Mean", (row) => row.mean_ns, duration),
      { title: "Module", width: 140, value: (row) => baseName(row.module) },
    ],
    rows,
  );
}

/** @type {Record<string, {title: string, applies: () => boolean, table: (again: () => void) => HTMLElement}>} */
const LISTS = {
  slow: { title: "Slow calls", applies: () => chosenTail() > 0, table: slowCallTable },
  waits: { title: "Waits", applies: () => summary().scheduler !== "none", table: waitTable },
  locks: {
    title: "Locks",
    applies: () => ["bpf", "perf", "lttng"].includes(summary().scheduler),
    table: lockTable,
  },
  marks: {
    title: "Events",
    applies: () => summary().threads.some((thread) => thread.has_marks),
    table: eventTable,
  },
  dropped: { title: "Dropped", applies: () => summary().dropped.length > 0, table: droppedTable },
};

/** Of those that this trace has. */
export const listTitles = () =>
  Object.fromEntries(
    Object.entries(LISTS).flatMap(([name, list]) => (list.applies() ? [[name, list.title]] : [])),
  );

/** Null if another kind of table is chosen. @param {() => void} again */
export const chosenList = (again) =>
  Object.hasOwn(listTitles(), state.table) ? LISTS[state.table].table(again) : null;
