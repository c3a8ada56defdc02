// Each call of a function as a point, its duration against its time, beside their histogram.
import { button, clamp, drag, el, failure, fill, greatest, message } from "./dom.js";
import { box, color, oncePerFrame, prepare, timeTicks } from "./drawing.js";
import { addTooltip } from "./figures.js";
import { count, duration, instant, threadName } from "./format.js";
import { asker, isOneFile } from "./source.js";
import {
  around,
  callInRange,
  chosenTail,
  scope,
  state,
  summary,
  update,
  watch,
  wholeSpan,
} from "./state.js";

const [LEFT, TOP, BOTTOM, HISTOGRAM] = [62, 12, 22, 84];
const BAR_HEIGHT = 5;
const REACH = 14;

export const plotPane = el("div", "fill");
const canvas = el("canvas", "plot");
canvas.id = "plot";
canvas.role = "img";
canvas.ariaLabel = "The duration of each call over time";
/** The longest first. @type {Point[]} */
let points = [];
/** The calls that the buttons offer. @type {Point[]} */
let slowest = [];
let lastAsked = "";
/** Where the tail begins, while it is being dragged. */
let draggedTail = 0;
/** Until the calls have come, or the user has turned to something else. */
let goesToSlowest = false;

/** Durations go on a logarithmic scale. */
function scales() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const span = state.range ?? wholeSpan();
  const low = Math.log10(Math.max(points.at(-1)?.[1] ?? 1, 1) / 1.3);
  const high = Math.log10(Math.max(points[0]?.[1] ?? 1, 1) * 1.3);
  const [right, bottom] = [width - HISTOGRAM, height - BOTTOM];
  return {
    ...{ span, low, high, right, bottom },
    x: (/** @type {number} */ time) =>
      LEFT + 5 + (Math.max(time - span[0], 0) * (right - LEFT - 10)) / (span[1] - span[0]),
    y: (/** @type {number} */ ns) =>
      bottom - ((Math.log10(Math.max(ns, 1)) - low) * (bottom - TOP)) / (high - low),
    ns: (/** @type {number} */ y) => 10 ** (low + ((bottom - y) * (high - low)) / (bottom - TOP)),
  };
}

/** @param {CanvasRenderingContext2D} pen @param {ReturnType<scales>} at */
function paintAxes(pen, at) {
  const factors =
    at.high - at.low > 3
      ? [1]
      : at.high - at.low > 0.8
        ? [1, 2, 5]
        : [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8];
  let lastY = Infinity;
  pen.textAlign = "right";
  for (let power = Math.floor(at.low); power <= at.high; power++)
    for (const ns of factors.map((factor) => factor * 10 ** power)) {
      const y = Math.round(at.y(ns));
      if (y < TOP || y > at.bottom || lastY - y < 16) continue;
      lastY = y;
      box(pen, color("grid"), LEFT, y, at.right - LEFT, 1);
      pen.fillStyle = color("quiet");
      pen.fillText(duration(ns).replace(/\.0+ /, " "), LEFT - 6, y);
    }
  pen.textAlign = "center";
  box(pen, color("line"), LEFT, at.bottom, at.right - LEFT, 1);
  box(pen, color("line"), at.right, TOP, 1, at.bottom - TOP);
  pen.fillStyle = color("quiet");
  for (const { time, text } of timeTicks(at.span, at.right - LEFT))
    if (at.x(time) < at.right - 20) pen.fillText(text, at.x(time), at.bottom + 11);
  pen.fillText("calls", at.right + HISTOGRAM / 2, at.bottom + 11);
}

/**
 * Its lengths are square roots, so that one call shows beside thousands.
 * @param {CanvasRenderingContext2D} pen
 * @param {ReturnType<scales>} at
 */
function paintHistogram(pen, at) {
  const bars = new Array(Math.ceil(at.bottom / BAR_HEIGHT) + 1).fill(0);
  for (const point of points) bars[Math.floor(at.y(point[1]) / BAR_HEIGHT)] += point[4];
  const most = greatest(bars, (calls) => calls);
  bars.forEach((calls, number) => {
    const length = 2 + (HISTOGRAM - 16) * Math.sqrt(calls / most);
    if (calls) box(pen, color("quiet"), at.right + 3, number * BAR_HEIGHT, length, BAR_HEIGHT - 1);
  });
}

/** @param {CanvasRenderingContext2D} pen @param {ReturnType<scales>} at */
function paintPoints(pen, at) {
  pen.fillStyle = pen.strokeStyle = color("accent");
  const median = points[points.length >> 1][1];
  points.forEach(([begin, ns, , , , wholeness], rank) => {
    const isSpike = rank < 20 && (ns > 2 * median || points.length < 20);
    pen.globalAlpha = isSpike ? 1 : 0.6;
    if (!isSpike && points.length > 2000) return pen.fillRect(at.x(begin) - 1, at.y(ns) - 1, 2, 2);
    pen.beginPath();
    pen.arc(at.x(begin), at.y(ns), isSpike ? 4 : 2.2, 0, 2 * Math.PI);
    if (wholeness) pen.stroke();
    else pen.fill();
  });
}

/** All but the marks of the view and the call, which change far more often. */
const backdrop = { canvas: el("canvas", ""), points, look: "" };

/** @param {ReturnType<scales>} at */
function updateBackdrop(at) {
  const look = [state.theme, canvas.width, canvas.height].join();
  if (backdrop.points === points && backdrop.look === look) return;
  Object.assign(backdrop, { points, look });
  const pen = prepare(backdrop.canvas, canvas.clientHeight, canvas.clientWidth);
  paintAxes(pen, at);
  paintHistogram(pen, at);
  paintPoints(pen, at);
  // For those who cannot see the canvas, such as tests.
  canvas.dataset.slowest = [at.x(points[0][0]), at.y(points[0][1])].map(Math.round).join();
}

/** @param {CanvasRenderingContext2D} pen @param {ReturnType<scales>} at @param {number} ns */
function paintTail(pen, at, ns) {
  const y = Math.round(clamp(at.y(ns), TOP, at.bottom));
  pen.globalAlpha = 0.12;
  box(pen, color("lit"), LEFT, 2, canvas.clientWidth - LEFT - 8, y - 2);
  pen.globalAlpha = 1;
  pen.fillRect(LEFT, y, canvas.clientWidth - LEFT - 8, 1);
}

const redraw = oncePerFrame(() => {
  if (!canvas.isConnected || !canvas.clientWidth || canvas.clientHeight < TOP + BOTTOM) return;
  const pen = prepare(canvas);
  const at = scales();
  if (state.view) {
    const [left, right] = state.view.map((time) => Math.min(at.x(time), at.right));
    box(pen, color("chosen"), left, TOP, Math.max(right - left, 2), at.bottom - TOP);
  }
  updateBackdrop(at);
  pen.drawImage(backdrop.canvas, 0, 0, canvas.clientWidth, canvas.clientHeight);
  if (draggedTail || chosenTail()) paintTail(pen, at, draggedTail || chosenTail());
  const call = callInRange();
  if (!call || call.about || (state.range && !call.range)) return;
  pen.strokeStyle = color("lit");
  pen.lineWidth = 2;
  pen.beginPath();
  pen.arc(at.x(call.begin), at.y(call.duration), 7, 0, 2 * Math.PI);
  pen.stroke();
});

/** @param {MouseEvent} event */
function pointAt({ offsetX, offsetY }) {
  const at = scales();
  let [nearest, least] = [/** @type {Point | null} */ (null), REACH];
  for (const point of points) {
    const distance = Math.hypot(at.x(point[0]) - offsetX, at.y(point[1]) - offsetY);
    if (distance < least) [nearest, least] = [point, distance];
  }
  return nearest;
}

/** @param {Point | null | undefined} point */
function goTo(point, isStep = true) {
  if (!point) return;
  const [begin, duration, thread, row] = point;
  update({ call: { thread, row, begin, duration }, view: around(begin, duration) }, isStep);
}

/** Never so far up that it has no call. @param {number} ns */
function selectTail(ns) {
  const tailFrom = Math.max(Math.min(Math.floor(ns), slowest[0][1] - 1), 1);
  update({ tailOf: state.fn, tailFrom, table: "slow", call: null }, true);
}

function selectSlowestPercent() {
  let left = points.reduce((calls, point) => calls + point[4], 0) / 100;
  const least = points.find((point) => (left -= point[4]) < 1) ?? points[0];
  selectTail(least[1] - 1);
}

/** An estimate is no call, and a one-file page cannot ask. */
const canSelectTail = () => !isOneFile && slowest[0]?.[5] === 0;

/** @param {MouseEvent} event */
const isInHistogram = (event) => canSelectTail() && event.offsetX > scales().right;

/** @param {PointerEvent} down */
function dragTail(down) {
  if (down.button || !isInHistogram(down)) return;
  /** A bar is selected whole. @param {PointerEvent} event */
  const move = ({ offsetY }) => {
    draggedTail = scales().ns((Math.floor(offsetY / BAR_HEIGHT) + 1) * BAR_HEIGHT);
    redraw();
  };
  move(down);
  drag(down, move, () => {
    selectTail(draggedTail);
    draggedTail = 0;
    redraw();
  });
}

/** @param {Point} point */
const slowButton = (point) =>
  button(["", "≥ ", "≈ "][point[5]] + duration(point[1]), () => goTo(point));

/** @param {{points: Point[], slowest: Point[]}} answer */
function show(answer) {
  const { skipped_under_ns: skipped } = summary();
  points = answer.points.sort((a, b) => b[1] - a[1]);
  ({ slowest } = answer);
  const note = skipped ? `So far, not all calls under ${duration(skipped)}.` : "";
  if (!points.length) return fill(plotPane, message(`No single call of it is here. ${note}`));
  const buttons = [
    ...slowest.map(slowButton),
    canSelectTail() && button("1%", selectSlowestPercent),
  ];
  const advice = slowest[0]?.[5] === 2 ? "go to it" : "see why it took so long";
  const hint = el("span", "quiet", note || `Click a point to ${advice}.`);
  fill(plotPane, canvas, el("div", "slowest", el("span", "quiet", "Slowest"), ...buttons, hint));
  redraw();
  if (goesToSlowest) goTo(slowest[0], false);
  goesToSlowest = false;
}

const ask = asker("durations", show, (error) => fill(plotPane, failure(error)));

/** @param {FunctionRow} row */
export function plotFunction(row) {
  const query = { ...scope(), function: summary().functions.indexOf(row) };
  const key = JSON.stringify([state.trace, summary().skipped_under_ns, query]);
  if (key === lastAsked) return redraw();
  lastAsked = key;
  delete canvas.dataset.slowest;
  fill(plotPane, message("Finding the calls…"));
  ask(query);
}

/** @param {FunctionRow} row @param {Partial<typeof state>} more part of the same step */
export function goToSlowest(row, more = {}) {
  update({ ...more, tab: "timeline", detail: "calls", fn: row.key, call: null }, true);
  if (canvas.isConnected) goTo(slowest[0], false);
  else goesToSlowest = true;
}

export function startPlot() {
  watch(["view", "call", "theme", "tailOf", "tailFrom"], redraw);
  watch(["fn", "call", "view", "range", "tid", "tab", "detail", "trace"], () => {
    goesToSlowest = false;
  });
  new ResizeObserver(redraw).observe(canvas);
  canvas.addEventListener("click", (event) => isInHistogram(event) || goTo(pointAt(event)));
  canvas.addEventListener("pointerdown", dragTail);
  addTooltip(canvas, (event) => {
    if (isInHistogram(event)) {
      canvas.style.cursor = "row-resize";
      return ["Select the calls from here up, to see why they are slow"];
    }
    const point = pointAt(event);
    canvas.style.cursor = point ? "pointer" : "";
    if (!point) return null;
    const [begin, ns, thread, , calls, wholeness] = point;
    return [
      el("strong", "", duration(ns) + ["", ", incomplete", ", estimated"][wholeness]),
      `${threadName(summary().threads[thread])} at ${instant(begin)}`,
      calls > 1 && el("span", "quiet", `The longest of ${count(calls)} calls here`),
    ];
  });
}
