// Tables that sort, and those of growth by keeper, line, kernel, stage and module.

const FIRST_ROWS = 8;

const GROUPINGS = [
  ["by_keeper", "By keeper", { Keeper: keeperName, Type: (row) => shortType(row.type) }],
  ["by_line", "By line", { Line: (row) => row.file && place(row) }],
  ["by_kernel", "By kernel", { Op: (row) => row.op, Node: (row) => row.node }],
  ["by_dataset", "By tf.data stage", { Stage: (row) => row.stage, Path: (row) => row.path }],
  ["by_module", "By module", { Module: (row) => row.module }],
];

// Digits within a name count as numbers, so line 9 comes before line 10.
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

// `sizes` and `names` map each column's title to a function of the row. The sizes come first, so
// that a narrow window scrolls only names out of view. The rows begin sorted by the first size.
function sortedTable(caption, rows, sizes, names) {
  const columns = [
    ...Object.entries(sizes).map(([title, value]) => ({ title, value, numeric: true })),
    ...Object.entries(names).map(([title, text]) => ({ title, value: (row) => text(row) || "–" })),
  ];
  let sorted = columns[0];
  let descending = true;
  let limit = FIRST_ROWS;
  const body = h("tbody", {});

  function cell(row, { value, numeric }) {
    if (!numeric) return h("td.name", {}, breakable(value(row)));
    const most = d3.max(rows, value);
    const share = most > 0 ? (100 * Math.max(0, value(row))) / most : 0;
    return h("td.number.bar", { style: `--share:${share}%` }, bytes(value(row)));
  }

  function fill() {
    const compare = sorted.numeric ? d3.ascending : compareNames;
    const sign = descending ? -1 : 1;
    const ordered = [...rows].sort((a, b) => sign * compare(sorted.value(a), sorted.value(b)));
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
  const more = h("button.control.more", {
    onclick: () => {
      limit = limit < rows.length ? Infinity : FIRST_ROWS;
      fill();
    },
  });
  fill();
  const head = h("thead", {}, h("tr", {}, headings));
  const table = h("table", { "aria-label": caption }, head, body);
  const title = h("h3", {}, caption);
  return h("div.table", {}, title, h("div.scroll", {}, table), rows.length > FIRST_ROWS && more);
}

// `owner` is a process or a device.
function growthTables(owner) {
  const sizes = { "Per pass": (row) => row.bytes_per_iteration, "In all": (row) => row.live_bytes };
  const tables = GROUPINGS.filter(([key]) => owner[key]?.length).map(([key, caption, names]) =>
    sortedTable(caption, owner[key], sizes, names),
  );
  return tables.length ? h("div.tables", {}, tables) : null;
}

function tablesSection(process) {
  const tables = growthTables(process);
  const note = [
    "Rates leave warm-up out. Totals are what the loop had gained when it ended.",
    process.verdict === "gc-cycles" && "Garbage that was collected by then is not in them.",
    process.iterations.source === "time" && "A pass is a slice of time here.",
  ];
  const title = process.devices.length ? "What grew on the host" : "What grew";
  return tables && section("tables", title, note.filter(Boolean).join(" "), tables);
}
