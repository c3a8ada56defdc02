// The frame around the views, and the page's link to the server.
import { isGoing, startCapture } from "./capture.js";
import { startCompare } from "./compare.js";
import { startDetail } from "./detail.js";
import { button, byId, clamp, closeButton, drag, el, fill, sentence, showTabs } from "./dom.js";
import { DELAYS, STATES } from "./drawing.js";
import { withSwatch } from "./figures.js";
import { startFindings } from "./findings.js";
import { startFlame } from "./flame.js";
import { capital, duration, instant, threadName } from "./format.js";
import { startKeys } from "./keys.js";
import { startLateness } from "./lateness.js";
import { startMigrations } from "./migrations.js";
import { startOverview } from "./overview.js";
import { startPlot } from "./plot.js";
import { get, isOneFile, post } from "./source.js";
import { readAddress, state, unselected, update, watch } from "./state.js";
import { startTables } from "./tables.js";
import { startTail } from "./tail.js";
import { startTimeline } from "./timeline.js";
import { startWhy } from "./why.js";

const READING_TABS = { timeline: "Timeline", flame: "Flame graph", migrations: "Migrations" };
const SERVED_TABS = { compare: "Compare", capture: "Capture" };
const [BUSY_POLL_MS, IDLE_POLL_MS] = [300, 1500];

/** @type {string[]} */
let omissions = [];
const dismissed = new Set();
let pollTimer = 0;

function showViews() {
  const served = isOneFile ? {} : SERVED_TABS;
  /** @type {Record<string, string>} */
  const titles = state.summary ? { ...READING_TABS, ...served } : { capture: SERVED_TABS.capture };
  const isKnown = state.summary || state.status?.phase === "empty";
  if (isKnown && !Object.hasOwn(titles, state.tab)) return update({ tab: Object.keys(titles)[0] });
  showTabs(byId("tabs"), titles, state.tab, (tab) => update({ tab }, true));
  for (const name of Object.keys({ ...READING_TABS, ...SERVED_TABS }))
    byId(`${name}-view`).hidden = name !== state.tab || !Object.hasOwn(titles, name);
  byId("scope").hidden = !Object.hasOwn(READING_TABS, state.tab);
}

function showWarnings() {
  const warnings = [state.status?.problem, ...omissions, ...(state.summary?.warnings ?? [])];
  const lines = warnings
    .filter((warning) => warning && !dismissed.has(warning))
    .map((warning) => {
      const dismiss = () => {
        dismissed.add(warning);
        showWarnings();
      };
      return el("p", "", sentence(warning), closeButton(dismiss));
    });
  if (state.status?.changed) {
    const reopen = button("Open it again", () => post("reopen", {}).then(poll, poll), "link");
    lines.unshift(el("p", "", "The trace has changed since it was opened.", reopen));
  }
  const box = byId("warnings");
  if (box.textContent !== lines.map((line) => line.textContent).join("")) fill(box, ...lines);
}

function showTrace() {
  const { title = "", heading = "", notes = [], warnings = [] } = state.summary ?? {};
  document.title = `${title} – qprof`;
  byId("title").textContent = title;
  byId("heading").textContent = heading;
  const delays = Object.keys(DELAYS).filter((kind) => state.summary?.delays.includes(kind));
  fill(
    byId("legend"),
    ...STATES.map((name) => withSwatch(name, capital(name))),
    ...delays.map((kind) => withSwatch(kind, DELAYS[kind])),
  );
  // A gmon file has figures, but no events.
  byId("timeline-view").classList.toggle("timeless", !state.summary?.end_ns);
  const remarks = [...warnings, ...notes].map((note) => el("p", "", sentence(note)));
  fill(byId("notes"), remarks.length > 0 && el("h2", "", "About this trace"), ...remarks);
}

function showScope() {
  const { range, tid, summary } = state;
  const thread = summary?.threads.find((other) => other.tid === tid);
  const length = range ? range[1] - range[0] : 0;
  fill(
    byId("chips"),
    Boolean(range || tid) && el("span", "quiet", "Tables show only"),
    range &&
      button(`${duration(length)} from ${instant(range[0], length / 100)} ×`, () =>
        update({ range: null }, true),
      ),
    tid > 0 &&
      button(`${threadName({ name: thread?.name ?? "", tid })} ×`, () => update({ tid: 0 }, true)),
  );
}

/** @returns {[kind: string, text: string]} */
function describeStatus() {
  const { phase, capture } = state.status ?? {};
  if (phase === "gone") return [phase, "qprof view has ended"];
  if (capture && isGoing(capture)) return [capture.state, `● ${capital(capture.state)}`];
  if (phase === "reading") return [phase, "Reading the trace…"];
  if (phase === "refining") return [phase, "Adding the short calls…"];
  return ["", ""];
}

function showStatus() {
  const [kind, text] = describeStatus();
  byId("status").className = kind;
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

/** @param {Status} status */
async function follow(status) {
  const earlier = state.status;
  if (status.generation && status.generation !== earlier?.generation) {
    const summary = await get("summary");
    const isAnother = earlier && status.trace !== earlier.trace;
    update({ summary, status, trace: status.trace, ...(isAnother ? unselected : {}) });
  }
  update({ status });
}

async function poll() {
  try {
    await follow(await get("status"));
  } catch {
    if (state.status) update({ status: { ...state.status, phase: "gone" } });
  }
  const isBusy = state.tab === "capture" || !["", "gone"].includes(describeStatus()[0]);
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

function startTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const choose = (isDark) =>
    update({ theme: (document.documentElement.dataset.theme = isDark ? "dark" : "light") });
  dark.addEventListener("change", () => choose(dark.matches));
  byId("theme").onclick = () => choose(state.theme !== "dark");
  choose(dark.matches);
}

function startSplitter() {
  const [splitter, lower] = [byId("splitter"), byId("lower")];
  const resize = (/** @type {number} */ height) =>
    (lower.style.height = `${clamp(height, 34, innerHeight - 220)}px`);
  splitter.onpointerdown = (down) => drag(down, (event) => resize(innerHeight - event.clientY));
  splitter.onkeydown = (event) => {
    const step = { ArrowUp: 40, ArrowDown: -40 }[event.key];
    if (step) resize(lower.offsetHeight + step);
  };
}

watch(["tab", "summary"], showViews);
watch(["status"], () => state.summary || showViews());
watch(["summary"], showTrace);
watch(["summary", "status"], showWarnings);
watch(["range", "tid", "summary"], showScope);
watch(["status"], showStatus);
for (const start of [
  ...[startTheme, startSplitter, startKeys, startTimeline, startOverview, startTables],
  ...[startPlot, startDetail, startWhy, startFlame, startMigrations, startCompare, startCapture],
  ...[startTail, startLateness, startFindings],
])
  start();

addEventListener("popstate", readAddress);
readAddress();
if (isOneFile) {
  ({ omissions } = await get("omissions"));
  update({ summary: await get("summary"), range: null, tid: 0 });
} else {
  poll();
}
