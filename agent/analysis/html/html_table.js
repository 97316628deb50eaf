// SPDX-License-Identifier: Apache-2.0
// A table that sorts and filters all its rows, and shows a page of them at a time.

const PAGE_ROWS = 100;

// A column has a `title` and a `value` to sort by. `show` turns that and the row into text or a
// node, and `kind` is the cells' class.
class Table {
  constructor(section, columns, rows, footer = null) {
    Object.assign(this, { section, columns, footer, limit: PAGE_ROWS, sorted: null, direction: 0 });
    this.headings = columns.map((column) => {
      const button = element("button", { onclick: () => this.sortBy(column) }, column.title);
      return element("th", { className: column.kind ?? "", scope: "col" }, button);
    });
    this.body = element("tbody", { onkeydown: (event) => this.onKey(event) });
    this.foot = element("tfoot");
    this.filter = element("input", {
      type: "search",
      placeholder: "Filter",
      ariaLabel: "Filter by name",
      oninput: () => this.draw(),
    });
    this.more = element("button", { className: "more", onclick: () => this.showMore() });
    const head = element("thead", {}, element("tr", {}, ...this.headings));
    const table = element("table", {}, head, this.body, this.foot);
    section.querySelector(".bar").append(this.filter);
    this.scroller = element("div", { className: "scroll", tabIndex: -1 }, table);
    section.append(this.scroller, this.more);
    this.setRows(rows);
  }

  setRows(rows) {
    this.rows = rows;
    this.section.hidden = !rows.length;
    this.filter.hidden = rows.length <= 10 && !this.filter.value;
    this.draw();
  }

  // Numbers sort descending first. A third click restores the original order.
  sortBy(column) {
    const first = column.kind?.includes("number") ? -1 : 1;
    if (this.sorted !== column) [this.sorted, this.direction] = [column, first];
    else if (this.direction === first) this.direction = -first;
    else this.sorted = null;
    this.draw();
  }

  showMore() {
    this.limit += 5 * PAGE_ROWS;
    this.draw();
    if (this.more.hidden) this.scroller.focus({ preventScroll: true });
  }

  // The rows' buttons are one tab stop, and the arrow keys move between them.
  onKey(event) {
    const buttons = [...this.body.querySelectorAll("button")];
    const at = buttons.indexOf(event.target);
    const places = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 };
    const next = buttons[places[event.key]];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }

  filteredRows() {
    const wanted = this.filter.value.toLowerCase();
    const rows = this.rows.filter((row) =>
      `${row.name}\n${row.set ?? row.process ?? ""}`.toLowerCase().includes(wanted));
    if (!this.sorted) return rows;
    const { value, kind } = this.sorted;
    const compare = kind?.includes("number")
      ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    // Missing values come last in both directions.
    return rows
      .map((row) => [value(row) ?? null, row])
      .sort(([a], [b]) => (a === null) - (b === null) || this.direction * compare(a, b))
      .map(([, row]) => row);
  }

  rowElement(row) {
    const cells = this.columns.map(({ value, show, kind }) => {
      const content = show ? show(value(row), row, this) : value(row) ?? "";
      return element("td", { className: kind ?? "" }, content);
    });
    return element("tr", {}, ...cells);
  }

  draw() {
    const rows = this.filteredRows();
    this.headings.forEach((heading, i) => {
      const order = this.direction > 0 ? "ascending" : "descending";
      heading.setAttribute("aria-sort", this.columns[i] === this.sorted ? order : "none");
    });
    this.body.replaceChildren(...rows.slice(0, this.limit).map((row) => this.rowElement(row)));
    this.body.querySelectorAll("button").forEach((button, i) => (button.tabIndex = i ? -1 : 0));
    if (this.footer) this.foot.replaceChildren(this.rowElement(this.footer));
    this.more.hidden = rows.length <= this.limit;
    this.more.textContent = `Show more (${count(this.limit)} of ${count(rows.length)} shown)`;
  }
}
