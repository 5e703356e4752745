#!/usr/bin/env python3
"""Measures loop time under tfleak and its peers, as a multiple of the plain run.

Each round runs every variant once, in a shuffled order, and pairs it with that round's plain run.
"again" is a second plain run, and shows how much identical runs differ.
A peer that is not installed is skipped.
"""

import argparse
import importlib.util
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "out" / "lib" / "libtfleak.so"
JEMALLOC = Path("/usr/lib/x86_64-linux-gnu/libjemalloc.so.2")
TFLEAK = ["env", f"LD_PRELOAD={LIBRARY}", "TFLEAK_ROOT=benchmark"]
MEMRAY = [sys.executable, "-m", "memray", "run", "--quiet"]
HAS_MEMRAY = importlib.util.find_spec("memray") is not None

# The command before the script, and whether it is installed.
VARIANTS: dict[str, tuple[list[str], bool]] = {
    "again": ([sys.executable], True),
    "tfleak": ([*TFLEAK, sys.executable], True),
    "exact": ([*TFLEAK, "TFLEAK_SAMPLE_BYTES=0", sys.executable], True),
    "tcmalloc": ([*TFLEAK, "TFLEAK_ALLOCATOR=tcmalloc", sys.executable], True),
    "heaptrack": (["heaptrack", sys.executable], shutil.which("heaptrack") is not None),
    "memray": (MEMRAY, HAS_MEMRAY),
    "memray-native": ([*MEMRAY, "--native"], HAS_MEMRAY),
    "jemalloc-prof": (
        ["env", f"LD_PRELOAD={JEMALLOC}", "MALLOC_CONF=prof:true", sys.executable],
        JEMALLOC.exists(),
    ),
}


def loop_seconds(command: list[str], workload: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        script = shutil.copy(workload, folder)  # memray writes beside the script.
        output = subprocess.run(
            [*command, script],
            cwd=folder,
            env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    return float(output.split("loop_seconds")[1].split()[0])


def measure(workload: Path, names: list[str], rounds: int) -> None:
    commands = {"plain": [sys.executable], **{name: VARIANTS[name][0] for name in names}}
    ratios: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds):
        order = random.sample(list(commands), len(commands))
        seconds = {name: loop_seconds(commands[name], workload) for name in order}
        for name in names:
            ratios[name].append(seconds[name] / seconds["plain"])
    for name, values in ratios.items():
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print(
            f"{workload.stem:15} {name:14} {statistics.median(values):5.2f}  ({spread})", flush=True
        )


def main() -> None:
    workloads = {path.stem: path for path in sorted((ROOT / "tests" / "workloads").glob("*.py"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--workloads", nargs="+", choices=workloads, default=list(workloads))
    options = parser.parse_args()
    if not LIBRARY.exists():
        parser.error(f"{LIBRARY} is missing; tools/build.sh makes it")
    names = [name for name in options.variants if VARIANTS[name][1]]
    for name in sorted(set(options.variants) - set(names)):
        print(f"{name} is not installed", file=sys.stderr)
    for workload in options.workloads:
        measure(workloads[workload], names, options.rounds)


if __name__ == "__main__":
    main()
