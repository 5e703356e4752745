"""Marked loops of five passes. All but `reading` and `building` change a variable once in each."""

import ctypes

import tensorflow as tf

mark = ctypes.CDLL(None).tfleak_step
v1 = tf.compat.v1
v1.enable_eager_execution()
weights = tf.Variable([1.0, 2.0])


def loop(name, step):
    step()
    for _ in range(5):
        mark(name.encode())
        step()


def decay():
    return weights.assign_sub(weights * 0.5)


loop("reading", lambda: weights * 2)
loop("building", lambda: tf.Variable(1.0))
loop("eager", decay)
loop("function", tf.function(decay))
if tuple(map(int, tf.__version__.split(".")[:2])) >= (2, 5):
    loop("compiled", tf.function(decay, jit_compile=True))
with tf.Graph().as_default(), v1.Session() as session:
    train = v1.train.GradientDescentOptimizer(0.1).minimize(v1.Variable(1.0) ** 2)
    session.run(v1.global_variables_initializer())
    loop("session", lambda: session.run(train))
