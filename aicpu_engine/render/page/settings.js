// What the form's fields ask for.
const typed = (id) => $(id).value.trim();
const dimName = (limit) => limit.split(/[=＝]/)[0].trim();

// The field takes what either flag does, with or without the flag's name and quotes.
function typedLimits() {
  const parts = $("limits").value.split(/(?:^|\s)--(?:dim|input[-_]shape)[\s=]+/).map((part) => part.trim().replace(/^(["'])(.*)\1$/, "$2"));
  const { dims = [], shapes = [] } = Object.groupBy(parts.filter(Boolean), (part) => (/[=＝]/.test(part) ? "dims" : "shapes"));
  const items = (text) => text.split(/(?<=[=＝][^=＝]*[^\s,;=＝])[\s,;，；]+(?=[^\s,;，；=＝]+\s*[=＝])/);
  return { dims: dims.flatMap(items), shapes: shapes.join(";") };
}

// Any edit that could change the answer changes this text.
const settingsText = () => JSON.stringify([...["limits", "budget", "atc", "aipp"].map(typed), dimLimits(), chosenDevice()?.name]);

// Returns the parameters of a check, and the budget. Throws where one field would silently overrule another.
function readSettings() {
  const { dims, shapes } = typedLimits(), atc = typed("atc"), budget = parseSize(typed("budget"));
  const twice = dimLimits().map(dimName).find((name) => dims.map(dimName).includes(name));
  if (twice) throw new Error(`${twice} has a limit both in “Input limits” and under “Open dims”. Clear one of them.`);
  if (atc && shapes) throw new Error(`The atc line sets the inputs' shapes. Move ${shapes} from “Input limits” to the line's --input_shape.`);
  if (typed("budget") && budget === null) throw new Error(`Work budget: ${sizeFault(typed("budget"))}`);
  const others = { input_shape: shapes, atc, aipp: typed("aipp") && $("aipp").value, device: chosenDevice()?.name, resolve: $("resolve").checked };
  return { budget, parameters: [...[...dims, ...dimLimits()].map((limit) => ["dim", limit]), ...Object.entries(others)] };
}

// The limit goes where the dim's last one was.
function setLimit(name, limit) {
  const { dims, shapes } = typedLimits();
  if (!dims.map(dimName).includes(name)) return setDimLimit(name, limit);
  const changed = dims.map((item) => (dimName(item) === name ? `${name}=${limit}` : item)).join(", ");
  $("limits").value = shapes ? `${shapes} --dim ${changed}` : changed;
}
