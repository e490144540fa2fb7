// Posting to the service. Every failure becomes an Error whose message can be shown.
const LONGEST_QUERY = 60_000; // the server reads no longer address
const GATEWAY_HINTS = {
  401: "Sign in to it, and reload the page.",
  403: "Sign in to it, and reload the page.",
  413: "It takes no file of this size.",
  414: "It takes no address as long as the atc line and the AIPP config make this one.",
  504: "It did not wait for the service to finish.",
};

// A browser reads a chosen file only as it was when chosen.
async function checkUnchanged(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or moved since it was chosen, or cannot be read. Choose it again.`);
  });
}

// Only an answer that has `field` is the service's own. A gateway may send anything, with any status and content type.
function readAnswer(answer, text, field) {
  let record = null;
  try {
    record = parseExactly(text);
  } catch {} // it is told apart below, with JSON of another kind
  if (answer.ok && record?.[field] !== undefined) return record;
  if (typeof record?.code !== "string" || typeof record.detail !== "string") {
    const status = `HTTP ${answer.status} ${answer.statusText}`.trim(), hint = GATEWAY_HINTS[answer.status] ?? "The service may be down; try again.";
    throw new Error(`A gateway or proxy answered in the service's place, with ${status}. ${hint}`);
  }
  if (answer.status === 401) throw new Error($("token").value.trim() ? "The token is wrong." : "This service needs a token. Enter it above.");
  throw new Error(noteText({ code: record.code, message: record.detail }));
}

// `parameters` are pairs, and one with no value is left out.
async function post(route, parameters, body, field, signal) {
  const query = String(new URLSearchParams(parameters.filter(([, value]) => value)));
  const token = $("token").value.trim(), headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (/[^ -~]/.test(token)) throw new Error("The token must be plain ASCII.");
  if (query.length > LONGEST_QUERY) throw new Error("The atc line, the AIPP config and the limits are too long to send. Shorten them.");
  const sent = fetch(`v1/${route}?${query}`, { method: "POST", body, headers, signal });
  const [answer, text] = await sent.then(async (answer) => [answer, await answer.text()]).catch(async () => {
    if (body instanceof File) await checkUnchanged(body);
    throw new Error("The service did not answer. It may have stopped, or the file may be too large for it.");
  });
  return readAnswer(answer, text, field);
}

// Holds one request at a time. `run` returns the record or the Error, or null if the request was replaced or cancelled.
function requestSlot() {
  let current = null;
  function cancel() {
    current?.abort();
    current = null;
  }
  async function run(ask) {
    cancel();
    const own = (current = new AbortController());
    const outcome = await (async () => ask(own.signal))().catch((error) => error);
    return own === current ? outcome : null;
  }
  return { run, cancel };
}
