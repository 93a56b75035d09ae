
// Start-up. The page can be read without any of this, though its lists are then cut short.
const lists = all("[data-page]").map((element) => new List(element)), questions = all("[data-question]");
const show = (isPrinting) => lists.forEach((list) => list.draw(isPrinting));

// Back may load the page afresh, so each entry of the history holds what the reader had chosen.
function remember() {
  const state = { lists: lists.map((list) => list.state()), open: questions.map(({ open }) => open) };
  try {
    history.replaceState(state, "");
  } catch {} // Safari refuses when this is done very often.
}

function follow() {
  const question = document.getElementById(location.hash.slice(1))?.closest("[data-question]");
  if (question && !question.open) {
    question.open = true;
    document.getElementById(location.hash.slice(1)).scrollIntoView();
  }
  openEvidence();
}

if (history.state?.lists?.length === lists.length) {
  lists.forEach((list, k) => list.restore(history.state.lists[k]));
  questions.forEach((question, k) => (question.open = history.state.open[k]));
}
all(".matrices").forEach(enableMaps);
for (const names of all(".names")) addLinks(names, questionOf(names));
show(false);
document.documentElement.classList.add("live");
follow();
addEventListener("hashchange", follow);
for (const event of ["input", "click", "hashchange"]) addEventListener(event, remember);
addEventListener("beforeprint", () => show(true));
addEventListener("afterprint", () => show(false));
matchMedia("print").addEventListener("change", ({ matches }) => show(matches));
