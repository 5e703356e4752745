"""Loses 1 MiB an iteration on one device, and none on another. Usage: device_pool.py LIBRARY"""

import sys

import tensorflow as tf

ops = tf.load_op_library(sys.argv[1])
for _ in range(60):
    ops.take_from_pool(pool="GPU_0_bfc", keep=False)
    ops.take_from_pool(pool="GPU_1_bfc", keep=True)  # culprit
