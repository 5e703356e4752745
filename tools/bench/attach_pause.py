"""Measures the longest pause between two steps of a TensorFlow job, with and without attaches.

Usage: attach_pause.py TFLEAK, run by a Python that has TensorFlow.
"""

import os
import select
import subprocess
import sys
import tempfile
import time

ROUNDS = 5


def run_steps() -> None:
    """Steps until standard input ends. Answers each line with the longest gap since the last."""
    import tensorflow as tf

    x = tf.ones([64, 64])
    longest, last = 0.0, time.perf_counter()
    while True:
        tf.matmul(x, x)
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        if select.select([sys.stdin], [], [], 0.001)[0]:
            if not sys.stdin.readline():
                return
            print(longest, flush=True)
            longest = 0.0


def main(tfleak: str) -> None:
    command = [sys.executable, __file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:

        def longest_gap() -> float:
            assert job.stdin
            assert job.stdout
            print(file=job.stdin, flush=True)
            return float(job.stdout.readline()) * 1000

        longest_gap()
        gaps: dict[str, list[float]] = {"no attach": [], "attach": [], "attach and keepers": []}
        for _ in range(ROUNDS):
            time.sleep(2)
            gaps["no attach"].append(longest_gap())
            for name, keepers in (("attach", "0"), ("attach and keepers", "1")):
                with tempfile.TemporaryDirectory() as folder:
                    words = [tfleak, "attach", str(job.pid), "-o", folder, "--for", "500ms"]
                    env = {**os.environ, "TFLEAK_KEEPERS": keepers}
                    subprocess.run(words, env=env, check=True, capture_output=True)
                gaps[name].append(longest_gap())
    for name, values in gaps.items():
        print(f"{name}: median {sorted(values)[ROUNDS // 2]:.0f} ms, most {max(values):.0f} ms")


if len(sys.argv) > 1:
    main(sys.argv[1])
else:
    run_steps()
