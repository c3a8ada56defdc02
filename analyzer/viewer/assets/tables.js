// The tables under the timeline.
import { button, byId, el, fill, message, sentence, showTabs } from "./dom.js";
import {
  ESTIMATES,
  functionColumn,
  numberColumn,
  stateColumns,
  sumColumns,
  timeColumn,
} from "./figures.js";
import { baseName, count, counted } from "./format.js";
import { Grid } from "./grid.js";
import { threadNumber } from "./layout.js";
import { chosenList, listTitles } from "./lists.js";
import { nameColumn, shortName } from "./names.js";
import { branchesOf, callTree, flatTables, scopedTables } from "./scoped.js";
import { matchesFunction, matchesThread, matchingDropped, processName } from "./search.js";
import { isOneFile } from "./source.js";
import { chooseFunction, state, summary, update, watch } from "./state.js";
import { goToThread } from "./timeline.js";

const TITLES = {
  functions: "Functions",
  tree: "Call tree",
  threads: "Threads",
  modules: "Modules",
};
/** A branch starts unfolded if it has this share of its tree's time. */
const NOTABLE_SHARE = 0.1;
const UNFOLDED_DEPTH = 8;

/** @type {Grid<FunctionRow | Dropped>} */
const functionGrid = new Grid("Functions", {
  sortBy: "Total",
  choose: (row) => ("key" in row ? chooseFunction(row.key) : update({ table: "dropped" }, true)),
  isChosen: (row) => "key" in row && row.key === state.fn,
});

/**
 * A dropped function has its name and its module, and a word in place of its times.
 * @param {Column<FunctionRow>} column
 * @returns {Column<FunctionRow | Dropped>}
 */
function alsoForDropped(column) {
  const isText = ["Function", "Module"].includes(column.title);
  const isKnown = (/** @type {FunctionRow | Dropped} */ row) => isText || "key" in row;
  const { value, show = (row) => String(value(row)) } = column;
  const blank = () => (column.title === "Total" ? el("span", "quiet", "dropped") : "");
  return {
    ...column,
    value: (row) => (isKnown(row) || !column.title ? value(/** @type {FunctionRow} */ (row)) : 0),
    show: (row) => (isKnown(row) ? show(/** @type {FunctionRow} */ (row)) : blank()),
  };
}

/** @param {Tables} tables */
const matchingThreads = ({ threads }) =>
  threads.filter((row) => row.listed !== false && matchesThread(row));

/** @param {{page_faults: number}[]} rows */
const hasFaults = (rows) => rows.some((row) => row.page_faults);

/** @param {Tables} tables */
function functionTable(tables) {
  const rows = tables.functions.filter(matchesFunction);
  const dropped = matchingDropped();
  const isSampled = rows.some((row) => row.samples);
  const isTimed = rows.some((row) => row.max_ns);
  const threads = state.search ? matchingThreads(tables).length : 0;
  fill(
    byId("table-note"),
    counted(rows.length, "function"),
    dropped.length > 0 && ` · ${count(dropped.length)} dropped`,
    isSampled && ` · ${ESTIMATES}`,
    threads > 0 && button(counted(threads, "thread"), () => update({ table: "threads" }), "link"),
  );
  /** @type {(Column<FunctionRow> | false)[]} */
  const columns = [
    functionColumn((row) => row.estimated),
    ...sumColumns(rows),
    isTimed && timeColumn("Median", (row) => row.p50_ns),
    isTimed && timeColumn("Max", (row) => row.max_ns),
    isTimed && timeColumn("p99", (row) => row.p99_ns),
    isSampled && numberColumn("Samples", (row) => row.samples),
    rows.some((row) => row.incomplete) && numberColumn("Incomplete", (row) => row.incomplete),
    numberColumn("Migrations", (row) => row.migrations),
    hasFaults(rows) && numberColumn("Faults", (row) => row.page_faults),
    { title: "Module", value: (row) => baseName(row.module) },
  ];
  if (rows.length || dropped.length)
    return functionGrid.show(
      columns.flatMap((column) => (column ? [alsoForDropped(column)] : [])),
      [...rows, ...dropped],
    );
  if (summary().functions.length)
    return message("No function here fits the search and the selection.");
  return message(sentence(summary().notes.at(-1)));
}

/** @param {Branch} branch */
function isOpen(branch) {
  if (branch.open !== undefined || state.search) return branch.open ?? true;
  let top = branch;
  while (top.parent && branch.depth < UNFOLDED_DEPTH) top = top.parent;
  return !top.parent && branch.total.wall_ns >= NOTABLE_SHARE * top.total.wall_ns;
}

/**
 * With a search, only the ways to its matches.
 * @param {Branch[]} branches
 * @param {(a: Branch, b: Branch) => number} order
 */
function arrangeTree(branches, order) {
  const wanted = new Set();
  for (const branch of [...branches].reverse())
    if (wanted.has(branch) || matchesFunction(branch.row)) wanted.add(branch).add(branch.parent);
  /** @type {Branch[]} */
  const shown = [];
  /** @param {Branch[]} siblings */
  const visit = (siblings) => {
    for (const branch of siblings.filter((sibling) => wanted.has(sibling)).sort(order)) {
      shown.push(branch);
      if (isOpen(branch)) visit(branch.children);
    }
  };
  visit(branches.filter((branch) => !branch.parent));
  return shown;
}

/** @type {Grid<Branch>} */
const treeGrid = new Grid("Call tree", {
  sortBy: "Total",
  choose: (branch) => chooseFunction(branch.row.key),
  isChosen: (branch) => branch.row.key === state.fn,
  arrange: arrangeTree,
  fold: (branch, open = !isOpen(branch)) => void (branch.open = open),
  place: (branch) => ({
    level: branch.depth,
    open: branch.children.length ? isOpen(branch) : null,
  }),
});

/** @param {Tree} tree */
function treeTable(tree) {
  const branches = branchesOf(tree);
  if (tree.tree_left_out)
    byId("table-note").textContent =
      `${count(tree.tree_left_out)} short or very deep branches are left out; a range shows more.`;
  if (!branches.length) return message("There are no calls here.");
  return treeGrid.show(
    [
      nameColumn("Function", (branch) => shortName(branch.row)),
      ...sumColumns(branches),
      numberColumn("Migrations", (branch) => branch.migrations),
    ],
    branches,
  );
}

/** A one-file page cannot narrow its tables. @param {ThreadRow} row */
function chooseThread(row) {
  const own = summary().threads.findIndex((thread) => thread === row);
  const number = own < 0 ? threadNumber(row.host, row.tid, state.range?.[1]) : own;
  const table = summary().threads[number]?.rows ? "functions" : state.table;
  goToThread(number, isOneFile ? {} : { tid: row.tid, table, search: "" });
  if (table !== "threads" && !isOneFile) byId("lanes").focus({ preventScroll: true });
}

/** @type {Grid<ThreadRow>} */
const threadGrid = new Grid("Threads", {
  sortBy: "Running",
  choose: chooseThread,
  isChosen: (row) => row.tid === state.tid || row === summary().threads[state.thread - 1],
});

/** @param {Tables} tables */
function threadTable(tables) {
  const rows = matchingThreads(tables);
  const { hosts } = summary();
  byId("table-note").textContent = `${counted(rows.length, "thread")} · choose one to go to it`;
  /** @type {Column<ThreadRow>} */
  const host = { title: "Host", width: 140, value: (row) => hosts[row.host] ?? "" };
  return threadGrid.show(
    [
      { title: "Thread", value: (row) => row.name },
      ...(hosts.length > 1 ? [host] : []),
      { title: "Process", width: 130, value: processName },
      numberColumn("PID", (row) => row.pid, String),
      numberColumn("TID", (row) => row.tid, String),
      timeColumn("Wall", (row) => row.wall_ns),
      ...stateColumns(rows, (row) => row),
      numberColumn("Switches", (row) => row.switches),
      ...(hasFaults(rows)
        ? [numberColumn("Faults", (/** @type {ThreadRow} */ row) => row.page_faults)]
        : []),
      numberColumn("Migrations", (row) => row.migrations),
    ],
    rows,
  );
}

/** @type {Grid<Tables["modules"][number]>} */
const moduleGrid = new Grid("Modules", {
  sortBy: "Self",
  choose: (row) => update({ search: `module:${baseName(row.module)}`, table: "functions" }, true),
});

/** @param {Tables} tables */
function moduleTable({ modules }) {
  byId("table-note").textContent = "Choose one to see its functions";
  return moduleGrid.show(
    [
      { title: "Module", value: (row) => row.module || "(blocks, and code of no known binary)" },
      numberColumn("Functions", (row) => row.functions),
      numberColumn("Calls", (row) => row.calls, count, 110),
      timeColumn("Self", (row) => row.self.wall_ns),
      ...stateColumns(modules, (row) => row.self),
    ],
    modules,
  );
}

function chosenTable() {
  if (state.table === "tree") {
    const tree = callTree.get(show);
    return tree ? treeTable(tree) : callTree.excuse();
  }
  const tables = scopedTables(show);
  if (!tables) return flatTables.excuse();
  if (state.table === "threads") return threadTable(tables);
  return state.table === "modules" ? moduleTable(tables) : functionTable(tables);
}

function show() {
  if (!state.summary || state.tab !== "timeline") return;
  const titles = { ...TITLES, ...listTitles() };
  const chosen = Object.hasOwn(titles, state.table) ? state.table : "functions";
  showTabs(byId("table-tabs"), titles, chosen, (table) => update({ table }));
  byId("table-note").textContent = byId("table-heading").textContent = "";
  const table = chosenList(show) ?? chosenTable();
  // Putting it in again would lose its focus and its place.
  if (table.parentNode === byId("table")) return;
  fill(byId("table"), table);
  table.dispatchEvent(new Event("scroll"));
}

export function startTables() {
  watch(["trace"], () => {
    if (state.table === "functions" && !summary().functions.length) update({ table: "threads" });
  });
  watch(["summary", "tab", "table", "range", "tid", "search", "found", "fn", "thread"], show);
  watch(["tailOf", "tailFrom", "call", "mark", "markThread", "markFrom", "moment"], show);
}
