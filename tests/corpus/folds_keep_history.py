"""Cross-validates a Keras model and keeps each fold's History to plot later."""

import argparse
import gc

import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=5)
args = parser.parse_args()

x = np.random.RandomState(0).rand(640, 1024).astype(np.float32)
y = x.sum(axis=1, keepdims=True)
histories = []


def build():
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [layers.Input((1024,)), layers.Dense(4096, "relu"), layers.Dense(1)]
    )
    model.compile("adam", "mse")
    return model


for step in range(args.steps):
    rows = np.arange(len(x)) % args.steps != step
    history = build().fit(x[rows], y[rows], batch_size=256, epochs=12, verbose=0)  # culprit
    histories.append(history)
    tf.keras.backend.clear_session()
    gc.collect()

print("losses", [round(history.history["loss"][-1], 2) for history in histories])
