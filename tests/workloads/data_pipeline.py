"""Decodes, augments, shuffles and batches images on tf.data's threads."""

import time

import tensorflow as tf

pixels = tf.cast(tf.random.uniform([64, 64, 3], maxval=255, seed=0), tf.uint8)


def augment(encoded):
    image = tf.image.convert_image_dtype(tf.io.decode_jpeg(encoded), tf.float32)
    return tf.image.random_flip_left_right(image)


dataset = tf.data.Dataset.from_tensors(tf.io.encode_jpeg(pixels)).repeat()
batches = iter(dataset.map(augment, num_parallel_calls=2).shuffle(256).batch(32).prefetch(2))

next(batches)
start = time.perf_counter()
for _ in range(800):
    next(batches)
print("loop_seconds", time.perf_counter() - start)
