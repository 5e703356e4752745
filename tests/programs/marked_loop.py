"""A loop that marks its iterations and needs no TensorFlow, so that it starts at once."""

import argparse
import ctypes
import itertools
import os
import signal
import sys
import time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=100, help="0 for an endless loop")
parser.add_argument("--leak", type=int, default=0, help="bytes kept in each iteration")
parser.add_argument("--cycles", type=int, default=0, help="bytes of garbage in each iteration")
parser.add_argument("--pause", type=float, default=0.002)
parser.add_argument("--die-under", help="kill itself early under this allocator")
parser.add_argument("--hang-under", help="ignore Ctrl-C and hang under this allocator")
args = parser.parse_args()

allocator = os.environ.get("TFLEAK_ALLOCATOR", "")
mark = ctypes.CDLL(None).tfleak_step
kept = []
for step in range(args.steps) if args.steps else itertools.count():
    mark(None)
    if args.leak:
        kept.append(b"x" * args.leak)  # culprit
    if args.cycles:
        cycle = [b"y" * args.cycles]
        cycle.append(cycle)
    if step == 20 and allocator == args.die_under:
        os.kill(os.getpid(), signal.SIGKILL)
    if step == 20 and allocator == args.hang_under:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print("hanging as", os.getpid(), flush=True)
        time.sleep(300)
    time.sleep(args.pause)

print("the job's output")
print("the job's errors", file=sys.stderr)
