"""Keeps small objects, below a generator and a non-ASCII name. Usage: small_objects.py [TOOL]"""

import ctypes
import gc
import sys
import time

step = ctypes.CDLL(None).tfleak_step
kept = []


def größen():
    while True:
        yield bytes(400)  # culprit


def fill(source):
    for _ in range(200):
        kept.append(next(source))  # caller


def trace(frame, event, argument):
    return trace


def overflow():
    cycle = [[], [], []]
    cycle.append(cycle)
    overflow()


if "tracing" in sys.argv:
    sys.settrace(trace)
if "tracemalloc" in sys.argv:
    import tracemalloc

    tracemalloc.start()
for _ in range(100):
    step(None)
    fill(größen())  # outermost
    time.sleep(0.0005)

sys.settrace(None)
gc.set_threshold(1)
try:
    overflow()
except RecursionError:
    gc.set_threshold(700)
