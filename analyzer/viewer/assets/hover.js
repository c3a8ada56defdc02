// What is at a point of the timeline, and what to say of it.
import { el } from "./dom.js";
import { DELAYS, GUTTER, STATES, within } from "./drawing.js";
import { describeEnding } from "./endings.js";
import { statistics, timesTable, withSwatch } from "./figures.js";
import { capital, count, counted, duration, instant, threadName } from "./format.js";
import { COUNTER, ROW, RULER, STRIP, countersTop } from "./layout.js";
import { shortName } from "./names.js";
import { MAX_CPUS, findArrows, lanesOf } from "./paint.js";
import { isOneFile } from "./source.js";
import { summary } from "./state.js";

const REACH = 3;

/** @param {Scene} scene @param {number} y */
export const bandAt = (scene, y) =>
  y < RULER ? undefined : scene.bands.find((band) => y + scene.scroll < band.top + band.height);

/**
 * The lanes that are drawn at a height, the topmost first.
 * @param {Scene} scene
 * @param {Band} band
 * @param {number} y
 */
function lanesAt(scene, band, y) {
  const lanes = lanesOf(scene, band);
  /** @param {string[]} kinds */
  const of = (kinds, row = 0) =>
    lanes.filter((lane) => kinds.includes(lane.kind) && lane.row === row);
  const down = y - band.top;
  if (band.kind !== "thread")
    return [down > STRIP - 6 ? of(["interrupts"]) : [], of(["cpu"]), of(["lost"])];
  const thread = summary().threads[band.number];
  if (down < STRIP)
    return [down >= STRIP - 6 ? of(Object.keys(DELAYS)) : [], of(STATES), of(["lost"])];
  if (down < countersTop(thread)) return [of(["marks"])];
  if (y < band.callsTop)
    return [of(["counter"], thread.counters[Math.floor((down - countersTop(thread)) / COUNTER)])];
  const row = Math.floor((y - band.callsTop) / ROW);
  return [row < band.rows ? of(["calls"], row) : [], of(["lost"])];
}

/** @param {Scene} scene @param {number} x @param {number} y */
export function itemAt(scene, x, y) {
  const band = bandAt(scene, y);
  if (!band || x < GUTTER) return null;
  const time = scene.time(x);
  const reach = scene.time(x + REACH) - time;
  for (const lanes of lanesAt(scene, band, y + scene.scroll)) {
    const [nearest] = lanes
      .flatMap((lane) =>
        within(lane, [time - reach, time + reach]).map((item) => {
          const distance = Math.max(item[0] - time, time - item[0] - item[1], 0);
          return { lane, item, distance };
        }),
      )
      .filter(({ lane, distance }) => distance <= reach || lane.kind === "counter")
      .sort((a, b) => a.distance - b.distance);
    if (nearest) return nearest;
  }
  return null;
}

/** The arrow that has an end there. @param {Scene} scene @param {number} x @param {number} y */
export const arrowAt = (scene, x, y) =>
  findArrows(scene).find(
    (arrow) =>
      Math.abs(arrow.x - x) <= REACH &&
      [arrow.from, arrow.to].some((end) => Math.abs(end - y - scene.scroll) < 7),
  );

/** @param {string} text */
const title = (text) => el("strong", "", text);
/** @param {string} text */
const aside = (text) => el("span", "quiet", text);

/**
 * A call's values hold its total and its self time in turn.
 * @param {Item} call
 * @param {0 | 1} which
 * @returns {Times}
 */
function timesOf(call, which) {
  const [running_ns, unknown_ns, ready_ns, blocked_ns] = [4, 6, 8, 10].map(
    (at) => call[at + which] ?? 0,
  );
  const wall_ns = running_ns + ready_ns + blocked_ns + unknown_ns;
  return { wall_ns, running_ns, ready_ns, blocked_ns, unknown_ns };
}

/** @param {Item} call @returns {Child[]} */
function describeCall(call) {
  const row = summary().functions[call[2]];
  if (call[3] > 1)
    return [
      title(`${count(call[3])} short calls`),
      `The longest is of ${shortName(row)}.`,
      aside("Zoom in to tell them apart."),
    ];
  if (call[3]) return [title(shortName(row)), duration(call[1]), aside(statistics(row))];
  const [migrations, wholeness] = call.slice(12);
  return [
    title(shortName(row)),
    aside(`at ${instant(call[0])}${migrations ? ` · ${counted(migrations, "migration")}` : ""}`),
    wholeness === 1 && "Incomplete: one of its ends was not recorded.",
    wholeness === 2 && "Estimated from samples.",
    timesTable(timesOf(call, 0), timesOf(call, 1)),
    aside(statistics(row)),
  ];
}

/** Dropped functions are numbered after the others. @param {number} number from 1, or 0 */
function inFunction(number) {
  const { functions, dropped } = summary();
  const [row, droppedRow] = [functions[number - 1], dropped[number - 1 - functions.length]];
  if (droppedRow) return `In ${shortName(droppedRow)}, which was dropped`;
  return row && `In ${shortName(row)}`;
}

/** @param {StateName} name @param {Item} item @returns {Child[]} */
function describeState(name, [begin, length, cpu, parts, syscall, waker, innermost]) {
  const { names } = summary();
  if (parts > 1)
    return [
      el("strong", "", withSwatch(name, `${capital(name)} ${count(parts)} times`)),
      aside("Zoom in to tell them apart."),
    ];
  return [
    el("strong", "", withSwatch(name, `${capital(name)} for ${duration(length)}`)),
    aside(`at ${instant(begin)}`),
    cpu > 0 && `${name === "running" ? "On" : "Last on"} CPU ${cpu - 1}`,
    !parts && inFunction(innermost),
    !parts && syscall > 0 && `In ${names[syscall]}()`,
    !parts && waker > 0 && `Woken by ${names[waker]}`,
  ];
}

/** @param {Lane} lane @param {Item} item @returns {Child[]} */
function describeItem(lane, item) {
  const { threads, names } = summary();
  const [begin, length, subject, parts, ...values] = item;
  const own = lane.thread === undefined ? "" : threadName(threads[lane.thread]);
  const when = aside(
    parts > 1
      ? `and ${count(parts - 1)} more: zoom in`
      : `${length ? `${duration(length)} ` : ""}at ${instant(begin)}`,
  );
  switch (lane.kind) {
    case "calls":
      return describeCall(item);
    case "cpu":
      return [title(threadName(threads[subject - 1])), when];
    case "interrupts":
      return [title(`Interrupt ${names[subject]}`), when];
    case "page_faults":
    case "throttled":
    case "kernel":
      return [
        title(DELAYS[lane.kind]),
        !parts && values[0] > 0 && `${counted(values[0], "fault")}, ${count(values[1])} major`,
        inFunction(subject),
        when,
      ];
    case "marks":
      return [title(names[subject]), when, !isOneFile && aside("Click to see its fields.")];
    case "counter":
      return [title(`${names[lane.row]} = ${subject}`), when];
    case "lost":
      return [title("Events were lost here"), when];
    case "wakes":
      return [title(`${threadName(threads[subject - 1])} woke ${own}`), when];
    case "migrations":
      return [
        title(`${own} moved from CPU ${Math.floor(subject / MAX_CPUS)} to ${subject % MAX_CPUS}`),
        !parts && `Cause: ${names[values[1]].replace("_", " ")} · ready for ${duration(values[0])}`,
        when,
      ];
    default:
      return describeState(/** @type {StateName} */ (lane.kind), item);
  }
}

/** @param {Scene} scene @param {number} x @param {number} y */
export function describeAt(scene, x, y) {
  const band = bandAt(scene, y);
  if (x < GUTTER && band?.kind === "thread") {
    const thread = summary().threads[band.number];
    const facts = [
      counted(thread.switches, "switch", "switches"),
      counted(thread.migrations, "migration"),
    ];
    return [
      title(threadName(thread)),
      aside(`process ${thread.pid} · ${facts.join(" · ")}`),
      ...STATES.map(
        (name) =>
          thread[`${name}_ns`] > 0 &&
          withSwatch(name, `${capital(name)} ${duration(thread[`${name}_ns`])}`),
      ),
    ];
  }
  const ending = band && describeEnding(band, y + scene.scroll);
  if (ending) return ending;
  const found = arrowAt(scene, x, y) ?? itemAt(scene, x, y);
  return found && describeItem(found.lane, found.item);
}
