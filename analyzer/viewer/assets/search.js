// What the search matches: functions by name, and threads by name or id.
import { baseName } from "./format.js";
import { shortName } from "./names.js";
import { get, isOneFile } from "./source.js";
import { matchesSearch, state, summary, update, watch } from "./state.js";

const MODULE = "module:";

/** The keys of the functions that match. @type {Set<string> | null} */
let matching = null;
/** By host and process id. @type {Map<string, string> | null} */
let processNames = null;
watch(["summary", "search", "found"], () => (matching = null));
watch(["summary"], () => (processNames = null));

/** @param {{module: string | null}} row */
const isInModule = (row) => baseName(row.module) === state.search.slice(MODULE.length);

const byShortName = () => summary().functions.filter((row) => matchesSearch(shortName(row)));
const droppedByShortName = () => summary().dropped.filter((row) => matchesSearch(shortName(row)));

/** Leaves what no short name holds, such as a pattern or FILE:NAME, to the commands' matcher. */
export async function askMatcher() {
  const { search, summary: asked } = state;
  if (isOneFile || !asked || !search || search.startsWith(MODULE) || byShortName().length) return;
  const answer = await get("search", { text: search }).catch(() => null);
  if (answer && search === state.search && asked === state.summary)
    update({ found: { search, functions: answer.functions } });
}

/** Full names count last, as their parameters hold nearly every word. */
function findFunctions() {
  const { functions } = summary();
  if (state.search.startsWith(MODULE)) return functions.filter(isInModule);
  const found = byShortName();
  if (found.length || droppedByShortName().length) return found;
  if (state.found?.search === state.search) return state.found.functions.map((n) => functions[n]);
  return functions.filter((row) => matchesSearch(row.name));
}

/** @param {FunctionRow} row */
export const matchesFunction = (row) =>
  !state.search || (matching ??= new Set(findFunctions().map(({ key }) => key))).has(row.key);

/**
 * The search in rows that are not the summary's.
 * @template {Named} Row @param {Row[]} rows
 */
export function matchingNames(rows) {
  const found = rows.filter((row) => matchesSearch(shortName(row)));
  return found.length ? found : rows.filter((row) => matchesSearch(row.name));
}

export function matchingDropped() {
  const { dropped } = summary();
  if (state.search.startsWith(MODULE)) return dropped.filter(isInModule);
  return byShortName().length ? droppedByShortName() : matchingNames(dropped);
}

/** That of its main thread. @param {ThreadRow} thread */
export function processName({ host, pid }) {
  processNames ??= new Map(
    summary()
      .threads.filter((thread) => thread.tid === thread.pid)
      .map((main) => [`${main.host} ${main.pid}`, main.name]),
  );
  return processNames.get(`${host} ${pid}`) ?? "";
}

/** @param {ThreadRow} thread */
export const matchesThread = (thread) =>
  [thread.tid, thread.pid].includes(Number(state.search)) ||
  matchesSearch(thread.name) ||
  matchesSearch(processName(thread));

/** The function that Enter goes to: the one of that name, or else the slowest. */
export function bestFunction() {
  const matches = findFunctions().sort((a, b) => b.max_ns - a.max_ns);
  return matches.find((row) => [row.name, shortName(row)].includes(state.search)) ?? matches.at(0);
}

/** The number of the thread that Enter goes to: the one of that id or name, or else the busiest. */
export function bestThread() {
  const { threads } = summary();
  const matches = threads
    .filter((thread) => thread.listed && matchesThread(thread))
    .sort((a, b) => b.running_ns - a.running_ns);
  const named = matches.find(({ tid, name }) => [String(tid), name].includes(state.search));
  return { number: threads.indexOf(named ?? matches[0]), isNamed: Boolean(named) };
}
