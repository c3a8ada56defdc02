// The controls of a capture, its status and its live tables.
import { captureRequest, field, startCaptureForm } from "./capture-form.js";
import { button, byId, el, fill, inputById, message, sentence, showTabs } from "./dom.js";
import { numberColumn, stateColumns, timeColumn } from "./figures.js";
import { capital, count, counted, duration, threadName } from "./format.js";
import { Grid } from "./grid.js";
import { get, post } from "./source.js";
import { matchesSearch, state, update, watch } from "./state.js";

/** The states in which each command makes sense. */
const COMMANDS = {
  suspend: ["recording"],
  resume: ["suspended"],
  stop: ["recording", "suspended"],
  detach: ["starting", "recording", "suspended"],
  kill: ["recording", "suspended", "stopped"],
};
const HINTS = {
  suspend: "Pause the recording of functions",
  resume: "Go on recording",
  stop: "End the recording and open the trace",
  detach: "End the recording and let go of the program, which runs on",
  kill: "End the program with SIGKILL, and open the trace",
};

/** @type {Capture | null} */
let capture = null;
let complaint = "";
let lastCommand = "";
let shownTable = "functions";
let shownStatus = "";
/** @type {Record<string, Grid<LiveRow>>} */
const grids = {
  functions: new Grid("Live functions", { sortBy: "Total" }),
  threads: new Grid("Live threads", { sortBy: "Running" }),
};

/** @param {Capture | null | undefined} some */
export const isGoing = (some) =>
  Boolean(some && some.state !== "finished" && some.state !== "failed");

/** @param {unknown} error */
function complain(error) {
  complaint = sentence(error);
  show();
}

/** @param {string} route @param {() => object} body */
async function send(route, body) {
  try {
    ({ capture } = await post(`capture/${route}`, body()));
    complaint = "";
    if (state.status && isGoing(capture)) update({ status: { ...state.status, capture } });
    show();
  } catch (error) {
    complain(error);
  }
}

const startButton = button("● Capture", () => send("start", captureRequest), "primary");
const saveButton = button("Save under the name in the form", () =>
  send("save", () => ({ path: field("path").value })),
);
const openButton = button("Open the timeline", () => update({ tab: "timeline" }, true));
const commandButtons = Object.entries(COMMANDS).map(([command, states]) => {
  const element = button(
    capital(command),
    () => send("command", () => ({ command: (lastCommand = command) })),
    command === "kill" ? "bad" : "",
  );
  element.title = HINTS[/** @type {keyof HINTS} */ (command)];
  return { element, states };
});

/** @param {Capture} now */
function describe(now) {
  const [session] = now.figures?.sessions ?? [];
  return [
    now.subject,
    session?.begin_ns && duration(Math.max(session.end_ns - session.begin_ns, 0)),
    session?.begin_ns && `scheduler source ${session.scheduler}`,
    session?.lost_events && `${counted(session.lost_events, "event")} lost`,
    now.exit_status !== null && `exit status ${now.exit_status}`,
    now.saved && `saved in ${now.path}`,
  ];
}

function showStatus() {
  const facts = capture ? describe(capture) : ["Choose a process or a program, then Capture."];
  const problems = [complaint, capture?.problem, ...(capture?.figures?.warnings ?? [])];
  const isShown = state.status?.capture?.state === "finished" && state.status.phase !== "reading";
  const key = JSON.stringify([capture?.state, facts, problems, isShown]);
  if (key === shownStatus) return;
  shownStatus = key;
  byId("capture-status").className = capture?.state ?? "";
  fill(
    byId("capture-status"),
    el("strong", "", capital(capture?.state ?? "idle")),
    el("span", "", facts.filter(Boolean).join(" · ")),
    ...problems.map((problem) => problem && el("span", "bad", sentence(problem))),
    isShown && openButton,
    capture?.state === "finished" && !capture.saved && saveButton,
  );
}

function liveTable() {
  const isOfThreads = shownTable === "threads";
  const rows = (capture?.figures?.[isOfThreads ? "threads" : "functions"] ?? []).filter((row) =>
    matchesSearch(row.name),
  );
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
      : { title: "Function", value: (row) => row.name },
    numberColumn("Calls/s", (row) => row.per_second.calls, count, 96),
    numberColumn("Calls", (row) => row.calls, count, 104),
    timeColumn("Total", (row) => row.total.wall_ns),
    ...stateColumns(rows, (row) => row.total),
    isOfThreads
      ? { title: "Now in", width: 150, value: (row) => row.function ?? "" }
      : timeColumn("Max", (row) => row.max_ns),
  ];
  return grids[shownTable].show(columns, rows);
}

function show() {
  const going = isGoing(capture);
  const runsOn = capture?.state === "finished" && capture.launched && capture.exit_status === null;
  const phase = runsOn && lastCommand === "stop" ? "stopped" : (capture?.state ?? "");
  startButton.disabled = inputById("capture-subject").disabled = going;
  byId("apply-filter").hidden = !going;
  for (const { element, states } of commandButtons) element.disabled = !states.includes(phase);
  showStatus();
  const table = liveTable();
  if (table.parentNode !== byId("live-table")) fill(byId("live-table"), table);
  const output = byId("capture-output");
  output.hidden = !capture?.output;
  if (output.textContent === (capture?.output ?? "")) return;
  output.textContent = capture?.output ?? "";
  output.scrollTop = output.scrollHeight;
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
  if (state.tab !== "capture" || !state.status?.capture) return;
  ({ capture } = await get("capture").catch(() => ({ capture })));
  show();
}

export function startCapture() {
  startCaptureForm(complain);
  fill(byId("controls"), startButton, ...commandButtons.map(({ element }) => element));
  showLiveTabs();
  watch(["status", "tab", "search"], refresh);
  byId("apply-filter").onclick = async () => {
    for (const command of ["include", "exclude"])
      await send("command", () => ({ command, patterns: field(command).value }));
  };
}
