// The top of the page, and the findings under it.

const rateRange = ([low, high]) => `${bytes(low)} to ${bytes(high)}`;
const kernelName = ({ op, node }) => (op ?? "?") + (node && node !== op ? ` (node ${node})` : "");

function mainFinding({ verdict, findings }) {
  return verdict === "healthy" || verdict === "inconclusive" ? undefined : findings[0];
}

// `rows` are [term, description] pairs; those with no description are left out.
function facts(rows) {
  const known = rows.filter(([, description]) => description);
  const pair = ([term, description]) => [h("dt", {}, term), h("dd", {}, description)];
  return h("dl.facts", {}, known.map(pair));
}

function sourceView({ location, source }) {
  if (!location) return null;
  const lines = source?.lines.map((text, i) => {
    const number = source.first_line + i;
    const tag = number === location.line ? "mark.source-line" : "span.source-line";
    return h(tag, { "data-number": number }, `${text}\n`);
  });
  const folder = (location.file ?? "").replace(/[^/]*$/, "");
  return h(
    "figure.source",
    {},
    h("figcaption", {}, h("span.note", {}, folder), h("strong", {}, shortPlace(location))),
    lines
      ? h("pre", { tabindex: 0 }, h("code", {}, lines))
      : h("p.note", {}, "The source is missing or has changed since the run."),
  );
}

function stackView(title, frames, describe) {
  if (!frames.length) return null;
  const item = (frame) => {
    const name = frame.function ?? "?";
    return h(frame.user ? "li.user" : "li", {}, name, " ", h("span.note", {}, describe(frame)));
  };
  const summary = h("summary", {}, `${title} stack, innermost first (${frames.length})`);
  return h("details.stack", {}, summary, h("ol", {}, frames.map(item)));
}

function growthText({ kind, bytes_per_iteration, interval, live_bytes }) {
  if (kind === "bounded") return `${bytes(live_bytes)}, then it stopped`;
  const rate = `${bytes(bytes_per_iteration)} per iteration (${rateRange(interval)})`;
  const total = bytes(live_bytes);
  return kind === "gc-cycles" ? `${rate}, up to ${total} at once` : `${rate}, ${total} in all`;
}

function findingView(finding) {
  const { cause, explanation, advice, kernel, dataset, other_locations: others } = finding;
  const roles = [
    dataset?.stage && `made by ${dataset.stage}`,
    dataset?.holder && `held by ${dataset.holder}`,
  ];
  const words = h(
    "div",
    {},
    h("h3", {}, "Cause ", h("code", {}, cause)),
    explanation && h("p", {}, prose(explanation)),
    advice && h("div.cure", {}, h("h3", {}, "Cure"), h("p", {}, prose(advice))),
    facts([
      ["Growth", growthText(finding)],
      ["Kernel", kernel && kernelName(kernel)],
      ["Stage", roles.filter(Boolean).join(", ")],
      ["Device", finding.device],
      ["Also at", others.map(shortPlace).join(", ")],
    ]),
  );
  const where = h(
    "div",
    {},
    sourceView(finding),
    stackView("Python", finding.python_stack, place),
    stackView("Native", finding.native_stack, (frame) =>
      frame.file ? place(frame) : frame.module,
    ),
  );
  return h("div.finding", {}, where.hasChildNodes() && where, words);
}

function figures(process) {
  const { iterations, seconds_until_limit: left, memory_limit_bytes: limit } = process;
  const each = duration(iterations.seconds_each);
  const loop = iterations.location ? ` at ${shortPlace(iterations.location)}` : "";
  const timed = iterations.source === "time";
  const tiles = [
    [
      "Live bytes per iteration",
      bytes(process.live_bytes_per_iteration),
      rateRange(process.live_interval),
    ],
    [
      "RSS per iteration",
      bytes(process.rss_bytes_per_iteration),
      `peak ${bytes(process.peak_rss_bytes)}`,
    ],
    ["Iterations", count(iterations.count), timed ? `slices of ${each}` : `${each} each${loop}`],
    left !== null && ["Memory runs out in", duration(left), limit && `limit ${bytes(limit)}`],
  ];
  const tile = ([name, value, note]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, h("b", {}, value), h("span.note", {}, note)));
  return h("dl.figures", {}, tiles.filter(Boolean).map(tile));
}

function diagnosisSection(process) {
  const { verdict, summary, iterations } = process;
  const main = mainFinding(process);
  const [, headline, interval] = summary.headline.match(/^(.*?)( \(95%.*)?$/);
  const reason = [
    summary.reason,
    summary.sensitivity,
    iterations.source === "time" && summary.loop,
  ];
  return h(
    "section.card.verdict",
    { id: "verdict", "data-kind": verdict },
    h("h1", {}, headline, interval && h("small", {}, interval)),
    h("p.reason", {}, prose(reason.filter(Boolean).join(" "))),
    process.devices
      .filter((device) => device.verdict !== "healthy")
      .map(({ name, verdict }) =>
        h("p", {}, h("a", { href: "#devices" }, `Device ${name}`), " ", badge(verdict)),
      ),
    main && findingView(main),
    figures(process),
  );
}

function findingsSection(process) {
  const rest = process.findings.filter((finding) => finding !== mainFinding(process));
  if (!rest.length) return null;
  const item = (finding) => {
    const { kind, cause, location, bytes_per_iteration: rate, live_bytes: total } = finding;
    const size = kind === "leak" ? `${bytes(rate)} per iteration` : `${bytes(total)}, ${kind}`;
    const where = location && h("code", {}, shortPlace(location));
    const summary = h("summary", {}, h("b", {}, size), " ", cause, " ", where);
    return h("details.further", {}, summary, findingView(finding));
  };
  const title = mainFinding(process) ? "Further findings" : "Findings";
  return section("findings", title, null, rest.map(item));
}
