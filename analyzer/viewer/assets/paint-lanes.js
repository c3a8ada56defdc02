// Draws what the lanes of a thread or a CPU hold.
import {
  DELAYS,
  GUTTER,
  STATES,
  box,
  color,
  functionColor,
  label,
  paintCover,
  stateCover,
  threadColor,
  within,
} from "./drawing.js";
import { duration } from "./format.js";
import { COUNTER, ROW, STRIP, countersTop, isRecorded } from "./layout.js";
import { labelName, shortName } from "./names.js";
import { matchesFunction } from "./search.js";
import { state, summary, viewSpan } from "./state.js";

/** @typedef {CanvasRenderingContext2D} Pen */

const NARROW = 25;

/**
 * Visits the items in sight, each at least a pixel wide, but not those that another hides.
 * @param {Scene} scene @param {Lane} lane
 * @param {(item: Item, x: number, width: number) => void} visit
 */
function eachBar(scene, lane, visit) {
  let reached = GUTTER;
  for (const item of within(lane, viewSpan())) {
    const end = scene.x(item[0] + item[1]);
    const left = Math.max(Math.round(scene.x(item[0])), GUTTER);
    const right = Math.min(Math.max(Math.round(end), left + 1), scene.width + 1);
    if (end >= GUTTER && right > reached) visit(item, left, right - left);
    if (end >= GUTTER) reached = Math.max(reached, right);
  }
}

/**
 * @param {Pen} pen @param {string} name @param {number} ns
 * @param {number} x @param {number} y @param {number} width
 */
function labelCall(pen, name, ns, x, y, width) {
  const suffix = width > 7 * name.length + 70 ? `  ${duration(ns)}` : "";
  pen.fillStyle = color("text");
  labelName(pen, name, x + 4, y + ROW / 2, width - 7, suffix);
}

/** A run is as faint as it is sparse. @param {Item} item */
const strength = ([, length, , count, covered]) =>
  count > 1 ? 0.55 + (0.45 * (covered ?? 0)) / Math.max(length, 1) : 1;

/**
 * Colours the calls that are drawn so far where their thread did not run.
 * @param {Pen} pen
 * @param {Band} band
 * @param {Float32Array[]} cover
 */
function tintWaits(pen, band, cover) {
  pen.globalCompositeOperation = "source-atop";
  for (const name of summary().scheduler === "none" ? [] : STATES.slice(1)) {
    const pixels = cover[STATES.indexOf(name)];
    for (let from = 0, to = 1; to <= pixels.length; to++) {
      if (Math.abs(pixels[to] - pixels[from]) < 0.02) continue;
      pen.globalAlpha = Math.min(pixels[from], 1);
      if (pixels[from])
        box(pen, color(`${name}-soft`), GUTTER + from, band.callsTop, to - from, band.rows * ROW);
      from = to;
    }
  }
  pen.globalAlpha = 1;
  pen.globalCompositeOperation = "source-over";
}

/**
 * Names the stretches in which one subject's bars are too narrow for a name each.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Lane} lane
 * @param {number} y
 * @param {(subject: number) => string} nameOf
 */
function labelCrowds(pen, scene, lane, y, nameOf, suffix = "") {
  let crowd = { subject: 0, left: 0, right: 0 };
  const finish = () => {
    const room = crowd.right - crowd.left - 7;
    if (room > 3 * NARROW) labelName(pen, nameOf(crowd.subject), crowd.left + 4, y, room, suffix);
  };
  pen.fillStyle = color("text");
  eachBar(scene, lane, (item, x, width) => {
    const isNarrow = width < NARROW;
    if (isNarrow && item[2] === crowd.subject && x - crowd.right < 2)
      return void (crowd.right = x + width);
    finish();
    crowd = { subject: item[2], left: x, right: isNarrow ? x + width : x };
  });
  finish();
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Band} band
 * @param {Lane[]} lanes
 * @param {Float32Array[]} cover
 */
function paintCalls(pen, scene, band, lanes, cover) {
  const { functions } = summary();
  const rows = lanes.filter((lane) => lane.kind === "calls" && lane.row < band.rows);
  for (const lane of rows)
    eachBar(scene, lane, (call, x, width) => {
      pen.globalAlpha = strength(call);
      const gap = width > 2 && !call[3] ? 1 : 0;
      box(pen, functionColor(call[2]), x, band.callsTop + lane.row * ROW, width - gap, ROW - 1);
    });
  tintWaits(pen, band, cover);

  for (const lane of rows)
    labelCrowds(
      pen,
      scene,
      lane,
      band.callsTop + (lane.row + 0.5) * ROW,
      (n) => (functions[n] ? shortName(functions[n]) : ""),
      " …",
    );
  for (const lane of rows)
    eachBar(scene, lane, (call, x, width) => {
      const row = functions[call[2]];
      const y = band.callsTop + lane.row * ROW;
      if (!row) return;
      if (row.key === state.fn)
        box(pen, color("accent"), x, y + ROW - 3, Math.max(width - 1, 1), 2);
      if (width >= NARROW && !call[3]) labelCall(pen, shortName(row), call[1], x, y, width);
      if (!state.search || matchesFunction(row)) return;
      pen.globalAlpha = 0.78;
      box(pen, color("page"), x, y, width, ROW - 1);
      pen.globalAlpha = 1;
    });
}

/** @param {Pen} pen @param {Scene} scene @param {Lane} lane @param {number} top */
function paintDelays(pen, scene, lane, top) {
  eachBar(scene, lane, (_, x, width) => box(pen, color(lane.kind), x, top, width, 4));
}

/** @param {Pen} pen @param {Scene} scene @param {Lane} lane @param {number} top */
function paintMarks(pen, scene, lane, top) {
  /** @type {{x: number, name: string}[]} */
  const marks = [];
  eachBar(scene, lane, (mark, x) => marks.push({ x, name: summary().names[mark[2]] }));
  pen.fillStyle = color("text");
  marks.forEach(({ x, name }, number) => {
    pen.fill(new Path2D(`M${x} ${top + 3}l5 5l-5 5l-5 -5z`));
    label(pen, name, x + 8, top + 8, (marks[number + 1]?.x ?? scene.width) - x - 16);
  });
}

/** @param {Pen} pen @param {Scene} scene @param {Lane} lane @param {number} top */
function paintCounter(pen, scene, lane, top) {
  const points = within(lane, viewSpan()).filter((point) => point[2] !== null);
  if (!points.length) return;
  const least = points.reduce((low, point) => Math.min(low, point[2]), 0);
  const most = points.reduce((high, point) => Math.max(high, point[2]), least + Number.MIN_VALUE);
  const bottom = top + COUNTER - 3;
  pen.beginPath();
  let y = bottom;
  for (const [time, , value] of points) {
    const x = Math.max(scene.x(time), GUTTER - 2);
    pen.lineTo(x, y);
    y = bottom - ((COUNTER - 6) * (value - least)) / (most - least);
    pen.lineTo(x, y);
  }
  pen.lineTo(scene.width, y);
  pen.strokeStyle = pen.fillStyle = color("accent");
  pen.stroke();
  pen.lineTo(scene.width, bottom);
  pen.globalAlpha = 0.16;
  pen.fill();
  pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Scene} scene @param {Band} band @param {Lane} lane */
function paintLosses(pen, scene, band, lane) {
  const hatch = new Path2D();
  const lost = new Path2D();
  eachBar(scene, lane, (_, x, width) => lost.rect(x, band.top, width, band.height));
  const height = Math.min(band.height, scene.scroll + scene.height - band.top);
  for (let x = GUTTER - height; x < scene.width; x += 7) {
    hatch.moveTo(x, band.top + height);
    hatch.lineTo(x + height, band.top);
  }
  pen.save();
  pen.clip(lost);
  pen.strokeStyle = color("bad");
  box(pen, color("bad"), GUTTER, band.top, scene.width, 2);
  pen.globalAlpha = 0.45;
  pen.stroke(hatch);
  pen.restore();
}

/** @param {Pen} pen @param {Scene} scene @param {Band} band @param {Lane[]} lanes */
export function paintThread(pen, scene, band, lanes) {
  const thread = summary().threads[band.number];
  const cover = stateCover(lanes, viewSpan(), scene.width - GUTTER);
  paintCover(pen, cover, GUTTER, band.top + STRIP - 5, STRIP - 10);
  paintCalls(pen, scene, band, lanes, cover);
  for (const lane of lanes) {
    const counterTop = countersTop(thread) + thread.counters.indexOf(lane.row) * COUNTER;
    if (Object.hasOwn(DELAYS, lane.kind)) paintDelays(pen, scene, lane, band.top + STRIP - 5);
    if (lane.kind === "marks") paintMarks(pen, scene, lane, band.top + STRIP);
    if (lane.kind === "counter") paintCounter(pen, scene, lane, band.top + counterTop);
    if (lane.kind === "lost") paintLosses(pen, scene, band, lane);
  }
}

/**
 * Threads with no calls are grey, unless all are such.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Band} band
 * @param {Lane[]} lanes
 */
export function paintCpu(pen, scene, band, lanes) {
  const { threads, functions } = summary();
  for (const lane of lanes.filter(({ kind }) => kind === "cpu"))
    eachBar(scene, lane, (item, x, width) => {
      const thread = threads[item[2] - 1];
      const isPlain = functions.length && !isRecorded(thread);
      pen.globalAlpha = strength(item);
      box(
        pen,
        isPlain ? color("unknown") : threadColor(item[2] - 1),
        x,
        band.top + 2,
        width,
        STRIP - 4,
      );
      pen.globalAlpha = 1;
      pen.fillStyle = color("text");
      label(pen, thread.name, x + 4, band.top + STRIP / 2, width - 7);
    });
  for (const lane of lanes) {
    if (lane.kind === "lost") paintLosses(pen, scene, band, lane);
    if (lane.kind === "cpu")
      labelCrowds(pen, scene, lane, band.top + STRIP / 2, (n) => threads[n - 1].name);
    if (lane.kind !== "interrupts") continue;
    eachBar(scene, lane, (item, x, width) => {
      pen.globalAlpha = item[1] && scene.x(item[0] + item[1]) - x > 1 ? strength(item) : 0.3;
      box(pen, color("quiet"), x, band.top + STRIP - 4, width, 2);
    });
    pen.globalAlpha = 1;
  }
}
