"""Trains briefly, then evaluates for much longer."""

import argparse

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=200)
parser.add_argument(
    "--fixed", action="store_true", help="log each gradient's norm, not the gradient"
)
args = parser.parse_args()

weights = tf.Variable(tf.random.normal([256, 256]))
optimizer = tf.keras.optimizers.SGD(0.01)
gradient_log = []


@tf.function
def loss_of(batch):
    return tf.reduce_mean(tf.square(tf.matmul(batch, weights)))


@tf.function
def train(batch):
    with tf.GradientTape() as tape:
        loss = loss_of(batch)
    gradient = tape.gradient(loss, weights)
    optimizer.apply_gradients([(gradient, weights)])
    return gradient


for step in range(args.steps):
    gradient = train(tf.random.normal([32, 256]))  # culprit
    gradient_log.append(float(tf.norm(gradient)) if args.fixed else gradient)

total = 0.0
for _ in range(6000):
    total += float(loss_of(tf.random.normal([32, 256])))
print("loss", total / 6000, "after", len(gradient_log), "steps")
