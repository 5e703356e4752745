// Bytes by iteration: axes, stacked areas, lines, and a legend that reads out values at a cursor.

const CHART = { height: 280, top: 12, right: 24, bottom: 40, left: 64 };

const iterationUnit = ({ source }) => (source === "time" ? "time slice" : "iteration");

// Replaces the holder's contents with axes. Returns the drawing and its scales.
function drawAxes(holder, width, height, xDomain, yDomain, xLabel) {
  const x = d3.scaleLinear(xDomain, [CHART.left, width - CHART.right]);
  const y = d3.scaleLinear(yDomain, [height - CHART.bottom, CHART.top]).nice(5);
  y.domain([yDomain[0], y.domain()[1]]); // A small loss does not earn a whole step of the axis.
  holder.replaceChildren();
  const svg = d3.select(holder).append("svg").attr("width", width).attr("height", height);
  const whole = x.ticks(Math.max(2, width / 110)).filter(Number.isInteger);
  const gridLength = width - CHART.left - CHART.right;
  svg
    .append("g")
    .attr("class", "axis grid")
    .attr("transform", `translate(${CHART.left},0)`)
    .call(d3.axisLeft(y).ticks(5).tickFormat(bytes).tickSize(-gridLength).tickPadding(8));
  svg
    .append("g")
    .attr("class", "axis")
    .attr("transform", `translate(0,${height - CHART.bottom})`)
    .call(d3.axisBottom(x).tickValues(whole).tickFormat(count).tickSizeOuter(0));
  svg
    .append("text")
    .attr("class", "axis-label")
    .attr("x", width - CHART.right)
    .attr("y", height - 4)
    .text(xLabel);
  return { svg, x, y };
}

// A plot with a cursor on one of `stops` positions, and the legend that reads out the values there.
// The cursor follows the pointer and the keyboard, and rests at the end. A click or a tap pins it.
// stopAt(x) gives the stop at a distance from the plot's left edge; read(stop) fills in the legend's
// `rows` and returns its title. Call refresh() after each drawing.
function cursorChart(label, stops, rows, { stopAt, read }) {
  let cursor = stops - 1;
  let pinned = false;

  function move(stop, pin = pinned) {
    cursor = Math.max(0, Math.min(stops - 1, stop));
    pinned = pin;
    title.textContent = read(cursor);
    unpin.hidden = !pinned;
    plot.classList.toggle("pinned", pinned);
    plot.setAttribute("aria-valuenow", cursor);
    plot.setAttribute("aria-valuetext", legend.innerText);
  }

  const under = (event) => stopAt(event.clientX - plot.getBoundingClientRect().left);
  const near = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10 };
  const steps = { ...near, Home: -Infinity, End: Infinity };
  const plot = h("div.plot", {
    tabindex: 0,
    role: "slider",
    "aria-label": label,
    "aria-valuemin": 0,
    "aria-valuemax": stops - 1,
    onclick: (event) => move(under(event), !pinned || under(event) !== cursor),
    onpointermove: (event) => {
      // A finger cannot hover, so it drags the pin.
      if (event.pointerType === "touch") move(under(event), true);
      else if (!pinned) move(under(event));
    },
    onpointerleave: () => pinned || move(Infinity),
    onkeydown: (event) => {
      if (event.key in steps) move(cursor + steps[event.key]);
      else if (event.key === "Enter") move(cursor, !pinned);
      else if (event.key === "Escape") move(Infinity, false);
      else return;
      event.preventDefault();
    },
  });
  const title = h("span.name", {});
  const unpin = h("button.link", { onclick: () => move(Infinity, false), hidden: "" }, "Unpin");
  const legend = h("div.legend", {}, h("div.legend-title", {}, title, unpin), rows);
  return { plot, chart: h("div.chart", {}, plot, legend), refresh: () => move(cursor) };
}

// The value of a series between its points; undefined outside them.
function valueAt(points, iteration) {
  const [first, last] = [points[0][0], points[points.length - 1][0]];
  if (iteration < first || iteration > last) return undefined;
  const column = (index) => points.map((point) => point[index]);
  return d3.scaleLinear(column(0), column(1))(iteration);
}

// The bands of the areas: gains stack above zero and losses below.
function stackAreas(areas) {
  const bands = [];
  for (const clamp of [Math.max, Math.min]) {
    const edge = areas[0]?.points.map(() => 0);
    for (const { color, points } of areas) {
      const band = points.map(([at, value], i) => [at, edge[i], (edge[i] += clamp(0, value))]);
      bands.push({ color, band });
    }
  }
  return bands;
}

// `series` are {name, hint, color, points: [[iteration, bytes]], base, area, dash, width}. Areas
// share their iterations. The points are growth; with a `base`, the legend also gives the absolute
// size. Of `iterations`, the chart needs `source` and `warm_up`.
function timeChart(label, series, iterations) {
  const stops = [...new Set(series.flatMap((one) => one.points.map(([at]) => at)))];
  stops.sort(d3.ascending);
  const unit = iterationUnit(iterations);
  const hidden = new Set();
  let drawing;

  const values = series.map(() => h("span.value", {}));
  const toggles = series.map((one, i) => {
    const onclick = () => {
      if (!hidden.delete(one)) hidden.add(one);
      toggles[i].setAttribute("aria-pressed", !hidden.has(one));
      draw(plot.clientWidth);
    };
    const style = one.area ? "area" : one.dash ? "dashed" : "line";
    const swatch = h(`span.swatch.${style}`, { style: `color:${one.color}` });
    const attributes = { onclick, "aria-pressed": true, title: one.hint };
    return h("button", attributes, swatch, h("span.name", {}, one.name), values[i]);
  });

  function read(stop) {
    const at = stops[stop];
    series.forEach(({ points, base }, i) => {
      const value = valueAt(points, at);
      if (value === undefined) values[i].textContent = "–";
      else if (base === undefined) values[i].textContent = bytes(value);
      else
        values[i].textContent = `${bytes(base + value)} (${value < 0 ? "" : "+"}${bytes(value)})`;
    });
    drawing.svg.select(".cursor").attr("x1", drawing.x(at)).attr("x2", drawing.x(at));
    return `After ${count(at)} ${unit}${at === 1 ? "" : "s"}`;
  }

  function stopAt(left) {
    const at = drawing.x.invert(left);
    return d3.scan(stops, (a, b) => Math.abs(a - at) - Math.abs(b - at));
  }

  function draw(width) {
    const shown = series.filter((one) => !hidden.has(one));
    const lines = shown.filter((one) => !one.area);
    const bands = stackAreas(shown.filter((one) => one.area));
    // The floor on the scale keeps the noise of a flat run from looking like a slope.
    const heights = [
      [0, 2e6],
      ...bands.map(({ band }) => band.map((point) => point[2])),
      ...lines.map(({ points }) => points.map((point) => point[1])),
    ].flat();
    const xDomain = d3.extent(stops);
    drawing = drawAxes(plot, width, CHART.height, xDomain, d3.extent(heights), unit);
    const { svg, x, y } = drawing;
    const [bottom, top] = y.range();
    if (iterations.warm_up > stops[0]) {
      const span = x(Math.min(iterations.warm_up, xDomain[1])) - x(stops[0]);
      const group = svg.append("g").attr("class", "shade");
      group.attr("transform", `translate(${x(stops[0])},${top})`);
      group
        .append("rect")
        .attr("width", span)
        .attr("height", bottom - top);
      group.append("text").attr("x", 6).attr("y", 14).text("warm-up");
    }
    const along = (point) => x(point[0]);
    const up = (index) => (point) => y(point[index]);
    for (const { color, band } of bands) {
      const path = d3.area().x(along).y0(up(1)).y1(up(2))(band);
      svg.append("path").attr("class", "area").attr("d", path).style("fill", color);
    }
    for (const { color, points, dash, width } of lines) {
      const path = d3.line().x(along).y(up(1))(points);
      const line = svg.append("path").attr("class", "line").attr("d", path);
      line.style("stroke", color).style("stroke-dasharray", dash).style("stroke-width", width);
    }
    svg.append("line").attr("class", "cursor").attr("y1", top).attr("y2", bottom);
    refresh();
  }

  const { plot, chart, refresh } = cursorChart(label, stops.length, toggles, { stopAt, read });
  drawToFit(plot, draw);
  return chart;
}
