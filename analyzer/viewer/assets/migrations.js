// Migrations over time, and the sums of `qprof migrations`.
import { byId, el, fill, greatest, message } from "./dom.js";
import { GUTTER, box, color, label, oncePerFrame, prepare, timeTicks, within } from "./drawing.js";
import { addTooltip, numberColumn, timeColumn } from "./figures.js";
import { capital, count, counted, duration, instant, percent, threadName } from "./format.js";
import { Grid } from "./grid.js";
import { isRecorded } from "./layout.js";
import { migrationList } from "./migration-list.js";
import { nameColumn, shortOf } from "./names.js";
import { MAX_CPUS } from "./paint.js";
import { migrationSums } from "./scoped.js";
import { asker } from "./source.js";
import { around, state, summary, watch, wholeSpan } from "./state.js";
import { goToThread } from "./timeline.js";

const [COLUMNS, BARS, AXIS, TRAIL] = [120, 70, 22, 40];
const MAX_THREADS = 500;
const MAX_TRAILS = 4;

const canvas = el("canvas", "");
canvas.role = "img";
canvas.ariaLabel = "Migrations over time";
/** The migrations of each thread, the most notable first. @type {Lane[]} */
let lanes = [];
/** @type {number[]} */
let order = [];

const trails = () => lanes.filter((lane) => lane.items.length).slice(0, MAX_TRAILS);
const span = () => state.range ?? wholeSpan();
const columnLength = () => (span()[1] - span()[0]) / COLUMNS;
/** @param {number} time */
const xOf = (time) =>
  GUTTER +
  (Math.max(time - span()[0], 0) * (canvas.clientWidth - GUTTER)) / (span()[1] - span()[0]);
/** @param {MouseEvent} event */
const columnAt = ({ offsetX }) =>
  Math.floor(((offsetX - GUTTER) * COLUMNS) / (canvas.clientWidth - GUTTER));

function columnHeights() {
  const columns = new Array(COLUMNS).fill(0);
  for (const [time, , , parts] of lanes.flatMap((lane) => within(lane, span())))
    if (time >= span()[0])
      columns[Math.min(Math.floor((time - span()[0]) / columnLength()), COLUMNS - 1)] += parts || 1;
  return columns;
}

/**
 * A line that steps from CPU to CPU.
 * @param {CanvasRenderingContext2D} pen
 * @param {Lane} lane
 * @param {number} top
 */
function paintTrail(pen, lane, top) {
  const thread = summary().threads[lane.thread ?? 0];
  const highest = Math.max(summary().cpus.filter((cpu) => cpu.host === thread.host).length - 1, 1);
  const yOf = (/** @type {number} */ cpu) => top + 6.5 + Math.round(((TRAIL - 13) * cpu) / highest);
  box(pen, color("line"), 0, top, canvas.clientWidth, 1);
  pen.fillStyle = color("text");
  label(pen, threadName(thread), 0, top + TRAIL / 2, GUTTER - 52);
  pen.fillStyle = color("quiet");
  pen.textAlign = "right";
  for (const cpu of [0, highest]) pen.fillText(`CPU ${cpu}`, GUTTER - 6, yOf(cpu) + (cpu ? -1 : 2));
  pen.textAlign = "left";
  pen.beginPath();
  for (const [time, , subject] of within(lane, span()))
    for (const cpu of [Math.floor(subject / MAX_CPUS), subject % MAX_CPUS])
      pen.lineTo(xOf(time), yOf(cpu));
  pen.strokeStyle = color("accent");
  pen.lineWidth = 1.5;
  pen.stroke();
}

const redraw = oncePerFrame(() => {
  if (!canvas.clientWidth) return;
  const height = BARS + AXIS + trails().length * TRAIL;
  canvas.style.height = `${height}px`;
  const pen = prepare(canvas, height);
  const width = canvas.clientWidth - GUTTER;
  for (const { time, text } of timeTicks(span(), width)) {
    box(pen, color("grid"), Math.round(xOf(time)), 0, 1, height);
    pen.fillStyle = color("quiet");
    pen.fillText(text, xOf(time) + 4, BARS + AXIS / 2);
  }
  const columns = columnHeights();
  const most = greatest(columns, (migrations) => migrations);
  pen.fillText(`Up to ${count(most)} in ${duration(columnLength())}`, 0, BARS / 2);
  columns.forEach((migrations, number) => {
    const bar = migrations && Math.max(((BARS - 4) * migrations) / most, 2);
    box(
      pen,
      color("accent"),
      GUTTER + (number * width) / COLUMNS,
      BARS - bar,
      width / COLUMNS - 1,
      bar,
    );
  });
  trails().forEach((lane, number) => paintTrail(pen, lane, BARS + AXIS + number * TRAIL));
});

const askLanes = asker(
  "timeline",
  (/** @type {{lanes: Lane[]}} */ answer) => {
    const rank = (/** @type {Lane} */ lane) => order.indexOf(lane.thread ?? 0);
    lanes = answer.lanes
      .filter((lane) => lane.kind === "migrations")
      .sort((a, b) => rank(a) - rank(b));
    redraw();
  },
  redraw,
);

/** @param {string} title @param {Node} content */
const card = (title, content, size = "") => el("div", `card ${size}`, el("h2", "", title), content);

/** @param {{from_cpu: number, to_cpu: number, migrations: number}[]} pairs */
function matrix(pairs) {
  const cpus = [...new Set(pairs.flatMap((pair) => [pair.from_cpu, pair.to_cpu]))].sort(
    (a, b) => a - b,
  );
  const counts = new Map(pairs.map((pair) => [`${pair.from_cpu} ${pair.to_cpu}`, pair.migrations]));
  const most = greatest(pairs, (pair) => pair.migrations);
  /** @param {number} from @param {number} to */
  const cell = (from, to) => {
    const migrations = counts.get(`${from} ${to}`) ?? 0;
    const element = el("td", "", migrations > 0 && count(migrations));
    element.style.setProperty("--heat", `${migrations && 10 + (45 * migrations) / most}%`);
    return element;
  };
  const head = el("tr", "", el("th", ""), ...cpus.map((to) => el("th", "", `to ${to}`)));
  const rows = cpus.map((from) =>
    el("tr", "", el("th", "", `from ${from}`), ...cpus.map((to) => cell(from, to))),
  );
  return el("div", "matrix-box", el("table", "matrix", head, ...rows));
}

/**
 * @param {string} title
 * @param {any[]} rows
 * @param {Column<any>} name
 * @param {...Column<any>} more
 */
function table(title, rows, name, ...more) {
  const costs = [
    numberColumn("Migrations", (/** @type {any} */ row) => row.migrations),
    timeColumn("Ready", (/** @type {any} */ row) => row.ready_ns),
  ];
  const grid = new Grid(title, { sortBy: "Migrations" });
  return rows.length > 0 && card(title, grid.show([name, ...costs, ...more], rows));
}

/** @param {{cpus: {cpu: number, running_ns: number}[]}} row */
function timePerCpu({ cpus }) {
  const whole = cpus.reduce((sum, cpu) => sum + cpu.running_ns, 0);
  return cpus.map(({ cpu, running_ns }) => `${cpu}: ${percent(running_ns, whole)}`).join(" · ");
}

/** @param {any} sums */
function cards(sums) {
  /** @type {Column<any>} */
  const thread = {
    title: "Thread",
    value: (row) => threadName({ name: row.thread, tid: row.tid }),
  };
  const hosts = [...new Set(sums.matrix.map((/** @type {any} */ pair) => pair.host))];
  const matrices = hosts.map((host) => {
    const pairs = sums.matrix.filter((/** @type {any} */ pair) => pair.host === host);
    return card(hosts.length > 1 ? `CPU to CPU on ${host}` : "CPU to CPU", matrix(pairs), "small");
  });
  return [
    migrationList(sums),
    ...matrices,
    table(
      "By cause",
      sums.causes,
      { title: "Cause", value: (row) => capital(row.cause.replace("_", " ")) },
      timeColumn("Longest wait", (row) => row.max_ready_ns),
    ),
    table(
      "By function",
      sums.functions,
      nameColumn("Function", (row) => shortOf(row.name)),
      timeColumn("Median if moved", (row) => row.migrated_p50_ns ?? 0),
      timeColumn("If not", (row) => row.stayed_p50_ns ?? 0),
    ),
    table("By thread", sums.threads, thread, {
      title: "Running time on each CPU",
      value: timePerCpu,
    }),
    table(
      "Back and forth",
      sums.ping_pong,
      thread,
      { title: "Between CPUs", width: 110, value: (row) => `${row.cpu} and ${row.other_cpu}` },
      timeColumn("Mean stay", (row) => row.mean_stay_ns),
    ),
  ];
}

function show() {
  if (state.tab !== "migrations" || !state.summary) return;
  const view = byId("migrations-view");
  const sums = migrationSums.get(show);
  if (!sums) return fill(view, migrationSums.excuse());
  if (!sums.matrix.length)
    return fill(view, message(["No thread changed CPU here.", ...sums.notes].join("\n")));

  const { threads } = summary();
  const migrants = [...threads.keys()]
    .filter(
      (n) =>
        threads[n].listed && threads[n].migrations && (!state.tid || threads[n].tid === state.tid),
    )
    .sort(
      (a, b) =>
        Number(isRecorded(threads[b])) - Number(isRecorded(threads[a])) ||
        threads[b].migrations - threads[a].migrations,
    );
  order = migrants.slice(0, MAX_THREADS);
  const [begin, end] = span().map(Math.round);
  askLanes({
    begin,
    end,
    width: order.length > 50 ? 4 * COLUMNS : 2000,
    threads: order.map((n) => `${n}:0:0`).join(),
  });
  const title =
    migrants.length > MAX_THREADS
      ? `Over time, in ${MAX_THREADS} of ${count(migrants.length)} threads`
      : "Over time";
  const notes = sums.notes.map((/** @type {string} */ note) => el("p", "quiet", note));
  fill(view, el("h2", "", title), canvas, el("div", "cards", ...cards(sums)), ...notes);
}

/** Goes to a migration in that column, of the thread whose line was hit if one was. */
function click(/** @type {MouseEvent} */ event) {
  if (columnAt(event) < 0) return;
  const begin = span()[0] + columnAt(event) * columnLength();
  const view = around(begin, columnLength());
  const firstIn = (/** @type {Lane} */ lane) =>
    within(lane, [begin, begin + columnLength()]).find(([time]) => time >= begin);
  const hit = trails()[Math.floor((event.offsetY - BARS - AXIS) / TRAIL)];
  const lane = hit ?? lanes.find(firstIn);
  const moment = (lane && firstIn(lane)?.[0]) ?? 0;
  goToThread(lane?.thread ?? -1, { tab: "timeline", view, moment });
}

export function startMigrations() {
  watch(["tab", "summary", "range", "tid", "search"], show);
  watch(["theme"], redraw);
  new ResizeObserver(redraw).observe(byId("migrations-view"));
  canvas.addEventListener("click", click);
  addTooltip(canvas, (event) => {
    const migrations = columnHeights()[columnAt(event)];
    if (!migrations) return null;
    const begin = span()[0] + columnAt(event) * columnLength();
    return [
      el("strong", "", counted(migrations, "migration")),
      `at ${instant(begin)}`,
      el("span", "quiet", "Click to see it on the timeline."),
    ];
  });
}
