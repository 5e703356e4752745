"""A traced step of many tiny kernels: the device waits for the host, which allocates for each."""

import time

import tensorflow as tf

weights = [tf.Variable(tf.random.normal([64, 64], stddev=0.1)) for _ in range(40)]
inputs = tf.ones([32, 64])


@tf.function
def step():
    with tf.GradientTape() as tape:
        hidden = inputs
        for each in weights:
            hidden = hidden + tf.tanh(tf.matmul(hidden, each))
        loss = tf.reduce_mean(hidden)
    for each, gradient in zip(weights, tape.gradient(loss, weights)):
        each.assign_sub(1e-6 * gradient)


step()
start = time.perf_counter()
for _ in range(300):
    step()
print("loop_seconds", time.perf_counter() - start)
