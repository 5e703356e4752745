"""Measures the CPU time of a workload's loop under several variants at once.

The runs share one core and start their loops together, so the machine's noise falls on all alike.
TensorFlow sees one core: this measures work, not contention between threads.
"""

import contextlib
import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

START = "start = time.perf_counter()"
# heaptrack gives its job no standard input, so the signal to start is the release of a lock.
START_TOGETHER = (
    "import fcntl; print('ready', flush=True); fcntl.flock(open('gate'), fcntl.LOCK_SH); "
    "start = time.process_time()"
)


def loop_seconds(workload: Path, groups: Sequence[Sequence[Sequence[str]]]) -> list[list[float]]:
    """Runs each group of command prefixes on a core of its own, and gives each one's time."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < len(groups):
        sys.exit(f"this needs {len(groups)} cores")
    source = workload.read_text().replace(START, START_TOGETHER)
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONHASHSEED": "0"}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        Path(folder, workload.name).write_text(source.replace("perf_counter", "process_time"))
        with Path(folder, "gate").open("w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            jobs = [
                [
                    running.enter_context(
                        subprocess.Popen(
                            ["taskset", "-c", str(core), *prefix, workload.name],
                            cwd=folder,
                            env=environment,
                            text=True,
                            stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL,
                        )
                    )
                    for prefix in group
                ]
                for core, group in zip(cores, groups)
            ]
            for job in (job for group in jobs for job in group):
                if job.stdout is None or "ready\n" not in job.stdout:
                    sys.exit(f"{job.args!r} ended before its loop")
        return [[seconds_printed_by(job) for job in group] for group in jobs]


def seconds_printed_by(job: "subprocess.Popen[str]") -> float:
    return float(job.communicate()[0].split("loop_seconds")[1].split()[0])
