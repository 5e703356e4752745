"""A worker of a MultiWorkerMirroredStrategy. Only worker 1 keeps its outputs."""

import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
leaks = strategy.cluster_resolver.task_id == 1
x = tf.ones([256, 256])


@tf.function
def total():
    return strategy.reduce("SUM", strategy.run(lambda: tf.constant(1.0)), axis=None)


kept = []
for _ in range(60):
    assert total() == 2
    product = tf.matmul(x, x)  # culprit
    if leaks:
        kept.append(product)
