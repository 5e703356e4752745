"""Marks iterations for tfleak, and asks for the diagnosis of the running process.

    import tfleak

    for batch in dataset:
        tfleak.step()
        train(batch)
    print(tfleak.report())

tfleak never requires this package, and a script that uses it also runs without tfleak.
The Keras callback is `tfleak.keras.Callback`.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from tfleak._recorder import is_preloaded, step
from tfleak._report import Report, ReportError, report

__all__ = ["Report", "ReportError", "is_preloaded", "report", "step"]

if TYPE_CHECKING:
    from tfleak import keras as keras
else:

    def __getattr__(name: str) -> object:
        # On demand, because it imports TensorFlow.
        if name == "keras":
            return importlib.import_module("tfleak.keras")
        raise AttributeError(f"module 'tfleak' has no attribute {name!r}")
