// The controls of a capture, and its live tables.
import {
  captureRequest,
  field,
  followCapture,
  inFormWords,
  startCaptureForm,
} from "./capture-form.js";
import { startPrograms } from "./capture-programs.js";
import { isOnShow, showOutput, showStatus } from "./capture-status.js";
import { button, byId, fill, inputById, message, showTabs } from "./dom.js";
import { ESTIMATES, functionColumn, numberColumn, stateColumns, timeColumn } from "./figures.js";
import { capital, count, threadName } from "./format.js";
import { Grid } from "./grid.js";
import { nameColumn, shortName } from "./names.js";
import { matchingNames } from "./search.js";
import { get, post } from "./source.js";
import { matchesSearch, state, update, watch } from "./state.js";

const MAX_LISTED_SNAPSHOTS = 12;
/** The states in which each command makes sense. */
const COMMANDS = {
  suspend: ["recording"],
  resume: ["suspended"],
  snapshot: ["recording", "suspended"],
  stop: ["recording", "suspended"],
  detach: ["starting", "recording", "suspended"],
  kill: ["recording", "suspended", "stopped"],
};
const HINTS = {
  suspend: "Pause the recording of functions",
  resume: "Go on recording",
  snapshot: "Save what the flight recorder holds now",
  stop: "End the recording and open the trace",
  detach: "End the recording and let go of the program, which runs on",
  kill: "End the program with SIGKILL, and open the trace",
};

/** @type {Capture | null} */
let capture = null;
let complaint = "";
let shownTable = "functions";
/** Grows with each change, so that an answer from before it can be dropped. */
let changes = 0;
/** @type {Record<string, Grid<LiveRow>>} */
const grids = {
  functions: new Grid("Live functions", { sortBy: "Total" }),
  threads: new Grid("Live threads", { sortBy: "Running" }),
};

/** @param {Capture | null | undefined} some */
export const isGoing = (some) =>
  Boolean(some && some.state !== "finished" && some.state !== "failed");

/** Shows what went wrong, until the next attempt. @param {() => Promise<unknown>} action */
async function attempt(action) {
  try {
    await action();
    complaint = "";
  } catch (error) {
    complaint = inFormWords(error);
  }
  show();
}

/** @param {string} route @param {object} body */
async function send(route, body) {
  const answer = await post(`capture/${route}`, body);
  changes++;
  capture = answer.capture;
  followCapture(answer.capture, route === "start");
  if (state.status && isGoing(capture)) update({ status: { ...state.status, capture } });
}

async function applyFilters() {
  const lists = ["include", "exclude"].map((name) => [name, field(name).value]);
  for (const [command, patterns] of lists)
    await send("command", { command, patterns }).catch((error) => {
      throw new Error(`--${command} was not applied: ${error.message}`);
    });
}

const startButton = button(
  "● Capture",
  () => attempt(() => send("start", captureRequest())),
  "primary",
);
const saveButton = button("Save under the name in the form", () =>
  attempt(() => send("save", { path: field("path").value })),
);
const openButton = button("Open the timeline", () => update({ tab: "timeline" }, true));
/** For a program that has outlived its recorder. @param {{pid: number}} program */
const killButton = ({ pid }) =>
  button(
    `End process ${pid}`,
    () => attempt(() => send("command", { command: "kill", process: String(pid) })),
    "bad",
  );
const commandButtons = Object.entries(COMMANDS).map(([command, states]) => {
  const element = button(
    capital(command),
    () => attempt(() => send("command", { command })),
    command === "kill" ? "bad" : "",
  );
  element.title = HINTS[/** @type {keyof HINTS} */ (command)];
  return { command, element, states };
});

/** @param {Capture} now */
function snapshotList(now) {
  const lines = now.snapshots.map((reason, i) => `Snapshot ${i + 1}: ${reason}`);
  const hint = isGoing(now)
    ? "The flight recorder has no live figures. Stop opens its snapshots."
    : !lines.length && "No trigger fired.";
  return message([hint, ...lines.slice(-MAX_LISTED_SNAPSHOTS)].filter(Boolean).join("\n"));
}

/** @param {LiveRow} thread */
const nowIn = (thread) =>
  shortName({ name: thread.function ?? "", short_name: thread.short_function ?? "" });

function liveTable() {
  byId("live-note").textContent = "";
  if (capture?.request.flight_recorder) return snapshotList(capture);
  const isOfThreads = shownTable === "threads";
  const { threads = [], functions = [] } = capture?.figures ?? {};
  const rows = isOfThreads
    ? threads.filter((row) => matchesSearch(threadName(row)))
    : matchingNames(functions);
  if (!rows.length)
    return message(
      isGoing(capture)
        ? "Waiting for the first figures…"
        : "The figures appear here while you capture.",
    );
  /** @type {Column<LiveRow>[]} */
  const columns = [
    isOfThreads
      ? { title: "Thread", value: threadName }
      : functionColumn((row) => Boolean(row.estimated)),
    ...(isOfThreads ? [{ ...nameColumn("Now in", nowIn), width: 200 }] : []),
    numberColumn("Calls/s", (row) => row.per_second.calls, count, 96),
    numberColumn("Calls", (row) => row.calls, count, 104),
    timeColumn("Total", (row) => row.total.wall_ns),
    ...stateColumns(rows, (row) => row.total),
    ...(isOfThreads ? [] : [timeColumn("Max", (/** @type {LiveRow} */ row) => row.max_ns)]),
  ];
  byId("live-note").textContent = rows.some((row) => row.estimated) ? ESTIMATES : "";
  return grids[shownTable].show(columns, rows);
}

function show() {
  const isGone = state.status?.phase === "gone";
  const going = !isGone && isGoing(capture);
  const phase = isGone ? "" : capture?.runs_on ? "stopped" : (capture?.state ?? "");
  startButton.disabled = inputById("capture-subject").disabled = going || isGone;
  byId("live-tabs").hidden = Boolean(capture?.request.flight_recorder);
  byId("apply-filter").hidden = !going;
  for (const { command, element, states } of commandButtons) {
    element.disabled = !states.includes(phase);
    element.hidden = command === "snapshot" && !capture?.request.flight_recorder;
  }
  const offers = [
    isOnShow(capture) && openButton,
    Boolean(capture?.kept_in) && saveButton,
    ...(capture?.left_running ?? []).map(killButton),
  ];
  showStatus(capture, complaint, isGone ? [] : offers.filter((offer) => offer !== false));
  const table = liveTable();
  if (table.parentNode !== byId("live-table")) fill(byId("live-table"), table);
  showOutput(capture);
}

function showLiveTabs(chosen = shownTable) {
  shownTable = chosen;
  showTabs(
    byId("live-tabs"),
    { functions: "Functions", threads: "Threads" },
    shownTable,
    showLiveTabs,
  );
  show();
}

async function refresh() {
  if (state.tab !== "capture") return;
  const before = changes;
  const answer = state.status?.capture && (await get("capture").catch(() => null));
  if (answer?.capture && changes === before) {
    capture = answer.capture;
    followCapture(answer.capture, false);
  }
  show();
}

export function startCapture() {
  startCaptureForm();
  startPrograms(attempt);
  fill(byId("controls"), startButton, ...commandButtons.map(({ element }) => element));
  showLiveTabs();
  watch(["status", "tab", "search"], refresh);
  byId("apply-filter").onclick = () => attempt(applyFilters);
}
