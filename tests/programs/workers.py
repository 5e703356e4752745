"""Starts three healthy workers and one that leaks. Usage: workers.py START_METHOD"""

import ctypes
import multiprocessing
import os
import sys
import time

kept = []


def work(leaks):
    step = ctypes.CDLL(None).tfleak_step
    for _ in range(60):
        step(None)
        block = bytearray(200_000)  # culprit
        if leaks:
            kept.append(block)
        time.sleep(0.001)
    role = "leaks" if leaks else "healthy"
    os.write(1, f"{role} {os.getpid()};".encode())


if __name__ == "__main__":
    inherited = [bytearray(1_000_000) for _ in range(50)]
    context = multiprocessing.get_context(sys.argv[1])
    workers = [context.Process(target=work, args=(i == 2,)) for i in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(max(abs(worker.exitcode) for worker in workers))
