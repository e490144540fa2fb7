// The two charts. They are canvases, so 10,000 tensors cost 10,000 rectangles and no elements.
const GUTTER = 72, MARGIN = 8;

function binarySize(value) {
  const bytes = Number(value), units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${power ? (bytes / 1024 ** power).toFixed(1) : bytes} ${units[power]}`;
}

// Clears a canvas, draws its byte axis, and returns the scales.
function frame(canvas, ops, top) {
  const { width, height } = canvas.getBoundingClientRect(), ratio = devicePixelRatio;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = canvas.getContext("2d"), styles = getComputedStyle(canvas);
  pen.scale(ratio, ratio);
  const colour = (name) => styles.getPropertyValue(`--${name}`);
  const x = (op) => GUTTER + ((width - GUTTER - MARGIN) * op) / ops;
  const y = (bytes) => height - MARGIN - ((height - 2 * MARGIN) * Number(bytes)) / (top || 1);
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "right";
  pen.textBaseline = "middle";
  for (const bytes of [0, top / 2, top]) {
    pen.fillStyle = colour("quiet");
    pen.fillText(binarySize(Math.round(bytes)), GUTTER - 6, y(bytes));
    pen.fillStyle = colour("line");
    pen.fillRect(GUTTER, y(bytes), x(ops) - GUTTER, 1);
  }
  function mark(op) {
    pen.fillStyle = colour("ink");
    pen.fillRect(x(op + 0.5) - 0.5, 0, 1, height);
  }
  return { pen, colour, x, y, mark };
}

function drawLive(canvas, plan, chosen) {
  const { pen, colour, x, y, mark } = frame(canvas, plan.ops.length, Number(plan.lower_bound));
  pen.beginPath();
  pen.moveTo(x(0), y(0));
  plan.live.forEach((bytes, op) => {
    pen.lineTo(x(op), y(bytes));
    pen.lineTo(x(op + 1), y(bytes));
  });
  pen.lineTo(x(plan.ops.length), y(0));
  pen.fillStyle = pen.strokeStyle = colour("other");
  pen.stroke();
  pen.globalAlpha = 0.35;
  pen.fill();
  pen.globalAlpha = 1;
  mark(chosen);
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

// Returns a function that finds the tensor under a point.
function drawMap(canvas, plan, key, chosen) {
  const placed = plan.tensors.filter((tensor) => tensor[key] !== undefined && Number(tensor.size));
  const top = placed.reduce((most, tensor) => Math.max(most, Number(tensor[key]) + Number(tensor.size)), 0);
  const { pen, colour, x, y, mark } = frame(canvas, plan.ops.length, top);
  const fills = { aicpu: stripes(pen, colour), input: colour("input"), other: colour("other") };
  const boxes = placed.sort((a, b) => a.aicpu - b.aicpu).map((tensor) => {
    const left = x(tensor.first), up = y(Number(tensor[key]) + Number(tensor.size));
    const width = x(tensor.last + 1) - left, height = y(tensor[key]) - up;
    const box = [left, up, Math.max(width - (width > 3), 1), Math.max(height - (height > 3), tensor.aicpu ? 2 : 1)];
    pen.fillStyle = fills[tensor.aicpu ? "aicpu" : tensor.kind === "input" ? "input" : "other"];
    pen.fillRect(...box);
    return { tensor, box };
  });
  mark(chosen);
  const holds = (px, py) => ({ box: [l, u, w, h] }) => px >= l && px <= l + w && py >= u - 1 && py <= u + h + 1;
  return (px, py) => boxes.findLast(holds(px, py))?.tensor;
}
