"""Leaks 200 kB an iteration, and then runs the statement that is its argument, if any."""

import ctypes
import os  # noqa: F401
import sys
import time

step = ctypes.CDLL(None).tfleak_step
kept = []


def leak(iterations):
    for _ in range(iterations):
        step(None)
        kept.append(bytearray(200_000))  # culprit
        time.sleep(0.001)


leak(100)
exec("".join(sys.argv[1:]))
