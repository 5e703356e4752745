"""Measures the search for keepers on heaps of small objects, beside a full collection of the same.

Usage: python3 tools/bench/keepers.py [MILLIONS_OF_OBJECTS...]     after tools/build.sh
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from runs import PRELOAD

ROUNDS = 3
# Each record is six blocks: a dict and its table, an int, a list and its array, and a float.
# The flush makes a search of the whole heap, and the longest step is the longest pause.
JOB = """
import ctypes, gc, sys, time
library = ctypes.CDLL(None)
gc.disable()
records, pause = [], 0.0
for step in range(8):
    start = time.perf_counter()
    library.tfleak_step(None)
    pause = max(pause, time.perf_counter() - start)
    library.tfleak_flush() if step == 7 else records.extend(
        {"row": row + 1000, "loss": [row / 2]} for row in range(int(sys.argv[1]) // 6 // 7)
    )
start = time.perf_counter()
gc.collect()
resident = int(open("/proc/self/statm").read().split()[1]) * 4096
print(pause, time.perf_counter() - start, resident)
"""
COLUMNS = ("blocks", "job's RSS", "longest pause", "search CPU", "its tables", "gc.collect()")


def read_header(path: Path) -> list[int]:
    """The fields of the SearchRecord: clock, samples, blocks, CPU nanoseconds and bytes."""
    data = path.read_bytes()
    numbers, shift = [0], 0
    for byte in data[22 : 22 + data[21]]:
        numbers[-1] |= (byte & 127) << shift
        shift = shift + 7 if byte > 127 else 0
        if byte < 128:
            numbers.append(0)
    return numbers[:5]


def measure(objects: int) -> list[float]:
    """One run's figures, in the order of COLUMNS."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*PRELOAD, f"TFLEAK_OUTPUT={folder}", sys.executable, "-c", JOB, str(objects)]
        pause, collection, resident = map(float, subprocess.check_output(command).split())
        _, _, blocks, nanos, tables = max(map(read_header, Path(folder).glob("*.keepers")))
    return [blocks, resident, pause, nanos / 1e9, tables, collection]


def main() -> None:
    print("|", " | ".join(COLUMNS), "|")
    for millions in map(float, sys.argv[1:] or ["1", "10"]):
        rounds = [measure(int(millions * 1e6)) for _ in range(ROUNDS)]
        blocks, resident, pause, search, tables, collection = map(statistics.median, zip(*rounds))
        print(
            f"| {blocks / 1e6:.1f} million | {resident / 1e6:.0f} MB | {pause * 1e3:.0f} ms "
            f"| {search:.2f} s | {tables / 1e6:.0f} MB | {collection:.2f} s |"
        )


if __name__ == "__main__":
    main()
