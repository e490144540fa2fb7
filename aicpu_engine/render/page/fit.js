// The search for the largest value of a dim that fits, under the settings that the plan on the page was made for.
const fitting = requestSlot();

// The search takes no gears. A single value for the dim would leave nothing to search, so only a range is kept.
function fitParameters({ check: { plan, device }, budget }, dim) {
  const { dim: limits = [], insert_op_conf: aipp, dynamic_batch_size, dynamic_image_size, dynamic_dims, ...others } = plan.made_for;
  if (others.precision_mode_v2) delete others.precision_mode; // it was derived, and the two exclude each other
  others.soc_version = chosenDevice()?.soc_version ?? others.soc_version ?? given.defaultSoc;
  const kept = limits.filter((limit) => dimName(limit) !== dim || !/=\d+$/.test(limit));
  return [...Object.entries({ ...others, aipp, device: device?.name, budget: budget?.toString(), fit: dim }), ...kept.map((limit) => ["dim", limit])];
}

// A line's shapes are ATC's to read, so with a line the user puts the value there.
function useOfFit({ dim, value }) {
  if (typed("atc") || typedLimits().shapes) return element("p", "quiet", "To check that value, put it in the inputs' shapes.");
  return button("", `Check with ${dim}=${value}`, () => {
    setLimit(dim, String(value));
    $("submit").focus();
    submit();
  });
}

async function findLargest() {
  const { shown } = asking, dim = typed("fit-dim"), say = (tone, text) => fill($("fit-answer"), element("p", tone, text));
  if (!shown.check.device && shown.budget === null) return say("bad", "Choose a device or give a work budget first.");
  if (!dim) return say("bad", "Name the dim, as in batch.");
  say("quiet", `Searching for the largest ${dim}…`);
  const plan = await fitting.run((signal) => post("memory", fitParameters(shown, dim), shown.source.body, "fit", signal));
  if (!plan) return;
  if (plan instanceof Error) return say("bad", plan.message);
  const needs = plan.device ? sizePair(plan.footprint.total, plan.device.capacity).join(" of ") : binarySize(plan.footprint.total);
  fill($("fit-answer"), ...fitLines(plan, `it then needs ${qualifier(plan)}${needs}`),
    doubt(plan) && element("p", "warn", `${doubtSentence(plan)} ${plan.refused ? "" : "Limit the other dims first."}`),
    shown.check.plan.gears && element("p", "warn", "The search leaves the gears out, and they may need more."),
    plan.fit.value !== null && useOfFit(plan.fit));
}

function offerFit() {
  const check = asking.shown?.check;
  fitting.cancel();
  fill($("fit-answer"), element("p", "quiet", "It searches within the device or the work budget, with the other settings as above."));
  if (!check?.plan) return;
  const { open_dims, made_for } = check.plan;
  const ofInputs = check.inputs.flatMap((input) => input.dim_names ?? []), open = open_dims.filter((dim) => dim.max === null);
  const names = new Set([...(made_for.dim ?? []).map(dimName), ...open.map((dim) => dim.name), ...ofInputs].filter(Boolean));
  $("fit").hidden = !check.converts;
  fill($("fit-dims"), ...[...names].map((name) => new Option(name)));
  if (names.size && !names.has(typed("fit-dim"))) [$("fit-dim").value] = names;
}

addEventListener("answer", offerFit);
$("fit").addEventListener("submit", (event) => {
  event.preventDefault();
  findLargest();
});
