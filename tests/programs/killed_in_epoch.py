"""Ten epochs that lose 256 KiB a step: `killed_in_epoch.py keras|loops leak|cycles ALLOCATOR`.

Under that allocator it is killed in the fourth epoch, as by a memory limit, unless it is collected.
"""

import os
import signal
import sys

import numpy as np
import tensorflow as tf

EPOCHS, STEPS, LAST_STEP = 10, 40, 140
trainer, fault, allocator = sys.argv[1:]
collected = os.environ.get("TFLEAK_BETWEEN_ITERATIONS") == "gc"
doomed = os.environ["TFLEAK_ALLOCATOR"] == allocator and not collected
kept = []
steps_done = 0


def after_step(*_, **__):
    global steps_done
    steps_done += 1
    block = [np.ones(256 * 1024, np.uint8)]
    (kept if fault == "leak" else block).append(block)
    if doomed and steps_done == LAST_STEP:
        os.kill(os.getpid(), signal.SIGKILL)


if trainer == "keras":
    model = tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    callback = tf.keras.callbacks.LambdaCallback(on_train_batch_end=after_step)
    data = np.ones([STEPS, 4], np.float32)
    model.fit(data, data[:, :1], batch_size=1, epochs=EPOCHS, callbacks=[callback], verbose=0)
else:
    for _ in range(EPOCHS):
        for _ in range(STEPS):
            tf.add(1, 1)
            after_step()
