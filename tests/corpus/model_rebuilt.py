"""Builds and initialises a Keras network in a fresh graph and session per step."""

import argparse
import gc

import tensorflow.compat.v1 as tf

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=30)
parser.add_argument("--fixed", action="store_true")
args = parser.parse_args()
tf.disable_eager_execution()


def build():
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = tf.placeholder(tf.float32, [None, 4])
        hidden = tf.keras.layers.Dense(24, activation="relu")(inputs)
        hidden = tf.keras.layers.Dropout(0.3)(hidden)
        output = tf.keras.layers.Dense(1)(hidden)
        tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(output)))
        session.run(tf.global_variables_initializer())


for step in range(args.steps):
    build()  # culprit
    if args.fixed:
        tf.keras.backend.clear_session()
        gc.collect()
