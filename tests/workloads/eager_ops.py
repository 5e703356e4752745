"""Many tiny eager ops with gradients: the highest allocation rate TensorFlow reaches."""

import time

import tensorflow as tf

weights = tf.Variable(tf.ones([16, 16]))
inputs = tf.ones([4, 16])


def step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.tanh(tf.matmul(inputs, weights)))
    weights.assign_sub(0.01 * tape.gradient(loss, weights))


step()
start = time.perf_counter()
for _ in range(4000):
    step()
print("loop_seconds", time.perf_counter() - start)
