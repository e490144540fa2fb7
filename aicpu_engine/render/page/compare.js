// Comparing each new answer with one that the user has kept: another model, or the same one with other settings.
const comparing = { kept: null, slot: requestSlot() };
const LISTED_CHANGES = 6;

const signed = (growth) => (Number(growth) ? `${Number(growth) > 0 ? "+" : "−"}${binarySize(String(growth).replace("-", ""))}` : "none");

function sideName({ source, check: { plan } }) {
  const { input_shape, dim = [], soc_version, insert_op_conf, resolve, ...others } = plan.made_for;
  const options = Object.entries(others).filter(([, value]) => value !== "force_fp16").map(([name, value]) => `${name}=${value}`);
  const settings = [input_shape, ...dim, soc_version, insert_op_conf && "AIPP", ...options].filter(Boolean);
  return source.name + (settings.length ? ` (${settings.join(", ")})` : "");
}

// Each row is a name, the sizes before and after, and whether their difference means anything.
function changeTable(title, rows) {
  const size = (bytes) => (bytes === null ? "no bound" : binarySize(bytes));
  const row = ([name, before, after, isKnown, className = ""]) => {
    const growth = isKnown && BigInt(after) - BigInt(before);
    return element("tr", className, cell("", name), cell("number", size(before)), cell("number", size(after)),
      cell(`number ${growth > 0 ? "warn" : ""}`, isKnown && signed(growth)));
  };
  const header = element("tr", "", element("th", "", title), ...["Before", "After", "Change"].map((text) => element("th", "number", text)));
  return element("table", "", element("thead", "", header), element("tbody", "", ...rows.map(row)));
}

function growthStatement({ before, growth, at_least }) {
  if (at_least.length) return ["warn", "The growth is not known"];
  if (!Number(growth)) return ["", "The total is the same"];
  const share = Number(before.total) && (Math.abs(Number(growth)) / Number(before.total)).toLocaleString("en", { style: "percent", maximumSignificantDigits: 3 });
  return [Number(growth) > 0 ? "warn" : "good", `The total ${Number(growth) > 0 ? "grew" : "shrank"} by ${signed(growth).slice(1)}${share ? ` (${share})` : ""}`];
}

// An op that ATC may refuse has no known engine, which only the check can tell.
function moves({ to_aicpu, from_aicpu, engine_doubts: doubts = [] }, sides) {
  const isSure = !doubts.length && sides.every(({ check }) => !["no", "unsure"].includes(check.converts));
  const line = (words, ops) => ops.length &&
    element("p", "", element("strong", "", `${words}: `), ...someOf(ops.map((op) => `${op.name} (${op.type})`), LISTED_CHANGES));
  const hasMoves = to_aicpu.length + from_aicpu.length;
  return [line("Now on AICPU", to_aicpu), line("No longer on AICPU", from_aicpu),
    !isSure ? element("p", "", `It is not known whether ${hasMoves ? "another" : "an"} op moved to or from AICPU.`)
      : !hasMoves && element("p", "", "No op moved to or from AICPU.")];
}

// The page has shown each side's own warnings and settings, so only the warnings about the comparison are listed.
function diffLines(diff, sides) {
  const [tone, headline] = growthStatement(diff), isKnown = !diff.at_least.length, [was, is] = sides.map(({ check }) => check.converts);
  const parts = [...PARTS.map(([key, , label]) => [key, label]), ["total", "Total", "total"]]
    .map(([key, label, className]) => [label, diff.before[key], diff.after[key], isKnown, className]);
  const tensors = diff.tensors.map(({ name, before, after, growth }) => [name, before, after, growth !== null]);
  const notes = diff.warnings.filter((note) => !/^(In the |In both |The plans were made with different flags)/.test(note.message));
  return [element("h2", `change ${tone}`, headline),
    element("p", "quiet", `Before: ${sideName(sides[0])}. After: ${sideName(sides[1])}.`),
    was && is && was !== is && element("p", "", `Whether it converts was “${was}”, and is “${is}”.`),
    ...moves(diff, sides), ...notes.map((note) => element("p", "warn", noteText(note))),
    element("div", "halves", element("div", "", changeTable("Part", parts)), element("div", "",
      ...(tensors.length ? firstAndRest(tensors, LISTED_CHANGES, (some) => changeTable("Tensor", some)) : [element("p", "quiet", "No tensor changed its size.")]),
      diff.changed > tensors.length && element("p", "quiet", `These changed most, of ${counted(diff.changed, "tensor")}.`)))];
}

async function compare() {
  const sides = [comparing.kept, asking.shown], box = $("comparison");
  comparing.slot.cancel();
  box.hidden = !sides.every((side) => side?.check.plan) || sides[0] === sides[1];
  if (box.hidden) return;
  fill(box, element("p", "quiet", "Comparing…"));
  const [before, after] = sides.map(({ check }) => check.plan);
  const diff = await comparing.slot.run((signal) => post("diff", [], stringifyExactly({ before, after }), "growth", signal));
  if (diff) fill(box, ...(diff instanceof Error ? [element("p", "bad", `The comparison failed. ${diff.message}`)] : diffLines(diff, sides)));
}

function keep(answer) {
  comparing.kept = answer;
  asking.keepsLimits = Boolean(answer);
  if (!answer && document.activeElement === $("forget")) $("keep").focus();
  $("forget").hidden = !answer;
  $("kept").textContent = `${answer ? `Kept ${sideName(answer)}. Now` : "Keep this answer, then"} give another model or change a setting, to see what grew.`;
  compare();
}

addEventListener("answer", compare);
$("keep").addEventListener("click", () => keep(asking.shown));
$("forget").addEventListener("click", () => keep(null));
keep(null);
