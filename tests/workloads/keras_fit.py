"""Trains a small convolutional network with Keras: the everyday case."""

import time

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
images = rng.rand(2048, 28, 28, 1).astype("float32")
labels = rng.randint(10, size=2048)
dataset = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(512).batch(32).prefetch(2)
layers = tf.keras.layers
model = tf.keras.Sequential(
    [
        layers.Conv2D(16, 3, activation="relu"),
        layers.MaxPool2D(),
        layers.Conv2D(32, 3, activation="relu"),
        layers.Flatten(),
        layers.Dense(10, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy")

model.fit(dataset, epochs=1, verbose=0)
start = time.perf_counter()
model.fit(dataset, epochs=6, verbose=0)
print("loop_seconds", time.perf_counter() - start)
