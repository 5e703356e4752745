"""Runs cells in IPython: `notebook.py NAMES`, under the file names of ipython or of ipykernel."""

import os
import sys
import zlib

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell


class KernelCompiler(CachingCompiler):
    def get_code_name(self, raw_code, *_):
        return f"/tmp/ipykernel_{os.getpid()}/{zlib.crc32(raw_code.encode())}.py"


compiler = KernelCompiler if sys.argv[1] == "ipykernel" else CachingCompiler
shell = InteractiveShell.instance(compiler_class=compiler)
cells = [
    "import tensorflow as tf\nkept = []",
    "def step():\n    kept.append(tf.ones([256, 256]) + 1)\n    return 'hunter2'",
    *["tf.ones([2]) + 1\nfor _ in range(10):\n    step()\ntf.ones([2]) + 2"] * 6,
    "step();",
]
for cell in cells:
    shell.run_cell(cell, store_history=True).raise_error()
