// The controls that both pages share: choices that the address remembers, and Copy buttons.

// The reader's choices are kept after the "#" of the address, and nowhere else. So Back, a reload
// and a link that was passed on all restore the controls and the content together.
const addressChoices = () => new URLSearchParams(location.hash.slice(1));

// A null value removes that choice.
function choose(changes) {
  const choices = addressChoices();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) choices.delete(name);
    else choices.set(name, value);
  }
  // An address that ends in a bare "#" would scroll to the top.
  location.hash = choices.toString() || "-";
}

// The index in `list` that the address has under `name`, or `otherwise` if it has no valid one.
function chosenIndex(name, list, otherwise) {
  const text = addressChoices().get(name) ?? "";
  return /^\d+$/.test(text) && Number(text) < list.length ? Number(text) : otherwise;
}

// Calls show() now and whenever the address changes.
function followAddress(show) {
  addEventListener("hashchange", show);
  show();
}

// `options` are [value, label] pairs. Without `autocomplete`, a browser that comes back to the page
// would put an old value into the control and not tell the page.
function choice(label, options, onChange) {
  const items = options.map(([value, text]) => h("option", { value }, text));
  const onchange = (event) => onChange(event.target.value);
  const select = h("select", { onchange, "aria-label": label, autocomplete: "off" }, items);
  return h("label.choice", {}, label, select);
}

function themeChoice() {
  const themes = ["system", "light", "dark"];
  const system = matchMedia("(prefers-color-scheme: dark)");
  const options = themes.map((name) => [name, name]);
  const control = choice("Theme", options, (theme) => choose({ theme }));
  const apply = () => {
    const theme = themes.find((name) => name === addressChoices().get("theme")) ?? "system";
    const usual = system.matches ? "dark" : "light";
    control.querySelector("select").value = theme;
    document.documentElement.dataset.theme = theme === "system" ? usual : theme;
  };
  system.addEventListener("change", apply);
  followAddress(apply);
  return control;
}

function topBar(command, ...controls) {
  return h(
    "header",
    {},
    h("strong.brand", {}, "tfleak"),
    h("code.command", { title: command }, command),
    controls,
    themeChoice(),
  );
}

// A button that copies the text of the element `code`.
function copyButton(code) {
  const onclick = async () => {
    let copied = true;
    try {
      await navigator.clipboard.writeText(code.textContent);
    } catch {
      // A page that is served over plain HTTP has no navigator.clipboard.
      getSelection().selectAllChildren(code);
      copied = document.execCommand("copy");
    }
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
  const button = h("button.control.copy", { onclick, "aria-live": "polite" }, "Copy");
  return button;
}

function commandView(command) {
  const code = h("code", {}, wholeWords(command));
  return h("div.copyable", {}, code, copyButton(code));
}

// A sentence whose `backticked` parts are code. Those that are commands can be copied.
function prose(text) {
  return (text ?? "").split(/`([^`]+)`/).map((part, i) => {
    if (i % 2 === 0) return part;
    const code = h("code", {}, wholeWords(part));
    return /^(tfleak |%)/.test(part) ? [code, " ", copyButton(code)] : code;
  });
}

// Scrolls to a section without changing the address, which holds the reader's choices.
function sectionLink(id, text) {
  const onclick = () => document.getElementById(id).scrollIntoView();
  return h("button.link", { onclick }, text);
}
