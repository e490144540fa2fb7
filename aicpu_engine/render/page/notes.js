// The errors, which stand under the verdict, and the warnings.
const LISTED_ERRORS = 3, LISTED_NOTES = 200;
const FAULTS = $("remedies").appendChild(Object.assign(element("div", "fault"), { id: "faults", hidden: true }));

const noteText = (note) => `${view.reword(note.message)} [${note.code}]`;
const noteList = (notes) => element("ul", "", ...notes.map((note) => element("li", "", noteText(note))));

function showNotes(plan) {
  const damage = plan.warnings.filter((note) => note.code === "DAMAGED_GRAPH");
  const refusals = plan.refusals.map(({ name, error }) => ({ code: error.code, message: `${name}: ${error.detail}` }));
  const tooLarge = plan.unbounded_tensors.filter((tensor) => !tensor.refused && overflows(tensor))
    .map(({ name, warnings: [note] }) => ({ code: note.code, message: `${name}: ${note.message}` }));
  const errors = [...damage, ...refusals, ...tooLarge];
  FAULTS.hidden = !errors.length;
  fill(FAULTS, element("strong", "", counted(errors.length, "error")), ...firstAndRest(errors, LISTED_ERRORS, noteList));

  const shownAbove = new Set(errors.map((note) => note.message));
  const ofTensors = plan.tensors.flatMap(({ name, warnings = [] }) =>
    warnings.filter((note) => note.code !== "RANGE_IGNORED").map((note) => ({ ...note, message: `${name}: ${note.message}` })));
  const warnings = [...plan.warnings.filter((note) => !shownAbove.has(note.message)), ...ofTensors], notes = $("notes");
  notes.hidden = !warnings.length;
  notes.open = plan.at_least || warnings.length <= 3;
  notes.firstChild.textContent = counted(warnings.length, "warning");
  fill(notes.lastChild, ...noteList(warnings.slice(0, LISTED_NOTES)).children,
    warnings.length > LISTED_NOTES && element("li", "", "The JSON answer lists the rest."));
}
