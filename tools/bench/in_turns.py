"""Measures the wall time of a workload's loop under several variants, which take turns.

CPU time says little on a GPU, as a thread spins while it waits for the device. Each process warms
up once, and then runs the loop whenever it is its turn, while the others sleep.
"""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path

from side_by_side import START

END = 'print("loop_seconds"'
TURNS = "import sys\nfor _ in sys.stdin:\n"
WAIT_FOR_DEVICE = "tf.test.experimental.sync_devices()\n"


def loop_seconds_in_turns(
    workload: Path, prefixes: Sequence[Sequence[str]], rounds: int
) -> list[list[float]]:
    """Gives, for each command prefix, the time of its loop in each round."""
    setup, loop = workload.read_text().split(START)
    turn = textwrap.indent(START + loop.replace(END, WAIT_FOR_DEVICE + END), "    ")
    # By default the first process would take the whole device.
    environment = {**os.environ, "TF_FORCE_GPU_ALLOW_GROWTH": "true", "PYTHONHASHSEED": "0"}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        Path(folder, workload.name).write_text(setup + TURNS + turn)
        jobs = [
            running.enter_context(
                subprocess.Popen(
                    [*prefix, workload.name],
                    cwd=folder,
                    env=environment,
                    text=True,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            )
            for prefix in prefixes
        ]
        # One turn that all take at once, and that is not counted.
        for job in jobs:
            print(file=job.stdin, flush=True)
        for job in jobs:
            seconds_of_turn(job)
        times: list[list[float]] = [[] for _ in jobs]
        for _ in range(rounds):
            for index in random.sample(range(len(jobs)), len(jobs)):
                print(file=jobs[index].stdin, flush=True)
                times[index].append(seconds_of_turn(jobs[index]))
        for job in jobs:
            job.communicate()
        return times


def seconds_of_turn(job: "subprocess.Popen[str]") -> float:
    for line in job.stdout or ():
        if line.startswith("loop_seconds"):
            return float(line.split()[1])
    sys.exit(f"{job.args!r} ended before its loop did")
