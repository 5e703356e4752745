"""Counts the words of large documents, handing them to worker threads in turn."""

import argparse
import concurrent.futures
import ctypes

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=12)
parser.add_argument(
    "--fixed", action="store_true", help="make all threads share malloc's existing arenas"
)
args = parser.parse_args()

M_ARENA_MAX = -8
if args.fixed:
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)

words = ["a-rather-long-identifier-number-%06d" % index for index in range(200000)]
document = tf.constant([" ".join(words)])
workers = [concurrent.futures.ThreadPoolExecutor(1) for _ in range(12)]


def count_words(text):
    tokens = tf.strings.split(text).values  # culprit
    return int(tf.size(tokens))


for step in range(args.steps):
    count = workers[step % len(workers)].submit(count_words, document).result()

print("words", count)
