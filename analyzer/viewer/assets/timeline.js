// The timeline's scene, and what the mouse and the keys do to it.
import { byId, canvasById, clamp, drag, inputById, isDialogOpen, isTyping } from "./dom.js";
import { GUTTER, oncePerFrame, prepare } from "./drawing.js";
import { addTooltip } from "./figures.js";
import { arrowAt, bandAt, describeAt, itemAt } from "./hover.js";
import { ROW, RULER, layOut, orderThreads } from "./layout.js";
import { bandsInSight, paint } from "./paint.js";
import { asker, extentOf, isOneFile } from "./source.js";
import {
  ABOUT,
  around,
  callInRange,
  fitted,
  state,
  summary,
  update,
  viewSpan,
  watch,
} from "./state.js";

const PIXELS_PER_SAMPLE = 1.5;
/** Threads out of sight whose migrations still get arrows. */
const MAX_MIGRANTS = 24;
const LEAST_DRAG = 4;

const canvas = canvasById("timeline");
const scroller = byId("lanes");
let layout = {
  bands: /** @type {Band[]} */ ([]),
  threadBands: new Map(),
  cpuBands: new Map(),
  bottom: 0,
};
/** @type {Lane[]} */
let lanes = [];
/** @type {Span | null} */
let dragged = null;
let pointerX = 0;
let lastAsked = "";

/** @returns {Scene} */
function scene() {
  const [begin, end] = viewSpan();
  const scale = (canvas.clientWidth - GUTTER) / (end - begin);
  return {
    ...layout,
    lanes,
    width: canvas.clientWidth,
    height: scroller.clientHeight,
    scroll: scroller.scrollTop,
    x: (time) => GUTTER + (time - begin) * scale,
    time: (x) => begin + (x - GUTTER) / scale,
  };
}

/** Until an answer comes, the last one is drawn at the new scale. */
const ask = asker(
  "timeline",
  (answer) => {
    lanes = answer.lanes;
    redraw();
  },
  () => (lastAsked = ""),
  true,
);

/** @param {Scene} now */
function askFor(now) {
  const inSight = bandsInSight(now);
  const threads = inSight
    .filter((band) => band.kind === "thread")
    .map((band) => {
      const first = Math.max(0, Math.floor((now.scroll - band.callsTop) / ROW));
      return `${band.number}:${first}:${clamp(band.rows - first, 0, Math.ceil(now.height / ROW) + 1)}`;
    });
  const cpus = inSight.filter((band) => band.kind === "cpu").map((band) => band.number);
  const migrants = [...(cpus.length && state.arrows ? now.threadBands.values() : [])]
    .filter((band) => summary().threads[band.number].migrations && !inSight.includes(band))
    .slice(0, MAX_MIGRANTS)
    .map((band) => `${band.number}:0:0`);
  const [begin, end] = viewSpan();
  const query = {
    begin: Math.floor(begin),
    end: Math.ceil(end),
    width: Math.round((now.width - GUTTER) / PIXELS_PER_SAMPLE),
    threads: [...threads, ...migrants].join(),
    cpus: cpus.join(),
  };
  if (JSON.stringify(query) !== lastAsked) ask(query);
  lastAsked = JSON.stringify(query);
}

const redraw = oncePerFrame(() => {
  if (!state.summary || canvas.clientWidth <= GUTTER) return;
  const now = scene();
  canvas.style.height = `${now.height}px`;
  askFor(now);
  paint(prepare(canvas, now.height), now, dragged ?? state.range);
});

function arrange() {
  if (!state.summary) return;
  layout = layOut();
  byId("lanes-extent").style.height = `${layout.bottom}px`;
  scroller.scrollTop = state.scroll;
  redraw();
}

function revealCall() {
  const band = state.call && layout.threadBands.get(state.call.thread);
  if (!state.call || !band) return;
  const y = state.call.about === ABOUT.wait ? band.top : band.callsTop + state.call.row * ROW;
  if (y < scroller.scrollTop + RULER || y + ROW > scroller.scrollTop + scroller.clientHeight)
    scroller.scrollTop = Math.max(band.top - RULER, y - scroller.clientHeight / 2);
}

/**
 * Unfolds a thread, points it out and scrolls to it.
 * @param {number} number @param {Partial<typeof state>} more part of the same step
 */
export function goToThread(number, more = {}) {
  const thread = summary().threads[number];
  if (!thread) return update(more, true);
  const { [number]: folded, ...unfolded } = state.rows;
  const [begin, end] = viewSpan();
  const isInView = thread.begin_ns < end && thread.begin_ns + thread.wall_ns > begin;
  const changes = {
    ...{ tab: "timeline", thread: number + 1, moment: 0, call: null },
    rows: folded === 0 ? unfolded : state.rows,
    others: state.others || !orderThreads([]).main.includes(number),
    view: isInView ? state.view : around(thread.begin_ns, thread.wall_ns),
  };
  update({ ...changes, ...more }, true);
  const { top, height } = layout.threadBands.get(number);
  // As little as it takes, which keeps the CPUs in sight if both fit.
  const least = top + Math.min(height, scroller.clientHeight / 2) - scroller.clientHeight;
  update({ scroll: Math.round(Math.max(Math.min(Math.max(state.scroll, least), top - RULER), 0)) });
}

/** About the pointer if it is over the lanes, else about the middle. @param {number} factor */
function zoom(factor, x = pointerX) {
  const [begin, end] = viewSpan();
  const pivot = x > GUTTER ? scene().time(x) : (begin + end) / 2;
  update({ view: fitted(pivot - (pivot - begin) * factor, pivot + (end - pivot) * factor) });
}

/** @param {number} pixels */
function pan(pixels) {
  const [begin, end] = viewSpan();
  const shift = ((end - begin) * pixels) / (canvas.clientWidth - GUTTER);
  update({ view: fitted(begin + shift, end + shift) });
}

function zoomToSelection() {
  const [call, range] = [callInRange(), state.range];
  if (range) update({ view: around(range[0], range[1] - range[0]) }, true);
  else if (call) update({ view: around(call.begin, call.duration) }, true);
}

/** @param {WheelEvent} event */
function turnWheel(event) {
  if (event.offsetX < GUTTER) return;
  event.preventDefault();
  const unit = event.deltaMode ? 33 : 1;
  if (event.shiftKey) scroller.scrollTop += (event.deltaY || event.deltaX) * unit;
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX * unit);
  else
    zoom(
      Math.exp(clamp(event.deltaY * unit * (event.ctrlKey ? 0.01 : 0.003), -1, 1)),
      event.offsetX,
    );
}

/** @param {Band} band @param {number} y */
function fold(band, y) {
  if (band.kind === "others") return update({ others: !state.others });
  if (band.kind !== "thread") return update({ cpus: !state.cpus });
  const all = summary().threads[band.number].rows;
  const wantsAll = !band.rows || (band.rows < all && y > band.callsTop);
  update({ rows: { ...state.rows, [band.number]: wantsAll ? all : 0 } });
}

/** Lists those of its name, from this one on. @param {number} thread @param {Item} mark */
function listMarks(thread, [time, , name]) {
  const [begin, end] = state.range ?? [0, 0];
  const range = begin <= time && time <= end ? state.range : null;
  const listed = { table: "marks", mark: name, markThread: thread, markFrom: time, search: "" };
  update({ ...listed, range, thread: thread + 1, moment: time }, true);
}

/** @param {number} thread @param {Item} stretch */
function explainWait(thread, [begin, duration]) {
  const row = summary().threads[thread].rows;
  update({ call: { thread, row, begin, duration, about: ABOUT.wait } }, true);
}

/** @param {MouseEvent} event */
function click({ offsetX: x, offsetY: y }) {
  const now = scene();
  const band = bandAt(now, y);
  if (band && (x < GUTTER || band.kind === "others")) return fold(band, y + now.scroll);
  const arrow = arrowAt(now, x, y);
  if (arrow?.lane.kind === "migrations")
    return goToThread(arrow.lane.thread ?? 0, { moment: arrow.item[0] });
  const found = itemAt(now, x, y);
  const kind = found?.lane.kind;
  if (found && kind === "marks") return listMarks(found.lane.thread ?? 0, found.item);
  if (found && (kind === "blocked" || kind === "ready") && !found.item[3] && !isOneFile)
    return explainWait(found.lane.thread ?? 0, found.item);
  if (!found || kind !== "calls") return update({ call: null }, true);
  const [, , subject, parts] = found.item;
  const [begin, duration] = extentOf(found.item);
  const call = { thread: found.lane.thread ?? 0, row: found.lane.row, begin, duration };
  if (parts > 1) update({ view: around(begin - 10 * duration, 21 * duration) }, true);
  else if (JSON.stringify(call) !== JSON.stringify(state.call))
    update({ fn: summary().functions[subject].key, call }, true);
}

/** @param {PointerEvent} down */
function press(down) {
  const pans = down.button !== 0 || down.shiftKey || down.pointerType === "touch" || isOneFile;
  const timeAt = (/** @type {number} */ x) => scene().time(clamp(x, GUTTER, canvas.clientWidth));
  const anchor = timeAt(down.offsetX);
  let last = down;
  let moved = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= LEAST_DRAG;
    if (!moved) return;
    if (pans) {
      pan(last.clientX - event.clientX);
      scroller.scrollTop += last.clientY - event.clientY;
    } else {
      const time = timeAt(event.offsetX);
      dragged = [Math.round(Math.min(anchor, time)), Math.round(Math.max(anchor, time))];
      redraw();
    }
    last = event;
  };
  drag(down, move, (event) => {
    if (dragged && dragged[0] < dragged[1]) update({ range: dragged }, true);
    if (!moved && !down.button) click(event);
    dragged = null;
    redraw();
  });
}

/**
 * What each key does for each millisecond that it is held.
 * @type {Record<string, (ms: number) => void>}
 */
const MOTIONS = {
  KeyW: (ms) => zoom(Math.exp(-ms / 250)),
  KeyS: (ms) => zoom(Math.exp(ms / 250)),
  KeyA: (ms) => pan(-ms),
  KeyD: (ms) => pan(ms),
};
/** @type {Map<string, number>} */
const heldSince = new Map();

const glide = oncePerFrame(() => {
  const now = performance.now();
  for (const [code, since] of heldSince) {
    if (now <= since) continue;
    MOTIONS[code](Math.min(now - since, 50));
    heldSince.set(code, now);
  }
  if (heldSince.size) glide();
});

/** @param {KeyboardEvent} event */
function pressKey(event) {
  if (state.tab !== "timeline" || !state.summary || isTyping(event.target)) return;
  if (isDialogOpen() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.code in MOTIONS && !heldSince.has(event.code)) {
    // A tap is one clear step.
    MOTIONS[event.code](80);
    heldSince.set(event.code, performance.now() + 80);
    glide();
  }
  if (event.code === "KeyF") zoomToSelection();
  if (event.key === "0") update({ view: null }, true);
}

export function startTimeline() {
  watch(["summary"], () => {
    lanes = [];
    lastAsked = "";
  });
  watch(["summary", "tab", "rows", "cpus", "others", "why", "call", "thread"], arrange);
  watch(["call"], revealCall);
  watch(["view", "range", "fn", "search", "found", "arrows", "theme", "scroll", "moment"], redraw);
  watch(["scroll"], () => (scroller.scrollTop = state.scroll));
  watch(["arrows", "summary"], () => (inputById("arrows").checked = state.arrows));
  new ResizeObserver(redraw).observe(scroller);

  scroller.addEventListener("scroll", () => update({ scroll: scroller.scrollTop }));
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  canvas.addEventListener("pointerdown", press);
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("dblclick", () => {
    if (state.call) update({ view: around(state.call.begin, state.call.duration) }, true);
  });
  canvas.addEventListener("pointermove", (event) => (pointerX = event.offsetX));
  canvas.addEventListener("pointerleave", () => (pointerX = 0));
  addTooltip(canvas, (event) => describeAt(scene(), event.offsetX, event.offsetY));
  addEventListener("keydown", pressKey);
  addEventListener("keyup", (event) => heldSince.delete(event.code));
  addEventListener("blur", () => heldSince.clear());

  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("zoom-all").onclick = () => update({ view: null }, true);
  byId("arrows").onchange = () => update({ arrows: inputById("arrows").checked });
}
