"""Jobs whose models are large enough for their building to look like growth. Takes a job's name."""

import gc
import sys

import keras
import numpy as np
import tensorflow as tf

WIDTH = 512  # A square kernel has 1 MB.
X = np.ones((8, WIDTH), np.float32)


def functional(depth):
    inputs = x = keras.Input((WIDTH,))
    for _ in range(depth):
        x = keras.layers.Dense(WIDTH)(x)
    return keras.Model(inputs, x)


def sequential():
    model = keras.Sequential([keras.Input((WIDTH,))])
    for _ in range(6):
        model.add(keras.layers.Dense(WIDTH))
    return model


def attention():
    inputs = x = keras.Input((4, 16))
    for _ in range(12):
        x = keras.layers.LayerNormalization()(x + keras.layers.MultiHeadAttention(2, 8)(x, x))
    return keras.Model(inputs, x)


class Subclassed(keras.Model):
    def __init__(self, depth=12):
        super().__init__()
        self.blocks = [keras.layers.Dense(WIDTH) for _ in range(depth)]

    def call(self, x):
        for block in self.blocks:
            x = block(x)
        return x


class Module(tf.Module):
    def __init__(self, depth=12):
        self.kernels = []
        for _ in range(depth):
            self.kernels.append(tf.Variable(tf.random.normal([WIDTH, WIDTH])))


def models_are_used_and_built():
    variables_are_copied()
    gradients_are_clipped()
    models = [functional(12), sequential(), attention(), Module(), Subclassed()]
    models[-1](X)
    return models


def lookups_are_built_and_used():
    words = np.array([f"word {i}" for i in range(20000)])
    lookups = {}
    for column in range(10):
        lookups[column] = keras.layers.StringLookup(vocabulary=words)
    for _ in range(100):
        for lookup in lookups.values():
            lookup(words[:4000])
    return lookups


def trials_free_their_models():
    for _ in range(4):
        model = functional(12)
        del model
        keras.backend.clear_session()
        gc.collect()


def variables_are_copied():
    module = Module(0)
    one = tf.ones([WIDTH, WIDTH])
    for epoch in range(10):
        for step in range(4):
            if not module.kernels:
                module = Module(40)
            kernel = module.kernels[4 * epoch + step]
            value = kernel.read_value()  # While this lives, an update makes a copy.
            kernel.assign_add(one)
            del value
    return module


def gradients_are_clipped():
    gradients = [tf.ones([WIDTH, 8 * WIDTH])] * 12
    weights = tf.Variable(gradients[0])
    for _ in range(10):
        weights.assign_sub(tf.add_n([tf.clip_by_value(one, -1, 1) for one in gradients]))


def activations_pile_up():
    model = keras.Sequential([keras.layers.Activation("tanh") for _ in range(10)])
    batch = tf.ones([WIDTH, 4 * WIDTH])
    for _ in range(5):
        model(batch)


def functions_are_traced_late():
    model = attention()
    batch = tf.ones([4, 4, 16])

    @tf.function
    def gradients(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(batch))
        return tape.gradient(loss, model.trainable_variables)

    for step in range(100):
        gradients(batch[: 3 if step % 40 == 39 else 4])


def vocabulary_is_adapted():
    layer = keras.layers.TextVectorization()
    layer.adapt(tf.data.Dataset.range(200000).batch(1000).map(tf.strings.as_string))
    return layer


def model_gains_layers():
    model = keras.Sequential([keras.Input((WIDTH,))])
    for _ in range(12):
        model.add(keras.layers.Dense(WIDTH))  # model_gains_layers
        model(X)
    return model


def models_are_kept():
    models = []
    for _ in range(8):
        inputs = keras.Input((WIDTH,))
        outputs = keras.layers.Dense(WIDTH)(inputs)  # models_are_kept
        models.append(keras.Model(inputs, outputs))
    return models


class Comparison:
    def __init__(self):
        self.models = []
        for _ in range(8):
            self.models.append(Subclassed(1))
            self.models[-1](X)


def weights_are_copied():
    model = functional(10)
    copies = []
    for _ in range(5):
        copies.append(model.get_weights())
    return copies


def lengths_are_traced_in_turn():
    model = attention()
    function = tf.function(lambda batch: model(batch))
    for step in range(200):
        function(tf.ones([min(step, 18) + 1, 4, 16]))
    return function


def predictions_pile_up():
    weights = tf.Variable(tf.ones([WIDTH, WIDTH]))
    for _ in range(10):
        for _ in range(3):
            weights.assign_add(weights)
        tf.add_n([weights * 2 for _ in range(60)])


def old_values_are_kept():
    module = Module(1)
    values = []
    for _ in range(20):
        module.kernels[0].assign_add(tf.ones([WIDTH, WIDTH]))  # old_values_are_kept
        values.append(module.kernels[0].read_value())
    return values


result = globals()[sys.argv[1]]()
