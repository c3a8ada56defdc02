// Draws the timeline: its lanes, and all that lies over and around them.
import { clamp } from "./dom.js";
import { FONT, GUTTER, box, color, label, threadColor, timeTicks, within } from "./drawing.js";
import { paintEnding } from "./endings.js";
import { counted, duration } from "./format.js";
import { COUNTER, ROW, RULER, STRIP, chainThreads, countersTop, isRecorded } from "./layout.js";
import { paintCpu, paintThread } from "./paint-lanes.js";
import { callInRange, state, summary, viewSpan } from "./state.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** More arrows than this would hide what they point at. */
const MAX_ARROWS = 150;
const LEAST_POINTING_WIDTH = 24;
/** A migration's subject is the old CPU times this, plus the new one. */
export const MAX_CPUS = 8192;

/** @param {Scene} scene */
export const bandsInSight = ({ bands, scroll, height }) =>
  bands.filter((band) => band.top + band.height > scroll && band.top < scroll + height);

/** @param {Scene} scene @param {Band} band */
export const lanesOf = (scene, band) =>
  scene.lanes.filter(
    (lane) => (band.kind === "thread" || band.kind === "cpu") && lane[band.kind] === band.number,
  );

/** @param {Pen} pen @param {number} x @param {number} from @param {number} to */
function arrow(pen, x, from, to) {
  const back = from < to ? -6 : 6;
  pen.stroke(new Path2D(`M${x} ${from}V${to + back}`));
  pen.fill(new Path2D(`M${x} ${to}l3.5 ${back}h-7zM${x - 2} ${from}a2 2 0 1 0 0 -0.01z`));
}

/** Wake-ups between threads, and migrations between CPUs. @param {Scene} scene */
export function findArrows(scene) {
  const { threads, cpus } = summary();
  const arrows = [];
  for (const lane of state.arrows ? scene.lanes : []) {
    if (lane.kind !== "wakes" && lane.kind !== "migrations") continue;
    const thread = lane.thread ?? 0;
    const firstCpu = cpus.findIndex((cpu) => cpu.host === threads[thread].host);
    const cpuBand = (/** @type {number} */ cpu) => scene.cpuBands.get(firstCpu + cpu);
    const own = scene.threadBands.get(thread);
    for (const item of within(lane, viewSpan())) {
      const [from, to] =
        lane.kind === "wakes"
          ? [scene.threadBands.get(item[2] - 1), own]
          : [cpuBand(Math.floor(item[2] / MAX_CPUS)) ?? own, cpuBand(item[2] % MAX_CPUS) ?? own];
      const x = Math.round(scene.x(item[0])) + 0.5;
      if (!from || !to || x < GUTTER) continue;
      const start = from === to ? from.top : from.top + STRIP / 2;
      arrows.push({ lane, item, x, from: start, to: to.top + STRIP / 2 });
    }
  }
  return arrows;
}

/** @param {Pen} pen @param {Scene} scene */
function paintArrows(pen, scene) {
  const arrows = findArrows(scene);
  const crowded = [];
  for (const [kind, name] of [
    ["wakes", "wake-ups"],
    ["migrations", "migrations"],
  ]) {
    const ofKind = arrows.filter(({ lane }) => lane.kind === kind);
    if (ofKind.length > MAX_ARROWS) crowded.push(name);
    pen.strokeStyle = pen.fillStyle = color(kind === "wakes" ? "quiet" : "text");
    pen.setLineDash(kind === "wakes" ? [3, 2] : []);
    if (ofKind.length <= MAX_ARROWS) for (const { x, from, to } of ofKind) arrow(pen, x, from, to);
  }
  pen.setLineDash([]);
  return crowded;
}

/**
 * The stretches of the chain, each with the band of whom it waited for.
 * @param {Scene} scene
 * @param {Why} why
 */
function placeChain(scene, why) {
  const numbers = chainThreads();
  const bandOf = (/** @type {Place | null} */ place) =>
    scene.threadBands.get(numbers.get(place?.tid ?? 0) ?? -1);
  const xOf = (/** @type {number} */ time) =>
    Math.round(clamp(scene.x(time), GUTTER - 9, scene.width + 9));
  return why.chain.flatMap((part) => {
    const left = xOf(part.begin_ns);
    const stretch = { left, width: Math.max(xOf(part.end_ns) - left, 1), depth: part.depth };
    const [own, other] = [bandOf(part), bandOf(part.other)];
    // Whoever has the CPU is the end of the chain, and has no stretch of its own.
    const rival =
      part.kind === "preempted" && other ? [{ ...stretch, band: other, other: undefined }] : [];
    return own ? [{ ...stretch, band: own, other }, ...rival] : [];
  });
}

/**
 * Fades all but the chain of waits, and points from each wait to its cause.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Why} why
 */
function paintChain(pen, scene, why) {
  const parts = placeChain(scene, why).sort((a, b) => a.left - b.left);
  const veil = new Path2D();
  for (const band of bandsInSight(scene).filter(({ kind }) => kind === "thread")) {
    let reached = GUTTER;
    for (const { left, width } of parts.filter((part) => part.band === band)) {
      if (left > reached) veil.rect(reached, band.top, left - reached, band.height);
      reached = Math.max(reached, left + width);
    }
    veil.rect(reached, band.top, Math.max(scene.width - reached, 0), band.height);
  }
  pen.globalAlpha = 0.55;
  pen.fillStyle = color("page");
  pen.fill(veil);
  pen.globalAlpha = 1;

  pen.strokeStyle = pen.fillStyle = color("lit");
  pen.lineWidth = 2;
  for (const { band, other, left, width, depth } of parts) {
    pen.fillRect(left, band.top + 1, width, 3);
    if (!other || other === band || width < LEAST_POINTING_WIDTH) continue;
    const x = Math.round(left + width * Math.min(0.3 + 0.15 * depth, 0.9));
    arrow(pen, x, band.top + STRIP / 2, other.top + (other.top > band.top ? 1 : STRIP - 5));
  }
  pen.lineWidth = 1;
}

/** @param {Pen} pen @param {Scene} scene @param {ChosenCall} call */
function outlineCall(pen, scene, call) {
  const band = scene.threadBands.get(call.thread);
  if (!band || call.row >= band.rows) return;
  const left = Math.max(scene.x(call.begin), GUTTER - 9);
  const right = Math.min(scene.x(call.begin + call.duration), scene.width + 9);
  pen.strokeStyle = color("text");
  pen.lineWidth = 1.5;
  if (right >= left) pen.strokeRect(left, band.callsTop + call.row * ROW - 0.5, right - left, ROW);
  pen.lineWidth = 1;
}

/** Lights the name of the thread that the user went to. @param {Pen} pen @param {Scene} scene */
function pointOutThread(pen, scene) {
  const band = scene.threadBands.get(state.thread - 1);
  if (!band) return;
  box(pen, color("chosen"), 0, band.top, GUTTER, band.height);
  const x = Math.round(scene.x(state.moment));
  if (state.moment && x > GUTTER) box(pen, color("lit"), x - 1, band.top, 2, band.height);
}

/** @param {Pen} pen @param {Band} band */
function paintThreadName(pen, band) {
  const { threads, hosts, names } = summary();
  const thread = threads[band.number];
  const y = band.top + STRIP / 2;
  const id = hosts.length > 1 ? `${hosts[thread.host]} ${thread.tid}` : String(thread.tid);
  const idWidth = Math.min(pen.measureText(id).width, 90);
  label(pen, id, GUTTER - 8 - idWidth, y, Math.max(idWidth + 1, 18));
  if (thread.rows) pen.fillText(band.rows ? "▾" : "▸", 8, y);
  if (band.rows && band.rows < thread.rows)
    pen.fillText(
      `+ ${counted(thread.rows - band.rows, "more row")}`,
      22,
      band.top + band.height - 14,
    );
  if (thread.has_marks) pen.fillText("marks", 34, band.top + STRIP + 8);
  thread.counters.forEach((name, number) =>
    label(
      pen,
      names[name],
      34,
      band.top + countersTop(thread) + (number + 0.5) * COUNTER,
      GUTTER - 42,
    ),
  );
  if (isRecorded(thread)) {
    box(pen, threadColor(band.number), 0, band.top + 1, 4, band.height - 1);
    pen.font = `600 ${FONT}`;
  }
  pen.fillStyle = color("text");
  label(pen, thread.name || "thread", 22, y, GUTTER - 36 - idWidth);
  pen.font = FONT;
}

/** @param {Pen} pen @param {Scene} scene @param {Band} band */
function paintName(pen, scene, band) {
  const { cpus, hosts } = summary();
  const y = band.top + Math.min(band.height, STRIP + 4) / 2;
  if (band.kind !== "cpu") box(pen, color("line"), 0, band.top, scene.width, 1);
  pen.fillStyle = color("quiet");
  if (band.kind === "thread") {
    paintThreadName(pen, band);
  } else if (band.kind === "cpu") {
    const { host, number } = cpus[band.number];
    if (!band.number) pen.fillText("▾", 8, y);
    label(pen, `${hosts.length > 1 ? `${hosts[host]} ` : ""}CPU ${number}`, 22, y, GUTTER - 30);
  } else {
    pen.fillText(band.kind === "others" && state.others ? "▾" : "▸", 8, y);
    pen.fillText(counted(band.number, band.kind === "cpus" ? "CPU" : "other thread"), 22, y);
  }
}

/** @param {Pen} pen @param {Scene} scene @param {Span} range */
function paintRange(pen, scene, range) {
  const [left, right] = range.map((time) => clamp(scene.x(time), GUTTER, scene.width));
  if (left === right) return;
  pen.globalAlpha = 0.12;
  box(pen, color("accent"), left, 0, right - left, scene.height);
  pen.globalAlpha = 1;
  for (const x of [left, right - 1]) pen.fillRect(Math.round(x), 0, 1, scene.height);
  const text = duration(range[1] - range[0]);
  const width = pen.measureText(text).width + 12;
  pen.fillRect((left + right - width) / 2, 2, width, RULER - 5);
  pen.fillStyle = color("on-accent");
  pen.fillText(text, (left + right - width) / 2 + 6, RULER / 2);
}

/** @param {Pen} pen @param {Scene} scene @param {string[]} crowded */
function paintRuler(pen, scene, crowded) {
  box(pen, color("panel"), 0, 0, scene.width, RULER);
  box(pen, color("line"), 0, RULER - 1, scene.width, 1);
  box(pen, color("line"), GUTTER - 1, 0, 1, scene.height);
  for (const { time, text } of timeTicks(viewSpan(), scene.width - GUTTER)) {
    const x = Math.round(scene.x(time));
    box(pen, color("line"), x, 0, 1, RULER);
    pen.fillStyle = color("quiet");
    pen.fillText(text, x + 5, RULER / 2);
    pen.globalCompositeOperation = "destination-over";
    box(pen, color("grid"), x, RULER, 1, scene.height);
    pen.globalCompositeOperation = "source-over";
  }
  const [begin, end] = viewSpan();
  pen.fillStyle = color("quiet");
  const text = crowded.length ? "Zoom in to see all arrows" : `${duration(end - begin)} in view`;
  label(pen, text, 8, RULER / 2, GUTTER - 12);
}

/** @param {Pen} pen @param {Scene} scene @param {Span | null} range */
export function paint(pen, scene, range) {
  const bands = bandsInSight(scene);
  pen.save();
  pen.translate(0, -scene.scroll);
  for (const band of bands) {
    if (band.kind === "thread") paintThread(pen, scene, band, lanesOf(scene, band));
    if (band.kind === "cpu") paintCpu(pen, scene, band, lanesOf(scene, band));
    paintEnding(pen, scene, band);
  }
  const crowded = paintArrows(pen, scene);
  if (state.why) paintChain(pen, scene, state.why);
  const call = callInRange();
  if (call) outlineCall(pen, scene, call);
  box(pen, color("panel"), 0, scene.scroll, GUTTER, scene.height);
  pointOutThread(pen, scene);
  for (const band of bands) paintName(pen, scene, band);
  pen.restore();
  paintRuler(pen, scene, crowded);
  if (range) paintRange(pen, scene, range);
}
