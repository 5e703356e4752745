"""Runs a script that was written for TensorFlow 2 on TensorFlow 1 as well."""

import runpy
import sys

import tensorflow as tf

tf.compat.v1.enable_v2_behavior()
if tf.__version__.startswith("1."):
    sys.modules["tensorflow"] = tf.compat.v2
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
