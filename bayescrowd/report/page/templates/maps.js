
// Workers' confusion matrices, side by side in the order of their ids.
function enableMaps(element) {
  const { workers, first } = readData(element);
  const chosen = new Map(), picker = element.querySelector("select");
  const status = element.querySelector("[role=status]"), pattern = element.querySelector(".of-worker");

  function makeMap(place) {
    const { name, shares, intervals, note } = workers[place], map = pattern.cloneNode(true);
    map.querySelector("h3 bdi").textContent = name;
    map.querySelector("figcaption").textContent = note;
    all("tbody td", map).forEach((cell, k) => {
      cell.querySelector("b").textContent = shares[k];
      cell.querySelector("small").textContent = intervals[k];
      cell.style.setProperty("--share", shares[k].replace(/[<>]/, ""));
    });
    map.querySelector("button").addEventListener("click", () => {
      chosen.delete(place);
      draw();
      picker.focus({ preventScroll: true });
    });
    return map;
  }

  function draw() {
    for (const map of all(".of-worker", element)) map.remove();
    const places = [...chosen.keys()].sort((a, b) => a - b);
    element.querySelector(".maps").append(...places.map((place) => chosen.get(place)));
    status.textContent = "";
  }

  function add(place) {
    chosen.set(place, makeMap(place));
    draw();
    return chosen.get(place);
  }

  picker.append(...workers.map(({ name }, place) => new Option(name, place)));
  element.querySelector("[data-add]").addEventListener("click", () => add(Number(picker.value)));
  element.addEventListener("wanted", ({ detail }) => {
    const place = workers.findIndex(({ name }) => name === detail);
    if (place < 0) status.textContent = `This page has no matrix for ${detail}. See confusion.csv.`;
    else requestAnimationFrame(() => add(place).scrollIntoView({ block: "center" }));
  });
  first.forEach(add);
}
