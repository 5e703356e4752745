// What a memory held at one moment: when a request failed, when the job was killed, at its peak.

const memoryName = (device) => device ?? "the host";

// `parts` are [name, bytes, colour]. The bar's whole width is `limit`, or their sum if that is more.
function capacityBar(parts, limit) {
  const shown = parts.filter(([, size]) => size > 0);
  const total = Math.max(
    limit ?? 0,
    d3.sum(shown, ([, size]) => size),
  );
  const share = (size) => `${(100 * size) / total}%`;
  const pieces = shown.map(([, size, color]) =>
    h("span", { style: `width:${share(size)};background:${color}` }),
  );
  const entry = (swatch, text) => h("span", {}, swatch, text);
  const key = shown.map(([name, size, color]) =>
    entry(h("span.swatch.area", { style: `color:${color}` }), `${name} ${bytes(size)}`),
  );
  if (limit) {
    pieces.push(h("span.limit", { style: `left:${share(limit)}` }));
    key.push(entry(h("span.swatch.limit", {}), `Limit ${bytes(limit)}`));
  }
  return total > 0 && h("div.capacity", {}, h("div", {}, pieces), h("p", {}, key));
}

function partsTable(caption, parts) {
  const names = {
    Keeper: (part) => keeperName(part.kept_by),
    "Made at": (part) => part.location && shortPlace(part.location),
    Op: (part) => part.kernel?.op,
  };
  return (
    parts.length > 0 && sortedTable(caption, parts, { Live: (part) => part.live_bytes }, names)
  );
}

// The line of the first screen that says how the job died.
function deathNotice({ out_of_memory: death, when_killed: last }) {
  if (!death && !last?.parts.length) return null;
  const words = death
    ? [h("b", {}, "Failed"), ` ${death.phrase} `]
    : [h("b", {}, "Killed"), ` with ${bytes(last.live_bytes)} live. `];
  return h("p.death", {}, words, sectionLink("post-mortem", "What filled the memory"));
}

function outOfMemoryView({ out_of_memory: death, findings }) {
  // A pool counts whole chunks, which may be larger than the blocks in them.
  const blocks = death.weight_bytes + death.optimizer_bytes + death.other_bytes;
  const parts = [
    ["Weights", death.weight_bytes, "var(--series-2)"],
    ["Optimizer state", death.optimizer_bytes, "var(--series-4)"],
    ["The whole data set", death.dataset_bytes, "var(--series-1)"],
    ["Activations and other data", death.other_bytes - death.dataset_bytes, "var(--series-0)"],
    ["Padding and unseen blocks", (death.in_use_bytes ?? 0) - blocks, "var(--series-5)"],
    ["The request that failed", death.requested_bytes, "var(--bad)"],
  ];
  const live = findings.filter(({ device }) => device === death.device);
  return [capacityBar(parts, death.limit_bytes), partsTable("What filled the memory", live)];
}

function postMortemSection(process) {
  const { out_of_memory: death, when_killed: last } = process;
  if (death) {
    const note = `What was live on ${memoryName(death.device)} when the request failed.`;
    return section("post-mortem", "Post-mortem", note, outOfMemoryView(process));
  }
  if (!last?.parts.length) return null;
  const note = `What was live when the job was last seen, ${duration(last.seconds)} after its start.`;
  const table = partsTable("What filled the memory", last.parts);
  return section("post-mortem", "Post-mortem", note, table);
}

function failuresSection({ survived_failures: failures }) {
  if (!failures.length) return null;
  const items = failures.map(({ phrase }) => h("li", {}, phrase));
  return section("failures", "Failed requests", "The job went on after these.", h("ul", {}, items));
}

function peaksSection({ peaks }) {
  const table = ({ device, seconds, live_bytes: live, parts }) =>
    partsTable(`On ${memoryName(device)}: ${bytes(live)} live, after ${duration(seconds)}`, parts);
  const tables = peaks.map(table).filter(Boolean);
  const note = "The largest parts of all that was live, including what was there before any loop.";
  return tables.length ? section("peaks", "At the peak", note, h("div.tables", {}, tables)) : null;
}
