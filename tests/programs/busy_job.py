"""A job that grows while its threads allocate, fork and start programs: `busy_job.py SEED`.

It prints a digest of all that it computed and of all that it saw of children, signals and fork
handlers, which a search for keepers must not change.
"""

import ctypes
import hashlib
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import warnings
import zlib

warnings.simplefilter("ignore", DeprecationWarning)  # Of forking with threads.
mark = getattr(ctypes.CDLL(None), "tfleak_step", lambda name: None)
seed = int(sys.argv[1])
forks = []
os.register_at_fork(before=lambda: forks.append(1))
signal.signal(signal.SIGALRM, lambda *_: sys.exit("the searcher's timer reached the job"))
results = {}
kept = []


def churn(number):
    """zlib allocates without the GIL, so a copy of the job finds threads inside malloc."""
    rng, digest = random.Random(seed + number), hashlib.sha256()
    for _ in range(150):
        data = bytes([rng.randrange(256)]) * rng.randrange(200000)
        digest.update(zlib.compress(data, 1))
    results[number] = digest.hexdigest()


def grow(number):
    """A thread that ends while its search runs."""
    for _ in range(10):
        mark(b"steps")
        kept.append(bytearray([number]) * 100000)


def fork_and_wait(number):
    reader, writer = os.pipe()
    if os.fork() == 0:
        grow(number)
        os.write(writer, b"%d" % len(kept))
        os._exit(number)
    os.close(writer)
    with open(reader, "rb") as pipe:
        return pipe.read(), os.wait()[1]


threads = [threading.Thread(target=churn, args=(number,)) for number in range(3)]
for thread in threads:
    thread.start()
seen = []
for number in range(12):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        address = listener.getsockname()
        grower = threading.Thread(target=grow, args=(number,))
        grower.start()
        grower.join()
    with socket.socket() as again:
        again.bind(address)
    if number % 4 == 1:
        seen.append(fork_and_wait(number))
        seen.append(subprocess.check_output(["echo", str(number)]))
for thread in threads:
    thread.join()
print(sorted(results.items()), seen, len(forks), zlib.crc32(b"".join(kept)))
