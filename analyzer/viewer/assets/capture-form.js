// What to capture, and how.
import { byId, el, failure, fill, inputById, message, showTabs } from "./dom.js";
import { numberColumn } from "./figures.js";
import { Grid } from "./grid.js";
import { get, post } from "./source.js";
import { state, watch } from "./state.js";

/** @typedef {{pid: number, user: string, command: string, state: string, debugged: boolean}} Process */

const MODES = { attach: "Attach to a process", launch: "Launch a program", system: "Whole system" };
/** The fields that a saved program has. */
const SAVED = [
  "program",
  "environment",
  "cwd",
  "target",
  "method",
  "scheduler",
  "probes",
  "include",
  "exclude",
  "overhead",
  "keep",
];

const form = /** @type {HTMLFormElement} */ (byId("capture-form"));
/** @param {string} name */
export const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

let mode = "attach";
let chosenPid = 0;
/** @type {Record<string, string>[]} */
let programs = [];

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

/** @param {Promise<any>} answer */
async function showPrograms(answer, chosen = "") {
  ({ programs } = await answer);
  const select = inputById("programs");
  const options = programs.map(({ program }) => new Option(program, program));
  fill(
    select,
    el("option", "", options.length ? "Choose a saved program…" : "No saved programs"),
    ...options,
  );
  if (chosen) select.value = chosen;
}

function showMode(chosen = mode) {
  mode = chosen;
  showTabs(byId("capture-modes"), MODES, mode, showMode);
  for (const name of Object.keys(MODES)) byId(`${name}-mode`).hidden = name !== mode;
  byId("probes-field").hidden = field("method").value !== "probe";
}

function loadProgram() {
  const saved = programs.find(({ program }) => program === inputById("programs").value);
  if (!saved) return;
  for (const name of SAVED)
    field(name).value = saved[name] ?? { method: "hooks", scheduler: "auto" }[name] ?? "";
  showMode();
}

/** @param {boolean} keeps whether the form's program is in the list afterwards */
function savePrograms(keeps) {
  const own = Object.fromEntries(SAVED.map((name) => [name, field(name).value]));
  const others = programs.filter(({ program }) => program !== own.program);
  if (!own.program) return Promise.reject(new Error("Name a program first."));
  return showPrograms(
    post("programs", { programs: keeps ? [...others, own] : others }),
    keeps ? own.program : "",
  );
}

/** The body for the route capture/start. */
export function captureRequest() {
  const method = field("method").value;
  if (method === "probe" && !field("probes").value.trim())
    throw new Error("Name the functions to probe.");
  const names = ["target", "scheduler", "include", "exclude", "overhead", "keep", "path"];
  if (mode === "launch") names.push("program", "environment", "cwd");
  if (method === "probe") names.push("probes");
  return {
    ...Object.fromEntries(names.map((name) => [name, field(name).value])),
    process: mode === "attach" && chosenPid ? String(chosenPid) : "",
    system_wide: mode === "system",
    sample: method === "sample",
  };
}

/** @param {(error: unknown) => void} complain */
export function startCaptureForm(complain) {
  let isPrepared = false;
  watch(["tab", "status"], () => {
    if (isPrepared || state.tab !== "capture" || !state.status) return;
    isPrepared = true;
    field("target").value = state.status.target ?? "";
    listProcesses();
    showPrograms(get("programs")).catch(complain);
  });
  showMode();
  form.onsubmit = (event) => event.preventDefault();
  field("target").onchange =
    byId("all-processes").onchange =
    byId("refresh-processes").onclick =
      listProcesses;
  field("method").onchange = () => {
    showMode();
    if (field("method").value !== "hooks" && !inputById("all-processes").checked)
      byId("all-processes").click();
  };
  byId("programs").onchange = loadProgram;
  byId("save-program").onclick = () => savePrograms(true).catch(complain);
  byId("remove-program").onclick = () => savePrograms(false).catch(complain);
}
