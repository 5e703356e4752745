"""Greenlets that take turns between their calls, in the manner of counted_loops.py."""

import ctypes
import sys
import threading

import greenlet

run_op = ctypes.CDLL(sys.argv[1]).run_op


def op_and_yield():
    run_op(0)
    greenlet.getcurrent().parent.switch()


def take_turns(target, count):
    running = [greenlet.greenlet(target) for _ in range(count)]
    while not running[0].dead:
        for one in running:
            one.switch()


def handle():  # Request 40
    op_and_yield()
    op_and_yield()
    op_and_yield()


def work():  # Request 3
    for _ in range(30):  # User 90
        op_and_yield()
        op_and_yield()


threading.Thread(target=int).start()  # The recorder looks for TensorFlow as a thread starts.
for _ in range(10):  # User 10
    run_op(0)
    take_turns(handle, 4)
    run_op(0)
take_turns(work, 3)
