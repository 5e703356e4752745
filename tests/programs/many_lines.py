"""Leaks from many different lines, for a large capture. Usage: many_lines.py LINES"""

import ctypes
import sys

step = ctypes.CDLL(None).tfleak_step
kept = []
source = "kept.append(bytes(100))\n" * 100
parts = [compile(source, f"part_{i}.py", "exec") for i in range(int(sys.argv[1]) // 100)]
for _ in range(20):
    step(None)
    for part in parts:
        exec(part)
