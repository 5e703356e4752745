"""Streams generated images through one large shuffle buffer, which fills once and stays full."""

import argparse

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1000)
args = parser.parse_args()


def make_image(index):
    return tf.fill([64, 64, 3], tf.cast(index % 255, tf.float32))


images = tf.data.Dataset.range(10**9).map(make_image)
images = images.shuffle(2000)  # culprit
batches = iter(images.batch(16).prefetch(2))

for step in range(args.steps):
    brightness = tf.reduce_mean(next(batches))

print("brightness", float(brightness))
