// What to capture, and how.
import { byId, failure, fill, inputById, message, sentence, showTabs } from "./dom.js";
import { numberColumn } from "./figures.js";
import { Grid } from "./grid.js";
import { withFields } from "./options.js";
import { post } from "./source.js";
import { state, watch } from "./state.js";

/** @typedef {{pid: number, user: string, command: string, state: string, debugged: boolean}} Process */

const MODES = { attach: "Attach to a process", launch: "Launch a program", system: "Whole system" };
/** The fields that always apply, and go to the server as they are. */
const COMMON = [
  ...["target", "scheduler", "include", "exclude"],
  ...["overhead", "keep", "min_duration", "buffer_size"],
];
const OF_LAUNCH = ["program", "environment", "cwd"];
const TRIGGERS = ["slower_than", "late", "max_snapshots"];
/** The fields that a saved program has. */
export const SAVED = [...COMMON, ...OF_LAUNCH, ...TRIGGERS, "method", "probes", "recorder"];
/** @type {Record<string, string>} */
const DEFAULTS = { method: "hooks", scheduler: "auto", recorder: "live" };

const form = /** @type {HTMLFormElement} */ (byId("capture-form"));
/** @param {string} name */
export const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** A message of the recorder's, in the form's terms. @param {unknown} error */
export const inFormWords = (error) =>
  sentence(withFields(error instanceof Error ? error.message : String(error), form));

let mode = "attach";
let chosenPid = 0;
/** The capture that the form was last brought into line with. @type {Capture | null} */
let followed = null;

/** @type {Grid<Process>} */
const processGrid = new Grid("Processes", {
  sortBy: "PID",
  choose: (row) => void (chosenPid = row.pid),
  isChosen: (row) => row.pid === chosenPid,
});

async function listProcesses() {
  const list = byId("processes");
  chosenPid = 0;
  fill(list, message("Looking…"));
  try {
    /** @type {{processes: Process[]}} */
    const { processes } = await post("processes", {
      target: field("target").value,
      all: inputById("all-processes").checked,
    });
    /** @type {Column<Process>[]} */
    const columns = [
      numberColumn("PID", (row) => row.pid, String),
      { title: "Command", value: (row) => row.command },
      { title: "User", width: 76, value: (row) => row.user },
      { title: "State", width: 86, value: (row) => row.state + (row.debugged ? ", debugged" : "") },
    ];
    const hint =
      "No process has libqprof.so loaded.\nLink one with -lqprof, launch one, or sample any process.";
    fill(list, processes.length ? processGrid.show(columns, processes) : message(hint));
  } catch (error) {
    fill(list, failure(error));
  }
}

function showMode(chosen = mode) {
  mode = chosen;
  showTabs(byId("capture-modes"), MODES, mode, showMode);
  for (const name of Object.keys(MODES)) byId(`${name}-mode`).hidden = name !== mode;
  byId("probes-field").hidden = field("method").value !== "probe";
  byId("triggers").hidden = field("recorder").value !== "flight";
}

/** @param {Record<string, unknown>} values */
export function fillForm(values, chosenMode = mode) {
  for (const name of SAVED) field(name).value = String(values[name] ?? DEFAULTS[name] ?? "");
  showMode(chosenMode);
}

/**
 * Shows what a capture was started with, as after a reload, and the filters that it has now.
 * @param {Capture} capture
 * @param {boolean} isOwn whether it was just started from this form
 */
export function followCapture(capture, isOwn) {
  const { request, number } = capture;
  if (number === followed?.number) {
    for (const name of ["include", "exclude"])
      if (request[name] !== followed.request[name]) field(name).value = String(request[name]);
  } else if (!isOwn) {
    const method = request.sample ? "sample" : request.probes ? "probe" : "hooks";
    fillForm(
      { ...request, method, recorder: request.flight_recorder ? "flight" : "live" },
      request.system_wide ? "system" : capture.launched ? "launch" : "attach",
    );
    field("path").value = String(request.path ?? "");
  }
  followed = capture;
}

/** The body for the route capture/start. */
export function captureRequest() {
  const method = field("method").value;
  if (method === "probe" && !field("probes").value.trim())
    throw new Error("Name the functions to probe.");
  const isFlight = field("recorder").value === "flight";
  const names = [...COMMON, "path"];
  if (mode === "launch") names.push(...OF_LAUNCH);
  if (method === "probe") names.push("probes");
  if (isFlight) names.push(...TRIGGERS);
  return {
    ...Object.fromEntries(names.map((name) => [name, field(name).value])),
    process: mode === "attach" && chosenPid ? String(chosenPid) : "",
    system_wide: mode === "system",
    sample: method === "sample",
    flight_recorder: isFlight,
  };
}

export function startCaptureForm() {
  let isPrepared = false;
  watch(["tab", "status"], () => {
    if (isPrepared || state.tab !== "capture" || !state.status) return;
    isPrepared = true;
    field("target").value = String(
      state.status.capture?.request.target ?? state.status.target ?? "",
    );
    listProcesses();
  });
  showMode();
  form.onsubmit = (event) => event.preventDefault();
  field("target").onchange =
    byId("all-processes").onchange =
    byId("refresh-processes").onclick =
      listProcesses;
  field("recorder").onchange = () => showMode();
  field("method").onchange = () => {
    showMode();
    if (field("method").value !== "hooks" && !inputById("all-processes").checked)
      byId("all-processes").click();
  };
}
