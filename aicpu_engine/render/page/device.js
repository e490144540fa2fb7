// The choice of a device: none, one of the list, or a size.
const BY_SIZE = "size";

// Reads a size as the command does. Returns a BigInt, or null.
function parseSize(text) {
  const match = /^\s*(\d{1,20})(?:\.(\d{1,20}))?\s*(?:([kmgt])(i?b?)|b)?\s*$/.exec(text.normalize("NFKC").toLowerCase());
  if (!match) return null;
  const [, whole, fraction = "", prefix, suffix] = match;
  const unit = prefix ? (suffix === "b" ? 1000n : 1024n) ** BigInt("kmgt".indexOf(prefix) + 1) : 1n;
  return (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);
}

function chosenDevice() {
  if ($("device").value !== BY_SIZE) return given.devices.find((device) => device.name === $("device").value) ?? null;
  const name = $("capacity").value.trim(), capacity = parseSize(name);
  return capacity === null ? null : { name, capacity, soc_version: null };
}

function chooseDevice(name) {
  const isListed = given.devices.some((device) => device.name === name);
  $("device").value = isListed ? name : BY_SIZE;
  $("capacity").value = isListed ? "" : name;
  describeDevice();
}

function describeDevice() {
  const device = chosenDevice(), isBySize = $("device").value === BY_SIZE;
  const isWrong = isBySize && !device && $("capacity").value.trim() !== "";
  let text = device?.soc_version ? `${device.soc_version}. ${device.source}.` : "";
  if (isBySize) text = isWrong ? "That is not a size. Write it as 512MiB or 8GiB." : "As npu-smi info shows it.";
  $("capacity-field").hidden = !isBySize;
  $("capacity").setAttribute("aria-invalid", isWrong);
  $("about-device").textContent = text;
  $("about-device").className = isWrong ? "bad" : "quiet";
}

function onDeviceChange(listener) {
  for (const id of ["device", "capacity"]) $(id).addEventListener("change", listener);
}

$("device").append(
  new Option("Choose a device…", ""),
  new Option("Another, by its size…", BY_SIZE),
  ...given.devices.map(({ name, capacity }) => new Option(`${name} (${binarySize(capacity)})`, name)),
);
onDeviceChange(describeDevice);
