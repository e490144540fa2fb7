// Showing a plan. Text from a model only ever goes into the page as text nodes.
const $ = (id) => document.getElementById(id);
const PAGE_ROWS = 100, LISTED_NOTES = 200;
const BASES = { recorded: "GE's recorded size", rebuilt: "GE's layout" };
const UNBOUNDED = { code: "UNBOUNDED", message: "It has no bound; the warnings above say why." };

// JSON.parse rounds integers past 2^53, so the long ones are kept as strings.
function parseExactly(text) {
  const quoteLong = (token) => (token[0] === '"' || token.length < 16 ? token : `"${token}"`);
  return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+/g, quoteLong));
}

const grouping = new Intl.NumberFormat("en");
const exact = (value) => (value === undefined ? "" : grouping.format(BigInt(value)));
const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const shapeText = (tensor) => [tensor.dtype, tensor.shape && `[${tensor.shape.join(", ")}]`].filter(Boolean).join(" ");
const warningText = (tensor) => (tensor.warnings ?? []).map((note) => `${note.message} [${note.code}]`).join(" ");
const textColumn = (title, className, text) => ({ title, className, text, order: text });
const numberColumn = (title, key) => ({
  title,
  className: "number",
  text: (tensor) => (tensor.open && key === "size" ? "unbounded" : exact(tensor[key])),
  order: (tensor) => (tensor[key] === undefined ? (tensor.open ? Infinity : -1) : BigInt(tensor[key])),
});
const COLUMNS = [
  textColumn("Name", "name", (tensor) => tensor.name),
  textColumn("From", "", (tensor) => tensor.op_type ?? ""),
  textColumn("Engine", "engine", (tensor) => (tensor.aicpu ? "AICPU" : "")),
  textColumn("Largest shape", "", shapeText),
  numberColumn("Data bytes", "bytes"),
  numberColumn("Block bytes", "size"),
  numberColumn("First op", "first"),
  numberColumn("Last op", "last"),
  numberColumn("Offset", "offset"),
  textColumn("Warnings", "warnings", warningText),
];
const view = { plan: null, rows: [], column: COLUMNS[5], descending: true, page: 0, locate: () => undefined };

function showFigures(plan) {
  const ours = plan.at_least ? "at least " : plan.estimate ? "about " : "";
  const { footprint } = plan, about = plan.at_least ? "at least " : footprint.basis === "estimate" ? "about " : "";
  const figures = [
    ["Total", footprint.total, about, "work, weights, other pools, buffers and margin"],
    ["Work memory", footprint.work, about, ""],
    ["GE recorded", plan.recorded || null, "", ""],
    ["GE's layout", plan.rebuilt || null, "", ""],
    [plan.estimate ? "Our plan, an estimate" : "Our plan", plan.planned, ours, ""],
    ["Most live at once", plan.lower_bound, ours, plan.peak ? `at op ${plan.peak.op}, ${plan.peak.name}` : ""],
    ["With no reuse", plan.total, ours, ""],
    ["Weights", footprint.weights, "", ""],
  ];
  const card = ([label, bytes, qualifier, remark]) =>
    element("div", "", element("dt", "", label), element("dd", "big", qualifier + binarySize(bytes)),
      element("dd", "quiet", `${exact(bytes)} bytes`), element("dd", "quiet", remark));
  $("figures").replaceChildren(...figures.filter(([, bytes]) => bytes !== null).map(card));
  $("assumes").textContent = plan.assumes;
}

function showVerdict({ budget, fit, at_least, estimate, footprint }) {
  $("verdict").hidden = !budget;
  if (!budget) return;
  const share = ({ name, bytes }) => `${name} (${bytes === null ? "no bound" : binarySize(bytes)})`;
  const excess = BigInt(budget.needed) - BigInt(budget.bytes), named = `the budget of ${binarySize(budget.bytes)}`;
  const basis = BASES[budget.basis] ?? (estimate ? "our estimate" : "our plan");
  const lines = [`Not known to fit ${named}, as ${at_least ? "some tensors have no bound" : "an op was refused"}.`];
  if (budget.fits) lines[0] = `Within ${named} by ${basis}, with ${binarySize(-excess)} to spare.`;
  if (excess > 0) lines[0] = `Over ${named} by ${at_least ? "at least " : ""}${binarySize(excess)}, going by ${basis}.`;
  lines.push(`The budget is for work memory; the total is ${at_least ? "at least " : ""}${binarySize(footprint.total)}.`);
  if (fit?.value) lines.push(`The largest ${fit.dim} that fits is ${fit.value}.`);
  else if (fit) lines.push(`${fit.unlimited ? "Any" : "No"} value of ${fit.dim} is known to fit.`);
  for (const [label, shares] of [["Tensors", budget.tensors], ["Dims, or the ops that decide them,", budget.dims]]) {
    if (!budget.fits && shares.length) lines.push(`${label} most to blame: ${shares.map(share).join(", ")}`);
  }
  $("verdict").textContent = lines.join("\n");
  $("verdict").className = budget.fits ? "fits" : "";
}

function showNotes({ warnings, at_least, gears = [] }) {
  const notes = $("notes"), item = (note) => element("li", "", `${note.message} [${note.code}]`);
  notes.hidden = !warnings.length;
  notes.open = at_least || warnings.length <= 3;
  notes.firstChild.textContent = counted(warnings.length, "warning");
  notes.lastChild.replaceChildren(...warnings.slice(0, LISTED_NOTES).map(item));
  if (warnings.length > LISTED_NOTES) notes.lastChild.append(element("li", "", "The JSON answer lists the rest."));
  const row = (gear) =>
    element("tr", "", element("td", "", gear.values.join(",")),
      element("td", "number", (gear.at_least ? "at least " : "") + exact(gear.planned)),
      element("td", "", gear.sets_footprint ? "sets the footprint" : ""));
  $("gears").hidden = !gears.length;
  $("gears").querySelector("tbody").replaceChildren(...gears.map(row));
}

function showCharts() {
  const { plan } = view, op = Number($("op").value);
  if (!plan?.peak) return;
  drawLive($("live"), plan, op);
  view.locate = drawMap($("map"), plan, $("layout").value, op);
  const text = `Op ${op}, ${plan.ops[op]}: ${exact(plan.live[op])} bytes live${op === plan.peak.op ? ", the peak" : ""}`;
  $("at").textContent = text;
  $("op").setAttribute("aria-valuetext", text);
}

function sortRows() {
  const keyed = view.rows.map((row) => [view.column.order(row), row]), sign = view.descending ? -1 : 1;
  view.rows = keyed.sort(([a], [b]) => sign * ((a > b) - (a < b))).map(([, row]) => row);
  for (const column of COLUMNS) {
    const direction = column !== view.column ? "none" : view.descending ? "descending" : "ascending";
    column.header.setAttribute("aria-sort", direction);
  }
  showRows(0);
}

function showRows(page) {
  const wanted = $("search").value.trim().toLowerCase(), op = Number($("op").value), onlyLive = $("only-live").checked;
  const rows = view.rows.filter((row) => row.words.includes(wanted) && (!onlyLive || (row.first <= op && op <= row.last)));
  const lastPage = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
  view.page = Math.min(Math.max(page, 0), lastPage);
  const start = view.page * PAGE_ROWS, shown = rows.slice(start, start + PAGE_ROWS);
  const cells = (row) => COLUMNS.map((column) => element("td", column.className, column.text(row)));
  $("tensors").tBodies[0].replaceChildren(...shown.map((row) => element("tr", "", ...cells(row))));
  $("shown").textContent = rows.length
    ? `${exact(start + 1)} to ${exact(start + shown.length)} of ${counted(rows.length, "tensor")}`
    : "No tensor matches.";
  $("previous").setAttribute("aria-disabled", view.page === 0);
  $("next").setAttribute("aria-disabled", view.page === lastPage);
}

function showPlan(plan, subject) {
  const open = plan.unbounded.map((name) => ({ name, open: true, warnings: [UNBOUNDED] }));
  const words = (row) => COLUMNS.filter((column) => column.order === column.text).map((column) => column.text(row));
  view.plan = plan;
  view.rows = [...open, ...plan.tensors].map((row) => ({ ...row, words: words(row).join("\n").toLowerCase() }));
  $("subject").textContent = `${subject} (${plan.format})`;
  $("result").hidden = false;
  $("charts").hidden = !plan.peak;
  $("layouts").hidden = !plan.tensors.some((tensor) => tensor.recorded_offset !== undefined);
  $("layout").value = "offset";
  $("search").value = "";
  $("op").max = plan.ops.length - 1;
  $("op").value = plan.peak?.op ?? 0;
  showVerdict(plan);
  showFigures(plan);
  showNotes(plan);
  showCharts();
  sortRows();
}

for (const column of COLUMNS) {
  const button = Object.assign(element("button", "", column.title), { type: "button" });
  column.header = element("th", column.className === "number" ? "number" : "", button);
  column.header.addEventListener("click", () => {
    view.descending = column === view.column ? !view.descending : column.className === "number";
    view.column = column;
    sortRows();
  });
  $("tensors").tHead.rows[0].append(column.header);
}
$("search").addEventListener("input", () => showRows(0));
$("only-live").addEventListener("change", () => showRows(0));
$("previous").addEventListener("click", () => showRows(view.page - 1));
$("next").addEventListener("click", () => showRows(view.page + 1));
$("layout").addEventListener("change", showCharts);
$("op").addEventListener("input", () => {
  showCharts();
  if ($("only-live").checked) showRows(0);
});
for (const type of ["pointermove", "pointerdown"]) {
  $("map").addEventListener(type, (event) => {
    const tensor = view.locate(event.offsetX, event.offsetY);
    if (tensor) $("pointed").textContent = `${tensor.name}: ${exact(tensor.size)} bytes, ops ${tensor.first} to ${tensor.last}`;
  });
}
addEventListener("resize", showCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showCharts);

const given = parseExactly($("data").textContent);
if (given.plan) showPlan(given.plan, given.plan.file ?? "input");
