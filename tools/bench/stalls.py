"""Jobs that a careless recorder would stall or bloat. Usage: stalls.py SCENARIO

Each leaks in a marked loop, and prints its figures as JSON.
"""

import ctypes
import json
import mmap
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

step = getattr(ctypes.CDLL(None), "tfleak_step", lambda name: None)
kept: list[object] = []


def leak(
    clock: Callable[[], float] = time.thread_time,
    make: Callable[[], object] = lambda: bytearray(200_000),
    iterations: int = 1000,
) -> dict[str, float]:
    """By default the times are the processor's, which a busy machine does not lengthen."""
    times = []
    for _ in range(iterations):
        start = clock()
        step(None)
        kept.append(make())
        time.sleep(0.001)
        times.append(1000 * (clock() - start))
    return {"mean iteration, ms": sum(times) / len(times), "longest iteration, ms": max(times)}


def slow_disk() -> dict[str, float]:
    return leak(time.perf_counter)


def many_objects() -> dict[str, float]:
    kept.append([(number,) for number in range(10_000_000)])
    return leak()


def free_chunks() -> dict[str, float]:
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    libc.free.argtypes = [ctypes.c_void_p]
    blocks = [libc.malloc(136) for _ in range(8_000_000)]
    for block in blocks[::2]:
        libc.free(block)
    leak(iterations=500)  # glibc itself stalls while it sorts the chunks into its bins.
    return leak()


def many_mappings() -> dict[str, float]:
    def touched() -> mmap.mmap:
        mapping = mmap.mmap(-1, 8192, flags=mmap.MAP_PRIVATE)
        mapping[0] = 1
        return mapping

    figures = leak(make=lambda: [touched() for _ in range(40)])
    kept.clear()
    return {**figures, "whole job, CPU s": time.process_time()}


def forked_workers() -> dict[str, float]:
    kept.append([[number] for number in range(4_000_000)])
    reader, writer = os.pipe()
    for _ in range(4):
        if os.fork() == 0:
            leak(iterations=60)
            rollup = Path("/proc/self/smaps_rollup").read_text()
            os.write(writer, rollup.split("Private_Dirty:")[1].split()[0].encode() + b" ")
            os._exit(0)
    for _ in range(4):
        os.wait()
    return {"private memory, MiB": max(map(int, os.read(reader, 100).split())) / 1024}


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (slow_disk, many_objects, free_chunks, many_mappings, forked_workers)
}

if __name__ == "__main__":
    print(json.dumps(SCENARIOS[sys.argv[1]]()), flush=True)
    os._exit(0)
