// The page that `--html` writes. It cannot ask again, so it judges a device only where the command's total would be the same.
const saved = given.plan, madeFor = saved.made_for.soc_version ?? given.defaultSoc;
const familyOf = (soc) => given.families[soc.toLowerCase()] ?? soc.toLowerCase();

// A chip's family changes an estimate, and which engine allocates as the model runs. It does not change what GE recorded.
function holdsFor(soc) {
  const isRecorded = saved.footprint.basis === "recorded" && !saved.tensors.some((tensor) => tensor.at_run_time);
  return !soc || isRecorded || familyOf(soc) === familyOf(madeFor);
}

// The verdict that the command made stays in view beside one that the page cannot make.
function savedStatements({ name, capacity, soc_version: soc }) {
  const made = saved.device && deviceStatement(saved, saved.device), needed = saved.footprint.total, builtFor = saved.model.soc_version;
  if (name === saved.device?.name) return [made];
  if (builtFor && soc && familyOf(builtFor) !== familyOf(soc)) {
    return [["bad", `Does not fit ${name}`, `The file was compiled for ${builtFor}, and this device has an ${soc}.`]];
  }
  const again = element("code", "", `--device ${name}`);
  if (!holdsFor(soc)) {
    return [["warn", `Not checked for ${name}`, `The total, ${totalText(saved)}, was made for an ${madeFor}, and may differ on this ${soc}.`,
      doubtSentence(saved), "Run the command again with", again], made];
  }
  const statement = deviceStatement(saved, { name, capacity, needed, fits: BigInt(needed) <= BigInt(capacity) && isWhole(saved) });
  return [soc && !saved.placed && !saved.made_for.soc_version ? [...statement, "The engines are a guess; to have them found, run the command again with", again] : statement];
}

function judgeSaved() {
  const device = chosenDevice();
  showVerdict(saved, ...(device ? savedStatements(device) : []));
  showMeter(saved, device);
}

if (saved.device) chooseDevice(saved.device.name);
showPlan(saved, saved.file ?? "input", false);
$("made-for").append(" To change that, or to give a flag that a message names, run ",
  element("code", "", "aicpu-engine memory"), " again.");
onDeviceChange(judgeSaved);
$("capacity").addEventListener("input", judgeSaved);
