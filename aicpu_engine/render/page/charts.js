// Drawing the two charts. They are canvases, so 10,000 tensors cost 10,000 rectangles and no elements.
// A span is the part of an axis that is in view: `from` where it starts, `length` how much it shows.
const GUTTER = 76, MARGIN = 8, OP_AXIS = 22, OP_TICK_PIXELS = 70;

// Returns the multiples of a round step within a span, at most `count` steps apart.
function ticks({ from, length }, count, steps) {
  const step = steps.find((candidate) => candidate >= length / count), first = Math.ceil(from / step);
  return Array.from({ length: Math.max(Math.floor((from + length) / step) - first + 1, 0) }, (_, index) => (first + index) * step);
}
const BYTE_STEPS = Array.from({ length: 100 }, (_, power) => 2 ** power);
const OP_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();

// Labels take as many digits as tell them apart.
function byteLabels(values) {
  const written = [1, 2, 3].map((digits) => values.map((bytes) => binarySize(bytes, digits)));
  return written.find((labels) => new Set(labels).size === values.length) ?? values.map(exact);
}

// Clears a canvas, draws its axes, and returns the scales. What is drawn next is clipped to the plot.
function frame(canvas, ops, bytes, hasOpAxis) {
  const { width, height } = canvas.getBoundingClientRect(), ratio = devicePixelRatio;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = canvas.getContext("2d"), styles = getComputedStyle(canvas);
  const right = width - MARGIN, bottom = height - (hasOpAxis ? OP_AXIS : MARGIN);
  const colour = (name) => styles.getPropertyValue(`--${name}`);
  const perOp = (right - GUTTER) / ops.length, perByte = (bottom - MARGIN) / bytes.length;
  const x = (op) => GUTTER + (op - ops.from) * perOp, y = (address) => bottom - (Number(address) - bytes.from) * perByte;
  pen.scale(ratio, ratio);
  pen.font = "11px system-ui, sans-serif";
  pen.textAlign = "right";
  pen.textBaseline = "middle";
  const addresses = ticks(bytes, hasOpAxis ? 6 : 3, BYTE_STEPS);
  byteLabels(addresses).forEach((label, index) => {
    pen.fillStyle = colour("quiet");
    pen.fillText(label, GUTTER - 6, y(addresses[index]), GUTTER - 8);
    pen.fillStyle = colour("line");
    pen.fillRect(GUTTER, y(addresses[index]), right - GUTTER, 1);
  });
  if (hasOpAxis) {
    pen.fillStyle = colour("quiet");
    pen.fillText("op", GUTTER - 16, bottom + 14);
    pen.textAlign = "center";
    const middles = { from: ops.from - 0.5, length: ops.length };
    for (const op of ticks(middles, (right - GUTTER) / OP_TICK_PIXELS, OP_STEPS)) {
      pen.fillRect(x(op + 0.5) - 0.5, bottom, 1, 5);
      pen.fillText(exact(op), Math.min(x(op + 0.5), width - pen.measureText(exact(op)).width / 2), bottom + 14);
    }
  }
  pen.save();
  pen.rect(GUTTER, MARGIN - 2, right - GUTTER, bottom - MARGIN + 3);
  pen.clip();
  function mark(op) {
    pen.fillStyle = colour("ink");
    pen.fillRect(x(op + 0.5) - 0.5, 0, 1, height);
  }
  const opAt = (px) => ops.from + (px - GUTTER) / perOp, addressAt = (py) => bytes.from + (bottom - py) / perByte;
  return { pen, colour, x, y, mark, opAt, addressAt, right, bottom };
}

function drawLive(canvas, plan, ops, chosenOp) {
  const { pen, colour, x, y, mark } = frame(canvas, ops, { from: 0, length: Number(plan.lower_bound) || 1 }, false);
  const first = Math.floor(ops.from), end = Math.min(Math.ceil(ops.from + ops.length), plan.live.length);
  pen.beginPath();
  pen.moveTo(x(first), y(0));
  for (let op = first; op < end; op++) {
    pen.lineTo(x(op), y(plan.live[op]));
    pen.lineTo(x(op + 1), y(plan.live[op]));
  }
  pen.lineTo(x(end), y(0));
  pen.fillStyle = pen.strokeStyle = colour("other");
  pen.stroke();
  pen.globalAlpha = 0.3;
  pen.fill();
  pen.globalAlpha = 1;
  mark(chosenOp);
}

// AICPU blocks are striped as well as coloured.
function stripes(pen, colour) {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 }), tip = tile.getContext("2d");
  tip.fillStyle = colour("aicpu");
  tip.fillRect(0, 0, 8, 8);
  tip.fillStyle = colour("paper");
  for (let step = 0; step < 8; step++) tip.fillRect(step, 7 - step, 1, 1);
  return pen.createPattern(tile, "repeat");
}

// Returns the scales, and `boxes`: the rectangle of each block in view.
function drawMap(canvas, blocks, ops, bytes, chosenOp, selected) {
  const plot = frame(canvas, ops, bytes, true), { pen, colour, x, y, mark, right, bottom } = plot;
  const fills = { aicpu: stripes(pen, colour), input: colour("input"), other: colour("other") }, boxes = [];
  for (const { row, start, end } of blocks) {
    const left = Math.max(x(row.first), GUTTER), up = Math.max(y(end), MARGIN - 2);
    const width = Math.min(x(row.last + 1), right) - left, height = Math.min(y(start), bottom) - up;
    if (width > 0 && height >= 0) boxes.push({ row, left, up, width, height });
  }
  for (const { row, left, up, width, height } of boxes.toSorted((a, b) => a.row.aicpu - b.row.aicpu)) {
    pen.fillStyle = fills[row.aicpu ? "aicpu" : row.kind === "input" ? "input" : "other"];
    pen.fillRect(left, up, Math.max(width - (width > 3), 1), Math.max(height - (height > 3), row.aicpu ? 2 : 1));
  }
  mark(chosenOp);
  pen.restore();
  const box = boxes.find(({ row }) => row === selected);
  for (const [name, lineWidth] of box ? [["paper", 6], ["ink", 2.5]] : []) {
    const width = Math.max(box.width, 10), height = Math.max(box.height, 10);
    Object.assign(pen, { strokeStyle: colour(name), lineWidth });
    pen.strokeRect(box.left + (box.width - width) / 2, box.up + (box.height - height) / 2, width, height);
  }
  return { ...plot, boxes };
}
