"""Convolves records of varying size through a finalised graph."""

import argparse
import os
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=240)
parser.add_argument("--fixed", action="store_true")
args = parser.parse_args()
tf.disable_eager_execution()

folder = tempfile.TemporaryDirectory()
path = os.path.join(folder.name, "maps.tfrecord")
sides = np.random.RandomState(0).permutation(args.steps) % 240 + 16
with tf.io.TFRecordWriter(path) as writer:
    for side in sides:
        writer.write(np.ones((side, side, 2), "float32").tobytes())


def decode(record):
    values = tf.io.decode_raw(record, tf.float32)
    side = tf.cast(tf.round(tf.sqrt(tf.cast(tf.size(values) // 2, tf.float32))), tf.int32)
    image = tf.reshape(values, [side, side, 2])
    return tf.image.resize_with_crop_or_pad(image, 128, 128) if args.fixed else image


images = tf.data.make_one_shot_iterator(
    tf.data.TFRecordDataset(path).map(decode).batch(1)
).get_next()
kernel = tf.Variable(tf.ones([15, 15, 2, 64]))
features = tf.nn.relu(tf.nn.conv2d(images, kernel, 1, "SAME", name="wide_conv"))
scores = tf.tensordot(features, tf.Variable(tf.ones([64, 17])), 1)
initialise = tf.global_variables_initializer()
tf.get_default_graph().finalize()

with tf.Session() as session:
    session.run(initialise)
    for step in range(args.steps):
        session.run(scores)  # culprit
