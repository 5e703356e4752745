"""Keeps what lines 9 and 10 make in its first loop, and nothing in its second."""

import ctypes

mark = ctypes.CDLL(None).tfleak_step
readings = []
for step in range(120):
    mark(b"gather")
    readings.append(b"a" * (20_000 + step))
    readings.append(b"b" * (200_000 + step))  # culprit

for step in range(200):
    mark(b"digest")
    last = sum(range(20_000 + step))

raise SystemExit  # Python removes `__file__`, which leads to the keeper's line, on a plain return.
