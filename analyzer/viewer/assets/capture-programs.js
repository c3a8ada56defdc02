// The list of saved programs. Other tabs change it too, so only single changes are sent.
import { SAVED, field, fillForm } from "./capture-form.js";
import { byId, el, fill } from "./dom.js";
import { get, post } from "./source.js";
import { state, watch } from "./state.js";

const select = /** @type {HTMLSelectElement} */ (byId("programs"));

/** @type {Record<string, string>[]} */
let programs = [];

const chosen = () => programs[select.selectedIndex - 1];

/** @param {Promise<any>} answer */
async function show(answer) {
  ({ programs } = await answer);
  const options = programs.map(
    ({ program, cwd, target }) =>
      new Option(program + (cwd ? ` · in ${cwd}` : "") + (target ? ` · on ${target}` : ""), program),
  );
  const heading = options.length ? "Choose a saved program…" : "No saved programs";
  fill(select, el("option", "", heading), ...options);
}

async function save() {
  const add = Object.fromEntries(SAVED.map((name) => [name, field(name).value]));
  if (!add.program) throw new Error("Name a program first.");
  await show(post("programs", { add }));
  select.selectedIndex = programs.length;
}

async function remove() {
  if (!chosen()) throw new Error("Choose a saved program first.");
  await show(post("programs", { remove: chosen() }));
}

/** @param {(action: () => Promise<unknown>) => void} attempt shows what goes wrong */
export function startPrograms(attempt) {
  watch(["tab"], () => state.tab === "capture" && attempt(() => show(get("programs"))));
  select.onchange = () => chosen() && fillForm(chosen());
  byId("save-program").onclick = () => attempt(save);
  byId("remove-program").onclick = () => attempt(remove);
}
