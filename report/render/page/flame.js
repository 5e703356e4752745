// The flame graph of growth: zoomed by click or Enter, walked by arrow keys, searched by name.

const FRAME_HEIGHT = 21;
const NARROWEST_FRAME = 0.002; // Of the width. Narrower ones appear on zooming.
const FRAME_KINDS = {
  user: "Your code",
  python: "Other Python",
  label: "Kernel or stage",
  native: "Native",
};

function flameSection(process) {
  const stacks = process.by_stack.filter(
    (row) => row.live_bytes > 0 || row.bytes_per_iteration > 0,
  );
  if (!stacks.length) return null;
  // Each memory has its own graph, so that its total is that of the memory's tables.
  const memories = [...new Set(stacks.map((row) => row.device ?? "host"))];
  const blamed = process.device ?? "host";
  memories.sort((a, b) => (b === blamed) - (a === blamed));
  let memory = memories[0];
  const measures = [
    ["live_bytes", "growth in all"],
    ["bytes_per_iteration", "growth per pass"],
  ].filter(([key]) => stacks.some((row) => row[key] > 0));
  // What is still growing matters most in a leak; elsewhere the rates are mostly noise.
  if (process.verdict === "leak") measures.reverse();
  let measure = measures[0][0];
  let root, zoomed, current;
  let elements = new Map();

  const amount = (value) => bytes(value) + (measure === "live_bytes" ? "" : " per pass");
  const share = (value) => `${amount(value)}, ${percent(value && value / root.value)}`;
  const describe = ({ data, value }) => `${data.name}: ${share(value)}`;

  function explain(node) {
    status.replaceChildren(h("b", {}, describe(node)), " ", node.data.detail);
  }

  // Only the names that are drawn match, so the share is the part of the width that is lit.
  function highlight() {
    const query = search.value.trim().toLowerCase();
    const hasQuery = (name) => query !== "" && name.toLowerCase().includes(query);
    const matches = (node) =>
      elements.has(node) && node.data.kind !== "folded" && hasQuery(node.data.name);
    elements.forEach((element, node) => element.classList.toggle("match", matches(node)));
    graph.classList.toggle("searching", query !== "");
    const total = matchedBytes(zoomed, matches);
    const result =
      total > 0
        ? `Matches: ${amount(total)}, ${percent(total / zoomed.value)} of what is shown`
        : "No match";
    const inFolds = [...elements.keys()].some(({ data }) => [...data.foldedNames].some(hasQuery));
    found.textContent =
      query && result + (inFolds ? "; unfold to see folded frames that match" : "");
  }

  function select(node) {
    if (!elements.has(node)) return;
    elements.get(current)?.setAttribute("tabindex", -1);
    current = node;
    elements.get(node).setAttribute("tabindex", 0);
    explain(node);
  }

  function frame(node) {
    const scale = (x) => 100 * Math.max(0, Math.min(1, (x - zoomed.x0) / (zoomed.x1 - zoomed.x0)));
    const [left, right] = [scale(node.x0), scale(node.x1)];
    return h(
      `div.frame.${node.data.kind}`,
      {
        role: "treeitem",
        tabindex: -1,
        "aria-level": node.depth + 1,
        "aria-label": describe(node),
        title: describe(node),
        style: `left:${left}%;width:${right - left}%;top:${node.depth * FRAME_HEIGHT}px`,
        onclick: () => zoomAndFocus(node),
        onfocus: () => select(node),
        onpointerenter: () => explain(node),
      },
      node.data.name,
    );
  }

  function zoom(node) {
    zoomed = node;
    const wide = node.descendants().filter((one) => one.value >= node.value * NARROWEST_FRAME);
    const shown = [...node.ancestors().slice(1).reverse(), ...wide];
    elements = new Map(shown.map((one) => [one, frame(one)]));
    graph.replaceChildren(...elements.values());
    graph.style.height = `${(d3.max(shown, (one) => one.depth) + 1) * FRAME_HEIGHT}px`;
    select(node);
    highlight();
  }

  function zoomAndFocus(node) {
    zoom(node);
    elements.get(node).focus({ preventScroll: true });
  }

  function rebuild() {
    const rows = stacks.filter((row) => (row.device ?? "host") === memory);
    root = flameTree(rows, process.frames, measure, fold.checked);
    zoom(root);
  }

  function onkeydown(event) {
    const row = [...elements.keys()].filter((node) => node.depth === current.depth);
    const go = (node) => elements.get(node)?.focus();
    const action = {
      ArrowUp: () => go(current.parent),
      ArrowDown: () => go(current.children?.find((node) => elements.has(node))),
      ArrowLeft: () => go(row[row.indexOf(current) - 1]),
      ArrowRight: () => go(row[row.indexOf(current) + 1]),
      Enter: () => zoomAndFocus(current),
      " ": () => zoomAndFocus(current),
      Escape: () => zoomAndFocus(root),
      "/": () => search.focus(),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  const label = "Search frames";
  const search = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    oninput: highlight,
  });
  const fold = h("input", {
    type: "checkbox",
    checked: "",
    autocomplete: "off",
    onchange: rebuild,
  });
  const found = h("output", {});
  const status = h("p.status", {});
  const graph = h("div.flame", { role: "tree", "aria-label": "Flame graph", onkeydown });
  const controls = h(
    "div.controls",
    {},
    search,
    found,
    h("label.choice", {}, fold, "Fold framework frames"),
    (memories.length > 1 || memory !== "host") &&
      choice("Memory", d3.zip(memories, memories), (name) => {
        memory = name;
        rebuild();
      }),
    choice("Width", measures, (key) => {
      measure = key;
      rebuild();
    }),
    h("button.control", { onclick: () => zoom(root) }, "Reset zoom"),
  );
  const key = Object.entries(FRAME_KINDS).map(([kind, name]) => h(`span.${kind}`, {}, name));
  rebuild();
  const note =
    "Callers are above, and stacks that shrank are left out. " +
    "Click or Enter zooms, arrow keys move, Esc resets, / searches.";
  const parts = [controls, status, graph, h("p.key", {}, key)];
  return section("flame", "Flame graph of growth", note, parts);
}
