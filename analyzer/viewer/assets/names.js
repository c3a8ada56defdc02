// Functions' names as they are shown: short, and where room is lacking, cut before the method.
import { byId, el } from "./dom.js";
import { label } from "./drawing.js";
import { state, watch } from "./state.js";

const MAX_CALLERS = 6;
const NAME_TOKENS = /::(?!\{|operator\(\))|operator\W+|[<([{>)\]}]/g;

/** By full name. @type {Map<string, string> | null} */
let shortNames = null;
/** The same for functions that may have no row. @type {Map<string, string>} */
const namesInStacks = new Map();
/** @type {Map<string, [string, string]>} */
const parts = new Map();
watch(["summary"], () => {
  shortNames = null;
  parts.clear();
});

/** It is the whole name under `--full-names`. @param {Named} row */
export const shortName = (row) =>
  (state.summary ?? state.status)?.full_names ? (row.label ?? row.name) : row.short_name;

/** @param {Named} row */
export function showFullName(row) {
  byId("full-name").textContent = row.name;
  /** @type {HTMLDialogElement} */ (byId("full-name-dialog")).showModal();
}

const allShortNames = () =>
  (shortNames ??= new Map(
    [...(state.summary?.functions ?? []), ...(state.summary?.dropped ?? [])].map((row) => [
      row.name,
      shortName(row),
    ]),
  ));

/** @param {Record<string, string>} names by full name */
export function learnShortNames(names) {
  for (const [name, short] of Object.entries(names)) namesInStacks.set(name, short);
}

/** For the full names in stacks. @param {string} name */
export const shortOf = (name) => allShortNames().get(name) ?? namesInStacks.get(name) ?? name;

/**
 * "a::b<c::d>::run" has the scope "a::b<c::d>::". A lambda stays with the function that it is in.
 * A ROS 2 callback is known by its node and trigger, so all of its symbol counts as scope.
 * @param {string} name
 * @returns {[scope: string, method: string]}
 */
function split(name) {
  if (!parts.has(name)) {
    let [depth, start] = [0, 0];
    for (const { 0: token, index } of name.matchAll(NAME_TOKENS))
      if (token === "::") start = depth ? start : index + 2;
      else if (token.length === 1) depth = Math.max(depth + ("<([{".includes(token) ? 1 : -1), 0);
      else if (!depth) break;
    start = Math.max(start, name.lastIndexOf(" [/") + 1);
    parts.set(name, [name.slice(0, start), name.slice(start)]);
  }
  return parts.get(name) ?? ["", name];
}

/** One line, of which `lead` is cut first. @param {string} lead @param {string} end */
const cutEarly = (lead, end) =>
  el("span", "name", lead && el("span", "lead", lead), el("span", "end", end));

/** @param {string} name @param {string} mark goes before it */
export function nameElement(name, mark = "") {
  const [scope, method] = split(name);
  return scope ? cutEarly(mark + scope, method) : cutEarly("", mark + method);
}

/** One line that keeps the innermost call. @param {string[]} stack short names */
export function stackElement(stack) {
  const [scope, method] = split(stack.at(-1) ?? "");
  return cutEarly([...stack.slice(0, -1), scope].join(" › "), method);
}

/** Wraps, with the innermost call in bold. @param {string[]} stack full names */
export function stackParts(stack, maxCallers = MAX_CALLERS) {
  const callers = stack.slice(0, -1).map(shortOf);
  if (callers.length > maxCallers) callers.splice(1, callers.length - maxCallers + 1, "…");
  const innermost = el("b", "frame", shortOf(stack.at(-1) ?? ""));
  return [...callers.flatMap((name) => [el("span", "frame", name), " › "]), innermost];
}

/**
 * @template Row
 * @param {string} title @param {(row: Row) => string} value a short name
 * @returns {Column<Row>}
 */
export const nameColumn = (title, value) => ({
  title,
  value,
  show: (row) => nameElement(value(row)),
});

/**
 * Writes a name on a canvas, without its scope if both do not fit.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name @param {number} x @param {number} y @param {number} room
 */
export function labelName(pen, name, x, y, room, suffix = "") {
  const [scope, method] = split(name);
  const fits = !scope || (room > 4 * name.length && pen.measureText(name + suffix).width <= room);
  label(pen, (fits ? name : method) + suffix, x, y, room);
}
