"""Traces a function again and again: deep Python stacks and many small objects."""

import time

import tensorflow as tf


def network(x):
    for _ in range(40):
        x = tf.nn.relu(x * 2.0 + 1.0)
    return x


inputs = tf.ones([8])
tf.function(network, autograph=False)(inputs)
start = time.perf_counter()
for _ in range(40):
    tf.function(network, autograph=False)(inputs)
print("loop_seconds", time.perf_counter() - start)
