"""Trains ResNet-50 in a traced step: large kernels, and a device block for each of them."""

import time

import tensorflow as tf

model = tf.keras.applications.ResNet50(weights=None)
optimizer = tf.keras.optimizers.SGD(1e-4, momentum=0.9)
images, labels = tf.random.uniform([32, 224, 224, 3]), tf.zeros([32], tf.int32)


@tf.function
def step():
    with tf.GradientTape() as tape:
        scores = model(images, training=True)
        loss = tf.reduce_mean(tf.keras.losses.sparse_categorical_crossentropy(labels, scores))
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)


step()
start = time.perf_counter()
for _ in range(20):
    step()
print("loop_seconds", time.perf_counter() - start)
