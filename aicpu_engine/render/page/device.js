// The choice of a device: none, one of the list, or a size.
const BY_SIZE = "size";

const isBareNumber = (text) => /^\s*\d[\d.,]*\s*$/.test(text.normalize("NFKC"));

// Reads a size as the command does, but only with a unit: npu-smi's bare numbers are not bytes. Returns a BigInt, or null.
function parseSize(text) {
  const match = /^\s*(\d{1,20})(?:\.(\d{1,20}))?\s*(?:([kmgt])(i?b?)|b)\s*$/.exec(text.normalize("NFKC").toLowerCase());
  if (!match) return null;
  const [, whole, fraction = "", prefix, suffix] = match;
  const unit = prefix ? (suffix === "b" ? 1000n : 1024n) ** BigInt("kmgt".indexOf(prefix) + 1) : 1n;
  return (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);
}

const sizeFault = (text) => (isBareNumber(text)
  ? `Add the unit, as in ${text.replaceAll(",", "")}MiB. npu-smi shows MB, not bytes.`
  : "That is not a size. Write it as 512MiB or 8GiB.");

function chosenDevice() {
  if ($("device").value !== BY_SIZE) return given.devices.find((device) => device.name === $("device").value) ?? null;
  const name = $("capacity").value.trim(), capacity = parseSize(name);
  return capacity === null ? null : { name, capacity, soc_version: null };
}

function chooseDevice(name) {
  const isListed = given.devices.some((device) => device.name === name);
  $("device").value = isListed ? name : BY_SIZE;
  $("capacity").value = isListed ? "" : name + (isBareNumber(name) ? "B" : "");
  describeDevice();
}

function describeDevice() {
  const device = chosenDevice(), isBySize = $("device").value === BY_SIZE;
  const isWrong = isBySize && !device && $("capacity").value.trim() !== "";
  let text = device?.soc_version ? `${device.soc_version}. ${device.source}.` : "";
  if (isBySize) text = isWrong ? sizeFault($("capacity").value.trim()) : "With its unit. npu-smi info shows it in MB.";
  $("capacity-field").hidden = !isBySize;
  $("capacity").setAttribute("aria-invalid", isWrong);
  $("about-device").textContent = text;
  $("about-device").className = isWrong ? "bad" : "quiet";
}

// A browser may put a control's value back after Back, with no event but `pageshow`.
function onDeviceChange(listener) {
  const choice = () => `${$("device").value} ${$("capacity").value}`;
  let last = choice();
  function changed() {
    last = choice();
    listener();
  }
  for (const id of ["device", "capacity"]) $(id).addEventListener("change", changed);
  addEventListener("pageshow", () => last === choice() || changed());
}

$("device").append(
  new Option("Choose a device…", ""),
  new Option("Another, by its size…", BY_SIZE),
  ...given.devices.map(({ name, capacity }) => new Option(`${name} (${binarySize(capacity)})`, name)),
);
onDeviceChange(describeDevice);
