"""Measures what tfleak costs, beside the plain run of the same round.

Each line is a median over the rounds, with their range. docs/figures.md explains the parts.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from in_turns import loop_seconds_in_turns
from runs import COMMAND, LIBRARY, PRELOAD, PYTHON, ROOT, VARIANTS, interleave, run, show
from side_by_side import loop_seconds
from stalls import SCENARIOS

WORKLOADS = {path.stem: str(path) for path in sorted((ROOT / "tests" / "workloads").glob("*.py"))}
GPU_WORKLOADS = ("eager_ops.py", "keras_fit.py", "gpu/small_kernels.py", "gpu/resnet.py")
AB_CASES = ("worker_threads_arenas", "dataset_rebuilt", "outputs_kept_in_list")
NEEDS_GPU = "import tensorflow as tf; assert tf.config.list_physical_devices('GPU'), 'no GPU found'"
MIB = 1 << 20


def overhead(options: argparse.Namespace) -> None:
    """The default mode beside a plain run, with two plain runs on another core as the control."""
    pairs = [[VARIANTS["tfleak"], PYTHON], [PYTHON, PYTHON]]
    medians = []
    for workload in options.workloads:
        ratios, controls = [], []
        for number in range(options.rounds):
            order = (-1) ** number  # The cores may differ, so the pairs change places.
            times = loop_seconds(Path(WORKLOADS[workload]), pairs[::order])[::order]
            ratios.append(times[0][0] / times[0][1])
            controls.append(times[1][0] / times[1][1])
        show(workload, "tfleak", ratios, "x plain")
        show(workload, "plain", controls, "x plain")
        medians.append(statistics.median(ratios))
    show("geometric mean", "tfleak", [statistics.geometric_mean(medians)], "x plain")


def gpu(options: argparse.Namespace) -> None:
    """Two processes with the library against two without, and two more without as the control."""
    run([*PYTHON, "-c", NEEDS_GPU], str(ROOT))
    prefixes = 2 * [PYTHON, VARIANTS["tfleak"], PYTHON]
    for name in GPU_WORKLOADS:
        workload = ROOT / "tests" / "workloads" / name
        rounds = list(zip(*loop_seconds_in_turns(workload, prefixes, options.rounds)))
        for index, variant in ((1, "tfleak"), (2, "plain")):
            ratios = [sum(times[index::3]) / sum(times[::3]) for times in rounds]
            show(workload.stem, variant, ratios, "x plain")


def exact(options: argparse.Namespace) -> None:
    """--exact beside the profilers that also record every block."""
    names = ("exact", "heaptrack", "memray-native")
    group = [PYTHON, *(VARIANTS[name] for name in names)]
    for workload in options.workloads:
        rounds = [
            loop_seconds(Path(WORKLOADS[workload]), [group])[0] for _ in range(options.rounds)
        ]
        for index, name in enumerate(names, 1):
            show(workload, name, [times[index] / times[0] for times in rounds], "x plain")


def stalls(options: argparse.Namespace) -> None:
    """Keeper searches are off, since their pauses are meant and have figures of their own."""
    script = str(Path(__file__).with_name("stalls.py"))
    with tempfile.TemporaryDirectory() as folder:
        source = str(ROOT / "tests" / "programs" / "slow_disk.cc")
        run(["g++", "-shared", "-fPIC", source, "-o", "slow_disk.so"], folder)
        for scenario in SCENARIOS:
            disk = (
                [f"LD_PRELOAD={LIBRARY}:{folder}/slow_disk.so"] if scenario == "slow_disk" else []
            )
            prefixes = {"plain": [], "tfleak": [*PRELOAD, *disk, "TFLEAK_KEEPERS=0"]}
            for name, prefix in prefixes.items():
                command = [*prefix, *PYTHON, script, scenario]
                printed = [
                    subprocess.check_output(command, cwd=folder) for _ in range(options.rounds)
                ]
                rounds = [json.loads(text.splitlines()[-1]) for text in printed]
                for figure in rounds[0]:
                    show(scenario, f"{name}, {figure}", [each[figure] for each in rounds], "")


def share_of_samples(script: str) -> float:
    """The percentage of the CPU samples during the loop that are in the library's own code."""
    with tempfile.TemporaryDirectory() as folder:
        record = ["perf", "record", "--event=cpu-clock", "--clockid=monotonic", "--no-buildid"]
        job = run([*record, "--output=perf.data", "--", *VARIANTS["tfleak"], script], folder)
        window = f"--time={job.loop_end - job.loop_seconds:.6f},{job.loop_end:.6f}"
        listing = ["perf", "script", "--input=perf.data", "--fields=ip,dso", window]
        samples = subprocess.check_output(listing, cwd=folder, text=True).splitlines()
    return 100 * sum(LIBRARY.name in sample for sample in samples) / len(samples)


def samples(options: argparse.Namespace) -> None:
    for workload in options.workloads:
        shares = [share_of_samples(WORKLOADS[workload]) for _ in range(options.rounds)]
        show(workload, "share of CPU samples", shares, "%")


def instructions_per_pair(prefix: list[str], program: str) -> float:
    """The difference between a short and a long run leaves the start-up out."""
    totals = []
    for pairs in (1_000_000, 2_000_000):
        with tempfile.TemporaryDirectory() as folder:
            callgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=counts"]
            run([*prefix, *callgrind, program, str(pairs), "1"], folder)
            [total] = re.findall(r"(?m)^totals: (\d+)", Path(folder, "counts").read_text())
            totals.append(int(total))
    return (totals[1] - totals[0]) / 1_000_000


def malloc(options: argparse.Namespace) -> None:
    """What an unsampled malloc and free cost, alone and with a thread on every core."""
    recorded = [COMMAND, "run", "--sample-bytes=1G", "--"]
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/malloc_pairs"
        source = str(Path(__file__).with_name("malloc_pairs.cc"))
        run(["g++", "-O2", "-pthread", source, "-o", program], folder)
        added = instructions_per_pair(recorded, program) - instructions_per_pair([], program)
        show("malloc and free", "added instructions", [added], "")
        for threads in (1, len(os.sched_getaffinity(0))):
            job = [program, "100000000", str(threads)]
            runs = interleave({"plain": job, "tfleak": [*recorded, *job]}, options.rounds)
            pairs = zip(runs["tfleak"], runs["plain"])
            nanoseconds = [(a.loop_seconds - b.loop_seconds) * 10 for a, b in pairs]
            show("malloc and free", f"added, {threads} at once", nanoseconds, "ns")


def startup(options: argparse.Namespace) -> None:
    runs = interleave({"plain": ["env", "true"], "tfleak": [*PRELOAD, "true"]}, 20 * options.rounds)
    added = [1000 * (a.seconds - b.seconds) for a, b in zip(runs["tfleak"], runs["plain"])]
    show("true", "added time", added, "ms")


def report(options: argparse.Namespace) -> None:
    """The first report on a capture, which has to symbolize it."""
    script = ROOT / "tests" / "corpus" / "decode_ops_in_loop.py"
    sizes, jobs, reports = [], [], []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            jobs.append(run([*PRELOAD, "TFLEAK_OUTPUT=capture", *PYTHON, str(script)], folder))
            sizes.append(sum(path.stat().st_size for path in Path(folder, "capture").iterdir()))
            reports.append(run([COMMAND, "report", "capture"], folder))
    show(script.stem, "capture", [size / MIB for size in sizes], "MiB")
    show(script.stem, "report", [each.seconds for each in reports], "s")
    show(script.stem, "report", [a.seconds / b.seconds for a, b in zip(reports, jobs)], "x job")
    show(script.stem, "report, peak RSS", [each.peak_bytes / MIB for each in reports], "MiB")


def forwarding(options: argparse.Namespace) -> None:
    """Whether the RSS that `tfleak ab` sees under tcmalloc is what the job gets without tfleak."""
    alone = ["env", f"LD_PRELOAD={LIBRARY.with_name('libtcmalloc_minimal.so')}", *PYTHON]
    prefixes = {"alone": alone, "again": alone, "tcmalloc": VARIANTS["tcmalloc"]}
    for case in AB_CASES:
        script = str(ROOT / "tests" / "corpus" / f"{case}.py")
        runs = interleave({name: [*p, script] for name, p in prefixes.items()}, options.rounds)
        for name in ("again", "tcmalloc"):
            ratios = [a.peak_bytes / b.peak_bytes for a, b in zip(runs[name], runs["alone"])]
            show(case, f"{name}, peak RSS", [100 * (ratio - 1) for ratio in ratios], "% more")


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    part.__name__: part
    for part in (overhead, exact, stalls, samples, malloc, startup, report, forwarding, gpu)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench.sh", description=__doc__)
    anywhere = [name for name in PARTS if name != "gpu"]
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=anywhere)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    # Whether oneDNN, and with it the BFC pool, is on would otherwise depend on the processor.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
