// The tree behind the flame graph: Python frames, stage, kernel and native frames in one stack.

const NATIVE_KEPT = 5;

// A step of a stack: {kind, name, detail}. One that stands for folded frames has them as `inside`.
function frameStep(frame, python) {
  const name = frame.function ?? `[${frame.module ?? "unknown"}]`;
  if (!python)
    return { kind: "native", name, detail: frame.file ? place(frame) : (frame.module ?? "") };
  const kind = frame.user ? "user" : "python";
  return { kind, name: `${name} (${shortPlace(frame)})`, detail: place(frame) };
}

// Replaces each run of two or more steps for which `isDull` holds by one step.
function foldSteps(steps, name, isDull) {
  const runs = [];
  steps.forEach((step, i) => {
    if (i > 0 && isDull(i) && isDull(i - 1)) runs[runs.length - 1].push(step);
    else runs.push([step]);
  });
  return runs.map((run) =>
    run.length > 1 ? { kind: "folded", name, detail: "", inside: run } : run[0],
  );
}

// Outermost first.
function mergedSteps(row, frames, fold) {
  const python = row.python_frames.map((index) => frameStep(frames[index], true)).reverse();
  const native = row.native_frames.map((index) => frameStep(frames[index], false)).reverse();
  const { dataset, kernel } = row;
  const labels = [
    dataset?.stage && {
      kind: "label",
      name: `[stage] ${dataset.stage}`,
      detail: dataset.path ?? "",
    },
    kernel && { kind: "label", name: `[kernel] ${kernelName(kernel)}`, detail: "" },
  ].filter(Boolean);
  if (!fold) return [...python, ...labels, ...native];
  const isFramework = (i) => python[i]?.kind === "python";
  const isInner = (i) => isFramework(i) && isFramework(i + 1) && (i === 0 || isFramework(i - 1));
  return [
    ...foldSteps(python, "framework frames", isInner),
    ...labels,
    ...foldSteps(native, "native frames", (i) => i < native.length - NATIVE_KEPT),
  ];
}

// A d3 partition whose x0 and x1 run from 0 to 1. Each node's data is a step, and `foldedNames`
// has the names of the frames that it stands for.
function flameTree(rows, frames, measure, fold) {
  const node = (step) => ({ ...step, own: 0, next: new Map(), foldedNames: new Set() });
  const top = node({ kind: "folded", name: "all", detail: "" });
  for (const row of rows.filter((one) => one[measure] > 0)) {
    let at = top;
    for (const step of mergedSteps(row, frames, fold)) {
      const key = `${step.name}\n${step.detail}`;
      if (!at.next.has(key)) at.next.set(key, node(step));
      at = at.next.get(key);
      for (const { name } of step.inside ?? []) at.foldedNames.add(name);
    }
    at.own += row[measure];
  }
  const root = d3
    .hierarchy(top, (data) => [...data.next.values()])
    .sum((data) => data.own)
    .sort((a, b) => b.value - a.value);
  return d3.partition()(root);
}

// The bytes of `node` that are under a frame that matches, each counted once.
function matchedBytes(node, matches) {
  if (node.ancestors().some(matches)) return node.value;
  const below = (one) => (matches(one) ? one.value : d3.sum(one.children ?? [], below));
  return below(node);
}
