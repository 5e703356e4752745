// What both pages share: their data, ways to build elements, and number formats.

// Characters that would be invisible or reorder text are shown as escapes.
const UNPRINTABLE = /[\0-\x08\n-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

function readData() {
  const escape = (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`;
  };
  return JSON.parse(document.getElementById("data").textContent, (key, value) =>
    typeof value === "string" ? value.replace(UNPRINTABLE, escape) : value,
  );
}

// Builds "tag.class.class". Strings become text nodes, never markup; absent children are dropped.
function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

function section(id, title, note, ...children) {
  return h(
    "section.card",
    { id, "aria-labelledby": `${id}-title` },
    h("h2", { id: `${id}-title` }, title),
    note && h("p.note", {}, note),
    children,
  );
}

// `rows` are [term, description] pairs; those with no description are left out.
function facts(rows) {
  const known = rows.filter(([, description]) => [description].flat().some(Boolean));
  const pair = ([term, description]) => [h("dt", {}, term), h("dd", {}, description)];
  return h("dl.facts", {}, known.map(pair));
}

// A path or a qualified name, which may wrap after its separators and nowhere else.
function breakable(text) {
  const separators = /\/|::|[a-z\d][._](?=[A-Za-z_]\w{2})/g;
  const parts = (text ?? "").replace(separators, "$&\0").split("\0");
  return parts.map((part, i) => (i ? [h("wbr", {}), part] : part));
}

// A command, which does not wrap at the hyphens of its flags.
function wholeWords(text) {
  const view = (word) => (/^-.{1,24}$/.test(word) ? h("span.word", {}, word) : breakable(word));
  return text.split(/( )/).map(view);
}

// A sentence that does not wrap between a size and its unit.
function wholeSizes(text) {
  const parts = (text || "").split(/([\d.]+ [kMGT]?B\b)/);
  return parts.map((part, i) => (i % 2 ? h("span.word", {}, part) : part));
}

function bytes(count) {
  if (Math.abs(count) < 999.5) return `${Math.round(count)} B`;
  return d3.format(".3~s")(count).replace(/(\D)$/, " $1B");
}

function duration(seconds) {
  const units = [
    [172800, 86400, "days"],
    [7200, 3600, "hours"],
    [120, 60, "minutes"],
    [1, 1, "s"],
    [1e-3, 1e-3, "ms"],
    [-Infinity, 1e-6, "µs"],
  ];
  const [, size, name] = units.find(([least]) => seconds >= least);
  const value = seconds / size;
  return `${value.toFixed(value < 9.95 ? 1 : 0)} ${name}`;
}

const count = d3.format(",d");
const passes = (number) => `${count(number)} ${number === 1 ? "pass" : "passes"}`;
const percent = d3.format(".0%");
const baseName = (path) => (path ?? "?").split("/").pop();
const place = ({ file, line }) => (file ?? "?") + (line ? `:${line}` : "");
const shortPlace = ({ file, line }) => place({ file: baseName(file), line });
const badge = (name) => h("span.badge", { "data-kind": name }, name);

// Calls draw(width) now and whenever the element's width changes.
function drawToFit(element, draw) {
  let drawn = 0;
  const fit = () => {
    if (element.clientWidth && element.clientWidth !== drawn) draw((drawn = element.clientWidth));
  };
  new ResizeObserver(fit).observe(element);
  queueMicrotask(fit);
}
