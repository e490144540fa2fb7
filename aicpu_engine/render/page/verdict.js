// The verdict, in the command's words. A statement is a tone, a headline and the sentences that support it.
const BASES = { recorded: "GE's recorded size", rebuilt: "GE's layout" };

const qualifier = (plan) => (plan.at_least ? "at least " : plan.footprint.basis === "estimate" ? "about " : "");
const totalText = (plan) => qualifier(plan) + binarySize(plan.footprint.total);
const overflows = (tensor) => (tensor.warnings ?? []).some((note) => note.code === "BOUND_OVERFLOW");

// Returns why the total is not the whole, or "" if it is.
function doubt(plan) {
  const others = plan.unbounded_tensors.filter((tensor) => !tensor.refused);
  const tooLarge = others.filter(overflows).length, open = others.length - tooLarge;
  const reasons = [
    plan.warnings.some((note) => note.code === "DAMAGED_GRAPH") && "the graph is damaged",
    plan.refused && `${counted(plan.refused, "op")} ${plan.refused === 1 ? "was" : "were"} refused`,
    tooLarge && `the size of ${counted(tooLarge, "tensor")} overflows`,
    open && `${counted(open, "tensor")} ${open === 1 ? "has" : "have"} no bound`,
  ];
  return new Intl.ListFormat("en").format(reasons.filter(Boolean));
}

const doubtSentence = (plan) => doubt(plan) && `The total is incomplete, as ${doubt(plan)}.`;

function deviceStatement(plan, { name, capacity, needed, fits }) {
  const spare = BigInt(capacity) - BigInt(needed), needs = `It needs ${totalText(plan)} of ${binarySize(capacity)}`;
  if (fits) return ["good", `Fits ${name}`, `${needs}, with ${binarySize(spare)} to spare.`];
  if (spare < 0) return ["bad", `Does not fit ${name}`, `${needs}, which is ${binarySize(-spare)} too much.`, doubtSentence(plan)];
  return ["warn", `Not known to fit ${name}`, `${needs}.`, doubtSentence(plan)];
}

function budgetStatement(plan) {
  const { budget } = plan, excess = BigInt(budget.needed) - BigInt(budget.bytes);
  const named = `the budget of ${binarySize(budget.bytes)}`, basis = BASES[budget.basis] ?? "our estimate";
  const scope = `The budget is for work memory, going by ${basis}; the total is ${totalText(plan)}.`;
  if (budget.fits) return ["good", `Within ${named}, with ${binarySize(-excess)} to spare`, scope];
  if (excess <= 0) return ["warn", `Not known to fit ${named}`, scope, doubtSentence(plan)];
  return ["bad", `Over ${named} by ${plan.at_least ? "at least " : ""}${binarySize(excess)}`, scope, doubtSentence(plan)];
}

function plainStatement(plan) {
  if (doubt(plan)) return [plan.refused ? "bad" : "warn", "The total is not known", `It is incomplete, as ${doubt(plan)}.`];
  return ["", `Needs ${totalText(plan)}`, "Choose a device to check it against."];
}

function fitSentence(plan) {
  const { dim, value, unlimited } = plan.fit;
  if (value !== null) return `The largest ${dim} that fits is ${exact(value)}; the figures are for it.`;
  return doubt(plan) ? `No value of ${dim} is known to fit.` : `${unlimited ? "Any" : "No"} value of ${dim} fits.`;
}

// `onDevice` is the statement on the chosen device, if there is one.
function showVerdict(plan, onDevice) {
  const statements = [onDevice, plan.budget && budgetStatement(plan)].filter(Boolean);
  const [[tone, headline, ...support], ...others] = statements.length ? statements : [plainStatement(plan)];
  const lesser = ([tone, headline, scope]) => element("p", "", element("strong", tone, `${headline}. `), scope);
  const otherChip = plan.warnings.find((note) => note.code === "SOC_DIFFERS");
  const isAsAsked = chosenDevice()?.name === plan.device?.name;
  fill($("verdict"), element("p", `headline ${tone}`, headline), element("p", "", ...spaced(support)), ...others.map(lesser),
    isAsAsked && otherChip && element("p", "warn", otherChip.message),
    isAsAsked && plan.fit && element("p", "", fitSentence(plan)));
}

function showNoVerdict(headline, sentence) {
  fill($("verdict"), element("p", "headline waiting", headline), element("p", "quiet", sentence));
}
