"""Runs a small forward pass per step; the ops are created inside the loop."""

import argparse

import numpy as np
import tensorflow.compat.v1 as tf

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=120)
parser.add_argument("--fixed", action="store_true")
args = parser.parse_args()
tf.disable_eager_execution()

rng = np.random.RandomState(0)
weights = tf.constant(rng.rand(256, 16).astype("float32"))
feed = tf.placeholder(tf.float32, [128, 256])
shared_output = tf.nn.relu(tf.matmul(feed, weights))

for step in range(args.steps):
    batch = rng.rand(128, 256).astype("float32")
    with tf.Session() as session:
        if args.fixed:
            session.run(shared_output, {feed: batch})
        else:
            output = tf.nn.relu(tf.matmul(tf.constant(batch), weights))  # culprit
            session.run(output)
