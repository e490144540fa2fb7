// The answer of `check`: whether the model converts, and what to change.
const CONVERTS = {
  yes: ["good", "Converts", "We know of nothing that would stop ATC."],
  no: ["bad", "Does not convert", "ATC would refuse it."],
  unsure: ["warn", "May not convert", "We are unsure: ATC may refuse it."],
};
const SEVERITIES = { error: ["bad", "Error"], warning: ["warn", "Warning"], note: ["", "Note"] };
const QUOTING_THE_LINE = ["UNKNOWN_FLAG", "SHELL_SYNTAX"]; // a flag in these is the user's word, and no advice of ours
const LISTED_FINDINGS = 4;

function findingBox({ severity, code, atc_code, message, remedy, ops }) {
  const [tone, word] = SEVERITIES[severity], reword = QUOTING_THE_LINE.includes(code) ? String : view.reword;
  const names = ops.map(({ name, type }) => (name ? `${name} (${type})` : type));
  return element("div", `finding ${severity}`,
    element("p", "", element("strong", tone, `${word}${atc_code ? ` ${atc_code}` : ""}: `), reword(message)),
    remedy && element("p", "", element("strong", "", "Fix: "), reword(remedy)),
    ops.length && element("p", "quiet", `${counted(ops.length, "op")}: `, ...someOf(names, LISTED_NAMES)));
}

function showFindings(findings) {
  fill($("findings"), ...firstAndRest(findings, LISTED_FINDINGS, (some) => element("div", "", ...some.map(findingBox))));
}

// The plan is the one that the check was taken from. Doubts about an op's engine stand beside the ops on AICPU.
function showCheck(check, budget, subject, isSameModel) {
  const { plan, converts } = check, chip = check.soc_version ?? (converts && `${given.defaultSoc} (assumed)`);
  if (plan) {
    view.check = check;
    showPlan(Object.assign(plan, { device: check.device, budget: budget === null ? null : { bytes: String(budget) } }), subject, isSameModel);
  } else {
    hidePlan();
    showNoVerdict("The memory is not known", "No model was planned.");
  }
  $("subject").textContent = `${subject}${plan ? ` (${plan.format})` : ""}${plan && chip ? `, for an ${chip}` : ""}`;
  fill($("converts"), ...(converts ? statementLines(CONVERTS[converts]) : []));
  if (!converts) $("subject").append(". There is nothing to convert.");
  showFindings(check.findings.filter((finding) => !plan || finding.code !== "ENGINE_UNCERTAIN"));
}
