// The job's loops along its run time. A click on one shows how that loop was judged.

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

// {index, depth} of each loop, with inner loops right after the loop around them.
function nestedLoops(loops, parent = null, depth = 0) {
  return loops.flatMap((loop, index) =>
    loop.parent === parent ? [{ index, depth }, ...nestedLoops(loops, index, depth + 1)] : [],
  );
}

function loopRow(loop, depth, seconds, onclick) {
  const at = (time) => (seconds > 0 ? (100 * time) / seconds : 0);
  const [begin, end] = [loop.begin_seconds, loop.end_seconds];
  const bar = h("span", { style: `left:${at(begin)}%;width:${at(end - begin)}%` });
  const figures = [
    loop.source !== "time" && passes(loop.count),
    loop.verdict === "leak" &&
      `${bytes(loop.bytes_per_iteration)} ${loop.source === "time" ? loop.per : "each"}`,
    loop.device && `on ${loop.device}`,
  ];
  return h(
    "button.loop",
    { onclick, "data-kind": loop.verdict, style: `--depth:${depth}` },
    h("span.name", {}, capitalized(loop.phrase.replace(/^the /, ""))),
    h("span.track", { title: `From ${duration(begin)} to ${duration(end)}` }, bar),
    h("span.result", {}, badge(loop.verdict), " ", figures.filter(Boolean).join(", ")),
  );
}

function judgementView({ device, verdict, reason, findings }) {
  return h(
    "div.judgement",
    {},
    h("p", {}, h("b", {}, device ?? "Host"), " ", badge(verdict), " ", prose(reason)),
    findings.map(foldedFinding),
  );
}

// `report` is {command, ambiguous}, or null for a loop that --loop cannot name.
function loopDetails(loop, isMain, report) {
  const role = isMain
    ? "The rest of this page is about this loop."
    : "The rest of this page is about the loop behind the verdict.";
  const caveat = "Another loop has the same line, and --loop takes the one that ran longest.";
  return [
    h("h3", {}, capitalized(loop.phrase)),
    h("p.note", {}, `${loop.summary} ${role}`),
    ...loop.memories.map(judgementView),
    report && h("p.note", {}, "For its full report:"),
    report && commandView(report.command),
    report?.ambiguous && h("p.note", {}, caveat),
  ].filter(Boolean);
}

// Returns the section, and a function that makes it show the loop that the address names.
function loopsSection({ loops, main_loop: main }, reports) {
  if (loops.length < 2) return [null, () => {}];
  const seconds = d3.max(loops, (loop) => loop.end_seconds);
  const rows = new Map(
    nestedLoops(loops).map(({ index, depth }) => [
      index,
      loopRow(loops[index], depth, seconds, () => choose({ loop: index })),
    ]),
  );
  const ticks = [0, seconds / 2, seconds].map((time) => h("span", {}, time ? duration(time) : "0"));
  const axis = h("div.loop.loop-axis", { "aria-hidden": true }, h("span.ticks", {}, ticks));
  const details = h("div.loop-details", {});
  let shown;
  const update = () => {
    const chosen = chosenIndex("loop", loops, main);
    if (chosen === shown) return;
    shown = chosen;
    rows.forEach((row, index) => row.setAttribute("aria-pressed", index === chosen));
    details.replaceChildren(...loopDetails(loops[chosen], chosen === main, reports[chosen]));
  };
  const note = "Each bar runs from a loop's first pass to its last. Click one to see its verdict.";
  return [section("loops", "Loops", note, [...rows.values()], axis, details), update];
}
