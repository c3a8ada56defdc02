// How a process died, and where its threads were: in words, and as the last row of their bands.
import { el } from "./dom.js";
import { GUTTER, box, color, label } from "./drawing.js";
import { instant, threadName } from "./format.js";
import { ROW } from "./layout.js";
import { summary } from "./state.js";

const PADDING = 6;

/** The threads that have an ending, the one at fault first. @param {Summary} trace */
export const endedThreads = (trace) =>
  trace.threads
    .filter((thread) => thread.ending)
    .sort((a, b) => Number(b.ending?.at_fault) - Number(a.ending?.at_fault));

/** @param {Band} band */
const endingOf = (band) => (band.kind === "thread" ? summary().threads[band.number].ending : null);

/** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {Band} band */
export function paintEnding(pen, scene, band) {
  const ending = endingOf(band);
  if (!ending) return;
  // An end that is out of sight is announced at the edge.
  const x = Math.round(scene.x(ending.at_ns));
  const right = Math.min(x, scene.width);
  // Any thread's stack is known, but seldom which of them is to blame.
  const place = ending.stack ? `${ending.at_fault ? "" : "; this thread was"} in ${ending.stack}` : "";
  const text = `Process ${ending.text}${place}${x > right ? " →" : ""}`;
  const width = pen.measureText(text).width + 2 * PADDING;
  const fitsLeft = right - GUTTER >= Math.min(width, scene.width - right);
  const left = fitsLeft ? Math.max(right - width, GUTTER) : Math.max(right, GUTTER);
  const room = Math.min(width, (fitsLeft ? right : scene.width) - left);
  const top = band.top + band.height - ROW - 1;
  box(pen, color("bad-soft"), left, top, room, ROW);
  pen.fillStyle = color("bad");
  if (x === right) pen.fillRect(x - 2, band.top + 1, 2, band.height - 2);
  label(pen, text, left + PADDING, top + ROW / 2, room - PADDING);
}

/** @param {Band} band @param {number} y from the top of the lanes @returns {Child[] | null} */
export function describeEnding(band, y) {
  const ending = endingOf(band);
  if (!ending || y < band.top + band.height - ROW - 1) return null;
  const thread = summary().threads[band.number];
  return [
    el("strong", "", `Process ${thread.pid} ${ending.text}`),
    el("span", "quiet", `at ${instant(ending.at_ns)}`),
    ending.at_fault && "This thread caused it.",
    ending.stack && `${threadName(thread)} was in ${ending.stack}`,
  ];
}
