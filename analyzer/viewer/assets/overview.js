// The whole trace in one strip, with the part that the timeline shows.
import { canvasById, drag, greatest } from "./dom.js";
import { box, color, oncePerFrame, paintCover, prepare, stateCover } from "./drawing.js";
import { orderThreads } from "./layout.js";
import { asker } from "./source.js";
import { fitted, state, summary, update, viewSpan, watch, wholeSpan } from "./state.js";

const MAX_THREADS = 64;
const canvas = canvasById("overview");
/** @type {Lane[]} */
let lanes = [];
/** @type {Float32Array[] | null} */
let cover = null;

/** @param {number} time */
function xOf(time) {
  const [first, last] = wholeSpan();
  return ((time - first) * canvas.clientWidth) / (last - first);
}

/** @param {number} x */
function timeAt(x) {
  const [first, last] = wholeSpan();
  return first + (x * (last - first)) / canvas.clientWidth;
}

/** @param {number} width */
function sumCovers(width) {
  const sum = stateCover([], wholeSpan(), width);
  for (const thread of new Set(lanes.map((lane) => lane.thread))) {
    const own = stateCover(
      lanes.filter((lane) => lane.thread === thread),
      wholeSpan(),
      width,
    );
    own.forEach((pixels, number) => pixels.forEach((share, x) => (sum[number][x] += share)));
  }
  return sum;
}

const redraw = oncePerFrame(() => {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (!state.summary || !width) return;
  const pen = prepare(canvas);
  if (cover?.[0].length !== width) cover = sumCovers(width);
  const states = cover;
  const threads = greatest([...states[0].keys()], (x) =>
    states.reduce((sum, pixels) => sum + pixels[x], 0),
  );
  paintCover(pen, cover, 0, height - 4, (height - 8) / Math.max(threads, 1));
  if (!state.view) return;
  const [left, right] = state.view.map(xOf);
  pen.globalAlpha = 0.65;
  box(pen, color("page"), 0, 0, left, height);
  box(pen, color("page"), right, 0, width - right, height);
  pen.globalAlpha = 1;
  pen.strokeStyle = color("text");
  pen.lineWidth = 1.5;
  pen.strokeRect(left, 1.5, right - left, height - 3);
});

const ask = asker(
  "timeline",
  (answer) => {
    [lanes, cover] = [answer.lanes, null];
    redraw();
  },
  redraw,
);

/**
 * Dragging the shown part moves it, dragging elsewhere chooses another, and a click centres it.
 * @param {PointerEvent} down
 */
function press(down) {
  const [begin, end] = viewSpan();
  const anchor = timeAt(down.offsetX);
  const holdsView = state.view && down.offsetX > xOf(begin) - 4 && down.offsetX < xOf(end) + 4;
  let moved = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    const time = timeAt(event.offsetX);
    moved ||= Math.abs(event.offsetX - down.offsetX) > 3;
    if (holdsView) update({ view: fitted(begin + time - anchor, end + time - anchor) });
    else if (moved) update({ view: fitted(Math.min(anchor, time), Math.max(anchor, time)) });
  };
  drag(down, move, () => {
    if (!moved) update({ view: fitted(anchor - (end - begin) / 2, anchor + (end - begin) / 2) });
  });
}

export function startOverview() {
  watch(["summary"], () => {
    const threads = orderThreads()
      .main.sort((a, b) => summary().threads[b].running_ns - summary().threads[a].running_ns)
      .slice(0, MAX_THREADS);
    ask({ threads: threads.map((number) => `${number}:0:0`).join() });
  });
  watch(["view", "theme"], redraw);
  new ResizeObserver(redraw).observe(canvas);
  canvas.addEventListener("pointerdown", press);
}
