// The page of `tfleak ab`: the conclusion, the variants side by side, and their curves overlaid.

const MEASUREMENTS = [
  ["Peak RSS", bytes],
  ["RSS growth", bytes],
  ["Live growth", bytes],
  ["Time per iteration", duration],
];

function conclusionSection({ cured_by: cures, variants, conclusion }) {
  const baseline = variants[0]?.verdict ?? "inconclusive";
  const judged = variants.slice(1).some(({ effect }) => effect !== "unknown");
  let title = judged && baseline !== "inconclusive" ? "No variant cures this" : "No conclusion";
  if (baseline === "healthy") title = "Nothing to cure";
  if (cures.length) title = `Cured by ${cures.join(", ")}`;
  const statements = conclusion.map(({ text, code }) => [
    h("p", {}, prose(text)),
    code && h("pre", { tabindex: 0 }, code),
  ]);
  const kind = cures.length ? "cures" : baseline;
  return h(
    "section.card.verdict",
    { id: "verdict", "data-kind": kind },
    h("h1", {}, title),
    statements,
  );
}

function variantRow({ name, status, detail, effect, verdict, runs, measurements }) {
  const cells = MEASUREMENTS.map(([, format], i) => {
    if (!measurements) return h("td.number", {}, "–");
    const [median, low, high] = measurements[i].map(format);
    return h("td.number", {}, median, runs > 1 && h("small", {}, `${low} to ${high}`));
  });
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    h(
      "td",
      {},
      badge(status === "finished" ? effect : status),
      " ",
      h("span.note", {}, prose(detail)),
    ),
    h("td", {}, verdict ?? "–"),
    cells,
  );
}

function variantsSection({ variants, iterations, source }) {
  const headings = [
    ["Variant", "Effect", "Verdict"].map((title) => h("th", { scope: "col" }, title)),
    MEASUREMENTS.map(([title]) => h("th.number", { scope: "col" }, title)),
  ];
  const head = h("thead", {}, h("tr", {}, headings));
  const table = h("table", {}, head, h("tbody", {}, variants.map(variantRow)));
  const note = [
    `Compared over the first ${count(iterations)} iterations.`,
    source === "time" && "No loop was found, so an iteration is a slice of time.",
    variants.some(({ runs }) => runs > 1) && "Figures are medians, with the range of the runs.",
  ];
  return section(
    "variants",
    "Variants",
    note.filter(Boolean).join(" "),
    h("div.scroll", {}, table),
  );
}

function overlaySection({ variants }, key, title, note) {
  const series = variants
    .map((variant, i) => ({
      name: variant.name,
      points: variant[key],
      color: i === 0 ? "var(--text)" : `var(--series-${(i - 1) % 5})`,
      width: i === 0 ? 5 : null, // The baseline shows behind a variant that changes nothing.
      dash: i > 5 ? "5 4" : null,
    }))
    .filter(({ points }) => points.length > 1);
  return series.length ? section(key, title, note, timeChart(title, series)) : null;
}

function showExperiment(experiment) {
  const main = h(
    "main",
    {},
    conclusionSection(experiment),
    variantsSection(experiment),
    overlaySection(experiment, "rss", "RSS growth", "What the system sees, since the loop began."),
    overlaySection(
      experiment,
      "live",
      "Live growth",
      "What the program holds. No allocator changes it.",
    ),
  );
  document.body.append(topBar(experiment.command), main);
}

showExperiment(readData());
