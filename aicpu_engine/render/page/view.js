// Showing a plan, and the one selected tensor that the map, the table and the lists share.
// `check` is the answer that the plan came in, if any. `reword` fits a message's advice to the page.
const view = { plan: null, check: null, rows: [], named: new Map(), selected: null, reword: (message) => message };
const TITLE = document.title;

function describeRow(row) {
  const offset = row[$("layout").value], layout = isGeLayout() ? "GE's layout" : "our plan";
  const made = [shapeText(row.dtype, row.shape), row.format && `in ${row.format}`, row.op_type && `from ${row.op_type}`,
    row.aicpu && (view.plan.placed ? "on AICPU" : "perhaps on AICPU")];
  const place = offset === undefined ? `not in ${layout}` : `at offset ${exact(offset)} of ${layout}`;
  let size = row.state === "error" ? "no size, owing to an error" : "no bound, so it is not in the map";
  if (hasBlock(row)) size = `${exact(row.size)} bytes, ops ${row.first} to ${row.last}, ${place}`;
  else if (!row.state) size = row.merged_into ? `no block of its own, as it is merged into ${row.merged_into}` : "no block, as it is empty, folded or unused";
  return [element("strong", "", row.name), `: ${size}. `, element("span", "quiet", made.filter(Boolean).join(" "))];
}

// Names the block under the pointer, or else the selected tensor with its warnings.
function showPointed(row = view.selected) {
  if (!row) return fill($("pointed"), element("span", "quiet", "Select a tensor in the table or the map to see it in both."));
  fill($("pointed"), ...describeRow(row), row === view.selected && element("span", "warn", ` ${warningText(row)}`));
}

function select(row) {
  view.selected = row;
  revealBlock();
  showCharts();
  showPointed();
  revealRow();
}

function linkTo(text, row) {
  return !row ? text : button("link", text, () => {
    select(row);
    ($("charts").hidden || row.state ? $("pointed") : $("charts")).scrollIntoView();
    (selectedBlock() ? $("map") : $("rows").querySelector("[aria-current=true] button")).focus({ preventScroll: true });
  });
}

const tensorLink = (name) => linkTo(name, view.named.get(name));

// An op stands for the first tensor that it makes.
function opLink(name) {
  const op = view.plan.ops.indexOf(name);
  const made = view.named.get(`${name}:0`) ?? view.plan.tensors.find((tensor) => tensor.first === op && tensor.kind !== "input");
  return linkTo(name, view.named.get(made?.name));
}

// `isSameModel` keeps the reader's place: the search, the page, the layout and the selection.
function showPlan(plan, subject, isSameModel) {
  view.plan = plan;
  view.rows = makeRows(plan);
  view.named = new Map(view.rows.map((row) => [row.name, row]));
  view.selected = (isSameModel && view.named.get(view.selected?.name)) || null;
  $("subject").textContent = `${subject} (${plan.format})`;
  document.title = `${subject}: ${TITLE.toLowerCase()}`;
  $("result").hidden = false;
  $("charts").hidden = !plan.peak;
  const geKey = ["recorded_offset", "estimated_offset"].find((key) => plan.tensors.some((tensor) => tensor[key] !== undefined));
  $("layouts").hidden = !geKey;
  $("ge-layout").value = geKey ?? "recorded_offset";
  $("ge-layout").textContent = geKey === "estimated_offset" ? "GE's, as estimated" : "GE's";
  if (!isSameModel || !geKey) $("layout").value = geKey === "estimated_offset" ? geKey : "offset";
  if (!isSameModel) clearFilters();
  $("op").max = plan.ops.length - 1;
  $("op").value = plan.peak?.op ?? 0;
  showVerdict(plan, plan.device && deviceStatement(plan, plan.device));
  showMeter(plan, plan.device);
  for (const show of [showFootprint, showNotes, showModel, showAicpuOps, showGears]) show(plan);
  loadMap();
  showCharts();
  showPointed();
  sortRows(isSameModel ? undefined : 0);
}

function hidePlan() {
  view.plan = view.check = null;
  $("result").hidden = true;
  $("subject").textContent = "";
  document.title = TITLE;
}

$("layout").addEventListener("change", () => {
  loadMap();
  showCharts();
  showPointed();
  sortRows();
});
