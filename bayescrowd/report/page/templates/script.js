// The page is complete without this. It adds paging, sorting, filtering and each worker's map.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const naturally = new Intl.Collator("en", { numeric: true }).compare;

function showWorkerMaps() {
  const maps = JSON.parse(document.getElementById("worker-maps").textContent);
  const picker = document.getElementById("mapped-worker");
  const cells = all("#worker-map tbody td");
  const links = all("a[data-map]");
  const show = (worker) => {
    picker.value = worker;
    maps[worker].forEach((share, k) => {
      cells[k].textContent = share;
      cells[k].style.setProperty("--share", share);
    });
    const count = links[worker].closest("tr").cells[3].textContent;
    document.getElementById("mapped-note").textContent =
      `Labels given: ${count}. With few labels, a map mostly shows what the model assumes.`;
  };
  picker.append(...links.map((link, worker) => new Option(link.textContent, worker)));
  picker.addEventListener("change", () => show(picker.value));
  links.forEach((link, worker) => link.addEventListener("click", () => show(worker)));
  show(0);
}

function enliven(listing) {
  const body = listing.querySelector("tbody");
  const status = listing.querySelector("[role=status]");
  if (!status) return;
  const search = listing.querySelector("input");
  const page = Number(listing.dataset.page ?? 15);
  const original = [...body.rows];
  let rows = original, shown = page, group = "";

  function draw() {
    const wanted = search ? search.value.trim().toLowerCase() : "";
    const named = (row) => row.querySelector("th").textContent.toLowerCase().includes(wanted);
    const found = rows.filter((row) => (!group || row.dataset.group === group) && (!wanted || named(row)));
    body.replaceChildren(...found.slice(0, shown));
    const count = (number) => number.toLocaleString("en");
    status.textContent = found.length
      ? `Showing ${count(body.rows.length)} of ${count(found.length)}`
      : "Nothing matches.";
    for (const button of all("[data-more]", listing)) button.hidden = shown >= found.length;
  }

  function sortBy(heading) {
    const opposite = { ascending: "descending", descending: "ascending" };
    const direction = opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
    for (const other of all("[aria-sort]", listing)) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction);
    const sign = direction === "ascending" ? 1 : -1;
    rows = [...original].sort((first, second) => {
      const a = first.cells[heading.cellIndex], b = second.cells[heading.cellIndex];
      return sign * ("key" in a.dataset ? a.dataset.key - b.dataset.key : naturally(a.textContent, b.textContent));
    });
  }

  const on = (selector, event, act) => {
    for (const element of all(selector, listing)) {
      element.addEventListener(event, () => { act(element); draw(); });
    }
  };
  on("input", "input", () => { shown = page; });
  on("[data-more]", "click", (button) => { shown += Number(button.dataset.more); });
  on("[data-first]", "click", sortBy);
  on("[data-only]", "click", (button) => {
    for (const other of all("[data-only]", listing)) other.setAttribute("aria-pressed", other === button);
    group = button.dataset.only;
    shown = page;
  });
  draw();
}

if (document.getElementById("worker-maps")) showWorkerMaps();
all(".listing").forEach(enliven);
document.documentElement.classList.add("live");
