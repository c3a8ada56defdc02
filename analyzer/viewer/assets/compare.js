// The answer of `qprof diff`: this trace minus an earlier one.
import { byId, el, failure, fill, greatest, inputById, message, sentence } from "./dom.js";
import { STATES } from "./drawing.js";
import { ESTIMATES, functionColumn, numberColumn, timeColumn } from "./figures.js";
import { capital, count, duration } from "./format.js";
import { Grid } from "./grid.js";
import { showFullName } from "./names.js";
import { matchingNames } from "./search.js";
import { asker } from "./source.js";
import { state, summary, update, watch } from "./state.js";

/** @type {Change[] | null} */
let changes = null;
let lastAsked = "";

/** @type {Grid<Change>} */
const grid = new Grid("Changes", {
  choose(change) {
    // Only the short name tells namesakes apart, but it depends on what else was read.
    const functions = change.new ? summary().functions : [];
    const row =
      functions.find(({ short_name }) => short_name === change.short_name) ??
      functions.find(({ name }) => name === change.name);
    if (row) update({ tab: "timeline", fn: row.key, call: null }, true);
    else showFullName(change);
  },
});

/** @param {(value: number) => string} write */
const signed = (write) => (/** @type {number} */ value) =>
  (value > 0 ? "+" : "−") + write(Math.abs(value));
/** @param {number} growth */
const verdict = (growth) => (growth > 0 ? "bad" : "good");

/** Growth goes right from the middle. @param {number} growth @param {number} largest */
function bar(growth, largest) {
  const share = (50 * Math.abs(growth)) / (largest || 1);
  const element = el("div", `change ${verdict(growth)}`);
  element.style.width = `${share}%`;
  element.style.marginLeft = `${growth > 0 ? 50 : 50 - share}%`;
  return element;
}

/** @param {Change} row */
function relative({ total, old, status }) {
  if (status !== "both") return el("span", "quiet", status);
  const growth = total.wall_ns / (old?.total.wall_ns || 1);
  const text =
    growth > 9
      ? `× ${count(growth + 1)}`
      : signed((value) => `${(100 * value).toFixed(1)}%`)(growth);
  return el("span", growth ? verdict(growth) : "nothing", growth ? text : "–");
}

/** @param {Change} row */
const isEstimated = (row) => Boolean(row.old?.estimated || row.new?.estimated);

/** @param {Change} row */
const perCallGrowth = (row) =>
  row.old?.mean_ns && row.new?.mean_ns ? row.new.mean_ns - row.old.mean_ns : 0;

/** This trace's own are at the top of the page. @param {string[]} warnings */
function showWarnings(warnings) {
  const lines = warnings.map((text) => el("p", "", `The earlier trace: ${sentence(text)}`));
  fill(byId("compare-warnings"), ...lines);
}

function showChanges() {
  if (!changes) return;
  const showsNoise = inputById("show-noise").checked;
  const rows = matchingNames(changes).filter((row) => showsNoise || !row.noise);
  const largest = greatest(rows, (row) => Math.abs(row.total.wall_ns));
  byId("compare-note").textContent =
    `${count(rows.length)} of ${count(changes.length)} functions · this trace minus the earlier one` +
    (rows.some(isEstimated) ? ` · ${ESTIMATES}` : "");
  /** @param {string} title @param {(row: Change) => number} value */
  const growth = (title, value) => numberColumn(`Δ ${title}`, value, signed(duration), 90);
  /** @type {Column<Change>[]} */
  const columns = [
    functionColumn(isEstimated),
    timeColumn("Before", (row) => row.old?.total.wall_ns ?? 0),
    timeColumn("Now", (row) => row.new?.total.wall_ns ?? 0),
    growth("Total", (row) => row.total.wall_ns),
    {
      title: "Change",
      width: 90,
      value: (row) => row.total.wall_ns / (row.old?.total.wall_ns || 1),
      show: relative,
    },
    { title: "", width: 80, value: () => "", show: (row) => bar(row.total.wall_ns, largest) },
    timeColumn("Old/call", (row) => row.old?.mean_ns ?? 0),
    timeColumn("Now/call", (row) => row.new?.mean_ns ?? 0),
    numberColumn("Δ/call", perCallGrowth, signed(duration), 90),
    growth("Self", (row) => row.self.wall_ns),
    ...STATES.map((name) => growth(capital(name), (row) => row.total[`${name}_ns`])),
    numberColumn("Δ Calls", (row) => row.calls, signed(count), 100),
  ];
  fill(
    byId("compare-body"),
    rows.length ? grid.show(columns, rows) : message("No function changed by more than the noise."),
  );
}

const ask = asker(
  "diff",
  (answer) => {
    changes = answer.functions;
    showWarnings(answer.old.warnings);
    showChanges();
  },
  (error) => fill(byId("compare-body"), failure(error)),
);

function show() {
  if (state.tab !== "compare" || !state.summary) return;
  const old = state.old || state.status?.old_trace || "";
  const key = `${state.trace} ${old}`;
  if (key === lastAsked) return showChanges();
  lastAsked = key;
  changes = null;
  showWarnings([]);
  inputById("old-trace").value = old || `${summary().title.replace(/\/$/, "")}.old`;
  byId("compare-note").textContent = "";
  fill(
    byId("compare-body"),
    message(
      old
        ? "Reading both traces…"
        : "Name an earlier trace to see which functions became slower or faster, and in which state.",
    ),
  );
  ask(old ? { old } : null);
}

export function startCompare() {
  watch(["tab", "summary", "old", "search"], show);
  byId("show-noise").onchange = showChanges;
  byId("compare-form").onsubmit = (event) => {
    event.preventDefault();
    lastAsked = "";
    update({ old: inputById("old-trace").value });
    show();
  };
}
