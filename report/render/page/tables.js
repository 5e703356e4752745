// Growth by kernel, line, module and stage, on the host and on each device.

const FIRST_ROWS = 8;

const GROUPINGS = [
  ["by_kernel", "By kernel", { Op: (row) => row.op, Node: (row) => row.node }],
  ["by_line", "By line", { Line: (row) => row.file && place(row) }],
  ["by_module", "By module", { Module: (row) => row.module }],
  ["by_dataset", "By tf.data stage", { Stage: (row) => row.stage, Path: (row) => row.path }],
];

// `names` maps a column's title to its text. Every column sorts.
function growthTable(caption, rows, names) {
  const numbers = {
    "Per iteration": (row) => row.bytes_per_iteration,
    "In all": (row) => row.live_bytes,
  };
  const columns = [
    ...Object.entries(names).map(([title, text]) => ({ title, value: (row) => text(row) ?? "–" })),
    ...Object.entries(numbers).map(([title, value]) => ({ title, value, numeric: true })),
  ];
  let sorted = columns.find((column) => column.numeric);
  let descending = true;
  let limit = FIRST_ROWS;
  const body = h("tbody", {});

  function cell(row, { value, numeric }) {
    if (!numeric) return h("td.name", {}, value(row));
    const most = d3.max(rows, value);
    const share = most > 0 ? (100 * Math.max(0, value(row))) / most : 0;
    return h("td.number.bar", { style: `--share:${share}%` }, bytes(value(row)));
  }

  function fill() {
    const compare = descending ? d3.descending : d3.ascending;
    const ordered = [...rows].sort((a, b) => compare(sorted.value(a), sorted.value(b)));
    const line = (row) =>
      h(
        "tr",
        {},
        columns.map((column) => cell(row, column)),
      );
    body.replaceChildren(...ordered.slice(0, limit).map(line));
    const order = descending ? "descending" : "ascending";
    columns.forEach((one, i) =>
      headings[i].setAttribute("aria-sort", one === sorted ? order : "none"),
    );
    more.textContent = limit < rows.length ? `Show all ${count(rows.length)}` : "Show fewer";
  }

  const headings = columns.map((column) => {
    const onclick = () => {
      descending = column === sorted ? !descending : Boolean(column.numeric);
      sorted = column;
      fill();
    };
    const button = h("button", { onclick }, column.title);
    return h(column.numeric ? "th.number" : "th", { scope: "col" }, button);
  });
  const more = h("button.control", {
    onclick: () => {
      limit = limit < rows.length ? Infinity : FIRST_ROWS;
      fill();
    },
  });
  fill();
  const head = h("thead", {}, h("tr", {}, headings));
  const table = h("table", {}, h("caption", {}, caption), head, body);
  return h("div", {}, table, rows.length > FIRST_ROWS && more);
}

// `owner` is a process or a device.
function growthTables(owner) {
  const present = GROUPINGS.filter(([key]) => owner[key]?.length);
  const tables = present.map(([key, caption, names]) => growthTable(caption, owner[key], names));
  return tables.length ? h("div.tables", {}, tables) : null;
}

function tablesSection(process) {
  const tables = growthTables(process);
  const note = "Rates leave warm-up out. Totals are all that was gained during the loop.";
  return tables && section("tables", "What grew", note, tables);
}

function devicesSection({ devices }) {
  if (!devices.length) return null;
  const view = (device) => {
    const rate = `${bytes(device.bytes_per_iteration)} per iteration (${rateRange(device.interval)})`;
    return [
      h("h3", {}, device.name, " ", badge(device.verdict)),
      h("p", {}, `${rate}; ${bytes(device.live_bytes)} in use at the end.`),
      growthTables(device),
    ];
  };
  return section("devices", "Devices", "Counted apart from the host's memory.", devices.map(view));
}
