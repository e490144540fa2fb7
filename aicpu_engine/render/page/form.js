// Asking the service for a plan. A source is a model's `name` and its `body`, which is a file or a text.
// `sent` holds the fields as they were last sent, and `shownFor` the name of the source that the page last showed.
const asking = { source: null, request: null, sent: {}, shownFor: null };
const MODEL_FIELDS = ["limits", "budget"];

function showIdle(error = "") {
  hidePlan();
  FAULTS.hidden = true;
  showNoVerdict("No plan yet", error ? "See the message above." : "Give a model, and its verdict appears here.");
  $("error").textContent = error;
  $("error").hidden = !error;
}

function setBusy(request, words = "") {
  asking.request?.abort();
  asking.request = request;
  if (!request && document.activeElement === $("cancel")) $("submit").focus();
  $("cancel").hidden = !request;
  $("busy").textContent = words;
  for (const id of ["footprint", "result"]) $(id).setAttribute("aria-busy", Boolean(request));
}

// Limits belong to a model, so another one starts without those that were sent. The device is the user's, and stays.
function setSource(source) {
  const isAnother = source?.name !== asking.source?.name;
  asking.source = source;
  setBusy(null);
  if (!isAnother) {
    hidePlan(); // the errors stay, for whoever is mending them
    return showNoVerdict("No plan yet", "Press Plan when the text is ready.");
  }
  showIdle();
  for (const id of MODEL_FIELDS) if ($(id).value === asking.sent[id]) $(id).value = "";
  asking.sent = {};
  clearDims();
  $("resolve").checked = Boolean(source?.isDescriptor);
  $("resolve-field").hidden = !source?.isDescriptor;
}

// The field takes what either flag does, with or without the flag's name and quotes.
function limitParameters() {
  const parts = $("limits").value.split(/(?:^|\s)--(?:dim|input[-_]shape)[\s=]+/).map((part) => part.trim().replace(/^(["'])(.*)\1$/, "$2"));
  const named = (text) => (/[=＝]/.test(text) ? ["dim", text.replace(/(?<=\d)\s+(?=[^\s=]+=)/g, ",")] : ["input_shape", text]);
  return [...parts.filter(Boolean).map(named), ...dimLimits().map((limit) => ["dim", limit])];
}

// A browser reads a chosen file only as it was when chosen.
async function checkUnchanged(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or moved since it was chosen, or cannot be read. Choose it again.`);
  });
}

async function fetchPlan({ body }, signal) {
  const others = { budget: $("budget").value.trim(), device: chosenDevice()?.name, resolve: $("resolve").checked };
  const query = new URLSearchParams([...limitParameters(), ...Object.entries(others).filter(([, value]) => value)]);
  const token = $("token").value.trim(), headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (/[^ -~]/.test(token)) throw new Error("The token must be plain ASCII.");
  const answer = await fetch(`v1/memory?${query}`, { method: "POST", body, headers, signal }).catch(async () => {
    if (body instanceof File) await checkUnchanged(body);
    throw new Error("The service did not answer. It may have stopped, or the file may be too large for it.");
  });
  if (answer.status === 401) throw new Error(token ? "The token is wrong." : "This service needs a token. Enter it above.");
  if (!answer.headers.get("content-type")?.includes("json")) throw new Error(`The answer was HTTP ${answer.status}.`);
  const record = parseExactly(await answer.text());
  if (!answer.ok) throw new Error(noteText({ code: record.code, message: record.detail }));
  return record;
}

async function submit() {
  const { source } = asking, request = new AbortController();
  if (!source) return showIdle("Choose a file, paste a descriptor or try the example.");
  setBusy(request, `Planning ${source.name}…`);
  showNoVerdict("Planning…", "");
  $("error").hidden = true;
  asking.sent = Object.fromEntries(MODEL_FIELDS.map((id) => [id, $(id).value]));
  const outcome = await fetchPlan(source, request.signal).catch((error) => error);
  if (request !== asking.request) return;
  setBusy(null);
  if (outcome instanceof Error) {
    showIdle(outcome.message);
    return $("error").scrollIntoView({ block: "nearest" });
  }
  document.body.classList.add("planned");
  showPlan(outcome, source.name, source.name === asking.shownFor);
  showDims(outcome.open_dims);
  asking.shownFor = source.name;
  if (outcome.refusals.some(({ error }) => error.detail.includes("--resolve"))) $("resolve-field").hidden = false;
  $("verdict").scrollIntoView({ block: "nearest" });
}

$("token-field").hidden = !given.needsToken;
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
$("cancel").addEventListener("click", () => {
  setBusy(null, "Cancelled.");
  showIdle();
});
$("resolve").addEventListener("change", submit);
onDeviceChange(() => asking.source && submit());
showIdle();
