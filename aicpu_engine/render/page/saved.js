// The page that `--html` writes. It cannot ask again, so it judges a device only where the command's total would be the same.
const saved = given.plan;

// A chip changes an estimate, and which engine allocates as the model runs. It does not change what GE recorded.
function holdsFor({ soc_version }) {
  const isRecorded = saved.footprint.basis === "recorded" && !saved.tensors.some((tensor) => tensor.at_run_time);
  return !soc_version || soc_version === saved.made_for.soc_version || isRecorded;
}

function savedStatement(device) {
  const { name, capacity, soc_version } = device, needed = saved.footprint.total, builtFor = saved.model.soc_version;
  if (!holdsFor(device)) {
    const chip = saved.made_for.soc_version ? `an ${saved.made_for.soc_version}` : "no named chip";
    return ["warn", `Not checked for ${name}`, `The total, ${totalText(saved)}, was made for ${chip}, and may differ on this ${soc_version}.`,
      doubtSentence(saved), "Run the command again with", element("code", "", `--device ${name}`)];
  }
  const fits = BigInt(needed) <= BigInt(capacity) && !saved.at_least && !saved.refused;
  const isOtherChip = builtFor && soc_version && builtFor !== soc_version && name !== saved.device?.name;
  return [...deviceStatement(saved, { name, capacity, needed, fits }),
    isOtherChip && element("span", "warn", `The file was compiled for ${builtFor}, and this device has an ${soc_version}.`)];
}

if (saved.device) chooseDevice(saved.device.name);
showPlan(saved, saved.file ?? "input", false);
$("made-for").append(" To change that, or to give a flag that a message names, run ",
  element("code", "", "aicpu-engine memory"), " again.");
onDeviceChange(() => {
  const device = chosenDevice();
  showVerdict(saved, device && savedStatement(device));
  showMeter(saved, device);
});
