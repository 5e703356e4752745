"""Calls into the preloaded libtfleak.so, and runs the viewer that was installed beside it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import subprocess
from pathlib import Path
from typing import Iterator

# PyDLL keeps the GIL, so the Python stack stands still while the recorder reads it.
_process = ctypes.PyDLL(None)
_step = getattr(_process, "tfleak_step", None)
if _step is not None:
    _step.argtypes = [ctypes.c_char_p]
    _step.restype = None
    _process.tfleak_flush.restype = ctypes.c_char_p


def is_preloaded() -> bool:
    """Whether this process was started under tfleak."""
    return _step is not None


def step(loop: str | None = None) -> None:
    """Marks the beginning of an iteration, which outranks those that tfleak finds by itself.

    `loop` names the loop, for `report(loop)` and `tfleak report --loop`. Without the preload this
    does nothing.
    """
    if _step is not None:
        _step(None if loop is None else os.fsencode(loop))


def flush() -> str | None:
    """Writes the capture up to now and returns its folder, or None if nothing is recording."""
    folder = _process.tfleak_flush() if is_preloaded() else None
    return None if folder is None else os.fsdecode(folder)


@contextlib.contextmanager
def sampling_finely() -> Iterator[None]:
    """Keeps churn from coarsening the sampling, at some cost in time. Needs the preload."""
    _process.tfleak_sample_finely(1)
    try:
        yield
    finally:
        _process.tfleak_sample_finely(0)


def view(
    command: str, folder: str, loop: str | None, *flags: str
) -> subprocess.CompletedProcess[str]:
    """Runs `tfleak report` or `tfleak check` on this process's part of the capture."""
    selection = [f"--pid={os.getpid()}"] + ([f"--loop={loop}"] if loop else [])
    return subprocess.run(
        [_viewer(), command, folder, *selection, *flags],
        env={name: value for name, value in os.environ.items() if name != "LD_PRELOAD"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _viewer() -> str:
    address = ctypes.cast(_process.tfleak_flush, ctypes.c_void_p).value or 0
    for mapping in Path("/proc/self/maps").read_bytes().splitlines():
        extent, *_, path = mapping.split(maxsplit=5)
        begin, end = (int(number, 16) for number in extent.split(b"-"))
        if begin <= address < end:
            return str(Path(os.fsdecode(path)).parents[1] / "bin" / "tfleak")
    raise FileNotFoundError("libtfleak.so is not in /proc/self/maps")
