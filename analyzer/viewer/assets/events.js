// The table of marks and users' events, and the list of those of one name with their fields.
import { button, byId, fill, message } from "./dom.js";
import { numberColumn } from "./figures.js";
import { count, instant, threadName } from "./format.js";
import { Grid } from "./grid.js";
import { eventList, markSums } from "./scoped.js";
import {
  around,
  fitted,
  matchesSearch,
  state,
  summary,
  update,
  viewSpan,
  wholeSpan,
} from "./state.js";
import { goToThread } from "./timeline.js";

/** @type {Grid<MarkSum>} */
const sumGrid = new Grid("Events", {
  sortBy: "Count",
  choose({ name, thread, first_ns, last_ns }) {
    const room = wholeSpan()[1] / 1000;
    const view = around(first_ns - room, last_ns - first_ns + 2 * room);
    update({ view, mark: name, markThread: thread, markFrom: 0, search: "" }, true);
  },
});

/** @param {() => void} again */
function sumTable(again) {
  const answer = markSums.get(again);
  if (!answer) return markSums.excuse();
  const { names, threads } = summary();
  const rows = answer.marks.filter((mark) => matchesSearch(names[mark.name]));
  if (!rows.length) return message("There are no marks or events here.");
  byId("table-note").textContent = "Choose one to see its fields";
  return sumGrid.show(
    [
      { title: "Mark or event", value: (mark) => names[mark.name] },
      { title: "Thread", value: (mark) => threadName(threads[mark.thread]) },
      numberColumn("Count", (mark) => mark.count),
      numberColumn("First", (mark) => mark.first_ns, instant, 100),
      numberColumn("Last", (mark) => mark.last_ns, instant, 100),
    ],
    rows,
  );
}

/** @type {Grid<ListedEvent>} */
const eventGrid = new Grid("Each event", {
  sortBy: "At",
  reversed: true,
  isChosen: (event) => event.time_ns === state.moment,
  choose({ time_ns }) {
    const [begin, end] = viewSpan();
    const half = (end - begin) / 2;
    const isInView = begin < time_ns && time_ns < end;
    const view = isInView ? state.view : fitted(time_ns - half, time_ns + half);
    goToThread(state.markThread, { moment: time_ns, view });
  },
});
/** @type {EventList | null} */
let shownList = null;

/** @param {ListedEvent[]} events @returns {Column<ListedEvent>[]} */
const fieldColumns = (events) =>
  [...new Set(events.flatMap(({ tags }) => Object.keys(tags)))].map((title) => ({
    title,
    value: ({ tags }) => (Object.hasOwn(tags, title) ? tags[title] : ""),
  }));

/** @param {EventList | null} list */
function showHeading(list) {
  const { mark, markThread, markFrom } = state;
  /** @param {string} text @param {Partial<typeof state>} changes */
  const link = (text, changes) => button(text, () => update(changes, true), "link");
  const { names, threads } = summary();
  const next = list?.next_ns ?? 0;
  fill(
    byId("table-heading"),
    link("All events", { mark: 0, markThread: 0, markFrom: 0 }),
    markFrom > 0 && link("From the first", { markFrom: 0 }),
    next > 0 && link("Later ones", { markFrom: next }),
    `${names[mark]} in ${threadName(threads[markThread])}`,
    list &&
      list.count > list.events.length &&
      ` · ${count(list.events.length)} of ${count(list.count)}`,
  );
}

/** @param {() => void} again */
function listTable(again) {
  const { mark, markThread, markFrom } = state;
  const [first, last] = state.range ?? wholeSpan();
  const begin = markFrom > first && markFrom <= last ? markFrom : first;
  const list = eventList.get(again, { thread: markThread, name: mark, begin });
  showHeading(list);
  if (!list) return eventList.excuse();
  const rows = list.events.filter(
    ({ tags }) => !state.search || Object.values(tags).some(matchesSearch),
  );
  if (!rows.length) return message("None of them fits the search and the range.");
  const at = numberColumn("At", (/** @type {ListedEvent} */ event) => event.time_ns, instant, 110);
  const fields = fieldColumns(list.events);
  if (!fields.length) fields.push({ title: "No fields", value: () => "" });
  eventGrid.show([at, ...fields], rows);
  if (list !== shownList) eventGrid.scrollTo(0);
  shownList = list;
  return eventGrid.element;
}

/** @param {() => void} again */
export function eventTable(again) {
  const { names, threads } = summary();
  const isListed = names[state.mark] && threads[state.markThread]?.has_marks;
  return isListed ? listTable(again) : sumTable(again);
}
