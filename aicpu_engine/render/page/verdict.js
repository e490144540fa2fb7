// The verdict, in the command's words. A statement is a tone, a headline and the sentences that support it.
const BASES = { recorded: "what GE recorded", estimate: "our estimate" };

const qualifier = (plan) => (plan.at_least ? "at least " : plan.footprint.basis === "estimate" ? "about " : "");
const totalText = (plan) => qualifier(plan) + binarySize(plan.footprint.total);
const overflows = (tensor) => (tensor.warnings ?? []).some((note) => note.code === "BOUND_OVERFLOW");
const notesOf = (plan, code) => plan.warnings.filter((note) => note.code === code);
const isWhole = (plan) => !plan.at_least && !plan.refused;

// Returns why the total is not the whole, or "" if it is.
function doubt(plan) {
  const others = plan.unbounded_tensors.filter((tensor) => !tensor.refused);
  const tooLarge = others.filter(overflows).length, open = others.length - tooLarge;
  return listed([
    notesOf(plan, "DAMAGED_GRAPH").length && "the graph is damaged",
    notesOf(plan, "TOTAL_OVERFLOW").length && "it passes int64",
    plan.refused && `${counted(plan.refused, "op")} ${plan.refused === 1 ? "was" : "were"} refused`,
    tooLarge && `the size of ${counted(tooLarge, "tensor")} overflows`,
    open && `${counted(open, "tensor")} ${open === 1 ? "has" : "have"} no bound`,
  ]);
}

const doubtSentence = (plan) => doubt(plan) && `The total is incomplete, as ${doubt(plan)}.`;

function deviceStatement(plan, { name, capacity, needed, fits }) {
  const spare = BigInt(capacity) - BigInt(needed), [total, room] = sizePair(needed, capacity);
  const needs = `It needs ${qualifier(plan)}${total} of ${room}`, [otherChip] = notesOf(plan, "SOC_DIFFERS");
  if (fits && view.check?.converts === "no") return ["", `Once it converts, it would fit ${name}`, `${needs}.`];
  if (fits) return ["good", `Fits ${name}`, `${needs}, with ${binarySize(spare)} to spare.`];
  if (otherChip && name === plan.device?.name) return ["bad", `Does not fit ${name}`, otherChip.message];
  if (spare < 0) return ["bad", `Does not fit ${name}`, `${needs}, which is ${binarySize(-spare)} too much.`, doubtSentence(plan)];
  return ["warn", `Not known to fit ${name}`, `${needs}.`, doubtSentence(plan)];
}

function budgetStatement(plan, budget) {
  const { work, basis } = plan.footprint, excess = BigInt(work) - BigInt(budget), named = `the budget of ${binarySize(budget)}`;
  const scope = `The budget is for work memory, going by ${BASES[basis]}; the total is ${totalText(plan)}.`;
  const [otherChip] = notesOf(plan, "SOC_DIFFERS");
  if (excess > 0) return ["bad", `Over ${named} by ${plan.at_least ? "at least " : ""}${binarySize(excess)}`, scope, doubtSentence(plan)];
  if (!isWhole(plan) || otherChip) return ["warn", `Not known to fit ${named}`, scope, doubtSentence(plan)];
  return ["good", `Within ${named}, with ${binarySize(-excess)} to spare`, scope];
}

function plainStatement(plan) {
  if (doubt(plan)) return [plan.refused ? "bad" : "warn", "The total is not known", `It is incomplete, as ${doubt(plan)}.`];
  return ["", `Needs ${totalText(plan)}`, "Choose a device to check it against."];
}

const FIT_STOPS = { device: "The device", budget: "The budget", limit: "Your own limit", model: "The model" };
const FIT_ROOMS = { device: " the device", budget: " the budget", limit: " your limit" };

function fitSentence(plan, figures) {
  const { dim, value, unlimited, stopped_by: stop } = plan.fit, cause = plan.fit.cause ? `: ${plan.fit.cause}` : "";
  const stopSentence = stop ? ` ${FIT_STOPS[stop]} stops it there${cause}.` : "";
  if (value !== null) return `The largest ${dim} that fits is ${exact(value)}; ${figures}.${stopSentence}`;
  if (doubt(plan)) return `No value of ${dim} is known to fit${cause}.`;
  if (stop === "model") return `No value of ${dim} that fits is known to run${cause}.`;
  return `${unlimited ? "Any" : "No"} value of ${dim} fits${FIT_ROOMS[stop] ?? ""}.`;
}

// `figures` says what memory goes with the value.
const fitLines = (plan, figures) => [element("p", "", fitSentence(plan, figures)),
  ...plan.warnings.filter((note) => note.code.startsWith("FIT_")).map((note) => element("p", "warn", noteText(note)))];

const trustSentence = (plan) =>
  `No real compile has checked this estimate for ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(plan.unchecked)}.`;

const statementLines = ([tone, headline, ...support]) => [element("p", `headline ${tone}`, headline), element("p", "", ...spaced(support))];

// The first of `onDevices` is the statement on the chosen device, if there is one.
function showVerdict(plan, ...onDevices) {
  const statements = [...onDevices, plan.budget && budgetStatement(plan, plan.budget.bytes)].filter(Boolean);
  const [first = plainStatement(plan), ...others] = statements;
  const lesser = ([tone, headline, scope]) => element("p", "", element("strong", tone, `${headline}. `), scope);
  const cautions = ["WOULD_NOT_CONVERT", "DIM_OVERRIDES", ...(plan.device ? [] : ["SOC_DIFFERS"])].flatMap((code) => notesOf(plan, code));
  fill($("verdict"), ...statementLines(first), ...others.map(lesser),
    ...cautions.map((note) => element("p", "warn", view.reword(note.message))),
    ...(plan.fit ? fitLines(plan, `the figures are for it${plan.device && chosenDevice()?.name !== plan.device.name ? `, on ${plan.device.name}` : ""}`) : []),
    plan.unchecked && isWhole(plan) && element("p", "quiet", trustSentence(plan)));
}

function showNoVerdict(headline, sentence) {
  fill($("converts"));
  fill($("verdict"), element("p", "headline waiting", headline), element("p", "quiet", sentence));
}
