"""Runs out of GPU memory in its first step, at an op that is not the one to blame."""

import tensorflow as tf

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("GPU")[0],
    [tf.config.LogicalDeviceConfiguration(memory_limit=1024)],
)

with tf.device("GPU:0"):
    embeddings = tf.Variable(tf.fill([32768, 1024], 0.5))
    feature_bank = [tf.fill([16384, 1024], float(layer)) for layer in range(12)]  # culprit
    batch = tf.fill([16384, 1024], 0.5)
    hidden = tf.tanh(batch)
    scores = tf.sigmoid(hidden)
print(scores.shape)
