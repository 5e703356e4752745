"""Runs a command under tfleak and its peers in interleaved rounds, and sums up paired results."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(ROOT / "out" / "bin" / "tfleak")
LIBRARY = ROOT / "out" / "lib" / "libtfleak.so"
# As the child of a launch, a job prints no summary, whose time and memory are the viewer's.
PRELOAD = ["env", f"LD_PRELOAD={LIBRARY}", "TFLEAK_ROOT=benchmark"]
PYTHON = [sys.executable, "-u"]
MEMRAY = [*PYTHON, "-m", "memray", "run", "--quiet", "--output", "memray.bin"]

# What goes before the script.
VARIANTS = {
    "plain": PYTHON,
    "tfleak": [*PRELOAD, *PYTHON],
    "exact": [*PRELOAD, "TFLEAK_SAMPLE_BYTES=0", *PYTHON],
    "tcmalloc": [*PRELOAD, "TFLEAK_ALLOCATOR=tcmalloc", *PYTHON],
    "heaptrack": ["heaptrack", "--raw", *PYTHON],
    "memray-native": [*MEMRAY, "--native"],
}


@dataclass
class Run:
    """What a finished command took. The loop's times are 0 unless it printed `loop_seconds N`."""

    seconds: float
    peak_bytes: int
    loop_seconds: float
    loop_end: float  # On the monotonic clock.


def run(command: Sequence[str], folder: str) -> Run:
    """Runs `command` in `folder`, and ends the benchmark with its messages if it fails."""
    loop_seconds = loop_end = 0.0
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.monotonic()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as job:
            for line in job.stdout or ():
                if line.startswith(b"loop_seconds"):
                    loop_seconds, loop_end = float(line.split()[1]), time.monotonic()
            _, status, usage = os.wait4(job.pid, 0)
            seconds = time.monotonic() - start
        if status != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{errors.read()}")
    return Run(seconds, usage.ru_maxrss * 1024, loop_seconds, loop_end)


def interleave(commands: dict[str, list[str]], rounds: int) -> dict[str, list[Run]]:
    """Runs every command once a round, in a shuffled order, each in a new folder."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name in random.sample(list(commands), len(commands)):
            with tempfile.TemporaryDirectory() as folder:
                runs[name].append(run(commands[name], folder))
    return runs


def show(subject: str, measure: str, values: Sequence[float], unit: str) -> None:
    """Prints the median of `values` and their range."""
    figures = f"{statistics.median(values):8.3f} {unit:7} ({min(values):.3f} to {max(values):.3f})"
    print(f"{subject:21} {measure:30} {figures}", flush=True)
