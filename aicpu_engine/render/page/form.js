// Asking the service for a check. A source is a model's `name` and its `body`, which is a file or a text.
// `sent` holds the fields as they were last sent, and `shown` the answer on the page, with the settings that it is for.
const asking = { source: null, slot: requestSlot(), sent: {}, shown: null, lastName: null, keepsLimits: false };
const MODEL_FIELDS = ["limits", "budget"];
const PRESS_SUBMIT = "Press “Check and plan”";

// Tells the parts that build on an answer that it has come, or gone.
function setShown(shown) {
  asking.shown = shown;
  markStale(false);
  dispatchEvent(new Event("answer"));
}

function showError(message) {
  $("error").textContent = message;
  $("error").hidden = !message;
  if (message) $("error").scrollIntoView({ block: "nearest" });
}

function showIdle(error = "") {
  hidePlan();
  setShown(null);
  showFindings([]);
  FAULTS.hidden = true;
  showNoVerdict("No answer yet", error ? "See the message above." : "Give a model, and its verdict appears here.");
  showError(error);
}

function setBusy(isBusy, words = "") {
  if (!isBusy) asking.slot.cancel();
  if (!isBusy && document.activeElement === $("cancel")) $("submit").focus();
  $("cancel").hidden = !isBusy;
  $("busy").textContent = words;
  for (const id of ["findings", "result"]) $(id).setAttribute("aria-busy", isBusy);
}

// The verdict's place keeps its height, so that a field below it does not move while it is typed in.
function markStale(isStale) {
  const place = $("verdict").parentElement;
  place.style.minHeight = isStale ? `${place.offsetHeight}px` : "";
  $("result").classList.toggle("stale", isStale);
  $("result").inert = isStale;
  if (isStale) showNoVerdict("The settings have changed", `${PRESS_SUBMIT} for the new verdict.`);
}

// A verdict is shown only while the fields say what it was made for. The findings stay, for whoever is mending them.
function noteEdit() {
  const { shown } = asking, isStale = shown?.settings !== settingsText();
  if (!shown || !$("cancel").hidden || isStale === $("result").inert) return;
  markStale(isStale);
  if (!isStale) showCheck(shown.check, shown.budget, shown.source.name, true);
}

// Limits belong to a model, so another one starts without those that were sent, unless the two are being compared.
function setSource(source) {
  const isAnother = source?.name !== asking.source?.name;
  asking.source = source;
  setBusy(false);
  if (!isAnother) {
    hidePlan(); // the errors stay, for whoever is mending them
    setShown(null);
    return showNoVerdict("No answer yet", `${PRESS_SUBMIT} when the text is ready.`);
  }
  showIdle();
  $("resolve").checked = Boolean(source?.isDescriptor);
  $("resolve-field").hidden = !source?.isDescriptor;
  if (asking.keepsLimits) return;
  for (const id of MODEL_FIELDS) if ($(id).value === asking.sent[id]) $(id).value = "";
  asking.sent = {};
  clearDims();
}

async function submit() {
  const { source } = asking, settings = settingsText();
  if (!source) return showIdle(typed("atc") ? "Choose the model's file too: the service opens no path of the line." : "Choose a file, paste a descriptor or try the example.");
  setBusy(true, `Checking ${source.name}…`);
  showNoVerdict("Checking…", "");
  showError("");
  asking.sent = Object.fromEntries(MODEL_FIELDS.map((id) => [id, $(id).value]));
  const outcome = await asking.slot.run(async (signal) => {
    const { parameters, budget } = readSettings();
    return { budget, check: await post("check", [...parameters, ["with_plan", true]], source.body, "findings", signal) };
  });
  if (!outcome) return;
  setBusy(false);
  if (outcome instanceof Error) return showIdle(outcome.message);
  const { check, budget } = outcome;
  document.body.classList.add("planned");
  FAULTS.hidden = true;
  showCheck(check, budget, source.name, source.name === asking.lastName);
  showDims(check.plan?.open_dims ?? []);
  asking.lastName = source.name;
  if (check.plan?.refusals.some(({ error }) => error.detail.includes("--resolve"))) $("resolve-field").hidden = false;
  setShown({ check, budget, source, settings });
  noteEdit();
  $("verdict").parentElement.scrollIntoView({ block: "nearest" });
}

$("token-field").hidden = !given.needsToken;
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
$("form").addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.tagName === "TEXTAREA") submit();
});
$("cancel").addEventListener("click", () => {
  setBusy(false, "Cancelled.");
  showIdle();
});
$("resolve").addEventListener("change", submit);
addEventListener("input", noteEdit);
onDeviceChange(() => asking.source && submit());
showIdle();
