"use strict";
// Paging, searching, sorting, printing and export for the tables that `Listing` describes.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const readData = (within) => JSON.parse(within.querySelector("script").textContent);
const inFigures = (number) => number.toLocaleString("en");
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const questionOf = (element) => element.closest("[data-question]")?.dataset.question;
const PRINTED_ROWS = 50;

// The user's own columns, for the items of every question.
const own = all("#own").map(readData)[0] ?? { ids: [], columns: [] };
const ownRows = new Map(own.ids.map((id, row) => [id, row]));
const ownCell = (column, id) => column.cells[ownRows.get(id)] ?? "";
const ownShown = (column, id) => column.shown[ownRows.get(id)] ?? ownCell(column, id);
const ownText = (id) => own.columns.map((column) => ownShown(column, id)).filter(Boolean).join(" · ");

function addLinks(within, question) {
  for (const link of all("[data-open]", within)) {
    const wanted = { [link.dataset.open]: link.textContent, ...(question && { question }) };
    link.href = `#${new URLSearchParams(wanted)}`;
  }
}

// A copy of the pattern, whose marked places have what `get` gives for their names. Only ever as text.
function filled(pattern, get, question) {
  const made = pattern.cloneNode(true);
  for (const slot of all("[data-text]", made)) slot.textContent = get(slot.dataset.text) ?? "";
  for (const slot of all("[data-style]", made)) slot.style.cssText = get(slot.dataset.style) ?? "";
  made.className = get("tone") ?? "";
  addLinks(made, question);
  return made;
}

class List {
  constructor(element) {
    const { file, cells, shown } = readData(element);
    Object.assign(this, { element, file, cells, columns: { ...cells, ...shown } });
    this.body = element.querySelector("tbody");
    this.pattern = this.body.rows[0];
    this.search = element.querySelector("[type=search]");
    this.first = element.querySelector("[type=number]");
    this.original = this.order = [...Object.values(cells)[0].keys()];
    this.page = this.length = Number(element.dataset.page);
    if (own.columns.length && cells.item) this.columns.text = this.columns.item.map(ownText);
    for (const select of all("select", element)) {
      const values = [...new Set(this.columns[select.name])].filter(Boolean).sort(naturally);
      select.append(...values.map((value) => new Option(value, value)));
      select.hidden = !values.length;
    }
    this.listen();
  }

  // What the reader has chosen, which the browser's history keeps for Back.
  state() {
    const heading = this.element.querySelector("[aria-sort]");
    return {
      values: all("input, select", this.element).map((control) => control.value),
      pressed: this.element.querySelector("[aria-pressed=true]")?.value,
      sort: heading && [heading.dataset.sort, heading.getAttribute("aria-sort")],
      length: this.length,
    };
  }

  restore({ values, pressed, sort, length }) {
    all("input, select", this.element).forEach((control, k) => (control.value = values[k] ?? ""));
    const button = all("[aria-pressed]", this.element).find(({ value }) => value === pressed);
    const heading = all("[data-sort]", this.element).find(({ dataset }) => dataset.sort === sort?.[0]);
    if (button) this.press(button);
    if (heading) this.sortBy(heading, sort[1]);
    this.length = length;
  }

  listen() {
    const on = (selector, event, act) => {
      for (const control of all(selector, this.element)) {
        control.addEventListener(event, () => act(control));
      }
    };
    on("input, select", "input", () => this.restart());
    on("[aria-pressed]", "click", (button) => this.press(button));
    on("[data-sort]", "click", (heading) => this.sortBy(heading));
    on("[data-more]", "click", (button) => {
      this.length += Number(button.dataset.more);
      this.draw();
      if (button.hidden) this.status("showing").focus({ preventScroll: true });
    });
    on("[data-copy]", "click", () => this.copy());
    on("[data-download]", "click", () => this.download());
  }

  press(chosen) {
    for (const button of all("[aria-pressed]", this.element)) {
      button.setAttribute("aria-pressed", button === chosen);
    }
    this.restart();
  }

  restart() {
    this.length = this.page;
    this.draw();
  }

  sortBy(heading, direction) {
    const opposite = { ascending: "descending", descending: "ascending" };
    direction ??= opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
    for (const other of all("[aria-sort]", this.element)) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction);
    const sign = direction === "ascending" ? 1 : -1, keys = this.columns[heading.dataset.sort];
    const isNumeric = keys.every((key) => !isNaN(key));
    const compare = isNumeric ? (a, b) => a - b : naturally;
    const isEmpty = (row) => keys[row] === "";
    this.order = [...this.original].sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(keys[a], keys[b]));
    this.draw();
  }

  filters() {
    return all("[aria-pressed=true], select", this.element).filter((control) => control.value);
  }

  wanted() {
    return this.search?.value.trim() ?? "";
  }

  // The rows that the search finds. An exact id comes first, then those that start so.
  matching() {
    const wanted = folded(this.wanted()), [exact, starting, holding] = [[], [], []];
    if (!wanted) return this.order;
    this.ids ??= this.columns[this.search.name].map(folded);
    this.texts ??= this.columns.text?.map(folded);
    for (const row of this.order) {
      const place = this.ids[row].indexOf(wanted);
      if (place >= 0) (this.ids[row] === wanted ? exact : place === 0 ? starting : holding).push(row);
      else if (this.texts?.[row].includes(wanted)) holding.push(row);
    }
    return exact.concat(starting, holding);
  }

  found(rows = this.matching()) {
    for (const { name, value } of this.filters()) {
      rows = rows.filter((row) => this.columns[name][row] === value);
    }
    return rows;
  }

  // Paper has no "Show more", so it gets what must be acted on, or all who pass the chosen button.
  forPrint(found) {
    if (this.filters().some((control) => control.matches("button"))) return found;
    const length = Math.max(this.length, PRINTED_ROWS);
    return found.filter((row, index) => index < length || this.columns.tone?.[row] === "block");
  }

  // This is printed too, so it says whatever narrows the list.
  summary(shown, found, matching) {
    const parts = [found ? `Showing ${inFigures(shown)} of ${inFigures(found)}` : "Nothing matches"];
    const wanted = this.wanted();
    if (wanted) parts.push(`${found ? " that match" : ""} “${wanted}”${this.element.dataset.among}`);
    for (const { value } of this.filters()) parts.push(`, filtered to “${value}”`);
    if (wanted && matching > found) parts.push(`. The filter hides ${inFigures(matching - found)} more`);
    return `${parts.join("")}.`;
  }

  draw(isPrinting = false) {
    const matching = this.matching(), found = this.found(matching), rows = new DocumentFragment();
    for (const row of isPrinting ? this.forPrint(found) : found.slice(0, this.length)) {
      rows.append(filled(this.pattern, (name) => this.columns[name]?.[row], questionOf(this.element)));
    }
    this.body.replaceChildren(rows);
    const shown = this.body.rows.length;
    this.status("showing").textContent = this.summary(shown, found.length, matching.length);
    this.status("export").textContent = this.extent(found);
    for (const button of all("[data-more]", this.element)) button.hidden = shown >= found.length;
    for (const button of all(".export button", this.element)) button.disabled = !found.length;
  }

  status(part) {
    return this.element.querySelector(`.${part} [role=status]`);
  }

  exported(found = this.found()) {
    return this.first?.value >= 1 ? found.slice(0, Number(this.first.value)) : found;
  }

  // What an export holds, so that nobody hands on a part as if it were the whole.
  extent(found = this.found()) {
    const size = this.exported(found).length, total = this.original.length, wanted = this.wanted();
    const rows = `${inFigures(total)} ${total === 1 ? "row" : "rows"}`;
    const part = size < found.length ? `the first ${inFigures(size)}` : inFigures(size);
    return (size < total ? `${part} of ${rows}` : rows) + (wanted && `, narrowed by the search “${wanted}”`);
  }

  // The cells are already quoted for either separator, and guarded against being run as formulas.
  asText(separator) {
    const columns = Object.values(this.cells), added = this.columns.text ? own.columns : [];
    const rows = this.exported().map((row) => [
      ...columns.map((column) => column[row]),
      ...added.map((column) => ownCell(column, this.columns.item[row])),
    ]);
    const headings = [...Object.keys(this.cells), ...added.map(({ heading }) => heading)];
    return [headings, ...rows].map((row) => row.join(separator) + "\n").join("");
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(this.asText("\t")); // A spreadsheet splits a paste at tabs.
      this.status("export").textContent = `Copied ${this.extent()}`;
    } catch {
      this.status("export").textContent = "This browser would not copy. Use Download CSV.";
    }
  }

  download() {
    const text = this.asText(","), link = document.createElement("a"), size = this.exported().length;
    const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Excel needs it to read UTF-8.
    const parts = [
      this.file,
      questionOf(this.element),
      ...this.filters().map((control) => control.value),
      this.wanted() && `search-${this.wanted()}`,
      size < this.found().length && `first-${size}`,
    ];
    link.href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
    link.download = `${parts.filter(Boolean).map((part) => part.slice(0, 40)).join("-")}.csv`;
    link.click();
    this.status("export").textContent = `Downloaded ${this.extent()}`;
  }
}
