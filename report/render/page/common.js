// What both pages share: their data, a way to build elements, number formats and the top bar.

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

// A sentence whose `backticked` parts are code.
function prose(text) {
  return (text ?? "").split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

// `options` are [value, label] pairs.
function choice(label, options, onChange) {
  const items = options.map(([value, text]) => h("option", { value }, text));
  const onchange = (event) => onChange(event.target.value);
  return h("label.choice", {}, label, h("select", { onchange, "aria-label": label }, items));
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
const percent = d3.format(".0%");
const baseName = (path) => (path ?? "?").split("/").pop();
const place = ({ file, line }) => (file ?? "?") + (line ? `:${line}` : "");
const shortPlace = ({ file, line }) => place({ file: baseName(file), line });
const badge = (name) => h("span.badge", { "data-kind": name }, name);

function topBar(command, ...controls) {
  const themes = ["system", "light", "dark"].map((name) => [name, name]);
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = "system";
  const apply = (theme) => {
    chosen = theme;
    const usual = system.matches ? "dark" : "light";
    document.documentElement.dataset.theme = theme === "system" ? usual : theme;
  };
  system.addEventListener("change", () => apply(chosen));
  apply(chosen);
  return h(
    "header",
    {},
    h("strong.brand", {}, "tfleak"),
    h("code.command", { title: command }, command),
    controls,
    choice("Theme", themes, apply),
  );
}

// Calls draw(width) now and whenever the element's width changes.
function drawToFit(element, draw) {
  let drawn = 0;
  const fit = () => {
    if (element.clientWidth && element.clientWidth !== drawn) draw((drawn = element.clientWidth));
  };
  new ResizeObserver(fit).observe(element);
  queueMicrotask(fit);
}
