// The service's form. The source that was given last is the one that is planned.
let source = null, latest = 0;

function showError(message) {
  $("error").textContent = message;
  $("error").hidden = !message;
  if (message) {
    $("result").hidden = true;
    $("subject").textContent = "";
  }
}

async function ask({ body, resolve }) {
  const query = new URLSearchParams(resolve ? { resolve } : {}), token = $("token").value.trim();
  const limits = $("limits").value.trim(), budget = $("budget").value.trim();
  if (limits) query.set(limits.includes("=") ? "dim" : "input_shape", limits.replace(/(?<=\d)\s+(?=[^\s=]+=)/g, ","));
  if (budget) query.set("budget", budget);
  if (/[^ -~]/.test(token)) throw new Error("The token must be plain ASCII.");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const answer = await fetch(`v1/memory?${query}`, { method: "POST", body, headers }).catch(() => {
    throw new Error("The service did not answer. It may have stopped, or the file may be too large or have changed.");
  });
  if (answer.status === 401) throw new Error(token ? "The token is wrong." : "This service needs a token. Enter it above.");
  if (!answer.headers.get("content-type")?.includes("json")) throw new Error(`The answer was HTTP ${answer.status}.`);
  const record = parseExactly(await answer.text());
  if (!answer.ok) throw new Error(`${record.detail} [${record.code}]`);
  return record;
}

async function submit() {
  const mine = ++latest, asked = source;
  if (!asked) return showError("Choose a file, paste a descriptor or try the example.");
  $("busy").textContent = `Planning ${asked.name}...`;
  const outcome = await ask(asked).catch((error) => error);
  if (mine !== latest) return;
  $("busy").textContent = "";
  showError(outcome instanceof Error ? outcome.message : "");
  if (!(outcome instanceof Error)) showPlan(outcome, asked.name);
}

function useFile(file) {
  if (!file) return;
  source = { name: file.name, body: file, resolve: /\.jsonl?$/i.test(file.name) };
  $("text").value = "";
  submit();
}

$("token-field").hidden = !given.needsToken;
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
$("file").addEventListener("change", () => useFile($("file").files[0]));
$("text").addEventListener("input", () => {
  source = $("text").value.trim() ? { name: "pasted text", body: $("text").value, resolve: true } : null;
  $("file").value = "";
});
$("example").addEventListener("click", () => {
  source = { name: "an example detector", body: given.example };
  $("file").value = $("text").value = $("limits").value = "";
  submit();
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    $("file").files = event.dataTransfer.files;
    useFile($("file").files[0]);
  });
}
