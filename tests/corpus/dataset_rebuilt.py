"""Makes a new in-memory dataset, iterator and session per step, then resets the graph."""

import argparse
import gc

import numpy as np
import tensorflow.compat.v1 as tf

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=80)
parser.add_argument("--fixed", action="store_true")
args = parser.parse_args()
tf.disable_eager_execution()

rng = np.random.RandomState(0)
for step in range(args.steps):
    dataset = tf.data.Dataset.from_tensor_slices(rng.rand(10, 250, 250))  # culprit
    iterator = tf.data.make_initializable_iterator(dataset.prefetch(32).repeat().batch(4))
    with tf.Session() as session:
        session.run(iterator.initializer)
        session.run(iterator.get_next())
    tf.reset_default_graph()
    if args.fixed:
        gc.collect()
