"""Caches an endless parallel map, and reads it through a session: `parallel_cache.py --steps N`."""

import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
noise = tf.data.Dataset.range(10).repeat().map(lambda _: tf.random.uniform([128, 128]), 2)
noise = noise.cache()  # culprit
batch = tf.data.make_one_shot_iterator(noise.batch(2).prefetch(1)).get_next()
with tf.Session() as session:
    for _ in range(int(sys.argv[2])):
        session.run(batch)
