// What a capture is doing or what became of it, in words, and its program's output.
import { inFormWords } from "./capture-form.js";
import { byId, el, fill } from "./dom.js";
import { endedThreads } from "./endings.js";
import { capital, counted, duration, threadName } from "./format.js";
import { state } from "./state.js";

const MAX_STACKS = 4;
/** The recorder shares the program's output. Its messages may go on in indented lines. */
const OWN_MESSAGE = /^qprof: .*\n?(?: .*\n?)*/gm;
const WARNING = /^qprof: warning: (.*)/gm;

let shown = "";

/** Whether the trace on show is this capture's. @param {Capture | null} capture */
export const isOnShow = (capture) =>
  Boolean(capture && (capture.saved || capture.kept_in)) &&
  state.status?.capture?.number === capture?.number &&
  state.status?.capture?.saved === capture?.saved &&
  state.status?.capture?.kept_in === capture?.kept_in &&
  state.status?.phase !== "reading" &&
  !state.status?.problem;

/** @param {Capture} capture */
function facts(capture) {
  const [session] = capture.figures?.sessions ?? [];
  return [
    capture.subject,
    session?.begin_ns && duration(Math.max(session.end_ns - session.begin_ns, 0)),
    session?.begin_ns && `scheduler source ${session.scheduler}`,
    session?.lost_events && `${counted(session.lost_events, "event")} lost`,
    capture.request.flight_recorder && counted(capture.snapshots.length, "snapshot"),
    capture.ending,
    capture.exit_status !== null && !capture.crashed && `exit status ${capture.exit_status}`,
    capture.runs_on && "the program runs on",
    capture.saved && `saved in ${capture.path}`,
    capture.empty && "nothing to save",
  ];
}

/** Only the trace has them. @param {Capture} capture */
function lastStacks(capture) {
  if (!state.summary || !isOnShow(capture) || (capture.ending && !capture.crashed)) return [];
  const lines = endedThreads(state.summary).map((thread) => {
    const { text, stack } = thread.ending ?? {};
    const place = stack ? `, with ${threadName(thread)} in ${stack}` : "";
    return `Process ${thread.pid} ${text}${place}`;
  });
  const more = lines.splice(MAX_STACKS).length;
  return more ? [...lines, `The timeline has ${counted(more, "more thread")}.`] : lines;
}

/** @param {Capture} capture */
function problems(capture) {
  const warnings = [...(capture.output ?? "").matchAll(WARNING)].map(([, text]) => text);
  const texts = [capture.problem, capture.save_problem, ...warnings];
  return [
    ...new Set([...texts, ...(capture.figures?.warnings ?? [])].filter(Boolean).map(inFormWords)),
    capture.kept_in && `Not saved: the trace is kept in ${capture.kept_in}`,
    ...capture.left_running.map(({ pid, subject }) => `${subject} still runs, as process ${pid}`),
    ...capture.earlier_kept_in.map((folder) => `An earlier, unsaved trace is kept in ${folder}`),
  ];
}

/** @param {Capture | null} capture @returns {[title: string, facts: unknown[]]} */
function headline(capture) {
  if (state.status?.phase === "gone")
    return ["ended", ["qprof view is not running any more. Its terminal says what was saved."]];
  if (!capture) return ["idle", ["Choose a process or a program, then Capture."]];
  return [capture.crashed ? "crashed" : capture.state, facts(capture)];
}

/**
 * @param {Capture | null} capture
 * @param {string} complaint about the last thing that the user tried
 * @param {HTMLElement[]} buttons
 */
export function showStatus(capture, complaint, buttons) {
  const [title, parts] = headline(capture);
  const lines = [complaint, ...(capture ? [...lastStacks(capture), ...problems(capture)] : [])];
  const key = JSON.stringify([title, parts, lines, buttons.map((one) => one.textContent)]);
  if (key === shown) return;
  shown = key;
  byId("capture-status").className = title;
  fill(
    byId("capture-status"),
    el("strong", "", capital(title)),
    el("span", "", parts.filter(Boolean).join(" · ")),
    ...buttons,
    ...lines.map((line) => line && el("p", "bad", line)),
  );
}

/** @param {Capture | null} capture */
export function showOutput(capture) {
  const output = byId("capture-output");
  const text = capture?.output?.replace(OWN_MESSAGE, "") ?? "";
  output.hidden = !text;
  if (output.textContent === text) return;
  output.textContent = text;
  output.scrollTop = output.scrollHeight;
}
