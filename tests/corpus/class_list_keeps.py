"""Scores each batch with a new meter, whose list of results belongs to the class by mistake."""

import argparse

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--fixed", action="store_true", help="give each meter its own list")
args = parser.parse_args()

kernel = tf.random.normal([64, 512])


class Meter:
    results = []

    def __init__(self):
        if args.fixed:
            self.results = []

    def add(self, result):
        self.results.append(result)

    def last(self):
        return self.results[-1]["best"]


def evaluate(batch):
    logits = tf.matmul(batch, kernel)  # culprit
    inputs = batch.numpy().repeat(4, axis=1)  # culprit
    return {
        "logits": logits,
        "inputs": inputs,
        "best": tf.reduce_max(logits, axis=1).numpy().tolist(),
    }


for step in range(args.steps):
    meter = Meter()
    meter.add(evaluate(tf.random.normal([64, 64])))
print("best", max(meter.last()))
