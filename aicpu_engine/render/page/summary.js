// What the model holds: its inputs and outputs, its ops, those on AICPU, and its gears.
const LISTED_PORTS = 3, LISTED_TYPES = 12, LISTED_GROUPS = 5, LISTED_NAMES = 3;

function portTable(ports) {
  const row = ({ name, dtype, shape, max_shape, format, size }) => element("tr", "",
    cell("", name, " ", element("span", "quiet", spaced([shapeText(dtype, max_shape ?? shape), format]).join(""))),
    size === null ? cell("number warn", "no bound") : cell("number", `${exact(size)} bytes`));
  return table(ports.map(row));
}

function showModel({ format, model }) {
  const facts = [
    ["Format", format],
    ["Ops", exact(Object.values(model.op_types).reduce((sum, count) => sum + count, 0))],
    ["Compiled for", model.soc_version],
    ["ATC version", model.atc_version],
  ];
  const fact = ([label, value]) => value && element("div", "", element("dt", "", label), element("dd", "", value));
  const ports = (noun, list) =>
    list?.length ? [element("h3", "", counted(list.length, noun)), ...firstAndRest(list, LISTED_PORTS, portTable)] : [];
  fill($("model"), element("h2", "", "The model"), element("dl", "facts", ...facts.map(fact)),
    ...ports("input", model.inputs), ...ports("output", model.outputs));
}

function opTypes({ op_types }) {
  const types = Object.entries(op_types).sort(([, a], [, b]) => b - a);
  const chips = (some) => element("p", "chips", ...some.map(([type, count]) => element("span", "", `${type} ×${exact(count)}`)));
  return [element("h2", "later", "All ops, by type"), ...firstAndRest(types, LISTED_TYPES, chips)];
}

// Ops of one type that are there for one reason make a group, and the largest group comes first.
function showAicpuOps({ aicpu_ops: ops, placed, model }) {
  const groups = [...Map.groupBy(ops, (op) => `${op.type}\n${op.reason}`).values()].sort((a, b) => b.length - a.length);
  const group = (members) => {
    const [{ type, reason }] = members, more = members.length - LISTED_NAMES;
    const names = members.slice(0, LISTED_NAMES).flatMap((op, index) => [index && ", ", opLink(op.name)]);
    return element("div", "group",
      element("p", "", element("strong", "", type), ` ×${exact(members.length)}: `, ...names, more > 0 && ` and ${exact(more)} more`),
      reason && element("p", "quiet", view.reword(reason)));
  };
  const why = "as the file does not give the engines. Where CANN is installed, they are found for a named device.";
  let lead = ops.length ? `${counted(ops.length, "op")} ${ops.length === 1 ? "runs" : "run"} on AICPU.` : "No op is known to run on AICPU.";
  if (!placed) lead = ops.length ? `${counted(ops.length, "op")} may run on AICPU. That is a guess, ${why}` : `Not known, ${why}`;
  fill($("aicpu"), element("h2", "", "Ops on AICPU"), element("p", "", lead),
    ...firstAndRest(groups, LISTED_GROUPS, (some) => element("div", "", ...some.map(group))), ...opTypes(model));
}

function showGears({ gears = [] }) {
  const row = (gear) => element("tr", "", cell("", gear.values.join(",")),
    ...[gear.footprint.total, gear.planned].map((bytes) => cell("number", (gear.at_least ? "at least " : "") + exact(bytes))),
    cell("", gear.sets_footprint && "sets the footprint"));
  $("gears").hidden = !gears.length;
  fill($("gears").querySelector("tbody"), ...gears.map(row));
}
