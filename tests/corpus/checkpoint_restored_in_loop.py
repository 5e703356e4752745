"""An evaluator that picks up the trainer's latest weights, and not its optimizer, before each evaluation."""

import argparse

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=400)
args = parser.parse_args()


def build():
    return tf.keras.Sequential(
        [tf.keras.Input((16,))] + [tf.keras.layers.Dense(16) for _ in range(4)]
    )


trained, optimizer = build(), tf.keras.optimizers.Adam()
optimizer.build(trained.trainable_variables)
path = tf.train.Checkpoint(model=trained, optimizer=optimizer, epoch=tf.Variable(3)).save(
    "checkpoint/model"
)

model = build()
checkpoint = tf.train.Checkpoint(model=model)
for step in range(args.steps):
    checkpoint.restore(path).expect_partial()  # culprit
    score = float(tf.reduce_sum(model(tf.ones([1, 16]))))
print("score", score)
