// The table of tensors: sorted, searched and paged, in a box that scrolls so that the map stays in view.
const PAGE_ROWS = 100;

const isGeLayout = () => $("layout").value !== "offset";
const hasBlock = (row) => Boolean(Number(row.size));
const warningText = (row) => (row.warnings ?? []).map(noteText).join(" ");
const inSpan = (text) => element("span", "", text);
const textColumn = (title, className, text, draw) => ({ title, className, text, draw, order: text });
const numberColumn = (title, className, value) => ({
  title,
  className: `number ${className}`,
  text: (row) => (className === "size" && row.state) || exact(value(row)),
  order: (row) => (value(row) === undefined ? (row.state ? Infinity : -1) : BigInt(value(row))),
});
const SIZE = numberColumn("Block bytes", "size", (row) => row.size);
const OFFSET = numberColumn("Offset", "detail", (row) => (hasBlock(row) ? row[$("layout").value] : undefined));
const COLUMNS = [
  textColumn("Name", "name", (row) => row.name, (name) => [button("", name)]),
  SIZE,
  textColumn("From", "type", (row) => row.op_type),
  textColumn("Engine", "engine", (row) => (row.aicpu ? (view.plan.placed ? "AICPU" : "AICPU?") : "")),
  textColumn("Largest shape", "shape", (row) => shapeText(row.dtype, row.shape), (text) => spaced(text.split(/ (?=\[)/).map(inSpan))),
  numberColumn("Data bytes", "detail", (row) => row.bytes),
  numberColumn("First op", "detail", (row) => row.first),
  numberColumn("Last op", "detail", (row) => row.last),
  OFFSET,
  textColumn("Warnings", "warnings", warningText, (text) => [inSpan(text)]),
];
const listing = { sorted: [], shown: [], column: SIZE, descending: true, page: 0 };
const tableRows = () => [...$("tensors").tBodies[0].rows];

// Returns a row for each tensor. One with no size has a `state` in its place: "unbounded" or "error".
function makeRows(plan) {
  const refusals = new Map(plan.refusals.map(({ name, error }) => [name, { code: error.code, message: error.detail }]));
  const open = plan.unbounded_tensors.map((tensor) => {
    const refusal = tensor.refused && (refusals.get(tensor.name) ?? refusals.get(tensor.name.replace(/:\d+$/, "")));
    const state = tensor.refused || overflows(tensor) ? "error" : "unbounded";
    return { ...tensor, state, warnings: refusal ? [refusal] : tensor.warnings };
  });
  const searched = COLUMNS.filter((column) => column.order === column.text);
  const words = (row) => searched.map((column) => column.text(row)).join("\n").toLowerCase();
  return [...open, ...plan.tensors].map((row) => ({ ...row, words: words(row) }));
}

function sortRows(page) {
  const keyed = view.rows.map((row) => [listing.column.order(row), row]), sign = listing.descending ? -1 : 1;
  listing.sorted = keyed.sort(([a], [b]) => sign * ((a > b) - (a < b))).map(([, row]) => row);
  for (const column of COLUMNS) {
    const direction = column !== listing.column ? "none" : listing.descending ? "descending" : "ascending";
    column.header.setAttribute("aria-sort", direction);
  }
  OFFSET.header.firstChild.textContent = isGeLayout() ? "GE's offset" : "Our offset";
  $("tensors").classList.toggle("warned", listing.sorted.some((row) => row.warnings?.length));
  showRows(page);
}

function matchingRows() {
  const wanted = $("search").value.trim().toLowerCase(), op = Number($("op").value), onlyLive = $("only-live").checked;
  return listing.sorted.filter((row) => row.words.includes(wanted) && (!onlyLive || (row.first <= op && op <= row.last)));
}

function rowElement(row) {
  const content = ({ text, draw }) => (draw && text(row) ? draw(text(row)) : [text(row)]);
  return element("tr", row.state, ...COLUMNS.map((column) => cell(column.className, ...content(column))));
}

// With no page given, the reader's place is kept.
function showRows(page) {
  const rows = matchingRows(), lastPage = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
  listing.page = Math.min(page ?? listing.page, lastPage);
  const start = listing.page * PAGE_ROWS;
  listing.shown = rows.slice(start, start + PAGE_ROWS);
  fill($("tensors").tBodies[0], ...listing.shown.map(rowElement));
  $("rows").classList.toggle("paged", view.rows.length > PAGE_ROWS);
  if (page !== undefined) $("rows").scrollTop = 0;
  $("shown").textContent = rows.length
    ? `${exact(start + 1)} to ${exact(start + listing.shown.length)} of ${rows.length < view.rows.length ? `${exact(rows.length)} that match, among ` : ""}${counted(view.rows.length, "tensor")}`
    : "No tensor matches.";
  $("previous").setAttribute("aria-disabled", listing.page === 0);
  $("next").setAttribute("aria-disabled", listing.page === lastPage);
  markSelectedRow();
}

// The table is one stop for the Tab key, at the selected row, and the arrow keys move within it.
function markSelectedRow() {
  const at = listing.shown.indexOf(view.selected);
  tableRows().forEach((tr, index) => {
    tr.setAttribute("aria-current", index === at);
    tr.querySelector("button").tabIndex = index === Math.max(at, 0) ? 0 : -1;
  });
}

// Goes to the selected row's page, dropping any filter that hides it, and scrolls the box but not the window.
function revealRow() {
  if (view.selected && !listing.shown.includes(view.selected)) {
    if (!matchingRows().includes(view.selected)) clearFilters();
    showRows(Math.floor(matchingRows().indexOf(view.selected) / PAGE_ROWS));
  }
  markSelectedRow();
  const tr = tableRows()[listing.shown.indexOf(view.selected)], box = $("rows");
  if (!tr) return;
  const { top, bottom } = tr.getBoundingClientRect(), bounds = box.getBoundingClientRect();
  box.scrollTop += Math.min(top - bounds.top - $("tensors").tHead.offsetHeight, 0) || Math.max(bottom - bounds.bottom, 0);
}

function clearFilters() {
  $("search").value = "";
  $("only-live").checked = false;
}

for (const column of COLUMNS) {
  column.header = element("th", column.className, button("", column.title, () => {
    listing.descending = column === listing.column ? !listing.descending : column.order !== column.text;
    listing.column = column;
    sortRows(0);
  }));
  $("tensors").tHead.rows[0].append(column.header);
}
$("tensors").tBodies[0].addEventListener("click", (event) => {
  const tr = event.target.closest("tr");
  if (tr) select(listing.shown[tr.sectionRowIndex]);
});
$("tensors").tBodies[0].addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const next = matchingRows()[listing.page * PAGE_ROWS + event.target.closest("tr").sectionRowIndex + step];
  if (!next) return;
  select(next);
  tableRows()[listing.shown.indexOf(next)].querySelector("button").focus();
});
$("search").addEventListener("input", () => showRows(0));
$("only-live").addEventListener("change", () => showRows(0));
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  $(id).addEventListener("click", () => $(id).ariaDisabled === "true" || showRows(listing.page + step));
}
