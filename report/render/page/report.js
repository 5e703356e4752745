// The page of `tfleak report`: one process at a time.

function processName({ rank, host, pid }) {
  return [rank && `rank ${rank}`, host, `pid ${pid}`].filter(Boolean).join(", ");
}

function warningsSection(warnings) {
  if (!warnings.length) return null;
  const items = warnings.map((warning) => h("li", {}, prose(warning)));
  return section("warnings", "Warnings", null, h("ul", {}, items));
}

function recordingSection(process, commands) {
  const { start_unix_seconds: start, sample_bytes: gap } = process;
  const list = facts([
    ["Command", commandView(commands.job)],
    ["Evidence", commandView(commands.explain)],
    ["Process", `${processName(process)}; ${process.summary.ending}`],
    ["Alike", process.alike.map(processName).join("; ")],
    ["Started", start && d3.utcFormat("%Y-%m-%d %H:%M:%S UTC")(new Date(start * 1000))],
    ["Run", process.run],
    ["Python", process.python_version],
    ["TensorFlow", process.tensorflow_version],
    ["Allocator", process.allocator],
    ["Sampling", gap ? `a sample every ${bytes(gap)}` : "every block recorded"],
  ]);
  return section("recording", "Recording", null, list);
}

function processChoice(processes) {
  const runs = [...new Set(processes.map((process) => process.run))];
  const options = processes.map((process, i) => {
    const run = runs.length > 1 ? `run ${runs.indexOf(process.run) + 1}, ` : "";
    const alike = process.alike.length ? ` and ${process.alike.length} alike` : "";
    const state = process.out_of_memory ? "out of memory" : process.verdict;
    return [i, `${run}${processName(process)}${alike}: ${state}`];
  });
  return choice("Process", options, (process) => choose({ process, loop: null }));
}

// `report` is that of `--format json`. `commands` has an entry for each of its processes.
function showReport({ report: { processes, warnings }, commands }) {
  const control = processChoice(processes);
  const bar = topBar("", control);
  const main = h("main", {});
  let shown, updateLoops;

  function show(index) {
    const process = processes[index];
    const command = bar.querySelector(".command");
    command.textContent = command.title = process.command.join(" ");
    document.title = `tfleak: ${process.summary.headline}`;
    control.querySelector("select").value = index;
    const [loops, update] = loopsSection(process, commands[index].loops);
    const memories = [rssSection(process), devicesSection(process)];
    const sections = [
      diagnosisSection(process),
      postMortemSection(process),
      warningsSection([...process.warnings, ...warnings]),
      failuresSection(process),
      loops,
      ...(process.device || process.out_of_memory?.device ? memories.reverse() : memories),
      survivalSection(process),
      findingsSection(process),
      tablesSection(process),
      pipelineSection(process),
      flameSection(process),
      peaksSection(process),
      recordingSection(process, commands[index]),
    ];
    main.replaceChildren(...sections.filter(Boolean));
    [shown, updateLoops] = [index, update];
  }

  document.body.append(bar, main);
  followAddress(() => {
    const index = chosenIndex("process", processes, 0);
    if (index !== shown) show(index);
    updateLoops();
  });
}

showReport(readData());
