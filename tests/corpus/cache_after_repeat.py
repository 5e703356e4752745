"""Feeds resized images from a pipeline that repeats forever and caches in memory."""

import argparse

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--fixed", action="store_true", help="cache before repeating")
args = parser.parse_args()


def enlarge(image):
    return tf.image.resize(image, [32, 32])


images = tf.data.Dataset.from_tensor_slices(tf.random.uniform([64, 16, 16, 3]))
if args.fixed:
    dataset = images.map(enlarge).cache().repeat()
else:
    dataset = images.repeat().map(enlarge).cache()  # culprit
batches = iter(dataset.batch(16).prefetch(2))

for step in range(args.steps):
    brightness = tf.reduce_mean(next(batches))

print("brightness", float(brightness))
