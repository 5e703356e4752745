"""Native test programs, the allocators to run them under, and jobs that run in the background."""

import atexit
import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

# For programs that need no TensorFlow. -S spares each run the scan of site-packages.
PYTHON = (sys.executable, "-S")

SYSTEM_ALLOCATORS = {
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "jemalloc": "libjemalloc.so.2",
    "mimalloc": "libmimalloc.so.2",
}

# For each way to choose an allocator: the name that the report gives, and the variables.
ALLOCATORS = {
    "glibc": ("glibc", {}),
    "forwarded-tcmalloc": ("tcmalloc", {"TFLEAK_ALLOCATOR": "tcmalloc"}),
    **{name: (name, {"LD_PRELOAD": library}) for name, library in SYSTEM_ALLOCATORS.items()},
}


@functools.cache
def compiled(source, *flags):
    """The path of a C++ file of tests/programs, compiled once for all tests."""
    folder = tempfile.mkdtemp(prefix="tfleak-test-")
    atexit.register(shutil.rmtree, folder)
    output = Path(folder, Path(source).stem)
    harness.run("g++", "-std=c++17", "-pthread", harness.PROGRAMS / source, *flags, "-o", output)
    return output


def preloaded(folder):
    """The variables that record into `folder`."""
    return {"LD_PRELOAD": harness.LIBRARY, "TFLEAK_OUTPUT": folder}


@contextlib.contextmanager
def background(*command, env=None):
    """A process with pipes on all its streams. Its group is killed at the end of the block."""
    with subprocess.Popen(
        [str(word) for word in command],
        env=harness.environment(env),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def all_processes(report):
    """The identities of a report's processes, with those that are folded."""
    return [each for process in report["processes"] for each in (process, *process["alike"])]
