// What a trace opens with: its worst tails, misses, locks and inversions.
import { byId, el, fill } from "./dom.js";
import { capital, count, counted, duration } from "./format.js";
import { shortName } from "./names.js";
import { selectCall, selectWait } from "./selection.js";
import { asker, isOneFile } from "./source.js";
import { state, summary, update, watch } from "./state.js";

/** @type {Finding[]} */
let findings = [];
let askedFor = -1;

/** @param {Finding} finding */
const functionOf = ({ label }) => summary().functions.find((row) => row.label === label);

/** @param {Finding} finding @returns {[kind: string, text: string]} */
function describe(finding) {
  if (finding.kind === "lock") {
    const waits = counted(finding.count, "wait");
    return ["Lock", `${duration(finding.total_ns)} in ${waits} for ${finding.lock}`];
  }
  const row = functionOf(finding);
  const name = row ? shortName(row) : finding.label;
  if (finding.kind === "misses") {
    const misses = `${count(finding.misses)} of ${counted(finding.cycles, "deadline")}`;
    return ["Late", `${name} missed ${misses} of ${duration(finding.period_ns)}`];
  }
  const slowest = duration(finding.why.call.wall_ns);
  return ["Tail", `${name} took ${slowest}, and usually ${duration(row?.p50_ns ?? 0)}`];
}

/** @param {Finding} finding */
function goTo(finding) {
  const { call, late_ns } = finding.why;
  const row = functionOf(finding);
  if (!row) return selectWait(call, call.wall_ns);
  // A finding is about the whole trace, and about the period that the trace shows.
  const whole = { range: null, tid: 0, loopOf: "", detail: "calls" };
  if (finding.kind === "misses")
    return selectCall(row.key, call, late_ns, { ...whole, detail: "lateness" });
  if (finding.kind !== "tail" || finding.is_one_call || isOneFile || row.p99_ns >= row.max_ns)
    return selectCall(row.key, call, 0, whole);
  const tail = { tailOf: row.key, tailFrom: row.p99_ns, table: "slow" };
  update({ ...whole, ...tail, fn: row.key, call: null }, true);
}

/** @param {Finding} finding */
function card(finding) {
  const [kind, text] = describe(finding);
  const { priority_inversion, headline } = finding.why;
  const element = el(
    "button",
    "finding",
    el("span", "kind", kind),
    priority_inversion && el("span", "kind bad", "Priority inversion"),
    text,
    el("div", "quiet", capital(headline.text)),
  );
  element.onclick = () => goTo(finding);
  return element;
}

function show() {
  const isShown = findings.length > 0 && state.findings && !state.fn;
  byId("findings").hidden = !isShown;
  byId("findings-button").hidden = isShown || !findings.length;
}

/** An inversion is the surest fault, so it comes first. @param {{findings: Finding[]}} answer */
function take(answer) {
  const rank = (/** @type {Finding} */ finding) => Number(!finding.why.priority_inversion);
  findings = [...answer.findings].sort((a, b) => rank(a) - rank(b));
  fill(byId("findings-list"), ...findings.map(card));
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
