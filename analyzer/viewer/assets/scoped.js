// The figures of the chosen range and thread. The server reads that range again for each, so they
// are asked for only when something shows them.
import { failure, message } from "./dom.js";
import { asker } from "./source.js";
import { scope, state, summary } from "./state.js";

/** @template Answer */
class Scoped {
  /** @type {Answer | null} */ #answer = null;
  /** @type {unknown} */ #error = null;
  /** @type {Set<() => void>} */ #waiting = new Set();
  #asked = "";
  #ask;

  /** @param {string} route */
  constructor(route) {
    this.#ask = asker(
      route,
      (answer) => this.#settle(answer, null),
      (error) => this.#settle(null, error),
    );
  }

  /** @param {Answer | null} answer @param {unknown} error */
  #settle(answer, error) {
    [this.#answer, this.#error] = [answer, error];
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const action of waiting) action();
  }

  /** The answer, or null until `again` is called. @param {() => void} again */
  get(again, more = {}) {
    const query = { ...scope(), ...more };
    const key = JSON.stringify([state.trace, query]);
    if (key !== this.#asked) {
      this.#asked = key;
      this.#answer = this.#error = null;
      this.#ask(query);
    }
    if (!this.#answer && !this.#error) this.#waiting.add(again);
    return this.#answer;
  }

  /** What to show while there is no answer. */
  excuse() {
    return this.#error ? failure(this.#error) : message("Reading the trace…");
  }
}

/** @type {Scoped<Tables>} */
export const flatTables = new Scoped("tables");
/** @type {Scoped<Tree>} */
export const callTree = new Scoped("tree");
/** @type {Scoped<any>} */
export const migrationSums = new Scoped("migrations");
/** @type {Scoped<any>} */
export const sourceLines = new Scoped("lines");
/** @type {Scoped<Source>} */
export const sourceText = new Scoped("source");
/** @type {Scoped<Tail>} */
export const tailAnswer = new Scoped("tail");
/** @type {Scoped<Periods>} */
export const periodsAnswer = new Scoped("periods");
/** @type {Scoped<{waits: Wait[], left_out: number}>} */
export const waitSums = new Scoped("waits");
/** @type {Scoped<{locks: LockSum[], left_out: number}>} */
export const lockSums = new Scoped("locks");
/** @type {Scoped<{marks: MarkSum[]}>} */
export const markSums = new Scoped("marks");
/** @type {Scoped<EventList>} */
export const eventList = new Scoped("events");

/** @param {() => void} again @returns {Tables | null} */
export const scopedTables = (again) =>
  state.range || state.tid ? flatTables.get(again) : summary();

/** @type {WeakMap<Tree, Branch[]>} */
const linked = new WeakMap();

/**
 * The tree's nodes with their parents and children, each before its children.
 * @param {Tree} tree
 */
export function branchesOf(tree) {
  if (!linked.has(tree)) {
    /** @type {Branch[]} */
    const path = [];
    const branches = tree.tree.map((node) => {
      const parent = path[node.depth - 1];
      path[node.depth] = { ...node, row: tree.functions[node.function], parent, children: [] };
      parent?.children.push(path[node.depth]);
      return path[node.depth];
    });
    linked.set(tree, branches);
  }
  return linked.get(tree) ?? [];
}
