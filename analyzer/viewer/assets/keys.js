// The search box, and the keys that work in every view.
import { byId, inputById, isDialogOpen, isTyping } from "./dom.js";
import { goToSlowest } from "./plot.js";
import { askMatcher, bestFunction, bestThread } from "./search.js";
import { chosenTail, state, update, watch } from "./state.js";
import { goToThread } from "./timeline.js";

const search = inputById("search");
const help = /** @type {HTMLDialogElement} */ (byId("help"));

async function goToMatch() {
  const text = state.search;
  await askMatcher();
  if (!state.summary || !text || text !== state.search || document.activeElement !== search) return;
  const [row, thread] = [bestFunction(), bestThread()];
  const isId = thread.isNamed && /^\d+$/.test(state.search);
  if (thread.number >= 0 && (!row || isId || state.table === "threads"))
    goToThread(thread.number, { search: "" });
  else if (row) goToSlowest(row, { search: "" });
  else return;
  byId("lanes").focus({ preventScroll: true });
}

/** Drops one thing, the narrowest first. @param {HTMLElement} target */
function escape(target) {
  if (isTyping(target)) target.blur();
  if (target === search && state.search) update({ search: "" }, true);
  else if (state.call) update({ call: null }, true);
  else if (chosenTail()) update({ tailOf: "", tailFrom: 0 }, true);
  else if (state.range) update({ range: null }, true);
  else if (state.fn) update({ fn: "" }, true);
  else if (state.tid || state.thread) update({ tid: 0, thread: 0, moment: 0 }, true);
  else update({ search: "" }, true);
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (isDialogOpen() || event.metaKey || event.isComposing) return;
  if (event.key === "Escape") escape(target);
  else if (event.key === "Enter" && target === search) goToMatch();
  else if (isTyping(target)) return;
  else if (event.key === "?") help.showModal();
  else if (event.key === "/") search.focus();
  else return;
  event.preventDefault();
}

export function startKeys() {
  search.oninput = () => update({ search: search.value });
  watch(["search"], () => (search.value = state.search));
  watch(["search", "summary"], askMatcher);
  byId("help-button").onclick = () => help.showModal();
  addEventListener("keydown", pressKey);
}
