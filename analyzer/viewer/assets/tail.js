// The selected tail of a function: its causes beside those of typical calls, and its calls.
import { byId, closeButton, el, fill, greatest, sentence } from "./dom.js";
import { numberColumn, stateBar, timeColumn } from "./figures.js";
import { capital, count, counted, duration, instant, percent, threadName } from "./format.js";
import { Grid } from "./grid.js";
import { MAX_CAUSES } from "./layout.js";
import { nameElement, shortName } from "./names.js";
import { tailAnswer } from "./scoped.js";
import { selectCall } from "./selection.js";
import { chosenFunction, chosenTail, state, update, watch } from "./state.js";
import { stackLine } from "./why.js";

const panel = byId("tail");

/** @param {() => void} again */
const askTail = (again) =>
  tailAnswer.get(again, { label: chosenFunction()?.label, slower_than: chosenTail() });

/** @param {string} title @param {Node} bar @param {number} ns */
const meanLine = (title, bar, ns) =>
  el("div", "mean", el("span", "quiet", title), el("div", "", bar), duration(ns));

/** @param {Tail} tail */
function compareStates({ total, explained, typical }) {
  const slow_ns = total.wall_ns / explained;
  return [
    meanLine("Slow", stateBar(total), slow_ns),
    typical.calls > 0 &&
      meanLine(
        "Typical",
        stateBar(typical, Math.max(slow_ns * typical.calls, typical.wall_ns)),
        typical.wall_ns / typical.calls,
      ),
  ];
}

/** @param {Tail} tail */
function causeCards({ causes, explained, typical }) {
  const longest = greatest(causes, (cause) => Math.max(cause.ns / explained, cause.typical_ns));
  /** @param {string} title @param {number} ns */
  const line = (title, ns) => {
    const bar = el("div", `change ${title.toLowerCase()}`);
    bar.style.width = `${(100 * ns) / longest}%`;
    return meanLine(title, bar, ns);
  };
  return causes
    .slice(0, MAX_CAUSES)
    .map((cause) =>
      el(
        "li",
        "",
        el("span", "share quiet", `in ${counted(cause.calls, "call")}`),
        capital(cause.text),
        line("Slow", cause.ns / explained),
        typical.calls > 0 && line("Typical", cause.typical_ns),
        cause.stack.length > 0 && stackLine(cause),
      ),
    );
}

/** @param {Tail} tail @returns {Child[]} */
function explain(tail) {
  const { explained, selected, causes } = tail;
  const others = selected - explained;
  return [
    el("div", "quiet", `${count(explained)} of ${counted(selected, "call")} · means of one call`),
    ...compareStates(tail),
    el("p", "headline", capital(tail.headline.text)),
    tail.priority_inversion && el("p", "flag", "Priority inversion"),
    ...tail.common_tags.map(({ name, value, slow_calls, other_calls }) =>
      el(
        "p",
        "tags",
        el("b", "", `${name} = ${value}`),
        ` in ${percent(slow_calls, explained)} of the slow calls, and `,
        `${percent(other_calls, others)} of the others.`,
      ),
    ),
    el("ol", "causes", ...causeCards(tail)),
    causes.length > MAX_CAUSES &&
      el("p", "quiet", `And ${count(causes.length - MAX_CAUSES)} smaller causes.`),
    ...tail.notes.map((note) => el("p", "quiet", sentence(note))),
  ];
}

function showPanel() {
  const row = chosenFunction();
  panel.hidden = !chosenTail() || state.call !== null;
  if (!row || panel.hidden) return;
  const tail = askTail(showPanel);
  const close = closeButton(() => update({ tailOf: "", tailFrom: 0 }, true));
  const title = el(
    "span",
    "",
    "Why ",
    nameElement(shortName(row)),
    ` takes over ${duration(chosenTail())}`,
  );
  fill(panel, el("h2", "", title, close), ...(tail ? explain(tail) : [tailAnswer.excuse()]));
}

/** @type {Grid<ListedCall>} */
const callGrid = new Grid("Slow calls", {
  sortBy: "Wall",
  choose: (call) => selectCall(state.fn, call),
  isChosen: (call) => call.begin_ns === state.call?.begin,
});

/** @param {ListedCall} call */
const tagsOf = ({ tags }) =>
  Object.entries(tags)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");

/** @param {() => void} again */
export function slowCallTable(again) {
  const tail = askTail(again);
  if (!tail) return tailAnswer.excuse();
  const calls = tail.slowest;
  if (calls.length < tail.explained)
    byId("table-note").textContent = `The slowest ${count(calls.length)}`;
  const longest = greatest(calls, (call) => call.wall_ns);
  return callGrid.show(
    [
      numberColumn("Call", (call) => call.number, count, 64),
      timeColumn("Wall", (call) => call.wall_ns),
      { title: "", width: 70, value: () => "", show: (call) => stateBar(call, longest) },
      ...(calls.some(tagsOf) ? [{ title: "Tags", value: tagsOf }] : []),
      {
        title: "Largest cause",
        width: 330,
        value: (call) => capital(call.cause?.text ?? ""),
      },
      numberColumn("At", (call) => call.begin_ns, instant, 100),
      { title: "Thread", value: ({ thread, tid }) => threadName({ name: thread, tid }) },
    ],
    calls,
  );
}

export function startTail() {
  watch(["summary", "fn", "call", "tailOf", "tailFrom", "range", "tid"], showPanel);
}
