// A periodic function's cycles over time: how long after it was due each began and ended.
import { button, el, fill, greatest } from "./dom.js";
import { box, color, oncePerFrame, prepare, timeTicks } from "./drawing.js";
import { addTooltip } from "./figures.js";
import { count, counted, duration, instant, parseDuration } from "./format.js";
import { periodsAnswer } from "./scoped.js";
import { selectCall } from "./selection.js";
import { ABOUT, state, update, watch, wholeSpan } from "./state.js";

const [LEFT, TOP, RIGHT, BOTTOM] = [62, 10, 14, 22];
const REACH = 14;

const canvas = el("canvas", "plot");
canvas.id = "lateness";
canvas.role = "img";
canvas.ariaLabel = "How late each cycle began and ended, and the deadline";
const body = el("div", "fill");
const verdict = el("span", "verdict");
const inputs = { period: lengthInput("period"), deadline: lengthInput("deadline") };
const pane = el(
  "div",
  "fill",
  body,
  el(
    "div",
    "slowest",
    el("label", "quiet", "Period ", inputs.period),
    el("label", "quiet", "Deadline ", inputs.deadline),
    verdict,
  ),
);
/** @type {Periods | null} */
let periods = null;

/** @param {"period" | "deadline"} key */
function lengthInput(key) {
  const input = el("input", "length");
  input.onchange = () => {
    const ns = parseDuration(input.value);
    input.setCustomValidity(ns === null ? "Type a time such as 2.5ms, or nothing." : "");
    if (ns === null) input.reportValidity();
    else update({ ...givenLengths(), [key]: ns, loopOf: state.fn });
  };
  return input;
}

/** What the user typed holds for one function. 0 is what the trace shows. */
export const givenLengths = () =>
  state.loopOf === state.fn
    ? { period: state.period, deadline: state.deadline }
    : { period: 0, deadline: 0 };

/** @param {Cycle} cycle */
const lengthOf = (cycle) => cycle.end_ns - cycle.begin_ns;

/** What the deadline applies to. @param {Cycle} cycle */
const heightOf = (cycle) => cycle.late_ns + (periods?.deadline_is_for_start ? 0 : lengthOf(cycle));

/** Heights are square roots, so that the deadline shows beside a miss of a hundred periods. */
function scales({ plotted, deadline_ns } = /** @type {Periods} */ (periods)) {
  const [right, bottom] = [canvas.clientWidth - RIGHT, canvas.clientHeight - BOTTOM];
  const span = state.range ?? wholeSpan();
  const most = 1.2 * Math.max(greatest(plotted, heightOf), deadline_ns);
  return {
    ...{ span, right, bottom, most },
    x: (/** @type {number} */ time) =>
      LEFT + 5 + (Math.max(time - span[0], 0) * (right - LEFT - 10)) / (span[1] - span[0]),
    y: (/** @type {number} */ ns) => bottom - Math.sqrt(ns / most) * (bottom - TOP),
  };
}

/** @param {CanvasRenderingContext2D} pen @param {ReturnType<scales>} at */
function paintAxes(pen, at) {
  let lastY = at.bottom;
  pen.textAlign = "right";
  for (let power = 1; power < at.most; power *= 10)
    for (const ns of [power, 2 * power, 5 * power]) {
      const y = Math.round(at.y(ns));
      if (y < TOP || lastY - y < 16) continue;
      lastY = y;
      box(pen, color("grid"), LEFT, y, at.right - LEFT, 1);
      pen.fillStyle = color("quiet");
      pen.fillText(duration(ns).replace(/\.0+ /, " "), LEFT - 6, y);
    }
  pen.textAlign = "center";
  box(pen, color("line"), LEFT, at.bottom, at.right - LEFT, 1);
  pen.fillStyle = color("quiet");
  for (const { time, text } of timeTicks(at.span, at.right - LEFT))
    if (at.x(time) < at.right - 20) pen.fillText(text, at.x(time), at.bottom + 11);
}

/** @param {CanvasRenderingContext2D} pen @param {ReturnType<scales>} at @param {Cycle} cycle */
function paintCycle(pen, at, cycle) {
  const [x, start, top] = [at.x(cycle.begin_ns), at.y(cycle.late_ns), at.y(heightOf(cycle))];
  const ink = color(cycle.missed ? "bad" : "accent");
  pen.globalAlpha = cycle.missed ? 0.6 : 0.25;
  box(pen, ink, x - 0.5, top, 1, start - top);
  pen.globalAlpha = 1;
  const size = cycle.missed ? 6 : 2;
  box(pen, ink, x - size / 2, start - size / 2, size, size);
  if (cycle.missed) box(pen, ink, x - 4, top - 1, 8, 2);
  if (cycle.begin_ns !== state.call?.begin) return;
  pen.strokeStyle = color("lit");
  pen.lineWidth = 2;
  pen.strokeRect(x - 7, top - 7, 14, start - top + 14);
}

const redraw = oncePerFrame(() => {
  if (!periods || !canvas.clientWidth || canvas.clientHeight < TOP + BOTTOM) return;
  const pen = prepare(canvas);
  const at = scales();
  paintAxes(pen, at);
  for (const cycle of periods.plotted) paintCycle(pen, at, cycle);
  const y = Math.round(at.y(periods.deadline_ns));
  box(pen, color("bad"), LEFT, y, at.right - LEFT, 1);
  pen.textAlign = "left";
  const missed = `${count(periods.misses)} missed`;
  const text = `deadline ${duration(periods.deadline_ns)}, ${missed}`;
  // The misses have its colour and lie just where it does.
  Object.assign(pen, { strokeStyle: color("page"), lineWidth: 4, lineJoin: "round" });
  pen.strokeText(text, LEFT + 4, y - 9);
  pen.fillText(text, LEFT + 4, y - 9);
  const worst = worstOf(periods);
  // For those who cannot see the canvas, such as tests.
  canvas.dataset.worst = [at.x(worst.begin_ns), at.y(heightOf(worst))].map(Math.round).join();
});

/** @param {Periods} loop */
const worstOf = ({ plotted }) => plotted.reduce((a, b) => (heightOf(b) > heightOf(a) ? b : a));

/** @param {MouseEvent} event */
function cycleAt({ offsetX, offsetY }) {
  const at = scales();
  let [nearest, least] = [/** @type {Cycle | null} */ (null), REACH];
  for (const cycle of periods?.plotted ?? []) {
    const up = Math.max(at.y(heightOf(cycle)) - offsetY, offsetY - at.y(cycle.late_ns), 0);
    const distance = Math.hypot(at.x(cycle.begin_ns) - offsetX, up);
    if (distance < least) [nearest, least] = [cycle, distance];
  }
  return nearest;
}

/** Explains its late start or the call itself, whichever took longer. @param {Cycle | null} cycle */
function goTo(cycle) {
  if (!cycle) return;
  const beganLate = 2 * cycle.late_ns > heightOf(cycle);
  selectCall(state.fn, cycle, beganLate ? cycle.late_ns : 0);
}

/** @param {Periods} loop */
function showVerdict(loop) {
  const cycle = loop.plotted.find(({ begin_ns }) => begin_ns === state.call?.begin);
  const misses = `${count(loop.misses)} of ${counted(loop.cycles, "cycle")} missed`;
  verdict.title = [loop.summary, ...loop.notes].join(" ");
  const other =
    cycle && state.call?.about === ABOUT.late
      ? button("Why so long?", () => selectCall(state.fn, cycle))
      : cycle?.late_ns
        ? button("Why so late?", () => selectCall(state.fn, cycle, cycle.late_ns))
        : button("Worst", () => goTo(worstOf(loop)));
  fill(verdict, other, el("span", loop.misses ? "bad" : "quiet", ` ${misses}`));
}

/** @param {FunctionRow} row @param {() => void} again */
export function latenessPane(row, again) {
  const given = givenLengths();
  periods = periodsAnswer.get(again, { label: row.label, ...given });
  for (const key of /** @type {const} */ (["period", "deadline"])) {
    inputs[key].placeholder = periods ? duration(periods[`${key}_ns`]) : "";
    if (parseDuration(inputs[key].value) !== given[key])
      inputs[key].value = given[key] ? duration(given[key]) : "";
  }
  delete canvas.dataset.worst;
  fill(body, periods ? canvas : periodsAnswer.excuse());
  if (periods) showVerdict(periods);
  else fill(verdict);
  redraw();
  return pane;
}

export function startLateness() {
  watch(["call", "theme"], redraw);
  watch(["call"], () => periods && showVerdict(periods));
  new ResizeObserver(redraw).observe(canvas);
  canvas.addEventListener("click", (event) => goTo(cycleAt(event)));
  addTooltip(canvas, (event) => {
    const cycle = cycleAt(event);
    canvas.style.cursor = cycle ? "pointer" : "";
    return (
      cycle && [
        el("strong", "", `Began ${duration(cycle.late_ns)} late`),
        `and took ${duration(lengthOf(cycle))}${cycle.missed ? ", missing its deadline" : ""}`,
        cycle.skipped > 0 && `${counted(cycle.skipped, "cycle")} skipped`,
        el("span", "quiet", `Call ${count(cycle.number)} at ${instant(cycle.begin_ns)}`),
      ]
    );
  });
}
