// Each device: its verdict, how full it is, and what grew on it.

function deviceView(device) {
  const { live_bytes: live, reserved_bytes: reserved } = device;
  const parts = [
    ["In use", live, "var(--series-0)"],
    ["Reserved and free", (reserved ?? 0) - live, "var(--series-5)"],
  ];
  return h(
    "div.device",
    {},
    h("h3", {}, device.device, " ", badge(device.verdict), " ", h("code.note", {}, device.name)),
    h("p", {}, device.phrase),
    capacityBar(parts, device.limit_bytes),
    growthTables(device),
  );
}

function devicesChart({ devices, timeline, iterations }) {
  if (timeline.length < 2 || !timeline.some((point) => point.device_bytes)) return null;
  const series = {
    name: devices.length > 1 ? "Growth on all devices" : `Growth on ${devices[0].device}`,
    area: true,
    color: "var(--series-0)",
    points: timeline.map((point) => [point.iteration, point.device_bytes]),
  };
  return timeChart("Growth on devices by iteration", [series], iterations);
}

function devicesSection(process) {
  if (!process.devices.length) return null;
  const note = "Counted apart from the host's memory. Use is as of the end of the loop.";
  return section(
    "devices",
    "Devices",
    note,
    process.devices.map(deviceView),
    devicesChart(process),
  );
}
