// Times and sums, as pieces of a page.
import { byId, clamp, el, fill, greatest } from "./dom.js";
import { STATES } from "./drawing.js";
import { capital, count, counted, duration } from "./format.js";
import { nameElement, shortName } from "./names.js";

/** @param {string} name of a colour @param {string} text */
export const withSwatch = (name, text) => el("span", "", el("span", `swatch ${name}`), text);

/** A bar split by state, as wide as its share of `whole`. @param {Times} times */
export function stateBar(times, whole = times.wall_ns) {
  const parts = STATES.map((name) => {
    const part = el("span", name);
    part.style.width = `${(100 * times[`${name}_ns`]) / (times.wall_ns || 1)}%`;
    return part;
  });
  const bar = el("div", "states", ...parts);
  bar.style.width = `${(100 * times.wall_ns) / (whole || 1)}%`;
  return bar;
}

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number} value @param {(value: number) => string} write
 * @returns {Column<Row>}
 */
export const numberColumn = (title, value, write = count, width = 74) => ({
  title,
  width: Math.max(width, title.length * 7 + 28),
  value,
  show: (row) => (value(row) ? write(value(row)) : el("span", "nothing", "–")),
});

export const ESTIMATES = "≈ marks estimates from samples";

/**
 * @template {Named} Row
 * @param {(row: Row) => boolean} isEstimated
 * @returns {Column<Row>}
 */
export const functionColumn = (isEstimated) => ({
  title: "Function",
  value: shortName,
  show: (row) => nameElement(shortName(row), isEstimated(row) ? "≈ " : ""),
});

/** @template Row @param {string} title @param {(row: Row) => number} value */
export const timeColumn = (title, value) => numberColumn(title, value, duration);

/**
 * A bar, and a column for each state that the rows have.
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => Times} timesOf
 * @returns {Column<Row>[]}
 */
export function stateColumns(rows, timesOf) {
  const longest = greatest(rows, (row) => timesOf(row).wall_ns);
  const has = (/** @type {StateName} */ name) => rows.some((row) => timesOf(row)[`${name}_ns`]);
  const isAllUnknown = STATES.every((name) => has(name) === (name === "unknown"));
  const present = STATES.filter((name) => (name === "unknown" ? has(name) : !isAllUnknown));
  return [
    { title: "", width: 80, value: () => "", show: (row) => stateBar(timesOf(row), longest) },
    ...present.map((name) =>
      timeColumn(capital(name), (/** @type {Row} */ row) => timesOf(row)[`${name}_ns`]),
    ),
  ];
}

/** @template {Sums} Row @param {Row[]} rows @returns {Column<Row>[]} */
export const sumColumns = (rows) => [
  numberColumn(
    "Calls",
    (row) => row.calls,
    count,
    count(greatest(rows, (r) => r.calls)).length * 8 + 20,
  ),
  timeColumn("Total", (row) => row.total.wall_ns),
  timeColumn("Self", (row) => row.self.wall_ns),
  ...stateColumns(rows, (row) => row.total),
];

/** @param {Times} total @param {Times} self */
export function timesTable(total, self) {
  /** @param {...Child} cells */
  const row = (...cells) => el("tr", "", ...cells.map((cell) => el("td", "", cell)));
  const states = STATES.filter((name) => total[`${name}_ns`]).map((name) =>
    row(
      withSwatch(name, capital(name)),
      duration(total[`${name}_ns`]),
      duration(self[`${name}_ns`]),
    ),
  );
  const heading = row("", el("span", "quiet", "Total"), el("span", "quiet", "Self"));
  const wall = row("Wall", el("b", "", duration(total.wall_ns)), duration(self.wall_ns));
  return el("table", "", heading, wall, ...states);
}

/** @param {FunctionRow} row */
export function statistics(row) {
  const durations = { min: row.min_ns, median: row.p50_ns, p99: row.p99_ns, max: row.max_ns };
  return [
    row.estimated ? `estimated from ${counted(row.samples, "sample")}` : counted(row.calls, "call"),
    row.incomplete && `${count(row.incomplete)} incomplete`,
    ...Object.entries(row.calls > 1 && row.max_ns ? durations : {}).map(
      ([name, ns]) => `${name} ${duration(ns)}`,
    ),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {MouseEvent} event @param {Child[] | null} content null hides it */
function showTooltip(event, content) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !content;
  if (!content) return;
  fill(tooltip, ...content.map((part) => part && el("div", "", part)));
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const below = event.clientY + 18;
  tooltip.style.left = `${clamp(event.clientX + 14, 4, innerWidth - width - 4)}px`;
  const above = Math.max(event.clientY - height - 12, 4);
  tooltip.style.top = `${below + height < innerHeight ? below : above}px`;
}

/** @param {HTMLElement} element @param {(event: MouseEvent) => Child[] | null} describe */
export function addTooltip(element, describe) {
  element.addEventListener("pointermove", (event) =>
    showTooltip(event, event.buttons ? null : describe(event)),
  );
  for (const type of /** @type {const} */ (["pointerleave", "pointerdown", "wheel"]))
    element.addEventListener(type, (event) => showTooltip(event, null), { passive: true });
}
