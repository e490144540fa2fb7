// The ops that fall to AICPU, and how sure that is.
const LISTED_GROUPS = 5, LISTED_NAMES = 3, LISTED_DOUBTS = 2;

// A check states the doubts as findings, which also have the remedy.
const engineDoubts = (plan) => (view.check?.findings ?? plan.warnings).filter((note) => note.code === "ENGINE_UNCERTAIN");

function aicpuSentence(plan) {
  const { length } = plan.aicpu_ops, ops = counted(length, "op");
  if (!plan.placed) {
    const guess = length ? `Going by op types alone, ${ops} may run on AICPU. That is a guess, and others may too.` : "Any op may run on AICPU.";
    return `The engines are not known. ${guess}`;
  }
  const isUnplaced = plan.refused || view.check?.converts === "no" || view.check?.converts === "unsure" || notesOf(plan, "WOULD_NOT_CONVERT").length;
  const isSure = !isUnplaced && !Object.keys(plan.unsure_ops ?? {}).length &&
    !engineDoubts(plan).length && !notesOf(plan, "NO_AI_CORE_TABLE").length;
  if (!length) return isSure ? "No op runs on AICPU." : "No op is known to run on AICPU, but some may.";
  return `${ops} ${length === 1 ? "runs" : "run"} on AICPU${isSure ? "" : ", and others may"}.`;
}

// Ops of one type that are there for one reason make a group, and the largest group comes first.
function showAicpuOps(plan) {
  const groups = [...Map.groupBy(plan.aicpu_ops, (op) => `${op.type}\n${op.reason}`).values()].sort((a, b) => b.length - a.length);
  const group = (members) => {
    const [{ type, reason }] = members, names = members.map((op, index) => (index < LISTED_NAMES ? opLink(op.name) : op.name));
    return element("div", "group",
      element("p", "", element("strong", "", type), ` ×${exact(members.length)}: `, ...someOf(names, LISTED_NAMES)),
      reason && element("p", "quiet", view.reword(reason)));
  };
  const doubtLine = ({ message, remedy }) => element("p", "group quiet", view.reword(spaced([message, remedy]).join("")));
  const each = (draw) => (some) => element("div", "", ...some.map(draw));
  fill($("aicpu"), element("h2", "", "Ops on AICPU"), element("p", "", aicpuSentence(plan)),
    ...firstAndRest(groups, LISTED_GROUPS, each(group)), ...firstAndRest(engineDoubts(plan), LISTED_DOUBTS, each(doubtLine)), opTypes(plan.model));
  $("aicpu-legend").textContent = plan.placed ? "AICPU" : "Perhaps AICPU";
}
