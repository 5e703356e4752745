"""Runs a script whose loop counts `step`, slowly enough to attach to it in time: `paced.py SCRIPT
ARGUMENT...`. Says when the loop is under way."""

import runpy
import sys
import time

del sys.argv[0]
last_step = 0


def pace(frame, *_):
    global last_step
    step = frame.f_globals.get("step", 0)
    if step != last_step:
        last_step = step
        time.sleep(0.01)
        if step == 20:
            print("under way", flush=True)
    return pace


def find_the_script(frame, *_):
    is_script = (frame.f_code.co_filename, frame.f_code.co_name) == (sys.argv[0], "<module>")
    return pace if is_script else None


sys.settrace(find_the_script)
runpy.run_path(sys.argv[0], run_name="__main__")
