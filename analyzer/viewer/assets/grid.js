// A table that sorts, works by keyboard, and makes elements only for the rows in sight.
import { button, clamp, el, fill, greatest } from "./dom.js";

const ROW_HEIGHT = 24;
const DIGIT_WIDTH = 8.4;
const SPARE_ROWS = 12;
/** A longer text is cut, unless the table is wide. */
const [LEAST_TEXT_WIDTH, TEXT_WIDTH, TREE_WIDTH] = [70, 240, 420];
const alphabet = new Intl.Collator(undefined, { numeric: true });
let gridCount = 0;

/** @param {number} level */
const indent = (level) => Math.min(level, 24) * 10;

/**
 * @template Row
 * @typedef {object} Behaviour
 * @property {string} [sortBy] a column's title
 * @property {boolean} [reversed] at first
 * @property {(row: Row) => void} [choose]
 * @property {(row: Row) => void} [visit] when the cursor or the pointer comes to it
 * @property {(row: Row) => boolean} [isChosen]
 * @property {(rows: Row[], order: (a: Row, b: Row) => number) => Row[]} [arrange] for a tree
 * @property {(row: Row, open?: boolean) => void} [fold]
 * @property {(row: Row) => {level: number, open: boolean | null}} [place]
 */

/** @template Row */
export class Grid {
  /** @type {Column<Row>[]} */ #columns = [];
  /** @type {Row[]} */ #rows = [];
  /** @type {Row[]} */ #shown = [];
  #head = el("tr", "");
  #body = el("tbody", "");
  #table = el("table", "", el("thead", "", this.#head), this.#body);
  #id = `grid-${gridCount++}`;
  #cursor = 0;
  #first = 0;
  #reversed;
  #behaviour;
  element = el("div", "grid", this.#table);

  /** @param {string} name @param {Behaviour<Row>} behaviour */
  constructor(name, behaviour) {
    this.#behaviour = behaviour;
    this.#reversed = behaviour.reversed ?? false;
    const { element } = this;
    element.role = behaviour.arrange ? "treegrid" : "grid";
    element.ariaLabel = name;
    element.tabIndex = 0;
    element.classList.toggle("active", Boolean(behaviour.choose));
    element.addEventListener("keydown", (event) => this.#press(event));
    element.addEventListener("scroll", () => {
      if (this.#firstInSight() !== this.#first) this.paint();
    });
    // Not "click": a live table may replace the row between the press and the release.
    this.#body.addEventListener("pointerup", (event) => this.#click(event));
    const visit = (/** @type {number} */ number) =>
      this.#shown[number] && behaviour.visit?.(this.#shown[number]);
    element.addEventListener("focus", () => visit(this.#cursor));
    element.addEventListener("keyup", () => visit(this.#cursor));
    this.#body.addEventListener("pointermove", (event) =>
      visit(Number(/** @type {Element} */ (event.target).closest("tr")?.dataset.row)),
    );
  }

  /** @param {Column<Row>[]} columns @param {Row[]} rows */
  show(columns, rows) {
    const titlesOf = (/** @type {Column<Row>[]} */ list) =>
      list.map((c) => c.title + c.width).join();
    const isSameHead = titlesOf(columns) === titlesOf(this.#columns);
    this.#columns = columns;
    this.#rows = rows;
    if (!isSameHead) this.#paintHead();
    this.#arrange();
    return this.element;
  }

  get isSorted() {
    return Boolean(this.#behaviour.sortBy);
  }

  #arrange() {
    const column = this.#columns.find(({ title }) => title === this.#behaviour.sortBy);
    /** Numbers go downwards and texts upwards. @param {Row} a @param {Row} b */
    const order = (a, b) => {
      const [x, y] = [column?.value(a) ?? 0, column?.value(b) ?? 0];
      const difference = typeof x === "number" ? Number(y) - x : alphabet.compare(x, String(y));
      return this.#reversed ? -difference : difference;
    };
    this.#shown = this.#behaviour.arrange?.(this.#rows, order) ?? [...this.#rows].sort(order);
    this.#cursor = clamp(this.#cursor, 0, this.#shown.length - 1);
    this.#setWidths();
    this.element.ariaRowCount = String(this.#shown.length + 1);
    this.#columns.forEach((other, number) => {
      const cell = this.#head.children[number];
      const isDown = this.#isNumber(other) !== this.#reversed;
      cell.ariaSort = other === column ? (isDown ? "descending" : "ascending") : null;
      const arrow = other === column ? (isDown ? " ▾" : " ▴") : "";
      if (cell.firstChild) cell.firstChild.textContent = other.title + arrow;
      cell.className = this.#isNumber(other) ? "number" : "";
    });
    this.paint();
  }

  /** @param {Column<Row>} column */
  #isNumber(column) {
    return this.#rows.length > 0 && typeof column.value(this.#rows[0]) === "number";
  }

  #paintHead() {
    const cells = this.#columns.map(({ title }) => {
      const sort = () => {
        this.#reversed = this.#behaviour.sortBy === title && !this.#reversed;
        this.#behaviour.sortBy = title;
        this.element.scrollTop = 0;
        this.#arrange();
      };
      return el("th", "", title && button(title, sort));
    });
    fill(this.#head, ...cells);
  }

  /** What the texts of its first rows need. @param {Column<Row>} column */
  #neededWidth(column) {
    const place = column === this.#columns[0] && this.#behaviour.place;
    const longest = greatest(
      this.#shown.slice(0, 50),
      (row) =>
        DIGIT_WIDTH * String(column.value(row)).length +
        (place ? 16 + indent(place(row).level) : 0),
    );
    const title = DIGIT_WIDTH * (column.title.length + 1);
    return Math.ceil(Math.max(longest, title, LEAST_TEXT_WIDTH)) + 20;
  }

  /** Of the columns with no width, the neediest takes the room that the others leave. */
  #setWidths() {
    const needs = this.#columns.map((column) => (column.width ? 0 : this.#neededWidth(column)));
    const most = Math.max(...needs);
    const neediest = most ? needs.indexOf(most) : -1;
    let taken = 0;
    this.#columns.forEach((column, number) => {
      const width = number === neediest ? 0 : (column.width ?? Math.min(needs[number], TEXT_WIDTH));
      const cell = /** @type {HTMLElement} */ (this.#head.children[number]);
      cell.style.width = width ? `${width}px` : "";
      taken += width;
    });
    const usual = this.#behaviour.place ? TREE_WIDTH : TEXT_WIDTH;
    this.#table.style.minWidth = `calc(${taken}px + min(${most}px, max(${usual}px, 36%)))`;
  }

  #firstInSight() {
    const first = Math.min(this.element.scrollTop / ROW_HEIGHT, this.#shown.length);
    return Math.max(0, Math.floor(first / SPARE_ROWS) - 1) * SPARE_ROWS;
  }

  paint() {
    const first = (this.#first = this.#firstInSight());
    const rows = this.#shown.slice(first, first + innerHeight / ROW_HEIGHT + 3 * SPARE_ROWS);
    const spacer = (/** @type {number} */ height) => {
      const row = el("tr", "");
      row.style.height = `${height * ROW_HEIGHT}px`;
      row.ariaHidden = "true";
      return height > 0 && row;
    };
    const lines = rows.map((row, number) => this.#line(row, first + number));
    fill(this.#body, spacer(first), ...lines, spacer(this.#shown.length - first - rows.length));
    this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.#cursor}`);
  }

  /** @param {Row} row @param {number} number */
  #line(row, number) {
    const cells = this.#columns.map((column) => {
      const value = column.value(row);
      const cell = el(
        "td",
        typeof value === "number" ? "number" : "",
        column.show?.(row) ?? String(value),
      );
      if (typeof value === "string") cell.title = value;
      return cell;
    });
    const line = el("tr", number === this.#cursor ? "cursor" : "", ...cells);
    line.id = `${this.#id}-${number}`;
    line.dataset.row = String(number);
    line.ariaRowIndex = String(number + 2);
    line.ariaSelected = String(this.#behaviour.isChosen?.(row) ?? false);
    const place = this.#behaviour.place?.(row);
    if (place) {
      line.ariaLevel = String(place.level + 1);
      line.ariaExpanded = place.open === null ? null : String(place.open);
      cells[0].prepend(el("span", "fold", place.open !== null && (place.open ? "▾" : "▸")));
      cells[0].style.paddingLeft = `${8 + indent(place.level)}px`;
    }
    return line;
  }

  /** @param {PointerEvent} event */
  #click(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const number = target.closest("tr")?.dataset.row;
    if (number === undefined || event.button) return;
    this.#cursor = Number(number);
    const row = this.#shown[this.#cursor];
    if (target.className === "fold") this.#behaviour.fold?.(row);
    else this.#behaviour.choose?.(row);
    this.#arrange();
  }

  /** Puts a row at the top, below the one before it. @param {number} number */
  scrollTo(number) {
    this.#cursor = clamp(number, 0, this.#shown.length - 1);
    this.element.scrollTop = (this.#cursor - 1) * ROW_HEIGHT;
    this.paint();
  }

  revealCursor() {
    const { element } = this;
    const top = this.#cursor * ROW_HEIGHT;
    element.scrollTop = clamp(element.scrollTop, top + 2 * ROW_HEIGHT - element.clientHeight, top);
    this.paint();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const row = this.#shown[this.#cursor];
    if (event.target !== this.element || row === undefined) return;
    const { element } = this;
    const page = Math.max(1, Math.floor(element.clientHeight / ROW_HEIGHT) - 1);
    const all = this.#shown.length;
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -all, End: all }[
      event.key
    ];
    if (step) {
      this.#cursor = clamp(this.#cursor + step, 0, all - 1);
      this.revealCursor();
    } else if (event.key === "Enter" || event.key === " ") {
      this.#behaviour.choose?.(row);
    } else if (this.#behaviour.fold && /^Arrow(Left|Right)$/.test(event.key)) {
      this.#behaviour.fold(row, event.key === "ArrowRight");
      this.#arrange();
    } else {
      return;
    }
    event.preventDefault();
    this.paint();
  }
}
