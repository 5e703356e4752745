"""Leaks from a file and function whose names hold markup, escape codes and bad bytes.

The argument is a folder for that file.
"""

import os
import sys
import time
from pathlib import Path

FILE = b"<img src=x onerror=alert(1)>\"'\x1b[31m\xc3\xa9\xff.py"
FUNCTION = "</script>\x1b[2Jé"
SOURCE = """def grow(kept):
    kept.append(b"x" * (100_000 + len(kept)))  # <!--<script> \x1b[2Jé
"""

path = Path(sys.argv[1]) / os.fsdecode(FILE)
path.write_text(SOURCE, encoding="utf-8")
os.utime(path, (1, 1))  # A file that is newer than the job would not be quoted.
names = {}
exec(compile(SOURCE, path, "exec"), names)
grow = names["grow"]
renamed = {key: FUNCTION for key in ("co_name", "co_qualname") if hasattr(grow.__code__, key)}
grow.__code__ = grow.__code__.replace(**renamed)

kept = []
for _ in range(300):
    grow(kept)
    time.sleep(0.005)
