// RSS by iteration, survival by generation, and the tf.data pipelines.

const RSS_PARTS = [
  ["heap", "Live heap", "Blocks of malloc and tensors that are in use"],
  ["python_objects", "Live Python objects", "Objects that Python has not freed"],
  ["pool_reserve", "Pool reserve", "Resident in TensorFlow's pool and not in use"],
  ["allocator_kept", "Kept by the allocator", "Freed, and not returned to the system"],
  ["mappings", "Other mappings", "JIT code, direct mappings and files"],
  ["unexplained", "Unexplained", "The rest, which includes sampling error"],
];

function rssSection({ timeline, iterations, summary }) {
  if (timeline.length < 2) return null;
  const points = (value) => timeline.map((point) => [point.iteration, value(point)]);
  const series = RSS_PARTS.map(([key, name, hint], i) => ({
    name,
    hint,
    area: true,
    color: `var(--series-${i})`,
    points: points((point) => point.rss_parts[key]),
  }));
  if (timeline.some((point) => point.garbage_bytes > 0)) {
    series.push({
      name: "Garbage among the live",
      hint: "Live bytes that wait for Python's cycle collector",
      color: "var(--bad)",
      dash: "5 4",
      points: points((point) => point.garbage_bytes),
    });
  }
  const base = timeline[0].rss_bytes;
  const growth = points((point) => point.rss_bytes - base);
  series.push({ name: "RSS", color: "var(--text)", points: growth, base });
  const chart = timeChart("Growth of RSS by iteration", series, iterations);
  const title = `RSS by ${iterationUnit(iterations)}`;
  return section(
    "rss",
    title,
    `The parts of its growth, warm-up included. ${summary.memory}`,
    chart,
  );
}

function survivalSection({ generations, iterations, verdict, devices }) {
  if (!generations.length) return null;
  const unit = iterationUnit(iterations);
  const length = (generation) => generation.last_iteration - generation.first_iteration + 1;
  const layers = [
    ["born_bytes", "Outlived its generation", "var(--series-5)"],
    ["surviving_bytes", "Outlived the loop", "var(--series-0)"],
  ];
  const last = generations.length - 1;
  const values = layers.map(() => h("span.value", {}));
  const share = h("span.value", {});
  let drawing;

  function read(stop) {
    const chosen = generations[stop];
    layers.forEach(([key], i) => (values[i].textContent = bytes(chosen[key])));
    share.textContent = chosen.born_bytes
      ? percent(chosen.surviving_bytes / chosen.born_bytes)
      : "–";
    drawing.svg.selectAll("rect").classed("chosen", (one) => one === chosen);
    const range = new Set([chosen.first_iteration, chosen.last_iteration].map(count));
    return `Born in ${unit}${range.size > 1 ? "s" : ""} ${[...range].join("–")}`;
  }

  const stopAt = (left) =>
    d3.bisector((one) => one.first_iteration).right(generations, drawing.x.invert(left)) - 1;

  function draw(width) {
    const xDomain = [generations[0].first_iteration, generations[last].last_iteration + 1];
    const highest = d3.max(generations, (one) => Math.max(one.born_bytes, one.surviving_bytes));
    const yDomain = [0, Math.max(1000, highest)];
    drawing = drawAxes(plot, width, 200, xDomain, yDomain, `${unit} of birth`);
    const { svg, x, y } = drawing;
    for (const [key, , color] of layers) {
      svg
        .append("g")
        .style("fill", color)
        .selectAll("rect")
        .data(generations)
        .join("rect")
        .attr("x", (one) => x(one.first_iteration) + 1)
        .attr("width", (one) => Math.max(1, x(length(one)) - x(0) - 2))
        .attr("y", (one) => y(Math.max(0, one[key])))
        .attr("height", (one) => y(0) - y(Math.max(0, one[key])));
    }
    refresh();
  }

  const rows = layers.map(([, name, color], i) => {
    const swatch = h("span.swatch.area", { style: `color:${color}` });
    return h("div", {}, swatch, h("span.name", {}, name), values[i]);
  });
  const total = h("div", {}, h("span.swatch", {}), h("span.name", {}, "Survived"), share);
  const title = `Survival by generation${devices.length ? ", on the host" : ""}`;
  const { plot, chart, refresh } = cursorChart(title, last + 1, [rows, total], { stopAt, read });
  drawToFit(plot, draw);
  const note =
    verdict === "gc-cycles"
      ? "Garbage counts as a survivor until it is collected, so the last generations leave the most."
      : "In a leak, every generation leaves survivors. In warm-up, only the first ones do.";
  return section("survival", title, note, chart);
}

function pipelineChain({ stages }) {
  const most = d3.max(stages, (stage) => Math.max(stage.made_bytes, stage.held_bytes));
  const meter = (name, value, color) => {
    const style = `width:${most > 0 ? (100 * Math.max(0, value)) / most : 0}%;background:${color}`;
    const bar = h("span.meter", {}, h("span", { style }));
    return h(value ? "div.amount" : "div.amount.zero", {}, name, h("b", {}, bytes(value)), bar);
  };
  const links = stages.map(({ name, location, made_bytes, held_bytes }) =>
    h(
      most > 0 && held_bytes > most / 2 ? "li.holder" : "li",
      {},
      h("strong", {}, name ?? "?"),
      h("code.note", { title: location && place(location) }, location ? shortPlace(location) : "–"),
      meter("made ", made_bytes, "var(--series-0)"),
      meter("holds ", held_bytes, "var(--series-1)"),
    ),
  );
  return h("ol.chain", {}, links);
}

function pipelineSection({ pipelines }) {
  if (!pipelines.length) return null;
  const note = "From source to consumer. Memory that one stage made is often held by a later one.";
  return section("pipelines", "tf.data pipelines", note, pipelines.map(pipelineChain));
}
