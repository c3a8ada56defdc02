// The selected function: its calls, its callers and callees, and its source lines.
import { byId, fill, message, showTabs } from "./dom.js";
import { statistics, sumColumns } from "./figures.js";
import { baseName } from "./format.js";
import { Grid } from "./grid.js";
import { latenessPane } from "./lateness.js";
import { listingPane } from "./listing.js";
import { nameColumn, nameElement, shortName, showFullName } from "./names.js";
import { plotFunction, plotPane } from "./plot.js";
import { callTree, scopedTables } from "./scoped.js";
import { isOneFile } from "./source.js";
import { chooseFunction, chosenFunction, state, update, watch } from "./state.js";

/** @type {Grid<Sums & {other?: FunctionRow}>} */
const arcGrid = new Grid("Callers or callees", {
  sortBy: "Total",
  choose: ({ other }) => other && chooseFunction(other.key),
});

/** @param {FunctionRow} row @param {boolean} ofCallers */
function arcTable(row, ofCallers) {
  const tree = callTree.get(show);
  if (!tree) return callTree.excuse();
  /** @type {(Sums & {other?: FunctionRow})[]} */
  const rows = tree.arcs.flatMap((arc) => {
    const [caller, callee] = [tree.functions[arc.caller ?? -1], tree.functions[arc.function]];
    const [own, other] = ofCallers ? [callee, caller] : [caller, callee];
    return own?.key === row.key ? [{ ...arc, other }] : [];
  });
  if (!rows.length && tree.arcs_left_out)
    return message(
      "Only the longest pairs of caller and callee are kept. Drag a range to see more.",
    );
  if (!rows.length)
    return message(ofCallers ? "It is not called here." : "It calls nothing that was recorded.");
  const title = ofCallers ? "Called by" : "Calls to";
  return arcGrid.show(
    [
      nameColumn(title, ({ other }) => (other ? shortName(other) : "(not recorded)")),
      ...sumColumns(rows),
    ],
    rows,
  );
}

/** @param {FunctionRow} row @param {string} tab */
function content(row, tab) {
  if (tab === "lines") return listingPane(row, show);
  if (tab === "lateness") return latenessPane(row, show);
  if (tab !== "calls") return arcTable(row, tab === "callers");
  plotFunction(row);
  return plotPane;
}

/** @param {FunctionRow} row */
function showHeading(row) {
  const [name, origin] = [byId("detail-name"), byId("detail-origin")];
  fill(name, nameElement(shortName(row)));
  name.title = shortName(row);
  origin.textContent = row.file ? `${baseName(row.file)}:${row.line}` : baseName(row.module);
  origin.title = row.file ?? row.module ?? "";
  byId("full-name-button").hidden = shortName(row).includes(row.name);
  byId("full-name-button").onclick = () => showFullName(row);
}

function show() {
  const row = chosenFunction();
  byId("detail").hidden = !row;
  if (!row || state.tab !== "timeline") return;
  const titles = {
    calls: "Each call",
    callers: "Callers",
    callees: "Callees",
    ...(isOneFile || row.estimated || row.calls < 2 ? {} : { lateness: "Lateness" }),
    ...(isOneFile || !(row.file || row.samples) ? {} : { lines: "Source" }),
  };
  const tab = Object.hasOwn(titles, state.detail) ? state.detail : "calls";
  showTabs(byId("detail-tabs"), titles, tab, (detail) => update({ detail }));
  showHeading(row);
  const figures = scopedTables(show)?.functions.find(({ key }) => key === row.key);
  byId("detail-facts").textContent = figures ? statistics(figures) : "";
  const body = content(row, tab);
  if (body.parentNode !== byId("detail-body")) fill(byId("detail-body"), body);
}

export function startDetail() {
  watch(["summary", "tab", "fn", "detail", "range", "tid", "loopOf", "period", "deadline"], show);
  byId("detail-close").onclick = () => chooseFunction("");
}
