// A field for each open dim. One that holds a limit stays, though its dim is then no longer open.
const DIMS = $("remedies").appendChild(Object.assign(element("div"), { id: "dims", hidden: true }));
const dimFields = new Map();

const typedLimit = ({ input }) => input.value.trim();

// A field also takes its limit with the dim's name before it, as the flag does.
function dimLimits() {
  const named = (name, text) => (/[=＝]/.test(text) ? text.replace(/^--dim[\s=]+/, "") : `${name}=${text}`);
  return [...dimFields].filter(([, field]) => typedLimit(field)).map(([name, field]) => named(name, typedLimit(field)));
}

function dimField({ name, cause, max }) {
  const input = Object.assign(element("input"), { type: "text", spellcheck: false });
  input.placeholder = max === null ? "as in 1~8" : `at most ${max}`;
  input.setAttribute("form", "form");
  input.setAttribute("aria-label", name);
  input.setAttribute("aria-description", cause);
  return { input, isNeeded: max === null, label: element("label", "", name, input, element("span", "quiet", cause)) };
}

// A dim that has a bound already is folded away until it is given a limit.
function showDims(openDims) {
  const open = new Map(openDims.map((dim) => [dim.name, dim])), focused = document.activeElement;
  for (const [name, field] of dimFields) if (!typedLimit(field) && !open.has(name)) dimFields.delete(name);
  for (const [name, dim] of open) {
    const field = dimFields.get(name);
    if (!field || (!typedLimit(field) && field.input !== focused)) dimFields.set(name, dimField(dim));
  }
  const isInView = (field) => field.isNeeded || typedLimit(field) || field.input === focused;
  const inView = [...dimFields.values()].filter(isInView), folded = [...dimFields.values()].filter((field) => !isInView(field));
  const grid = (fields) => element("div", "fields", ...fields.map((field) => field.label));
  const apply = element("button", "primary", "Apply limits"), hadFocus = DIMS.contains(focused);
  apply.setAttribute("form", "form");
  const optional = element("details", "more",
    element("summary", "", `${inView.length ? "" : "Open dims: "}${counted(folded.length, "dim")} that a limit can lower`), grid(folded));
  if (inView.length) {
    fill(DIMS, element("h3", "", "Open dims"), element("p", "quiet", "Give each the range that it can take, or one value."),
      grid(inView), folded.length && optional, apply);
  } else {
    optional.append(apply);
    fill(DIMS, optional);
  }
  DIMS.hidden = !dimFields.size;
  if (hadFocus) (focused.isConnected ? focused : apply).focus();
}

function setDimLimit(name, limit) {
  if (!dimFields.has(name)) dimFields.set(name, dimField({ name, cause: "", max: null }));
  dimFields.get(name).input.value = limit;
}

function clearDims() {
  dimFields.clear();
  DIMS.hidden = true;
}
