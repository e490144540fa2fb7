// The ways to give a model: choose, drop, paste or take the example. The one that was given last is checked.
const FORMATS_HINT = $("chosen").textContent;
let beforePasting = null; // the file or the example that pasted text has taken the place of

function useSource(source) {
  if (!source?.isPasted) {
    beforePasting = source;
    $("text").value = "";
  }
  $("chosen").textContent = source?.body instanceof File ? source.name : FORMATS_HINT;
  setSource(source);
}

function useFile(file) {
  useSource({ name: file.name, body: file, isDescriptor: /\.jsonl?$/i.test(file.name) });
  submit();
}

// A model may come with its AIPP config, and a Caffe net with its weights, which are not needed.
async function useDropped({ files, items }) {
  const folder = [...items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory);
  const isWeights = (file) => files.length > 1 && /\.caffemodel$/i.test(file.name);
  const { configs = [], models = [] } = Object.groupBy([...files].filter((file) => !isWeights(file)), (file) => (isAippFile(file) ? "configs" : "models"));
  if (folder) return showError(`${folder.name} is a folder. Open it, and drop one model or dump from it.`);
  if (models.length > 1 || configs.length > 1 || !(models.length + configs.length)) {
    return showError(`You dropped ${counted(files.length, "file")}, and the page takes one model at a time. To compare two, drop one and press “Keep to compare”.`);
  }
  if (configs.length && !(await loadAipp(configs[0]))) return;
  if (models.length) useFile(models[0]);
  else if (asking.source) submit();
}

$("file").addEventListener("change", () => {
  const [file] = $("file").files;
  $("file").value = ""; // or choosing the same file again, after an edit, would be no change
  if (file) useFile(file);
});
$("text").addEventListener("input", () => {
  const body = $("text").value;
  if (body.trim()) useSource({ name: "pasted text", body, isPasted: true, isDescriptor: true });
  else if (asking.source?.isPasted) useSource(beforePasting);
});
$("example").addEventListener("click", () => {
  for (const id of ["limits", "atc", "aipp"]) $(id).value = "";
  clearDims();
  useSource({ name: "an example detector", body: given.example });
  submit();
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") useDropped(event.dataTransfer);
  });
}
