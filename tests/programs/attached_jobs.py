"""Jobs to attach to: `attached_jobs.py NAME`. Each says when it is under way, and runs until its
standard input ends. Then it fails if anything that it computed or waited for went wrong."""

import collections
import ctypes
import gc
import hashlib
import math
import os
import select
import sys
import threading
import time

kept = []
problems = []
libc = ctypes.CDLL(None, use_errno=True)


def goes_on():
    return not select.select([sys.stdin], [], [], 0)[0]


def begin():
    print("under way", flush=True)


def leak():
    begin()
    while goes_on():
        kept.append(b"x" * (100000 + len(kept) % 2))  # leak
        time.sleep(0.01)


def full_buffer():
    buffer = [b"x" * (100000 + i % 2) for i in range(2000)]
    begin()
    for step in range(10**9):
        buffer[step % 2000] = b"y" * (100000 + step % 2)
        time.sleep(0.01)
        if not goes_on():
            break


def spin():
    """Has one thread, which never sleeps."""
    begin()
    while goes_on():
        if sum(math.sqrt(i * i) for i in range(100000)) != 4999950000:
            problems.append("a sum changed")


def sleep():
    """Has one thread, which is in system calls that Python would not make again."""
    begin()
    began = time.monotonic()
    if libc.usleep(2000000) != 0 or not 2 <= time.monotonic() - began < 30:
        problems.append("the sleep was cut short")
    print("reading", flush=True)
    if libc.read(0, ctypes.create_string_buffer(1), 1) != 0:
        problems.append("the read was cut short")


def repeat(work):
    expected = work()
    while goes_on():
        if work() != expected:
            problems.append(f"{work.__name__} changed")


def churn():
    blocks = collections.deque((bytes([i % 256]) * (i * 37 % 9000) for i in range(2000)), 300)
    return hashlib.sha256(b"".join(blocks)).digest()


def load_and_unload():
    libc.dlopen.restype = ctypes.c_void_p
    time.sleep(0.002)
    return libc.dlclose(ctypes.c_void_p(libc.dlopen(b"libresolv.so.2", 2)))


def fork():
    time.sleep(0.05)
    child = os.fork()
    if child == 0:
        os._exit(len(churn()))
    return os.waitpid(child, 0)[1]


def nap():
    return libc.usleep(5000)


def busy(*more):
    works = (churn, load_and_unload, fork, nap, *more)
    threads = [threading.Thread(target=repeat, args=(work,)) for work in works]
    for thread in threads:
        thread.start()
    begin()
    for thread in threads:
        thread.join()


def busy_with_tensorflow():
    import tensorflow as tf

    dataset = tf.data.Dataset.range(20).map(lambda i: tf.fill([64, 64], i), 2).prefetch(2)
    square = tf.function(lambda x: tf.reduce_sum(tf.matmul(x, x)))

    def pipeline():
        return sum(int(square(batch)) for batch in dataset)

    def eager():
        return int(tf.reduce_sum(tf.ones([256, 256], tf.int32) * 3))

    pipeline()
    busy(pipeline, eager)


globals()[sys.argv[1]]()
sys.exit(", ".join(problems + [each.__name__ for each in gc.callbacks]) or None)
