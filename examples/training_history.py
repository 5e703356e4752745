"""Trains a small network, and keeps every step's predictions though it needs only the loss."""

import tensorflow as tf

inputs = tf.random.normal([256, 64])
targets = tf.random.normal([256, 256])
weights = tf.Variable(tf.zeros([64, 256]))


@tf.function
def train_step() -> tuple[tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        predictions = tf.matmul(inputs, weights)
        loss = tf.reduce_mean(tf.square(predictions - targets))
    weights.assign_sub(10 * tape.gradient(loss, weights))
    return loss, predictions


# The cure is to keep only the loss: history.append(float(train_step()[0]))
history = []
for _ in range(300):
    history.append(train_step())

print(f"loss {history[0][0]:.3f} -> {history[-1][0]:.3f}")
