// What the model holds: the buffers of its inputs and outputs, its ops, and its gears.
const LISTED_PORTS = 3;

function portTable(ports) {
  const row = ({ name, dtype, shape, max_shape, format, size }) => element("tr", "",
    cell("", name, " ", element("span", "quiet", spaced([shapeText(dtype, shape), size !== null && max_shape && `up to ${shapeText("", max_shape)}`, format]).join(""))),
    size === null ? cell("number warn", "no bound") : cell("number", `${exact(size)} bytes`));
  return table(ports.map(row));
}

function opTypes({ op_types }) {
  const types = Object.entries(op_types).sort(([, a], [, b]) => b - a), count = types.reduce((sum, [, ops]) => sum + ops, 0);
  return element("details", "more", element("summary", "", `All ops, by type (${exact(count)})`),
    element("p", "chips", ...types.map(([type, ops]) => element("span", "", `${type} ×${exact(ops)}`))));
}

// A check's inputs include the one that gears add.
function showModel({ model }) {
  const { inputs = [], outputs = [] } = view.check ?? model;
  const ports = (noun, list) => (list.length ? [element("h3", "", counted(list.length, noun)), ...firstAndRest(list, LISTED_PORTS, portTable)] : []);
  const built = [model.soc_version && `for ${model.soc_version}`, model.atc_version && `by ATC ${model.atc_version}`].filter(Boolean);
  fill($("model"), element("h2", "", "Buffers to allocate"), ...ports("input", inputs), ...ports("output", outputs),
    !inputs.length && !outputs.length && element("p", "", "The file has no inputs or outputs."),
    built.length && element("p", "quiet", `Compiled ${built.join(", ")}.`));
}

function showGears({ gears = [] }) {
  const row = (gear) => element("tr", "", cell("", gear.values.join(",")),
    ...[gear.footprint.total, gear.planned].map((bytes) => cell("number", (gear.at_least ? "at least " : "") + exact(bytes))),
    cell("", gear.sets_footprint && "sets the footprint"));
  $("gears").hidden = !gears.length;
  fill($("gears").querySelector("tbody"), ...gears.map(row));
}
