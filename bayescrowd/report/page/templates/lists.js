"use strict";
// Paging, searching, sorting, printing and export for the tables that `Listing` describes.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const readData = (within) => JSON.parse(within.querySelector("script").textContent);
const inFigures = (number) => number.toLocaleString("en");
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const PRINTED_ROWS = 50, PRINTED_OF_EACH_QUEUE = 10;

class List {
  constructor(element) {
    const { file, cells, shown } = readData(element);
    Object.assign(this, { element, file, cells, columns: { ...cells, ...shown } });
    this.body = element.querySelector("tbody");
    this.pattern = this.body.rows[0];
    this.search = element.querySelector("input");
    this.original = this.order = [...Object.values(cells)[0].keys()];
    this.page = this.length = Number(element.dataset.page);
    for (const select of all("select", element)) {
      const values = [...new Set(this.columns[select.name])].filter(Boolean).sort(naturally);
      select.append(...values.map((value) => new Option(value, value)));
      select.hidden = !values.length;
    }
    this.listen();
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

  sortBy(heading) {
    const opposite = { ascending: "descending", descending: "ascending" };
    const direction = opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
    for (const other of all("[aria-sort]", this.element)) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction);
    const sign = direction === "ascending" ? 1 : -1, keys = this.columns[heading.dataset.sort];
    const isNumeric = keys.every((key) => !isNaN(key));
    const compare = isNumeric ? (a, b) => a - b : naturally;
    this.order = [...this.original].sort((a, b) => sign * compare(keys[a], keys[b]));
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
    for (const row of this.order) {
      const place = this.ids[row].indexOf(wanted);
      if (place >= 0) (this.ids[row] === wanted ? exact : place === 0 ? starting : holding).push(row);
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
    const length = Math.max(this.length, PRINTED_ROWS), { tone, place } = this.columns;
    const isUrgent = (row) => tone?.[row] === "block" || place?.[row] <= PRINTED_OF_EACH_QUEUE;
    return found.filter((row, index) => index < length || isUrgent(row));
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
      rows.append(this.makeRow(row));
    }
    this.body.replaceChildren(rows);
    const shown = this.body.rows.length;
    this.status("showing").textContent = this.summary(shown, found.length, matching.length);
    this.status("export").textContent = `${inFigures(found.length)} ${found.length === 1 ? "row" : "rows"}`;
    for (const button of all("[data-more]", this.element)) button.hidden = shown >= found.length;
    for (const button of all(".export button", this.element)) button.disabled = !found.length;
  }

  makeRow(row) {
    const made = this.pattern.cloneNode(true);
    for (const slot of all("[data-text]", made)) slot.textContent = this.columns[slot.dataset.text][row];
    if (this.columns.tone) {
      made.className = this.columns.tone[row];
      made.style.cssText = this.columns.style[row];
    }
    return made;
  }

  status(part) {
    return this.element.querySelector(`.${part} [role=status]`);
  }

  // The cells are already quoted for either separator, and guarded against being run as formulas.
  asText(separator) {
    const columns = Object.values(this.cells);
    const rows = this.found().map((row) => columns.map((column) => column[row]));
    return [Object.keys(this.cells), ...rows].map((row) => row.join(separator) + "\n").join("");
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(this.asText("\t")); // A spreadsheet splits a paste at tabs.
      this.status("export").textContent = `Copied ${inFigures(this.found().length)}`;
    } catch {
      this.status("export").textContent = "This browser would not copy. Use Download CSV.";
    }
  }

  download() {
    const text = this.asText(","), link = document.createElement("a");
    const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Excel needs it to read UTF-8.
    link.href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
    link.download = `${[this.file, ...this.filters().map((control) => control.value)].join("-")}.csv`;
    link.click();
  }
}
