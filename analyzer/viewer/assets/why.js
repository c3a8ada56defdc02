// The answer of `qprof why` for the selected call.
import { byId, closeButton, el, failure, fill, message } from "./dom.js";
import { STATES } from "./drawing.js";
import { stateBar, withSwatch } from "./figures.js";
import { capital, count, duration, instant, percent, threadName } from "./format.js";
import { givenLengths } from "./lateness.js";
import { LEAST_SHARE, MAX_CAUSES } from "./layout.js";
import { nameElement, shortName, stackParts } from "./names.js";
import { asker } from "./source.js";
import {
  ABOUT,
  callInRange,
  chosenFunction,
  scope,
  state,
  summary,
  update,
  watch,
} from "./state.js";

const MAX_WAITS = 4;

const panel = byId("why");
let lastAsked = "";

/** @param {number} ns @param {...Child} content */
function show(ns, ...content) {
  const close = closeButton(() => update({ call: null }, true));
  fill(panel, el("h2", "", el("span", "", ...titleFor(ns)), close), ...content);
}

/** @param {number} ns 0 while a late start's is not known */
function titleFor(ns) {
  const row = chosenFunction();
  const { about, thread = 0 } = state.call ?? {};
  if (about === ABOUT.wait) return [`Why ${summary().threads[thread].name} waited ${duration(ns)}`];
  const late = `began ${ns ? duration(ns) : ""} late`;
  const what = about === ABOUT.late ? late : `took ${duration(ns)}`;
  return ["Why ", row && nameElement(shortName(row)), ` ${what}`];
}

/** @param {Child} content */
const showInstead = (content) =>
  show(state.call?.about === ABOUT.late ? 0 : (callInRange()?.duration ?? 0), content);

/** @param {string} lead @param {Place} place */
const stackAfter = (lead, { stack, estimated }) =>
  el("div", "stack", lead, estimated && "~", ...stackParts(stack));

/** @param {Place} place */
export function stackLine(place, lead = "") {
  const who = place.tid ? threadName({ name: place.thread, tid: place.tid }) : "";
  return stackAfter(lead + who + (place.stack.length ? ": " : ""), place);
}

/** @param {number} ns @param {number} whole */
const share = (ns, whole) =>
  el("span", "share", el("b", "", duration(ns)), el("span", "quiet", ` ${percent(ns, whole)}`));

/** @param {Why["causes"][number]} cause @param {number} whole */
export const causeCard = (cause, whole) =>
  el(
    "li",
    "",
    share(cause.ns, whole),
    el("span", "text", capital(cause.text)),
    cause.preemption && el("div", "quiet", cause.preemption.text),
    ...cause.through.slice(1).map((place) => stackLine(place, "through ")),
    cause.stack.length > 0 && stackLine(cause),
  );

/** @param {Why["waits"][number]} wait @param {number} whole */
function waitCard(wait, whole) {
  const { other } = wait;
  const isWaker = wait.kind === "wait" && wait.state === "blocked";
  return el(
    "li",
    "",
    share(wait.ns, whole),
    el("span", "text", wait.text + (wait.count > 1 ? `, ${count(wait.count)} times` : "")),
    wait.stack.length > 0 && stackAfter(`${wait.thread} in: `, wait),
    other &&
      other.stack.length > 0 &&
      stackAfter(`${other.thread} ${isWaker ? "woke it " : ""}in: `, other),
  );
}

/** @param {Why["waits"]} waits @param {number} whole */
function waitList(waits, whole) {
  const shown = waits.filter(({ ns }) => ns >= LEAST_SHARE * whole).slice(0, MAX_WAITS);
  const cards = shown.map((wait) => waitCard(wait, whole));
  return shown.length ? [el("h3", "", "How it waited"), el("ol", "waits", ...cards)] : [];
}

/** @param {Why["causes"]} causes @param {number} whole */
function causeList(causes, whole) {
  const rest = causes.slice(MAX_CAUSES);
  const restNs = rest.reduce((sum, { ns }) => sum + ns, 0);
  return [
    causes.length > 0 && el("h3", "", "Causes"),
    el("ol", "causes", ...causes.slice(0, MAX_CAUSES).map((cause) => causeCard(cause, whole))),
    rest.length > 0 &&
      el("p", "quiet", `And ${duration(restNs)} in ${count(rest.length)} smaller.`),
  ];
}

/** A sentence of the summary, bold up to its colon. @param {string} text */
function headline(text) {
  const end = text.indexOf(": ") + 1;
  return el("p", "headline", el("b", "", text.slice(0, end)), text.slice(end));
}

/** @param {Why} why */
function explain(why) {
  const { call, median, causes, waits } = why;
  const thread = threadName(summary().threads[state.call?.thread ?? 0]);
  const number = call.number
    ? `Call ${count(call.number)} of ${count(why.calls)} · ${thread}`
    : thread;
  // A late start is the time before the call, whose own states tell nothing of it.
  const isLate = why.late_ns !== undefined;
  const whole = why.late_ns ?? call.wall_ns;
  const split = STATES.filter((name) => call[`${name}_ns`]).map((name) =>
    withSwatch(name, `${capital(name)} ${duration(call[`${name}_ns`])}`),
  );
  // The first sentence has what the heading has.
  const sentences = why.summary.slice(1);
  const isAdvice = (/** @type {string} */ text) => text.startsWith("Priority inversion");
  const ownWarnings = why.warnings.filter((text) => !summary().warnings.includes(text));
  show(
    whole,
    el("div", "quiet", `${number} · at ${instant(call.begin_ns)}`),
    callInRange()?.range && el("div", "quiet", "Counted and explained within the range."),
    Object.keys(call.tags).length > 0 &&
      el(
        "div",
        "split tags",
        ...Object.entries(call.tags).map(([name, value]) =>
          el("span", "", `${name} `, el("b", "", value)),
        ),
      ),
    !isLate && stateBar(call),
    !isLate && el("div", "split", ...split),
    !isLate &&
      median &&
      median.wall_ns !== call.wall_ns &&
      el("p", "", `The median call takes ${duration(median.wall_ns)}.`),
    ...sentences.filter((text) => !isAdvice(text)).map(headline),
    why.priority_inversion && el("p", "flag", "Priority inversion"),
    ...waitList(waits, whole),
    ...causeList(causes, whole),
    ...[...sentences.filter(isAdvice), ...why.notes, ...ownWarnings].map((note) =>
      el("p", "quiet", note),
    ),
  );
  update({ why });
}

/** By what the chosen call is about. */
const askers = ["why", "why/late", "why/wait"].map((route) =>
  asker(route, explain, (error) => showInstead(failure(error))),
);

function question() {
  const call = callInRange();
  const row = chosenFunction();
  const thread = call && state.summary?.threads[call.thread];
  if (!call || !thread) return null;
  const { hosts } = summary();
  const host = hosts.length > 1 ? hosts[thread.host] : null;
  const moment = { caller_tid: thread.tid, at: call.begin, host };
  if (call.about === ABOUT.wait) return moment;
  if (!row) return null;
  if (call.about === ABOUT.late)
    return { ...moment, ...scope(), label: row.label, period: givenLengths().period };
  const [begin, end] = call.range ?? [];
  return { ...moment, label: row.label, length: call.duration, begin, end };
}

function follow() {
  const query = question();
  if (JSON.stringify(query) === lastAsked) return;
  lastAsked = JSON.stringify(query);
  panel.hidden = !query;
  update({ why: null });
  const about = state.call?.about ?? 0;
  const isEstimate = !about && chosenFunction()?.estimated;
  const estimate =
    "This stretch is estimated from samples. Only a recorded call, or a wait in the " +
    "thread's strip, can be explained.";
  if (query) showInstead(message(isEstimate ? estimate : "Following the waits…"));
  askers.forEach((ask, number) => ask(number === about && !isEstimate ? query : null));
}

export function startWhy() {
  watch(["call", "fn", "range", "tid", "loopOf", "period", "summary"], follow);
}
