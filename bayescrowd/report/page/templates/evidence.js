
// The answers behind an item or a worker, which open at an address such as #item=12&question=tone.
const dialog = document.querySelector("dialog"), parsed = new Map();
const MISTAKES_OF_EACH_QUESTION = 3;

// They are parsed on first use, so that a large page starts quickly.
function evidenceIn(element) {
  if (!parsed.has(element)) parsed.set(element, readData(element));
  return parsed.get(element);
}

const recordAt = (columns, row) => Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, column[row]]));
const rowsOf = (column, code) => column.flatMap((value, row) => (value === code ? row : []));

// Each of `tables` is the records for one table of the template.
function article(id, record, tables, question) {
  const pattern = document.getElementById(id).content.firstElementChild;
  const made = filled(pattern, (name) => ({ ...record, question })[name], question);
  all("tbody", made).forEach((body, k) => {
    body.replaceChildren(...tables[k].map((row) => filled(body.rows[0], (name) => row[name], question)));
  });
  return made;
}

function ofItem(element, id) {
  const { items, workers, answers, classes, chances } = evidenceIn(element), item = items.id.indexOf(id);
  if (item < 0) return [];
  const shares = items.points.map((points, k) => ({
    label: classes[items.classes[k][item]], chance: chances[points[item]], width: `--points:${points[item]}`,
  }));
  const said = rowsOf(answers.item, item).reverse().map((row) => ({
    ...recordAt(workers, answers.worker[row]), said: classes[answers.label[row]], wrong: chances[answers.wrong[row]],
  }));
  const held = said.length < items.n[item]
    ? `This page holds ${inFigures(said.length)} of its ${inFigures(items.n[item])} answers. answers.csv has them all.`
    : said.length ? "" : "Nobody has labelled it.";
  return article("of-item", { note: items.note[item], held }, [shares, said], questionOf(element));
}

function ofWorker(element, id, isAlone) {
  const { items, workers, answers, classes, chances, mistakes } = evidenceIn(element), worker = workers.id.indexOf(id);
  if (worker < 0) return [];
  const said = rowsOf(answers.worker, worker).slice(0, isAlone ? mistakes : MISTAKES_OF_EACH_QUESTION).map((row) => {
    const item = answers.item[row];
    return {
      id: items.id[item], text: ownText(items.id[item]), label: classes[items.classes[0][item]],
      said: classes[answers.label[row]], wrong: chances[answers.wrong[row]],
    };
  });
  const held = said.length ? "The answers that are likeliest to be wrong" : "This page holds none of their answers.";
  const made = article("of-worker", { ...recordAt(workers, worker), held }, [said], questionOf(element));
  const link = made.querySelector("[data-matrix]"), maps = element.parentElement.querySelector(".matrices");
  link.href = `#${maps.id}`;
  link.addEventListener("click", () => maps.dispatchEvent(new CustomEvent("wanted", { detail: id })));
  return made;
}

function overallVerdict(id) {
  const { columns } = lists.find(({ file }) => file === "verdicts"), row = columns.worker.indexOf(id);
  return questions.length && row >= 0 ? `Over all questions: ${columns.verdict_text[row]}. ${columns.fault[row]}` : "";
}

function openEvidence() {
  const asked = new URLSearchParams(location.hash.slice(1)), isItem = asked.has("item");
  const id = asked.get(isItem ? "item" : "worker"), question = asked.get("question");
  if (id === null) return dialog.close();
  const sources = all(".evidence").filter((element) => [null, questionOf(element)].includes(question));
  const found = sources.flatMap((element) => (isItem ? ofItem : ofWorker)(element, id, sources.length === 1));
  const withText = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const columns = isItem && ownRows.has(id) ? own.columns : [];
  const lacking = "This page holds no answers under that id. answers.csv, from bayescrowd decide, has every answer.";
  dialog.querySelector("h2").textContent = `${isItem ? "Item" : "Worker"} ${id}`;
  dialog.querySelector("dl").replaceChildren(...columns.flatMap((each) => [withText("dt", each.name), withText("dd", ownShown(each, id))]));
  dialog.querySelector(".advice").textContent = isItem ? "" : overallVerdict(id);
  dialog.lastElementChild.replaceChildren(...(found.length ? found : [withText("p", lacking)]));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

dialog.querySelector("button").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => {
  // Setting the hash would scroll to the top.
  if (!dialog.open && location.hash.includes("=")) history.pushState(history.state, "", location.href.split("#")[0]);
});
