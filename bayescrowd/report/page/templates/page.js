
// Start-up. The page can be read without any of this, though its lists are then cut short.
const lists = all("[data-page]").map((element) => new List(element));
let openedForPrint = [];

function show(isPrinting) {
  for (const list of lists) list.draw(isPrinting);
  for (const part of openedForPrint) part.open = false;
  openedForPrint = isPrinting ? all("details.printed:not([open])") : [];
  for (const part of openedForPrint) part.open = true;
}

all("#maps").forEach(enableMaps);
show(false);
addEventListener("beforeprint", () => show(true));
addEventListener("afterprint", () => show(false));
matchMedia("print").addEventListener("change", ({ matches }) => show(matches));
document.documentElement.classList.add("live");
