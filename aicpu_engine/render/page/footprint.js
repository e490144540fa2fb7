// The total: its bar, its figures, and the tensors that set its peak.
const PARTS = [
  ["work", "work", "Work", "tensors, workspaces"],
  ["weights", "weights", "Weights", ""],
  ["other", "pools", "Other", "variables, other pools"],
  ["buffers", "buffers", "Buffers", "inputs, outputs"],
  ["margin", "margin", "Margin", "for the estimate's error"],
];

const percent = (part, whole) => `${(100 * Number(part)) / (Number(whole) || 1)}%`;

function sized(className, width) {
  const made = element("div", className);
  made.style.width = width;
  return made;
}

// The bar is as long as the capacity, or as the total if that is more.
function showMeter(plan, device) {
  const { footprint } = plan, whole = Math.max(Number(footprint.total), Number(device?.capacity ?? 0));
  const parts = PARTS.filter(([key]) => Number(footprint[key]));
  const limit = device && element("div", "capacity");
  if (limit) limit.style.left = percent(device.capacity, whole);
  fill($("meter"), ...parts.map(([key, className]) => sized(className, percent(footprint[key], whole))),
    device && doubt(plan) && element("div", "unknown", "and an unknown amount more"), limit);

  const share = device && Number(device.capacity) && Number(footprint.total) / Number(device.capacity);
  const rounded = share?.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
  const shareText = share < 0.001 ? "under 0.1%" : rounded === "100%" && share !== 1 ? `just ${share > 1 ? "over" : "under"} 100%` : rounded;
  const [needed, room] = sizePair(footprint.total, device?.capacity ?? 0);
  const total = `Total: ${qualifier(plan)}${needed}${share && !doubt(plan) ? `, ${shareText} of the capacity` : ""}`;
  const capacity = device && `${share > 1 ? "The mark is the capacity" : "Capacity"}: ${room}`;
  fill($("scale"), element("span", "", total), capacity && element("span", "", capacity));
  $("meter").setAttribute("aria-label", [total, capacity].filter(Boolean).join(". "));
}

function figureRow(className, label, remark, bytes, prefix = "") {
  return element("tr", className,
    cell("label", ...label, remark && element("span", "quiet remark", ` ${remark}`)),
    cell("number", prefix + binarySize(bytes)),
    cell("number quiet", `${exact(bytes)} bytes`));
}

function showFigures(plan) {
  const { footprint } = plan, least = plan.at_least ? "at least " : "";
  const parts = PARTS.map(([key, className, label, remark]) =>
    figureRow("", [element("span", `swatch ${className}`), label], remark, footprint[key]));
  const ofTheMap = [
    plan.recorded && figureRow("", ["GE recorded"], "its memory_size", plan.recorded),
    plan.rebuilt && figureRow("", ["GE's layout"], "from its offsets", plan.rebuilt),
    figureRow("", ["Our plan"], "our own layout of the same blocks", plan.planned, least),
    figureRow("", ["Most live at once"], plan.peak && `at op ${plan.peak.op}`, plan.lower_bound, least),
    figureRow("", ["With no reuse"], "", plan.total, least),
  ];
  fill($("figures"),
    element("h3", "", footprint.basis === "estimate" ? "The total, an estimate" : "The total, from what GE recorded"),
    table([...parts, figureRow("total", ["Total"], "", footprint.total, qualifier(plan))]),
    element("details", "more", element("summary", "", "The memory map's own figures"), table(ofTheMap)));
}

function showBlame(plan) {
  const { tensors, dims } = plan.blame, { footprint } = plan;
  const size = (bytes) => (bytes === null ? "no bound" : binarySize(bytes));
  const largest = Math.max(...tensors.map(({ bytes }) => Number(bytes)));
  const row = ({ name, bytes }) => element("tr", "",
    cell("", tensorLink(name)),
    cell("", bytes !== null && sized("share work", percent(bytes, largest))),
    bytes === null && view.named.get(name)?.state === "error" ? cell("number bad", "error") : cell("number", size(bytes)));
  const stored = BigInt(footprint.weights) + BigInt(footprint.other);
  const isMostlyStored = !plan.at_least && 2n * stored > BigInt(footprint.total);
  fill($("blame"),
    element("h3", "", plan.unbounded.length ? "Tensors that leave the peak open" : "Tensors that set the peak"),
    tensors.length ? table(tensors.map(row)) : element("p", "quiet", "No tensor takes work memory."),
    plan.unbounded.length > tensors.length && element("p", "quiet", `These are ${tensors.length} of the ${exact(plan.unbounded.length)} that have no size.`),
    dims.length && element("p", "quiet", `They vary with ${dims.map(({ name, bytes }) => (bytes === null ? name : `${name} (${size(bytes)})`)).join(", ")}.`),
    isMostlyStored && element("p", "quiet", `Most of the total, ${binarySize(stored)}, is weights, variables and other pools.`));
}

function showMadeFor({ made_for: asked, gears }) {
  const limits = [asked.input_shape, ...(asked.dim ?? [])].filter(Boolean);
  const conditions = [
    limits.length ? `Made for these limits: ${limits.join(", ")}.` : "Made for the file's own shapes, with no limits given.",
    gears && `The gears are ${gears.map((gear) => gear.values.join(",")).join("; ")}.`,
    asked.soc_version && `The chip asked for is an ${asked.soc_version}.`,
    asked.insert_op_conf && "An AIPP config was given.",
    asked.resolve && "Missing outputs were inferred.",
  ];
  fill($("made-for"), ...spaced(conditions));
}

function showFootprint(plan) {
  showFigures(plan);
  showBlame(plan);
  showMadeFor(plan);
  $("assumes").textContent = view.reword(plan.assumes);
}
