"""A Keras 2 and Keras 3 callback that marks iterations.

model.fit(x, y, callbacks=[tfleak.keras.Callback()])
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from tfleak._recorder import step


class Callback(tf.keras.callbacks.Callback):  # type: ignore[misc]
    """Makes each batch, or with `every="epoch"` each epoch, an iteration of the loop `loop`.

    It serves `fit`, `evaluate` and `predict`; the validation batches of `fit` are not iterations.
    Without the preload it does nothing.
    """

    def __init__(self, every: str = "batch", loop: str | None = None) -> None:
        if every not in ("batch", "epoch"):
            raise ValueError(f'every must be "batch" or "epoch", not {every!r}')
        super().__init__()
        self._every = every
        self._loop = loop
        self._fitting = False
        self._supports_tf_logs = True  # Keras 2 need not fetch each batch's metrics.

    def on_train_begin(self, logs: Any = None) -> None:
        self._fitting = True

    def on_train_end(self, logs: Any = None) -> None:
        self._fitting = False

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._begin("epoch")

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._begin("batch")

    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None:
        if not self._fitting:
            self._begin("batch")

    on_predict_batch_begin = on_test_batch_begin

    def _begin(self, unit: str) -> None:
        if unit == self._every:
            step(self._loop)

    # tf_keras asks for these, even where tf.keras, and so the base class, is Keras 3.
    def _implements_train_batch_hooks(self) -> bool:
        return self._every == "batch"

    _implements_test_batch_hooks = _implements_train_batch_hooks
    _implements_predict_batch_hooks = _implements_train_batch_hooks
