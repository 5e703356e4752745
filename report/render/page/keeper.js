// What keeps a finding's memory, and the path of references from a root down to the blocks.

const LINKS_SHOWN = 7; // A longer path has its middle folded.

// "tensorflow.python.framework.ops.EagerTensor" is "EagerTensor", as in a user's code.
const shortType = (type) => (type ?? "").split("<")[0].split(/[.:]/).pop();

function keeperName(keeper) {
  if (!keeper) return null;
  return { garbage: "(garbage)", unreferenced: "(nothing)" }[keeper.kind] ?? keeper.name;
}

// A box for each object, with its type under the name by which the object before refers to it.
function pathView({ kind, path, path_index: keeperIndex }) {
  const box = ({ name, type }, i) =>
    h(
      kind === "container" && i === keeperIndex ? "li.keeper" : "li",
      { title: type },
      h("div", {}, name && h("b", {}, breakable(name)), h("span", {}, shortType(type))),
    );
  const boxes = path.map(box);
  const always = [
    0,
    keeperIndex,
    keeperIndex + 1,
    keeperIndex + 2,
    path.length - 2,
    path.length - 1,
  ];
  const folded = (i) => path.length > LINKS_SHOWN && i < path.length && !always.includes(i);
  const items = [];
  for (let begin = 0, end; begin < path.length; begin = end) {
    end = begin + 1;
    while (folded(begin) && folded(end)) ++end;
    const run = boxes.slice(begin, end);
    const onclick = () => fold.replaceWith(...run);
    const fold = h("li.fold", {}, h("button", { onclick }, `${run.length} more`));
    items.push(run.length > 1 ? fold : run[0]);
  }
  return h("ol.path", { "aria-label": "Path of references" }, items);
}

function keeperView({ kept_by: keeper }) {
  if (!keeper) return null;
  const named = keeper.kind === "container" && keeper.phrase.startsWith(keeper.name);
  const words = named
    ? [
        h("code", {}, breakable(keeper.name)),
        h("span", {}, keeper.phrase.slice(keeper.name.length)),
      ]
    : keeper.phrase;
  return h(
    "div.kept-by",
    {},
    h("h3", {}, "Kept by ", words),
    keeper.path.length > 1 && pathView(keeper),
  );
}
