"""Leaks whose cure follows their keeper: `keeper_causes.py NAME [--fixed]`."""

import logging
import logging.handlers
import sys
import tempfile

import h5py
import tensorflow as tf

FIXED = "--fixed" in sys.argv
if sys.argv[1] == "collective-records":  # Devices are divided before the first op.
    [cpu] = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
x = tf.ones([128, 128])


def losses_added():
    layer = tf.keras.layers.Dense(4)
    layer(x)
    for _ in range(200):
        penalty = tf.square(x)
        if not FIXED:
            layer.add_loss(penalty)


def log_records_kept():
    log = logging.getLogger("train")
    log.addHandler(logging.handlers.MemoryHandler(10**6))
    for _ in range(200):
        log.warning("%s", float(tf.reduce_sum(x)) if FIXED else x + 1)


def exceptions_kept():
    def step():
        logits = x + 1
        raise ValueError(logits.shape)

    errors = []
    for _ in range(200):
        try:
            step()
        except ValueError as error:
            errors.append(str(error) if FIXED else error)


def interpreters_kept():
    square = tf.function(lambda y: y @ y).get_concrete_function(x)
    model = tf.lite.TFLiteConverter.from_concrete_functions([square]).convert()
    interpreters = []
    for _ in range(100):
        if not (FIXED and interpreters):
            interpreters.append(tf.lite.Interpreter(model_content=model))
            interpreters[-1].allocate_tensors()
        interpreters[-1].set_tensor(0, (x + 1).numpy())
        interpreters[-1].invoke()


def profiler_running():
    with tempfile.TemporaryDirectory() as folder:
        tf.profiler.experimental.start(folder)
        for step in range(20000):
            if FIXED and step == 10:
                tf.profiler.experimental.stop()
            tf.reduce_sum(x)


def dataset_saving():
    with tempfile.TemporaryDirectory() as folder:
        for step in range(100):
            data = tf.data.Dataset.from_tensors(x)
            if not FIXED or step == 0:
                data.save(f"{folder}/{step}")


def collective_records():
    reduction = tf.distribute.ReductionToOneDevice() if FIXED else None
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], reduction)

    def replica(part):
        return tf.distribute.get_replica_context().all_reduce("sum", 2 * part)

    step = tf.function(lambda part: strategy.run(replica, (part,)))
    for _ in range(10000):
        step(x)


def files_in_memory():
    for step in range(200):
        tf.io.write_file(f"ram://samples/{step}", tf.io.serialize_tensor(x))
        if FIXED:
            tf.io.gfile.remove(f"ram://samples/{step}")


def library_tables():
    files = []
    with tempfile.TemporaryDirectory() as folder:
        for step in range(100):
            files.append(h5py.File(f"{folder}/{step}.h5", "w"))
            files[-1]["sum"] = tf.reduce_sum(x)
            if FIXED:
                files[-1].close()


globals()[sys.argv[1].replace("-", "_")]()
