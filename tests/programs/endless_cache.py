"""Caches an endless tf.data pipeline, after running a healthy helper process."""

import subprocess
import sys

import tensorflow as tf

subprocess.run([sys.executable, "-c", "import time; time.sleep(0.2)"], check=True)


def load(index):
    image = tf.fill([32, 32, 3], tf.cast(index, tf.float32))
    return tf.image.resize(image, [128, 128])


images = tf.data.Dataset.range(100).repeat().map(load)
images = images.cache()  # culprit
batches = iter(images.batch(2).prefetch(1))  # Left to itself, tf.data may deepen it to many MB.
for _ in range(200):
    tf.reduce_mean(next(batches))
