// The page of `tfleak report`: one process at a time.

function processName({ rank, host, pid }) {
  return [rank && `rank ${rank}`, host, `pid ${pid}`].filter(Boolean).join(", ");
}

function warningsSection(warnings) {
  if (!warnings.length) return null;
  const items = warnings.map((warning) => h("li", {}, prose(warning)));
  return section("warnings", "Warnings", null, h("ul", {}, items));
}

function recordingSection(process) {
  const { start_unix_seconds: start, sample_bytes: gap } = process;
  const list = facts([
    ["Command", h("code", {}, process.command.join(" "))],
    ["Process", `${processName(process)}; ${process.summary.ending}`],
    ["Alike", process.alike.map(processName).join("; ")],
    ["Started", start && d3.utcFormat("%Y-%m-%d %H:%M:%S UTC")(new Date(start * 1000))],
    ["Run", process.run],
    ["Loop", process.summary.loop],
    ["Python", process.python_version],
    ["TensorFlow", process.tensorflow_version],
    ["Allocator", process.allocator],
    ["Sampling", gap ? `a sample every ${bytes(gap)}` : "every block recorded"],
  ]);
  return section("recording", "Recording", null, list);
}

function showReport({ processes, warnings }) {
  const runs = [...new Set(processes.map((process) => process.run))];
  const options = processes.map((process, i) => {
    const run = runs.length > 1 ? `run ${runs.indexOf(process.run) + 1}, ` : "";
    const alike = process.alike.length ? ` and ${process.alike.length} alike` : "";
    return [i, `${run}${processName(process)}${alike}: ${process.verdict}`];
  });
  const bar = topBar("", choice("Process", options, show));
  const main = h("main", {});

  function show(index) {
    const process = processes[index];
    const command = bar.querySelector(".command");
    command.textContent = command.title = process.command.join(" ");
    const sections = [
      diagnosisSection(process),
      warningsSection([...process.warnings, ...warnings]),
      rssSection(process),
      survivalSection(process),
      findingsSection(process),
      tablesSection(process),
      pipelineSection(process),
      flameSection(process),
      devicesSection(process),
      recordingSection(process),
    ];
    main.replaceChildren(...sections.filter(Boolean));
  }

  document.body.append(bar, main);
  show(0);
}

showReport(readData());
