// Elements are built here and never parsed, so that names from a trace stay text.
import { withCommands } from "./options.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const canvasById = (id) => /** @type {HTMLCanvasElement} */ (byId(id));

export const isDialogOpen = () => document.querySelector("dialog[open]") !== null;

/** Whether keys write text into it. @param {EventTarget | null} target */
export const isTyping = (target) =>
  target instanceof Element &&
  target.matches("textarea, input:not([type=checkbox], [type=radio], [type=range])");

/** @param {string} text @param {() => void} action */
export function button(text, action, className = "") {
  const element = el("button", className, text);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

/** @param {() => void} action */
export function closeButton(action) {
  const element = button("×", action, "close");
  element.ariaLabel = "Close";
  return element;
}

/** @param {string} text */
export const message = (text) => el("p", "message", text);

/** The server's errors are worded to follow "qprof: ". @param {unknown} error */
export function sentence(error) {
  const text = withCommands(error instanceof Error ? error.message : String(error));
  return /^(?!qprof )[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}

/** @param {unknown} error */
export const failure = (error) => el("p", "message bad", sentence(error));

/**
 * Fills a tab list, or brings it up to date.
 * @param {HTMLElement} list
 * @param {Record<string, string>} titles
 * @param {string} chosen
 * @param {(name: string) => void} choose
 */
export function showTabs(list, titles, chosen, choose) {
  const names = Object.keys(titles);
  const hadFocus = list.contains(document.activeElement);
  const tabs = names.map((name) => {
    const tab = button(titles[name], () => choose(name));
    tab.role = "tab";
    tab.ariaSelected = String(name === chosen);
    tab.tabIndex = name === chosen ? 0 : -1;
    return tab;
  });
  fill(list, ...tabs);
  if (hadFocus) tabs[names.indexOf(chosen)]?.focus();
  list.onkeydown = (event) => {
    const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[event.key];
    if (step) choose(names[(names.indexOf(chosen) + step) % names.length]);
  };
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @template T @param {T[]} list @param {(element: T) => number} measure */
export const greatest = (list, measure) =>
  list.reduce((most, element) => Math.max(most, measure(element)), 0);

/**
 * Follows a pointer that is down until it is released.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [release]
 */
export function drag(down, move, release) {
  const element = /** @type {HTMLElement} */ (down.currentTarget);
  const dragging = new AbortController();
  const { signal } = dragging;
  element.setPointerCapture(down.pointerId);
  element.addEventListener("pointermove", move, { signal });
  if (release) element.addEventListener("pointerup", release, { signal });
  element.addEventListener("lostpointercapture", () => dragging.abort(), { signal });
}
