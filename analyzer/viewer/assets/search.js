// What the search matches: functions by name, and threads by name or id.
import { baseName } from "./format.js";
import { shortName } from "./names.js";
import { matchesSearch, state, summary, watch } from "./state.js";

const MODULE = "module:";

/** The keys of the functions that match. @type {Set<string> | null} */
let matching = null;
/** By host and process id. @type {Map<string, string> | null} */
let processNames = null;
watch(["summary", "search"], () => (matching = null));
watch(["summary"], () => (processNames = null));

/** Full names count last, as their parameters hold nearly every word. */
function findFunctions() {
  const { functions } = summary();
  if (state.search.startsWith(MODULE))
    return functions.filter((row) => baseName(row.module) === state.search.slice(MODULE.length));
  const found = functions.filter((row) => matchesSearch(shortName(row)));
  return found.length ? found : functions.filter((row) => matchesSearch(row.name));
}

/** @param {FunctionRow} row */
export const matchesFunction = (row) =>
  !state.search || (matching ??= new Set(findFunctions().map(({ key }) => key))).has(row.key);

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
