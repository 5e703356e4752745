"""Decodes one PNG per step; the decoding ops are created inside the loop."""

import argparse
import os
import tempfile

import tensorflow.compat.v1 as tf

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--fixed", action="store_true")
args = parser.parse_args()
tf.disable_eager_execution()


def load(path):
    return tf.cast(tf.io.decode_png(tf.io.read_file(path), channels=1), tf.float32) / 255.0


folder = tempfile.TemporaryDirectory()
path = os.path.join(folder.name, "grey.png")
name = tf.placeholder(tf.string)
shared_image = load(name)

with tf.Session() as session:
    session.run(tf.io.write_file(path, tf.image.encode_png(tf.zeros([256, 256, 1], tf.uint8))))
    for step in range(args.steps):
        if args.fixed:
            session.run(shared_image, {name: path})
        else:
            session.run(load(path))  # culprit
