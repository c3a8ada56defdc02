// The call tree as a flame graph, its widths showing the time in one state or in all.
import { byId, el, fill, greatest, message, showTabs } from "./dom.js";
import { STATES, box, color, functionColor, oncePerFrame, prepare } from "./drawing.js";
import { addTooltip, timesTable } from "./figures.js";
import { count, counted, duration, percent } from "./format.js";
import { labelName, shortName } from "./names.js";
import { branchesOf, callTree } from "./scoped.js";
import { matchesFunction } from "./search.js";
import { state, update, watch } from "./state.js";

/** @typedef {{branch?: Branch, x: number, width: number, level: number}} Frame the top has no branch */

const ROW = 24;
const MAX_LEVELS = 300;
const WEIGHTS = {
  wall: "Wall time",
  running: "Running",
  ready: "Ready",
  blocked: "Blocked",
  unknown: "Unknown",
};

const canvas = el("canvas", "");
canvas.id = "flame";
canvas.role = "img";
canvas.ariaLabel = "Flame graph. The timeline's call tree has the same figures as a table.";
/** @type {Branch[]} */
let tops = [];
/** @type {Branch | undefined} */
let focus;
/** @type {Frame[]} */
let frames = [];

const weighed = () => STATES.find((name) => name === state.weight);
/** @param {Branch} branch */
const weigh = (branch) => branch.total[`${weighed() ?? "wall"}_ns`];
const wholeWeight = () => tops.reduce((sum, branch) => sum + weigh(branch), 0);

/** @param {number} width */
function layOut(width) {
  frames = [{ x: 0, width, level: 0 }];
  for (let branch = focus?.parent; branch; branch = branch.parent)
    frames.push({ branch, x: 0, width, level: branch.depth + 1 });
  const scale = width / (focus ? weigh(focus) : wholeWeight());
  /** @param {Branch[]} siblings @param {number} x */
  const place = (siblings, x) => {
    for (const branch of [...siblings].sort((a, b) => weigh(b) - weigh(a))) {
      const frame = { branch, x, width: weigh(branch) * scale, level: branch.depth + 1 };
      if (frame.width < 0.5 || frame.level > MAX_LEVELS) return;
      frames.push(frame);
      place(branch.children, x);
      x += frame.width;
    }
  };
  place(focus ? [focus] : tops, 0);
}

/**
 * By wall time, a frame has its main state's colour, and all its states along its lower edge.
 * @param {CanvasRenderingContext2D} pen
 * @param {Frame} frame
 */
function paintFrame(pen, { branch, x, width, level }) {
  const [y, inner] = [level * ROW, Math.max(width - 1, 0.5)];
  if (!branch) box(pen, color("grid"), x, y, inner, ROW - 1);
  pen.globalAlpha = branch && state.search && !matchesFunction(branch.row) ? 0.25 : 1;
  if (branch) {
    const timeIn = (/** @type {StateName} */ name) => branch.total[`${name}_ns`];
    const main = weighed() ?? [...STATES].sort((a, b) => timeIn(b) - timeIn(a))[0];
    const isPlain = main === "running" || state.summary?.scheduler === "none";
    box(
      pen,
      isPlain ? functionColor(branch.function) : color(`${main}-soft`),
      x,
      y,
      inner,
      ROW - 1,
    );
    let left = x;
    for (const name of weighed() ? [] : STATES) {
      const part = (inner * timeIn(name)) / weigh(branch);
      box(pen, color(name), left, y + ROW - 4, part, 3);
      left += part;
    }
  }
  const name = branch ? shortName(branch.row) : "All";
  const time = `  ${duration(branch ? weigh(branch) : wholeWeight())}`;
  pen.fillStyle = color("text");
  const suffix = width > (name.length + time.length) * 7 ? time : "";
  labelName(pen, name, x + 5, y + ROW / 2 - 1, width - 9, suffix);
  pen.globalAlpha = 1;
}

const redraw = oncePerFrame(() => {
  if (!canvas.clientWidth) return;
  layOut(canvas.clientWidth);
  const height = (greatest(frames, (frame) => frame.level) + 1) * ROW;
  canvas.style.height = `${height}px`;
  const pen = prepare(canvas, height);
  for (const frame of frames) paintFrame(pen, frame);
});

/** @param {MouseEvent} event */
const frameAt = ({ offsetX: x, offsetY: y }) =>
  frames.find(
    (frame) => frame.level === Math.floor(y / ROW) && x >= frame.x && x < frame.x + frame.width,
  );

function show() {
  if (state.tab !== "flame" || !state.summary) return;
  showTabs(byId("weights"), WEIGHTS, state.weight, (weight) => update({ weight }));
  const tree = callTree.get(show);
  if (!tree) return fill(byId("flame-body"), callTree.excuse());
  tops = branchesOf(tree).filter((branch) => !branch.parent);
  if (focus && (!branchesOf(tree).includes(focus) || !weigh(focus))) focus = undefined;
  byId("flame-note").textContent =
    "Click to widen, double-click to see the calls." +
    (tree.tree_left_out
      ? ` ${count(tree.tree_left_out)} short or very deep branches are left out.`
      : "");
  fill(
    byId("flame-body"),
    wholeWeight() ? canvas : message(`No call has any ${weighed() ?? "wall"} time here.`),
  );
  redraw();
}

export function startFlame() {
  watch(["tab", "summary", "weight", "range", "tid", "search", "found", "theme"], show);
  new ResizeObserver(redraw).observe(byId("flame-body"));
  canvas.addEventListener("click", (event) => {
    if (event.detail > 1 && focus)
      return update({ tab: "timeline", fn: focus.row.key, call: null }, true);
    focus = frameAt(event)?.branch;
    redraw();
  });
  addTooltip(canvas, (event) => {
    const branch = frameAt(event)?.branch;
    if (!branch) return null;
    const facts = [
      branch.calls && counted(branch.calls, "call"),
      `${percent(weigh(branch), wholeWeight())} of all`,
    ];
    return [
      el("strong", "", shortName(branch.row)),
      el("span", "quiet", facts.filter(Boolean).join(" · ")),
      timesTable(branch.total, branch.self),
    ];
  });
}
