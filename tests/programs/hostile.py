"""What Python programs do that a recorder may not expect. Usage: hostile.py SCENARIO"""

import ctypes
import gc
import os
import resource
import signal
import sys
import threading
import time

step = getattr(ctypes.CDLL(None), "tfleak_step", lambda name: None)
kept = []


def leak(iterations=30):
    for _ in range(iterations):
        step(None)
        kept.append(bytearray(200_000))  # culprit
        time.sleep(0.001)


def closed_descriptors():
    leak()
    os.closerange(3, 4096)
    with open("data", "w") as data:
        for number in range(data.fileno() + 1, 1000):
            os.dup2(data.fileno(), number)
        leak()
    print(os.path.getsize("data"))


def reused_standard_error():
    os.close(2)
    kept.append(os.open("data", os.O_WRONLY | os.O_CREAT))
    leak()


def changed_directory():
    os.makedirs("elsewhere", exist_ok=True)
    os.chdir("elsewhere")
    leak()
    print(os.listdir("."))


def tiny_stacks():
    threading.stack_size(32768 if sys.version_info < (3, 14) else 53248)
    thread = threading.Thread(target=leak)
    thread.start()
    thread.join()


def deep_recursion():
    def descend(depth):
        return descend(depth - 1) if depth else leak()

    sys.setrecursionlimit(6000)
    descend(5000)


def collections_at_the_recursion_limit():
    def descend():
        kept.append([[], [], []])
        descend()

    leak()
    gc.set_threshold(1)
    try:
        descend()
    except RecursionError:
        print("too deep")
    gc.set_threshold(700)


def failing_malloc():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, resource.RLIM_INFINITY))
    for _ in range(10):
        try:
            bytearray(4 << 30)
        except MemoryError:
            leak(3)


def signals():
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
    leak()
    signal.setitimer(signal.ITIMER_REAL, 0)


def daemon_threads():
    def churn():
        while True:
            [bytearray(5000) for _ in range(10)]
            time.sleep(0)

    for _ in range(4):
        threading.Thread(target=churn, daemon=True).start()
    leak()


globals()[sys.argv[1]]()
sys.exit(7)
