// An AIPP config from a file. Its text goes into the field, where it can be edited.
const isAippFile = (file) => /\.(?:cfg|conf|config|aippconfig|aipp)$/i.test(file.name);

// Unlike `file.text()`, this follows a BOM of UTF-16.
function readText(file) {
  return new Promise((resolve, reject) => {
    Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result), onerror: reject }).readAsText(file);
  });
}

// Returns whether the file could be used.
async function loadAipp(file) {
  const text = file.size > LONGEST_QUERY ? null : await readText(file).catch(() => null);
  const isConfig = Boolean(text?.trim()) && !text.includes("\0");
  showError(isConfig ? "" : `${file.name} is no AIPP config, which is a short text, or it cannot be read.`);
  if (isConfig) $("aipp").value = text;
  return isConfig;
}

const aippChooser = Object.assign(element("input"), { type: "file" });
$("aipp-choose").addEventListener("click", () => aippChooser.click());
aippChooser.addEventListener("change", async () => {
  const [file] = aippChooser.files;
  aippChooser.value = "";
  if (file && (await loadAipp(file)) && asking.source) submit();
});
