"""Small leaking and healthy programs: `more_causes.py NAME [--fixed]`. `# NAME` marks the line."""

import collections
import gc
import sys
import tempfile
import time

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv
kept = []


def functions_of_garbage():
    """TensorFlow's table of functions has each one's constants until the collector comes."""
    for _ in range(30):
        cycle = [tf.function(lambda x: x + np.random.rand(256, 256), autograph=False)]
        cycle[0](np.float64(1))
        cycle.append(cycle)


def custom_op():
    library = tf.load_op_library(sys.argv[2])
    x = tf.ones([2])
    for _ in range(200):
        library.scratch(x)  # custom_op


def named_tables():
    keys = tf.range(2000, dtype=tf.int64)
    for step in range(100):
        name = "table" if FIXED else f"table{step}"
        table = tf.raw_ops.MutableHashTableV2(
            key_dtype=tf.int64, value_dtype=tf.int64, shared_name=name
        )
        tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=keys, values=keys)  # named_tables


def py_function_per_pass():
    def add(x, noise):
        return x + noise.sum()

    data = tf.data.Dataset.from_tensor_slices([1.0, 2.0])
    current = {}
    once = data.map(lambda x: tf.py_function(lambda y: add(y, current["noise"]), [x], tf.float32))
    for _ in range(40):
        noise = current["noise"] = np.ones(100_000, np.float32)
        tf.reduce_sum(tf.ones([2]))
        wrapped = lambda y, noise=noise: add(y, noise)  # noqa: E731
        if FIXED:
            list(once)
        else:
            with tf.compat.v1.get_default_graph().as_default():
                tf.numpy_function(wrapped, [1.0], tf.float32)


def parallel_map_into_cache():
    images = tf.data.Dataset.range(10**9).map(
        lambda i: tf.fill([64, 64], tf.cast(i, tf.float32)), 2
    )
    images = images if FIXED else images.cache()  # parallel_map_into_cache
    batches = iter(images.batch(4))
    for _ in range(600):
        next(batches)


def batches_kept():
    batches = iter(tf.data.Dataset.from_tensors(tf.ones([64, 64])).repeat().batch(4).prefetch(2))
    while len(kept) < 200:
        batch = next(batches)  # batches_kept
        kept.append(float(tf.reduce_sum(batch)) if FIXED else batch)


def epochs_with_no_call_of_their_own():
    x = tf.ones([8])
    for _ in range(12):
        kept.append(np.ones(1 if FIXED else 100_000))  # epochs_with_no_call_of_their_own
        for _ in range(30):
            x = x * 1.0


def small_leak_in_churn():
    for step in range(2000):
        tf.reduce_sum(tf.fill([512, 1024], 1.0))
        kept.append(None if FIXED else bytes(2000) + b"%d" % step)  # small_leak_in_churn


def keras_callback_keeps_arrays():
    class Keep(tf.keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            kept.append(np.ones(1 if FIXED else 100_000))  # keras_callback_keeps_arrays

    model = tf.keras.Sequential([tf.keras.layers.Input((4,)), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(np.ones((64, 4)), np.ones(64), batch_size=4, epochs=15, verbose=0, callbacks=[Keep()])


def callback_keeps_predictions():
    class Keep(tf.keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            self.outputs = []

        def on_epoch_end(self, epoch, logs=None):
            output = self.model.predict(rows, verbose=0)  # callback_keeps_predictions
            self.outputs.append(output.mean() if FIXED else output)

    rows = np.ones((64, 4096), np.float32)
    model = tf.keras.Sequential([tf.keras.layers.Input((4096,)), tf.keras.layers.Rescaling(2)])
    model.add(tf.keras.layers.PReLU())
    model.compile("sgd", "mse")
    model.fit(rows, rows, epochs=8, verbose=0, callbacks=[Keep()])


def graph_local_to_a_function():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        total = tf.reduce_sum(tf.ones([4]))
        for _ in range(60):
            if not FIXED:
                total = tf.reduce_sum(tf.constant(np.ones(20_000)))  # graph_local_to_a_function
            session.run(total)


def ops_run_on_another_line():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        rows = np.ones((256, 64), np.float32)
        total = tf.reduce_sum(rows)
        for _ in range(40):
            if not FIXED:
                total = tf.reduce_sum(rows * tf.random.uniform([]))  # ops_run_on_another_line
            session.run(total)


def fused_map_and_batch():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([64, 64]), 2).batch(4)
    batches = iter(noise if FIXED else noise.cache())  # fused_map_and_batch
    for _ in range(200):
        next(batches)


def buckets_cached_to_the_end():
    texts = tf.data.Dataset.range(10**9).map(lambda i: tf.ones([i % 50 + 1, 128]))
    buckets = texts.bucket_by_sequence_length(lambda text: tf.shape(text)[0], [20], [4, 4])
    buckets = buckets if FIXED else buckets.cache()  # buckets_cached_to_the_end
    for _ in buckets.take(200):
        pass


def parallel_batches_cached_to_the_end():
    noise = (
        tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([64, 64])).batch(4, False, 2)
    )
    noise = noise if FIXED else noise.cache()  # parallel_batches_cached_to_the_end
    for _ in noise.take(200):
        pass


def session_per_pass():
    with tf.Graph().as_default():
        initializer = tf.compat.v1.get_variable("weights", [256, 256]).initializer
        for _ in range(150):
            session = tf.compat.v1.Session()
            session.run(initializer)  # session_per_pass
            if FIXED:
                session.close()
            else:
                kept.append(session)


def variables_with_new_names():
    scratch = tf.Variable(0.0)
    for step in range(1000):
        if FIXED:
            scratch.assign(1.0)
        else:
            scratch = tf.Variable(1.0, name=f"scratch{step}")  # variables_with_new_names


def keras_saves():
    model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.train_on_batch(np.ones((4, 8)), np.ones((4, 1)))
    checkpoint = tf.train.Checkpoint(model=model)
    with tempfile.TemporaryDirectory() as folder:
        for step in range(100):
            for number in range(0 if step or FIXED else 1000):  # Start-up fills the same cache.
                tf.strings.regex_replace("text", str(number), "")
            if FIXED:
                checkpoint.write(f"{folder}/model")
            else:
                model.save(f"{folder}/model.keras")  # keras_saves


def metric_per_pass():
    labels = tf.ones([8])
    for _ in range(150):
        if FIXED:
            tf.keras.backend.clear_session(free_memory=False)
        tf.keras.metrics.AUC()(labels, labels)  # metric_per_pass


def optimizer_per_pass():
    model = tf.keras.Sequential([tf.keras.Input((8,)), *map(tf.keras.layers.Dense, (8, 8, 1))])
    for step in range(16):
        if step == 0 or not FIXED:
            model.compile("adam", "mse")
        model.train_on_batch(np.ones((4, 8)), np.ones((4, 1)))  # optimizer_per_pass


def training_step_retraced():
    weights = tf.Variable(tf.ones([8]))
    optimizer = tf.keras.optimizers.Adam()

    @tf.function
    def update(reward):
        optimizer.apply_gradients([(weights * reward, weights)])

    for step in range(30):
        update(tf.constant(step * 1.0) if FIXED else step * 1.0)  # training_step_retraced


def stacks_of_each_length():
    row = tf.ones([8])
    for step in range(100):
        tf.stack([row] * (100 if FIXED else step + 2))  # stacks_of_each_length


def dataset_reduced():
    def count(dataset):
        return dataset.reduce(0, lambda total, _: total + 1)  # dataset_reduced

    counter = tf.function(count) if FIXED else count
    dataset = tf.data.Dataset.range(9)
    for _ in range(100):
        counter(dataset)


def custom_gradient_per_trace():
    @tf.custom_gradient
    def scaled(x):
        return x * np.ones((128, 128), np.float32), tf.identity  # custom_gradient_per_trace

    once = tf.function(lambda x: scaled(x))
    for _ in range(100):
        (once if FIXED else tf.function(lambda x: scaled(x)))(tf.ones([128, 128]))


def model_loaded_per_request():
    model = tf.Module()
    model.weights = tf.Variable(tf.ones([256, 256]))
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(model, folder)
        loaded = tf.saved_model.load(folder)
        for _ in range(60):
            if FIXED:
                tf.train.Checkpoint(loaded).read(f"{folder}/variables/variables").expect_partial()
            else:
                kept.append(tf.saved_model.load(folder))  # model_loaded_per_request


def ever_larger_products():
    for step in range(1, 80):
        rows = tf.ones([4800 if FIXED else 60 * step, 16])
        tf.reduce_sum(tf.matmul(rows, rows, transpose_b=True))


def shuffle_read_to_the_end():
    noise = tf.data.Dataset.range(4000).map(lambda _: tf.random.uniform([128, 128]))
    for _ in noise.shuffle(1000).batch(8):
        pass


def kept_from_deep_prefetch():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([128, 128]))
    first = noise.batch(4).prefetch(40).take(60)  # Each epoch throws a full buffer away.
    for _ in range(2):
        for element in first:  # kept_from_deep_prefetch
            time.sleep(0.02)
            kept.append(element)


def kept_from_a_shuffle_read_anew():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([256, 256]))
    shuffled = noise.shuffle(300)
    for _ in range(12):
        elements = iter(shuffled)
        for _ in range(20):
            element = next(elements)  # kept_from_a_shuffle_read_anew
            kept.append(None if FIXED else element)


def kept_beside_a_shuffle():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([256, 256]))
    shuffled = noise.shuffle(300).take(240)
    for element in shuffled:  # kept_beside_a_shuffle
        time.sleep(0.01)
        kept.append(element)


def prefetching_iterators_kept():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([256, 256]))
    ahead = noise.prefetch(16)  # prefetching_iterators_kept
    for _ in range(30):
        elements = iter(ahead)
        kept.append(None if FIXED else elements)
        next(elements)
        time.sleep(0.03)


def iterators_kept():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([256, 256]))
    shuffled = noise.shuffle(21)
    for _ in range(31):
        kept.append(iter(shuffled))
        next(kept[-1])


def iterator_in_a_list():
    noise = tf.data.Dataset.range(10**9).map(lambda _: tf.random.uniform([512, 512]))
    kept.append(iter(noise.prefetch(64)))  # iterator_in_a_list
    for _ in range(200):
        next(kept[0])
        time.sleep(0.01)


def replay_buffer():
    buffer = collections.deque(maxlen=200)
    for _ in range(1000):
        buffer.append(tf.random.normal([256, 256]))  # replay_buffer


def flushed_every_fifty():
    for step in range(420):
        if step % 50 == 0:
            kept.clear()
        kept.append(tf.random.normal([128, 256]))


def cycles_in_a_function():
    class Node:
        pass

    for _ in range(100):
        node = Node()
        node.data, node.me = tf.random.normal([512, 512]), node  # cycles_in_a_function
        kept.extend([] for _ in range(800))
        del kept[:-800]


def cycles_behind_a_short_buffer():
    recent = collections.deque(maxlen=30)
    for _ in range(300):
        node = {"data": tf.random.normal([512, 512])}
        node["me"] = node
        recent.append(node)
        kept[:] = [[] for _ in range(100)]


def cycles_with_the_collector_off():
    gc.disable()
    for _ in range(100):
        node = {"data": tf.random.normal([256, 512])}
        node["me"] = node


def strings_kept():
    for step in range(200):
        text = tf.io.serialize_tensor(tf.fill([100, 200], step))  # strings_kept
        kept.append(len(text.numpy()) if FIXED else text)


globals()[sys.argv[1]]()
