"use strict";
// Paging, searching, sorting, printing and export for the tables that `Listing` describes.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const readData = (within) => JSON.parse(within.querySelector("script").textContent);
const inFigures = (number) => number.toLocaleString("en");
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const PRINTED_ROWS = 100;

class List {
  constructor(element) {
    const { file, cells, shown } = readData(element);
    Object.assign(this, { element, file, cells, columns: { ...cells, ...shown } });
    this.body = element.querySelector("tbody");
    this.pattern = this.body.rows[0];
    this.search = element.querySelector("input");
    this.original = this.order = [...Object.values(cells)[0].keys()];
    this.page = this.length = Number(element.dataset.page);
    this.listen();
  }

  listen() {
    const on = (selector, event, act) => {
      for (const control of all(selector, this.element)) {
        control.addEventListener(event, () => act(control));
      }
    };
    // A search covers every verdict, or it would deny that a kept worker exists.
    on("input", "input", () => this.press(this.element.querySelector("[aria-pressed]")));
    on("[aria-pressed]", "click", (button) => this.press(button));
    on("select", "change", () => this.draw());
    on("[data-sort]", "click", (heading) => this.sortBy(heading));
    on("[data-more]", "click", (button) => {
      this.length += Number(button.dataset.more);
      this.draw();
    });
    on("[data-copy]", "click", () => this.copy());
    on("[data-download]", "click", () => this.download());
  }

  press(chosen) {
    for (const button of all("[aria-pressed]", this.element)) {
      button.setAttribute("aria-pressed", button === chosen);
    }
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

  // The rows that pass the filters and the search. An exact id comes first, then those that start so.
  found() {
    let rows = this.order;
    for (const { name, value } of this.filters()) {
      rows = rows.filter((row) => this.columns[name][row] === value);
    }
    const wanted = this.search?.value.trim().toLowerCase();
    if (!wanted) return rows;
    const ids = this.columns[this.search.name], [exact, starting, holding] = [[], [], []];
    for (const row of rows) {
      const id = ids[row].toLowerCase(), place = id.indexOf(wanted);
      if (place >= 0) (id === wanted ? exact : place === 0 ? starting : holding).push(row);
    }
    return exact.concat(starting, holding);
  }

  // Paper has no "Show more", so it gets every blocked worker, or all who pass the chosen button.
  forPrint(found) {
    if (this.filters().some((control) => control.matches("button"))) return found;
    const length = Math.max(this.length, PRINTED_ROWS);
    return found.filter((row, place) => place < length || this.columns.tone?.[row] === "block");
  }

  draw(isPrinting = false) {
    const found = this.found(), rows = new DocumentFragment();
    for (const row of isPrinting ? this.forPrint(found) : found.slice(0, this.length)) {
      rows.append(this.makeRow(row));
    }
    this.body.replaceChildren(rows);
    const shown = this.body.rows.length, among = this.element.dataset.among;
    this.say(
      "showing",
      found.length ? `Showing ${inFigures(shown)} of ${inFigures(found.length)}` : `Nothing matches${among}.`,
    );
    this.say("export", `${inFigures(found.length)} ${found.length === 1 ? "row" : "rows"}`);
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

  say(part, text) {
    this.element.querySelector(`.${part} [role=status]`).textContent = text;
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
      this.say("export", `Copied ${inFigures(this.found().length)}`);
    } catch {
      this.say("export", "This browser would not copy. Use Download CSV.");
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
