// The ways to give a model: choose, drop, paste or take the example. The one that was given last is planned.
const FORMATS_HINT = $("chosen").textContent;

function useSource(source) {
  if (!source?.isPasted) $("text").value = "";
  $("chosen").textContent = source?.body instanceof File ? source.name : FORMATS_HINT;
  setSource(source);
}

function useFile(file) {
  useSource({ name: file.name, body: file, isDescriptor: /\.jsonl?$/i.test(file.name) });
  submit();
}

function useDropped({ files, items }) {
  const folder = [...items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory);
  if (files.length === 1 && !folder) return useFile(files[0]);
  useSource(null);
  showIdle(folder
    ? `${folder.name} is a folder. Open it, and drop one model or dump from it.`
    : `You dropped ${counted(files.length, "file")}, and the page plans one at a time. Drop one; aicpu-engine memory adds up several.`);
}

$("file").addEventListener("change", () => {
  const [file] = $("file").files;
  $("file").value = ""; // or choosing the same file again, after an edit, would be no change
  if (file) useFile(file);
});
$("text").addEventListener("input", () => {
  const body = $("text").value;
  useSource({ name: "pasted text", body, isPasted: true, isDescriptor: true });
  if (!body.trim()) setSource(null);
});
$("example").addEventListener("click", () => {
  $("limits").value = "";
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
