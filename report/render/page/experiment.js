// The page of `tfleak ab`: the conclusion, the variants side by side, and their curves overlaid.

// `key` is that of a variant's measurement. A growth also has a curve under that key, and a chart.
const MEASUREMENTS = [
  { key: "peak_rss", title: "Peak RSS", format: bytes },
  { key: "rss", title: "RSS growth", format: bytes, caption: "What the system sees." },
  { key: "live", title: "Live growth", format: bytes, caption: "What the program has not freed." },
  { key: "devices", title: "Device growth", format: bytes, caption: "What is in use on devices." },
  { key: "seconds", title: "Time per iteration", format: duration },
];

// A variant's curve, cut where the comparison ends, so that it ends at the figure in the table.
function comparedCurve({ iterations: last, source }, variant, key) {
  const points = variant.curves[key] ?? [];
  if (source === "time" || !points.some(([at]) => at > last)) return points;
  return [...points.filter(([at]) => at < last), [last, valueAt(points, last) ?? points[0][1]]];
}

function conclusionSection({ cured_by: cures, variants, conclusion }) {
  const baseline = variants[0]?.verdict ?? "inconclusive";
  const judged = variants.slice(1).some(({ effect }) => effect !== "unknown");
  let title = judged && baseline !== "inconclusive" ? "No variant cures this" : "No conclusion";
  if (baseline === "healthy") title = "Nothing to cure";
  if (cures.length) title = `Cured by ${cures.join(", ")}`;
  const statements = conclusion.map(({ text, code }) => [
    h("p", {}, prose(text)),
    code && commandView(code),
  ]);
  const kind = cures.length ? "cures" : baseline;
  return h(
    "section.card.verdict",
    { id: "verdict", "data-kind": kind },
    h("h1", {}, title),
    statements,
  );
}

function measurementCell(experiment, variant, { key, format }) {
  if (!variant.measurements) return h("td.number", {}, "–");
  const [median, low, high] = variant.measurements[key].map(format);
  const curve = comparedCurve(experiment, variant, key);
  const warm =
    curve.length > 1 && experiment.warm_up > 0 ? valueAt(curve, experiment.warm_up) : undefined;
  return h(
    "td.number",
    {},
    h("span", {}, median),
    variant.runs > 1 && h("small", {}, `${low} to ${high}`),
    warm !== undefined && h("small", {}, `${format(curve.at(-1)[1] - warm)} after warm-up`),
  );
}

function variantRow(experiment, variant, columns) {
  const { name, status, detail, effect, verdict } = variant;
  const cells = columns.map((column) => measurementCell(experiment, variant, column));
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    h(
      "td.effect",
      {},
      badge(status === "finished" ? effect : status),
      " ",
      h("span.note", {}, prose(detail)),
    ),
    h("td.word", {}, verdict ?? "–"),
    cells,
  );
}

function variantsSection(experiment, columns) {
  const { variants, iterations, source, warm_up: warmUp } = experiment;
  const headings = [
    ["Variant", "Effect", "Verdict"].map((title) => h("th", { scope: "col" }, title)),
    columns.map(({ title }) => h("th.number", { scope: "col" }, title)),
  ];
  const head = h("thead", {}, h("tr", {}, headings));
  const rows = variants.map((variant) => variantRow(experiment, variant, columns));
  const table = h("table", {}, head, h("tbody", {}, rows));
  const note = [
    source === "time"
      ? "No loop was found, so whole runs are compared, and an iteration is a slice of time."
      : `Compared over the same ${count(iterations)} iterations.`,
    warmUp > 0 &&
      `Warm-up is the first ${count(warmUp)}. The growth here and in the charts includes it; ` +
        "an effect is judged without it, unless nearly all the growth came then.",
    variants.some(({ runs }) => runs > 1) &&
      "Figures are medians, with the range of the runs. " +
        "The charts, and the growth after warm-up, are those of each variant's middle run.",
  ];
  return section(
    "variants",
    "Variants",
    note.filter(Boolean).join(" "),
    h("div.scroll", {}, table),
  );
}

function overlaySection(experiment, { key, title, caption }) {
  const series = experiment.variants
    .map((variant, i) => ({
      name: variant.name,
      points: comparedCurve(experiment, variant, key),
      base: key === "rss" ? variant.first_rss_bytes : undefined,
      color: i === 0 ? "var(--text)" : `var(--series-${(i - 1) % 5})`,
      width: i === 0 ? 5 : null, // The baseline shows behind a variant that changes nothing.
      dash: i > 5 ? "5 4" : null,
    }))
    .filter(({ points }) => points.length > 1);
  return series.length ? section(key, title, caption, timeChart(title, series, experiment)) : null;
}

function showExperiment(experiment) {
  const hasDevices = experiment.variants.some(({ curves }) =>
    curves.devices?.some(([, size]) => size),
  );
  const columns = MEASUREMENTS.filter(({ key }) => key !== "devices" || hasDevices);
  const main = h(
    "main",
    {},
    conclusionSection(experiment),
    variantsSection(experiment, columns),
    columns.map((column) => column.caption && overlaySection(experiment, column)),
  );
  document.body.append(topBar(experiment.command), main);
}

showExperiment(readData());
