// Each migration with its stack. Choosing one shows it on the timeline.
import { byId, el, fill } from "./dom.js";
import { timeColumn } from "./figures.js";
import { capital, count, instant, threadName } from "./format.js";
import { Grid } from "./grid.js";
import { threadNumber } from "./layout.js";
import { stackElement, stackParts } from "./names.js";
import { matchesThread } from "./search.js";
import { fitted, matchesSearch, state, summary } from "./state.js";
import { goToThread } from "./timeline.js";

const LEAST_VIEW_NS = 2e6;

/** @type {string[]} */
let names = [];
const wholeStack = el("p", "stack");
wholeStack.id = "migration-stack";
wholeStack.ariaLive = "polite";

/** @param {Migration} row */
const stackOf = (row) => row.stack.map((number) => names[number]);
/** @param {Migration} row */
const hostOf = (row) => Math.max(summary().hosts.indexOf(row.host), 0);

/** @type {Grid<Migration>} */
const grid = new Grid("Each migration", {
  sortBy: "Time",
  reversed: true,
  visit: (row) =>
    fill(wholeStack, ...(row.stack.length ? stackParts(stackOf(row), Infinity) : ["No stack."])),
  choose(row) {
    const [moment, reach] = [row.time_ns, Math.max(2 * row.ready_ns, LEAST_VIEW_NS / 2)];
    const view = fitted(moment - reach, moment + reach);
    goToThread(threadNumber(hostOf(row), row.tid, moment), { moment, view, search: "" });
    byId("lanes").focus({ preventScroll: true });
  },
});

/** @type {Column<Migration>[]} */
const COLUMNS = [
  { title: "Time", width: 104, value: (row) => row.time_ns, show: (row) => instant(row.time_ns) },
  { title: "Thread", width: 190, value: (row) => threadName({ name: row.thread, tid: row.tid }) },
  { title: "CPU", width: 80, value: (row) => `${row.from_cpu} → ${row.to_cpu}` },
  timeColumn("Ready", (row) => row.ready_ns),
  { title: "Cause", width: 104, value: (row) => capital(row.cause.replace("_", " ")) },
  {
    title: "Stack",
    value: (row) => stackOf(row).at(-1) ?? "",
    show: (row) => stackElement(stackOf(row)),
  },
];

/** The search narrows it to threads, or to functions on the stack. @param {Migration[]} rows */
function matching(rows) {
  if (!state.search) return rows;
  const threads = summary().threads.filter(matchesThread);
  const ids = new Set(threads.map(({ host, tid }) => `${host} ${tid}`));
  const isNamed = names.map(matchesSearch);
  return rows.filter(
    (row) => ids.has(`${hostOf(row)} ${row.tid}`) || row.stack.some((number) => isNamed[number]),
  );
}

/** @param {{migrations: Migration[], migrations_left_out: number, names: string[]}} answer */
export function migrationList(answer) {
  ({ names } = answer);
  const more = answer.migrations_left_out;
  const listed = count(answer.migrations.length);
  const title = more ? `${listed} of them; drag a range to see the rest` : "Each migration";
  fill(wholeStack, "Choose one to see it on the timeline.");
  const list = grid.show(COLUMNS, matching(answer.migrations));
  // It is put into the page anew, where it has lost its place.
  requestAnimationFrame(() => grid.revealCursor());
  return el("div", "card wide", el("h2", "", title), list, wholeStack);
}
