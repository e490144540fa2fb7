// The errors, which stand under the verdict, and the warnings.
const LISTED_ERRORS = 3, LISTED_NOTES = 200;
const FAULTS = $("remedies").appendChild(Object.assign(element("div", "fault"), { id: "faults", hidden: true }));

// A warning counts the tensors of the file's own graph, and the page those of the plan, so only the page's count is shown.
const withoutCount = (message) => message.replace(/, so (?:at least )?[\d,]+ tensors? ha(?:s|ve) no bound/, ", so what depends on it has no bound");
const noteText = (note) => `${view.reword(withoutCount(note.message))} [${note.code}]`;
const noteList = (notes) => element("ul", "", ...notes.map((note) => element("li", "", noteText(note))));

function showNotes(plan) {
  const damage = notesOf(plan, "DAMAGED_GRAPH");
  const refusals = plan.refusals.map(({ name, error }) => ({ code: error.code, message: `${name}: ${error.detail}` }));
  const tooLarge = plan.unbounded_tensors.filter((tensor) => !tensor.refused && overflows(tensor))
    .map(({ name, warnings: [note] }) => ({ code: note.code, message: `${name}: ${note.message}` }));
  const errors = [...damage, ...refusals, ...tooLarge];
  FAULTS.hidden = !errors.length;
  fill(FAULTS, element("strong", "", counted(errors.length, "error")), ...firstAndRest(errors, LISTED_ERRORS, noteList));

  const shownAbove = new Set([...errors, ...(view.check?.findings ?? []), ...notesOf(plan, "DIM_OVERRIDES")]
    .map((note) => note.message));
  const ofTensors = plan.tensors.flatMap(({ name, warnings = [] }) =>
    warnings.filter((note) => note.code !== "RANGE_IGNORED").map((note) => ({ ...note, message: `${name}: ${note.message}` })));
  const isNew = (note) => !shownAbove.has(note.message) && note.code !== "ENGINE_UNCERTAIN";
  const warnings = [...plan.warnings.filter(isNew), ...ofTensors], notes = $("notes");
  notes.hidden = !warnings.length;
  notes.open = plan.at_least || warnings.length <= 3;
  notes.firstChild.textContent = counted(warnings.length, "warning");
  fill(notes.lastChild, ...noteList(warnings.slice(0, LISTED_NOTES)).children,
    warnings.length > LISTED_NOTES && element("li", "", "The JSON answer lists the rest."));
}
