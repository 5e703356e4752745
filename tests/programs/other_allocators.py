"""Leaks 200 kB an iteration where malloc does not see it. Usage: other_allocators.py SCENARIO"""

import ctypes
import mmap
import sys
import time

step = ctypes.CDLL(None).tfleak_step
kept = []


def arrow():
    import pyarrow as pa

    text = "x" * 1000
    for _ in range(300):
        step(None)
        pa.array([text] * 2000)
        kept.append(pa.array([text] * 200))  # arrow
        time.sleep(0.001)


def arena():
    """An allocator that reserves a gibibyte long before the loop, and hands it out bit by bit."""
    memory = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE)
    block = b"x" * 200_000
    for _ in range(50):
        time.sleep(0.01)
        bytes(999_999)
    for _ in range(300):
        step(None)
        memory.write(block)
        time.sleep(0.001)


def objects():
    for _ in range(300):
        step(None)
        kept.append([b"x" * size for size in [367] * 490])
        time.sleep(0.001)


globals()[sys.argv[1]]()
