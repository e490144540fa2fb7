// Working the map: zoom, movement and selection, by pointer and by keyboard.
const FEWEST_OPS = 12, FEWEST_BYTES = 4096, REACH_PIXELS = 4, DRAG_PIXELS = 4;
const map = { blocks: [], ops: null, bytes: null, plot: null, drag: null, clicked: null };

// Returns a span that starts as the whole axis. `least` is the shortest that zooming makes it.
const wholeSpan = (whole, least) => ({ from: 0, length: whole, whole, least: Math.min(least, whole) });
const middle = (span) => span.from + span.length / 2;
const isZoomed = () => [map.ops, map.bytes].some((span) => span.length < span.whole);
const selectedBlock = () => map.blocks.find((block) => block.row === view.selected);

// Gives a span a new length, with `point` at the fraction `at` of it.
function setSpan(span, length, point, at = 0.5) {
  span.length = Math.min(Math.max(length, span.least), span.whole);
  span.from = Math.min(Math.max(point - at * span.length, 0), span.whole - span.length);
}

// The counts add up to the table's, and those with no bound are the verdict's.
function undrawnSentence(drawn) {
  const count = (test) => view.rows.filter(test).length;
  const reasons = [
    [count((row) => row.state === "unbounded"), "no bound"],
    [count((row) => row.state === "error"), "an error"],
    [count((row) => !row.state && !hasBlock(row)), "no block"],
    [count(hasBlock) - drawn, "no offset in GE's layout"],
  ].filter(([rows]) => rows).map(([rows, reason]) => `${exact(rows)} with ${reason}`);
  return reasons.length ? `Of ${counted(view.rows.length, "tensor")}, the map leaves out ${listed(reasons)}.` : "";
}

function loadMap() {
  const key = $("layout").value, placed = view.rows.filter((row) => row[key] !== undefined && Number(row.size));
  map.blocks = placed.map((row) => ({ row, start: Number(row[key]), end: Number(row[key]) + Number(row.size) }));
  const top = map.blocks.reduce((most, block) => Math.max(most, block.end), 1);
  $("undrawn").textContent = undrawnSentence(placed.length);
  $("undrawn").className = view.rows.some((row) => row.state) ? "warn" : "quiet";
  map.ops = wholeSpan(view.plan.ops.length, FEWEST_OPS);
  map.bytes = wholeSpan(top, Math.max(FEWEST_BYTES, top / 2 ** 40)); // any less, and a float could not place a pixel
}

function showCharts() {
  const { plan } = view, op = Number($("op").value);
  if (!plan?.peak) return;
  drawLive($("live"), plan, map.ops, op);
  map.plot = drawMap($("map"), map.blocks, map.ops, map.bytes, op, view.selected);
  const text = `Op ${op}, ${plan.ops[op]}: ${exact(plan.live[op])} bytes live${op === plan.peak.op ? ", the peak" : ""}`;
  $("at").textContent = text;
  $("op").setAttribute("aria-valuetext", text);
  $("map").classList.toggle("zoomed", isZoomed());
  for (const id of ["zoom-out", "zoom-reset"]) $(id).setAttribute("aria-disabled", !isZoomed());
  $("zoom-selected").setAttribute("aria-disabled", !selectedBlock());
}

// Zooms about a point of the plot, or else about the selected block or the middle.
function zoom(factor, op, address) {
  const block = selectedBlock();
  const about = (span, point, fallback) => point === undefined
    ? setSpan(span, span.length / factor, fallback ?? middle(span))
    : setSpan(span, span.length / factor, point, (point - span.from) / span.length);
  about(map.ops, op, block && (block.row.first + block.row.last + 1) / 2);
  about(map.bytes, address, block && (block.start + block.end) / 2);
  showCharts();
}

function zoomToSelected() {
  const block = selectedBlock();
  if (!block) return;
  map.ops.length = 2 * (block.row.last + 1 - block.row.first);
  map.bytes.length = 8 * (block.end - block.start);
  zoom(1);
}

// Moves a span to the stretch from `start` to `end`, unless it shows part of that already.
function reveal(span, start, end) {
  if (end <= span.from || start >= span.from + span.length) setSpan(span, span.length, (start + end) / 2);
}

function revealBlock() {
  const block = selectedBlock();
  if (!block) return;
  reveal(map.ops, block.row.first, block.row.last + 1);
  reveal(map.bytes, block.start, block.end);
}

// Returns the rows of the blocks at a point, and then those within reach of it.
function rowsAt(px, py) {
  const gap = (value, from, length) => Math.max(from - value, value - from - length, 0);
  const found = map.plot.boxes.map((box) => ({ box, away: Math.hypot(gap(px, box.left, box.width), gap(py, box.up, box.height)) }));
  const isSmall = (box) => Math.min(box.width, box.height) < REACH_PIXELS;
  const near = found.filter(({ away }) => away <= REACH_PIXELS).sort((a, b) => a.away - b.away);
  return near.filter(({ box, away }, index) => !index || !away || isSmall(box)).map(({ box }) => box.row);
}

// Either order goes through every block, so the keys reach them all.
function selectNeighbour(step, byAddress) {
  const byOp = (a, b) => a.row.first - b.row.first, byStart = (a, b) => a.start - b.start;
  const ordered = map.blocks.toSorted((a, b) => (byAddress ? byStart(a, b) || byOp(a, b) : byOp(a, b) || byStart(a, b)));
  const at = ordered.findIndex((block) => block.row === view.selected), next = ordered[at < 0 ? 0 : at + step];
  if (next) select(next.row);
}

function chooseOp(op) {
  $("op").value = op;
  reveal(map.ops, Number($("op").value), Number($("op").value) + 1);
  showCharts();
  if ($("only-live").checked) showRows(0);
}

const MAP_KEYS = {
  ArrowRight: () => selectNeighbour(1, false),
  ArrowLeft: () => selectNeighbour(-1, false),
  ArrowUp: () => selectNeighbour(1, true),
  ArrowDown: () => selectNeighbour(-1, true),
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  0: () => zoom(0),
  Enter: zoomToSelected,
  Escape: () => select(null),
};
$("map").addEventListener("keydown", (event) => {
  if (!(event.key in MAP_KEYS) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  MAP_KEYS[event.key]();
});
for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["zoom-reset", "0"], ["zoom-selected", "Enter"]]) {
  $(id).addEventListener("click", MAP_KEYS[key]);
}
$("map").addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page; a pinch comes with Ctrl
  event.preventDefault();
  zoom(2 ** (-event.deltaY / 150), map.plot.opAt(event.offsetX), map.plot.addressAt(event.offsetY));
}, { passive: false });
$("map").addEventListener("pointerdown", ({ offsetX, offsetY, pointerId }) => {
  map.drag = { offsetX, offsetY, op: map.plot.opAt(offsetX), address: map.plot.addressAt(offsetY), hasMoved: false };
  $("map").setPointerCapture(pointerId);
});
$("map").addEventListener("pointermove", ({ offsetX, offsetY, buttons }) => {
  const { drag, plot } = map;
  if (!buttons || !drag) return showPointed(rowsAt(offsetX, offsetY)[0]);
  drag.hasMoved ||= Math.hypot(offsetX - drag.offsetX, offsetY - drag.offsetY) > DRAG_PIXELS;
  if (!drag.hasMoved) return;
  setSpan(map.ops, map.ops.length, middle(map.ops) + drag.op - plot.opAt(offsetX));
  setSpan(map.bytes, map.bytes.length, middle(map.bytes) + drag.address - plot.addressAt(offsetY));
  showCharts();
});
$("map").addEventListener("pointerleave", () => showPointed());
// Blocks can be thinner than a pixel, so each further click takes the next of those at the point.
$("map").addEventListener("pointerup", ({ offsetX, offsetY, button }) => {
  const isClick = map.drag && !map.drag.hasMoved && button === 0, rows = rowsAt(offsetX, offsetY);
  const isAgain = map.clicked && Math.hypot(offsetX - map.clicked.offsetX, offsetY - map.clicked.offsetY) < 1;
  map.drag = null;
  if (!isClick) return;
  map.clicked = { offsetX, offsetY };
  select(rows[isAgain ? (rows.indexOf(view.selected) + 1) % rows.length : 0] ?? null);
});
$("live").addEventListener("click", (event) => chooseOp(Math.floor(map.plot.opAt(event.offsetX))));
$("op").addEventListener("input", () => chooseOp($("op").value));
addEventListener("resize", showCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showCharts);
