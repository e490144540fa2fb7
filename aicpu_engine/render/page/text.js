// Numbers, words and elements. Text from a model only ever goes into the page as text nodes.
const $ = (id) => document.getElementById(id);

// JSON.parse rounds integers past 2^53, so the long ones are kept as strings.
function parseExactly(text) {
  const quoteLong = (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token);
  return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, quoteLong));
}

// Undoes that for a plan's counts of bytes.
const stringifyExactly = (value) => JSON.stringify(value).replace(/("(?:size|work|weights|other|buffers|margin|total)":)"(\d+)"/g, "$1$2");

const given = parseExactly($("data").textContent);
const grouping = new Intl.NumberFormat("en");
const exact = (value) => (value === undefined ? "" : grouping.format(BigInt(value)));
const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
const listed = (items) => new Intl.ListFormat("en-GB").format(items.filter(Boolean));

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const unitOf = (bytes) => Math.min(Math.floor(Math.log2(Math.max(Number(bytes), 1)) / 10), UNITS.length - 1);

// Rounds as the command does.
function binarySize(value, digits = 1, power = unitOf(value)) {
  const style = { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", useGrouping: false };
  return `${power ? (Number(value) / 1024 ** power).toLocaleString("en", style) : value} ${UNITS[power]}`;
}

// Writes two sizes that are to be compared, with as many digits as show which is larger.
function sizePair(...sizes) {
  const power = Math.max(...sizes.map(unitOf)), written = (digits) => sizes.map((size) => binarySize(size, digits, power));
  const differ = ([first, second]) => first !== second;
  if (!differ(sizes.map(BigInt)) || differ(written(1))) return sizes.map((size) => binarySize(size));
  return [2, 3].map(written).find(differ) ?? sizes.map((size) => `${exact(size)} bytes`);
}

function shapeText(dtype, shape) {
  const dims = shape && `[${shape.map((dim) => (Number(dim) < 0 ? "?" : dim)).join(", ")}]`;
  return [dtype, dims].filter(Boolean).join(" ");
}

// A child that is false, null or empty is left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const fill = (parent, ...children) => parent.replaceChildren(...children.filter(Boolean));
const spaced = (parts) => parts.filter(Boolean).flatMap((part, index) => (index ? [" ", part] : [part]));
const cell = (className, ...children) => element("td", className, ...children);
const table = (rows) => element("table", "", element("tbody", "", ...rows));

function button(className, text, onClick) {
  const made = Object.assign(element("button", className, text), { type: "button" });
  if (onClick) made.addEventListener("click", onClick);
  return made;
}

const someOf = (items, most) => [...items.slice(0, most).flatMap((item, index) => [index && ", ", item]),
  items.length > most && ` and ${exact(items.length - most)} more`];

// Draws the first few items. The rest are drawn when the reader asks for them.
function firstAndRest(items, count, draw) {
  if (items.length <= count + 1) return [draw(items)];
  const rest = element("details", "more", element("summary", "", `${exact(items.length - count)} more`));
  rest.addEventListener("toggle", () => rest.append(draw(items.slice(count))), { once: true });
  return [draw(items.slice(0, count)), rest];
}
