"""Jobs for the stand-in GPU: `gpu_jobs.py NAME`. A line to blame is marked `# NAME`."""

import contextlib
import ctypes
import os
import sys

import tensorflow as tf

kept = []


def split_the_device(*mebibytes):
    limits = [tf.config.LogicalDeviceConfiguration(memory_limit=each) for each in mebibytes]
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("GPU")[0], limits)


def block(mebibytes):
    return tf.fill([256 * mebibytes, 1024], 0.5)


def healthy(steps=100):
    batch = block(4)
    for _ in range(steps):
        tf.tanh(tf.sigmoid(batch))


def leak():
    batch = block(4)
    for _ in range(200):
        kept.append(tf.tanh(batch))  # leak


def short_leak():
    healthy(1000)
    weights = tf.Variable(block(4))
    for _ in range(30):
        weights.assign_add(weights)
        kept.append(tf.tanh(weights))  # short_leak
    healthy(1000)


def loads_library():
    healthy(20)
    ctypes.CDLL(os.environ["LIBRARY"])
    healthy()


def second_device():
    split_the_device(512, 1024)
    for _ in range(100):
        with tf.device("GPU:0"):
            block(4)
        with tf.device("GPU:1"):
            kept.append(tf.fill([1024, 1024], 0.5))  # second_device


def pinned():
    @tf.function
    def fetch(batch):
        with tf.device("GPU:0"):
            result = tf.tanh(batch)
        with tf.device("CPU:0"):
            return tf.identity(result)

    batch = block(1)
    for _ in range(200):
        kept.append(fetch(batch))  # pinned


def full():
    split_the_device(256)
    kept.extend([tf.fill([8192, 1024], 0.5) for _ in range(7)])  # full
    block(48)


def fragmented():
    split_the_device(256)
    kept.extend([block(16) for _ in range(15)])
    del kept[::2]
    block(64)


def recovers():
    split_the_device(256)
    with contextlib.suppress(tf.errors.ResourceExhaustedError):
        block(512)
    healthy()


globals()[sys.argv[1]]()
