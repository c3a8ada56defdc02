// What a trace opens with: its worst tails, misses, locks and inversions, or else its longest
// waits and hottest functions. The findings of one incident are one card.
import { byId, el, fill } from "./dom.js";
import { capital, count, counted, duration, percent } from "./format.js";
import { nameElement, shortName } from "./names.js";
import { selectCall, selectWait } from "./selection.js";
import { asker, isOneFile } from "./source.js";
import { state, summary, update, watch } from "./state.js";

/** @type {Finding[]} */
let findings = [];
let askedFor = -1;

/** @param {Finding} finding */
const functionOf = ({ label }) => summary().functions.find((row) => row.label === label);

/** @param {Finding} finding @returns {[kind: string, subject: string, figures: string]} */
function describe(finding) {
  if (finding.kind === "lock" || finding.kind === "wait") {
    const waits = `${duration(finding.total_ns)} in ${counted(finding.count, "wait")}`;
    if (finding.kind === "lock") return ["Lock", finding.lock, `cost ${waits}`];
    const { place, thread } = finding;
    return ["Wait", place ? `${place} (${thread})` : thread, `spent ${waits}`];
  }
  const row = functionOf(finding);
  const name = row ? shortName(row) : (finding.label ?? "");
  if (finding.kind === "hot")
    return ["Hot", name, `ran for ${row?.estimated ? "≈ " : ""}${duration(finding.running_ns)}`];
  if (finding.kind === "misses") {
    const misses = `${count(finding.misses)} of ${counted(finding.cycles, "deadline")}`;
    return ["Late", name, `missed ${misses} of ${duration(finding.period_ns)}`];
  }
  const slowest = duration(finding.why.call.wall_ns);
  return ["Tail", name, `took ${slowest}, and usually ${duration(row?.p50_ns ?? 0)}`];
}

/** @param {Finding} finding */
function goTo(finding) {
  const row = functionOf(finding);
  // A finding is about the whole trace, and about the period that the trace shows.
  const whole = { range: null, tid: 0, loopOf: "", detail: "calls" };
  if (finding.kind === "hot") {
    // The sources of a distribution's libraries have relative paths, and are not at hand.
    const detail = row?.file?.startsWith("/") ? "lines" : "callers";
    return update({ ...whole, detail, fn: row?.key ?? "", call: null }, true);
  }
  const { call, late_ns } = finding.why;
  if (!row) return selectWait(call, call.wall_ns);
  if (finding.kind === "misses")
    return selectCall(row.key, call, late_ns, { ...whole, detail: "lateness" });
  if (finding.kind !== "tail" || finding.is_one_call || isOneFile || row.p99_ns >= row.max_ns)
    return selectCall(row.key, call, 0, whole);
  const tail = { tailOf: row.key, tailFrom: row.p99_ns, table: "slow" };
  update({ ...whole, ...tail, fn: row.key, call: null }, true);
}

/** @param {Finding} finding */
const causeOf = (finding) =>
  finding.kind === "hot"
    ? `${percent(finding.running_ns, finding.all_running_ns)} of all running time, without callees`
    : capital(finding.why.headline.text);

/** @param {Finding} finding */
const isInversion = (finding) => Boolean(finding.why?.priority_inversion);

/**
 * The first of an incident has the cause, and each of the others one line.
 * @param {Finding} finding @param {number} place
 */
function card(finding, place) {
  const [kind, subject, figures] = describe(finding);
  const element = el(
    "button",
    place ? "finding further" : "finding",
    el("span", "kind", kind),
    !place && isInversion(finding) && el("span", "kind bad", "Priority inversion"),
    nameElement(subject),
    ` ${figures}`,
    !place && el("div", "quiet", causeOf(finding)),
  );
  element.title = `${subject} ${figures}\n${causeOf(finding)}`;
  element.onclick = () => goTo(finding);
  return element;
}

/** An inversion is the surest fault, and a lock is the cause of the rest. @param {Finding} finding */
const rank = (finding) => 2 * Number(!isInversion(finding)) + Number(finding.kind !== "lock");

function incidents() {
  /** @type {Map<number | Finding, Finding[]>} */
  const groups = new Map();
  for (const finding of findings) {
    const key = finding.incident ?? finding;
    groups.set(key, [...(groups.get(key) ?? []), finding]);
  }
  return [...groups.values()]
    .map((group) => group.sort((a, b) => rank(a) - rank(b)))
    .sort(([a], [b]) => Number(isInversion(b)) - Number(isInversion(a)));
}

function show() {
  const isShown = findings.length > 0 && state.findings && !state.fn;
  byId("findings").hidden = !isShown;
  byId("findings-button").hidden = isShown || !findings.length;
}

/** @param {{findings: Finding[]}} answer */
function take(answer) {
  ({ findings } = answer);
  const cards = incidents().map((group) => el("div", "incident", ...group.map(card)));
  fill(byId("findings-list"), ...cards);
  show();
}

const ask = asker("findings", take, () => take({ findings: [] }));

/** They read the trace again, which should not hold up the index. */
function follow() {
  const isReady = isOneFile || state.status?.phase === "ready";
  if (!state.summary || !isReady || askedFor === state.trace) return;
  askedFor = state.trace;
  ask({});
}

function forget() {
  ask(null);
  take({ findings: [] });
}

export function startFindings() {
  watch(["trace"], forget);
  watch(["summary", "status"], follow);
  watch(["fn", "findings"], show);
  byId("findings-close").onclick = () => update({ findings: false });
  byId("findings-button").onclick = () =>
    update({ tab: "timeline", findings: true, fn: "", call: null }, true);
}
