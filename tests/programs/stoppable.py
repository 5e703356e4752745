"""Jobs that a careless stop would harm. Usage: stoppable.py SCENARIO; it writes where it is run."""

import atexit
import concurrent.futures
import ctypes
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

kept = []
mark = getattr(ctypes.CDLL(None), "tfleak_step", lambda name: None)


def tensorflow():
    import tensorflow as tf

    return tf


def note(text):
    with open("notes", "a") as notes:
        print(text, file=notes)


def marked_loop(steps=10**9):
    try:
        for _ in range(steps):
            mark(None)
            kept.append(bytearray(200_000))
    finally:
        note("cleaned up")
    return steps


def train_and_save():
    """Writes a log, records and a checkpoint, slowly, and has a bare `except` in its loop."""
    tf = tensorflow()
    weight = tf.Variable(0.0)
    with open("log", "w") as log, tf.io.TFRecordWriter("records") as records:
        try:
            while True:  # trains
                try:
                    weight.assign_add(1.0)
                    print("step", file=log)
                    records.write(b"step")
                except:  # noqa: E722
                    note("swallowed")
        finally:
            time.sleep(2.5)
            tf.train.Checkpoint(weight=weight).write("checkpoint")
            note(int(weight.numpy()))


def loop_on_thread():
    thread = threading.Thread(target=train_and_save, daemon=True)
    thread.start()
    thread.join()
    note("went on")


def background_save():
    tf = tensorflow()
    model = tf.keras.Sequential(
        [tf.keras.Input([8]), *(tf.keras.layers.Dense(8) for _ in range(30))]
    )
    stopped = threading.Event()

    def save():
        stopped.wait()
        time.sleep(2.1)
        model.save("model.keras")

    threading.Thread(target=save).start()
    try:
        while True:
            tf.add(1.0, 2.0)
    finally:
        stopped.set()


def rewritten_file(epochs="1000"):
    """The epoch's first op comes only when the file is open."""
    import h5py

    tf = tensorflow()
    tensors = [tf.ones([4])] * 30
    for epoch in range(int(epochs)):  # epochs
        with h5py.File("weights.h5", "w") as file:
            for index, tensor in enumerate(tensors):  # tensors
                file[str(index)] = (tensor + 1.0).numpy()
        note(epoch)


def few_epochs():
    tf = tensorflow()
    weight = tf.Variable(0.0)
    with open("log", "w") as log:
        for _ in range(3):
            for _ in range(10**9):  # batches
                weight.assign_add(1.0)
                print("step", file=log)


def load_then_train():
    tf = tensorflow()
    data = []
    for _ in range(100):  # loads
        data.append(tf.ones([4]))
    while True:  # leaks
        kept.append(tf.ones([256, 256]) + 1.0)


def keras_fit():
    tf = tensorflow()
    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    count = tf.keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: note("batch"))
    model.fit(tf.ones([90, 2]), tf.ones([90]), 1, epochs=10**6, verbose=0, callbacks=[count])


def multiply(steps):
    tf = tensorflow()
    for _ in range(steps):
        tf.multiply(2.0, 3.0)


def tensorflow_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(multiply, [10**9] * 2)
    note("went on")


def pool(method):
    with multiprocessing.get_context(method).Pool(2) as workers:
        workers.map(marked_loop, [10**9] * 4)
    note("went on")


def executor():
    with concurrent.futures.ProcessPoolExecutor(2) as workers:
        concurrent.futures.wait([workers.submit(marked_loop) for _ in range(4)])
    note("went on")


def marks_on_threads():
    threads = [threading.Thread(target=marked_loop) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    note("went on")


def slow_child():
    threading.Thread(target=lambda: (time.sleep(0.6), note("saved"))).start()
    marked_loop(1000)


def parent(scenario="slow_child"):
    try:
        subprocess.run([sys.executable, __file__, scenario], check=False)
        note("went on")
    finally:
        note("parent cleaned up")


def system():
    os.system(f"{sys.executable} {__file__} slow_child; echo went on >> notes")
    note("went on")


def endless_child():
    context = multiprocessing.get_context("fork")
    ready = context.Event()
    context.Process(target=lambda: (ready.set(), time.sleep(1000))).start()
    ready.wait()
    marked_loop()


def swallow():
    for _ in range(100):
        try:
            mark(None)
            time.sleep(0)
        except:  # noqa: E722
            pass
    note("finished")


def save_on_interrupt():
    try:
        marked_loop()
    except KeyboardInterrupt:
        note("saved")
        raise


def task_that_returns():
    def task():
        try:
            marked_loop()
        except KeyboardInterrupt:
            return

    thread = threading.Thread(target=task)
    thread.start()
    thread.join()
    note("went on")


def failing_clean_up():
    try:
        marked_loop()
    finally:
        Path("missing").read_text()


def traced():
    def tracer(*_):
        return None

    sys.settrace(tracer)
    atexit.register(lambda: note(sys.gettrace() is tracer))
    marked_loop()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
