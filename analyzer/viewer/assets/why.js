// The answer of `qprof why` for the selected call.
import { byId, closeButton, el, failure, fill, message } from "./dom.js";
import { STATES } from "./drawing.js";
import { stateBar, withSwatch } from "./figures.js";
import { capital, count, duration, instant, percent, threadName } from "./format.js";
import { MAX_CAUSES } from "./layout.js";
import { asker } from "./source.js";
import { chosenFunction, state, summary, update, watch } from "./state.js";

const panel = byId("why");
let lastAsked = "";

/** @param {...Child} content */
function show(...content) {
  const title = `Why ${chosenFunction()?.label} took ${duration(state.call?.duration ?? 0)}`;
  fill(
    panel,
    el(
      "h2",
      "",
      title,
      closeButton(() => update({ call: null })),
    ),
    ...content,
  );
}

/** @param {Place} place */
function stackLine({ stack, thread, tid, estimated }, lead = "") {
  const callers = stack.slice(0, -1);
  const shown = callers.length > 6 ? [callers[0], "…", ...callers.slice(-4)] : callers;
  const who = lead + (tid ? threadName({ name: thread, tid }) : "") + (stack.length ? ": " : "");
  return el(
    "div",
    "stack",
    who,
    estimated && "~",
    shown.map((name) => `${name} › `).join(""),
    el("b", "", stack.at(-1)),
  );
}

/** @param {Why["causes"][number]} cause @param {number} whole */
const causeCard = (cause, whole) =>
  el(
    "li",
    "",
    el(
      "span",
      "share",
      el("b", "", duration(cause.ns)),
      el("span", "quiet", ` ${percent(cause.ns, whole)}`),
    ),
    capital(cause.text),
    cause.preemption && el("div", "quiet", cause.preemption.text),
    ...cause.through.slice(1).map((place) => stackLine(place, "through ")),
    cause.stack.length > 0 && stackLine(cause),
  );

/** @param {Why} why */
function explain(why) {
  const { call, median, causes, headline } = why;
  const thread = threadName(summary().threads[state.call?.thread ?? 0]);
  const number = `Call ${count(call.number)} of ${count(why.calls)} · ${thread}`;
  const split = STATES.filter((name) => call[`${name}_ns`]).map((name) =>
    withSwatch(name, `${capital(name)} ${duration(call[`${name}_ns`])}`),
  );
  show(
    el("div", "quiet", `${number} · at ${instant(call.begin_ns)}`),
    Object.keys(call.tags).length > 0 &&
      el(
        "div",
        "split tags",
        ...Object.entries(call.tags).map(([name, value]) =>
          el("span", "", `${name} `, el("b", "", value)),
        ),
      ),
    stateBar(call),
    el("div", "split", ...split),
    median &&
      median.wall_ns !== call.wall_ns &&
      el("p", "", `The median call takes ${duration(median.wall_ns)}.`),
    headline.ns > 0 &&
      el(
        "p",
        "headline",
        el("b", "", `Largest cause, ${percent(headline.ns, call.wall_ns)}: `),
        `${headline.text}.`,
      ),
    why.priority_inversion && el("p", "flag", "Priority inversion"),
    el(
      "ol",
      "causes",
      ...causes.slice(0, MAX_CAUSES).map((cause) => causeCard(cause, call.wall_ns)),
    ),
    causes.length > MAX_CAUSES &&
      el("p", "quiet", `And ${count(causes.length - MAX_CAUSES)} smaller causes.`),
    // The summary's first sentences repeat the above.
    ...[...why.summary.filter((text) => text.startsWith("Priority")), ...why.notes].map((note) =>
      el("p", "quiet", note),
    ),
  );
  update({ why });
}

const ask = asker("why", explain, (error) => show(failure(error)));

function follow() {
  const { call } = state;
  const row = chosenFunction();
  const thread = call && state.summary?.threads[call.thread];
  const { hosts } = state.summary ?? { hosts: [] };
  const query =
    call && row && thread
      ? {
          label: row.label,
          caller_tid: thread.tid,
          at: call.begin,
          host: hosts.length > 1 ? hosts[thread.host] : null,
        }
      : null;
  if (JSON.stringify(query) === lastAsked) return;
  lastAsked = JSON.stringify(query);
  panel.hidden = !query;
  update({ why: null });
  const estimate = "This stretch is estimated from samples. Only a recorded call can be explained.";
  if (query) show(message(row?.estimated ? estimate : "Following the waits…"));
  ask(row?.estimated ? null : query);
}

export function startWhy() {
  watch(["call", "fn", "summary"], follow);
}
