// A function's source, with the time of each line and the places at which it waits.
import { el, fill, greatest, message } from "./dom.js";
import { numberColumn, stateBar, timeColumn } from "./figures.js";
import { baseName, counted, duration } from "./format.js";
import { Grid } from "./grid.js";
import { causeColumn, selectWaitRow, waitedColumns } from "./lists.js";
import { shortOf, stackElement } from "./names.js";
import { sourceLines, sourceText, waitSums } from "./scoped.js";
import { selectLongest } from "./selection.js";
import { state, summary } from "./state.js";

/** @typedef {{place: string, text: string, sampled?: Line, waited?: LineWaits}} ListedLine */

/** @type {Grid<ListedLine>} */
const lineGrid = new Grid("Source", {
  choose: ({ waited }) => waited && selectLongest(waited, state.fn),
});
lineGrid.element.classList.add("listing");
/** @type {Grid<Wait>} */
const waitGrid = new Grid("Waits of the function", {
  sortBy: "Total",
  choose: (wait) => selectWaitRow(wait, state.fn),
});
waitGrid.element.classList.add("under-listing");
const pane = el("div", "fill");
/** @type {Source | null} */
let scrolledFor = null;

/** The file's lines, and then those of other files. @param {Source} source @param {Line[]} sampled */
function listLines({ file, first_line, text, waits }, sampled) {
  /** @type {Map<string, ListedLine>} */
  const lines = new Map(
    text.map((code, i) => [
      `${file}:${first_line + i}`,
      { place: `${first_line + i}`, text: code },
    ]),
  );
  /** @param {Line | LineWaits} at */
  const lineOf = (at, code = "") => {
    const key = at.file ? `${at.file}:${at.line}` : at.offset;
    const line = lines.get(key) ?? { place: "", text: `${baseName(key)}  ${code}` };
    lines.set(key, line);
    return line;
  };
  for (const line of sampled) lineOf(line, line.source ?? "").sampled = line;
  for (const line of waits) lineOf(line).waited = line;
  return [...lines.values()];
}

/** @param {ListedLine[]} lines @param {Source} source @returns {Column<ListedLine>[]} */
function columnsFor(lines, { file, text }) {
  const title = file && !text.length ? `${baseName(file)} cannot be read here` : "Source";
  const total = (/** @type {ListedLine} */ line) => line.sampled?.total.wall_ns ?? 0;
  const longest = greatest(lines, total);
  /** @type {Column<ListedLine>[]} */
  const ofSamples = [
    { ...timeColumn("Total", total), show: (line) => (total(line) ? duration(total(line)) : "") },
    {
      title: "",
      width: 56,
      value: () => "",
      show: ({ sampled }) => (sampled ? stateBar(sampled.total, longest) : ""),
    },
  ];
  /** @type {Column<ListedLine>} */
  const ofWaits = {
    ...numberColumn("Blocked", () => 0),
    value: ({ waited }) => waited?.total_ns ?? 0,
    show({ waited }) {
      if (!waited) return "";
      const cell = el("span", "waited", duration(waited.total_ns));
      cell.title = `${counted(waited.count, "wait")}, the longest ${duration(waited.max_ns)}`;
      return cell;
    },
  };
  return [
    ...(longest ? ofSamples : []),
    ...(lines.some((line) => line.waited) ? [ofWaits] : []),
    {
      title: "",
      width: 50,
      value: (line) => line.place,
      show: (line) => el("span", "quiet", line.place),
    },
    { title, value: (line) => line.text, show: (line) => el("code", "", line.text) },
  ];
}

/** Those in it and in what it calls. @param {FunctionRow} row @param {() => void} again */
function waitTable(row, again) {
  const waits = summary().scheduler === "none" ? [] : (waitSums.get(again)?.waits ?? []);
  const own = waits.filter((wait) => wait.stack.includes(row.name));
  const below = (/** @type {Wait} */ { stack }) =>
    stack.slice(stack.lastIndexOf(row.name) + 1).map(shortOf);
  const [total, ...more] = waitedColumns();
  return (
    own.length > 0 &&
    waitGrid.show(
      [
        total,
        {
          title: "Waits in",
          value: (wait) => below(wait).join(" › "),
          show: (wait) => (below(wait).length ? stackElement(below(wait)) : "itself"),
        },
        causeColumn,
        ...more,
      ],
      own,
    )
  );
}

/** @param {FunctionRow} row @param {() => void} again */
export function listingPane(row, again) {
  const source = sourceText.get(again, { label: row.label });
  if (!source) return sourceText.excuse();
  const sampled = row.samples ? sourceLines.get(again, { label: row.label })?.lines : [];
  if (!sampled) return sourceLines.excuse();
  const lines = listLines(source, sampled);
  const missing = row.file
    ? `${row.file} cannot be read here.`
    : "The trace has no source for it. A function needs to be built with -g.";
  const parts = [
    lines.length ? lineGrid.show(columnsFor(lines, source), lines) : message(missing),
    waitTable(row, again),
  ];
  if (parts.filter(Boolean).some((part, i) => pane.children[i] !== part) || !parts[1])
    fill(pane, ...parts);
  const first = source.text.length ? (row.line ?? 1) - source.first_line : 0;
  // It has no height before it is on the page.
  if (scrolledFor !== source || !lineGrid.element.scrollTop)
    requestAnimationFrame(() => lineGrid.isSorted || lineGrid.scrollTo(first));
  scrolledFor = source;
  return pane;
}
