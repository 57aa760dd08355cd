"""The tables agree with the installed TensorFlow, Keras and runtime."""

import importlib
import inspect
from functools import reduce

import keras
import pytest
import tensorflow as tf

from codemods.symbols import canonical, lookup
from codemods.symbols.changed_arguments import ARGUMENTS, EXPRESSIONS, TEMPLATES
from codemods.symbols.keras_names import KERAS_MOVED, keras_roots
from codemods.symbols.listing import tf1_names, tf1_row, tf2_row
from codemods.symbols.runtime_names import RUNTIME, WHEN_NEEDED
from scripts import list_tensorflow, supported_table

SYMBOLS = [lookup(name) for name in tf1_names()]
PLAIN = [symbol for symbol in SYMBOLS if symbol.tf2 and not symbol.name.startswith(("tf.keras", "tf.python."))]


def resolve(root, dotted):
    return reduce(getattr, dotted.split(".")[1:], root)


def from_runtime(name):
    first = name.partition(".")[0]
    package = "tfgpu_keras.runtime"
    root = getattr(importlib.import_module(package), first, None) or importlib.import_module(f"{package}.{first}")
    return resolve(root, name)


def test_every_tf1_symbol_has_a_rewrite_or_a_reason():
    special = ("module", "structural")
    silent = [
        symbol.name
        for symbol in SYMBOLS
        if symbol.kind not in special and not (symbol.tf2 or symbol.runtime or symbol.template or symbol.expression)
        if symbol.name not in symbol.reason
    ]
    assert silent == ["tf.ConfigProto", "tf.GPUOptions"]


def test_every_entry_is_a_canonical_name_and_takes_effect():
    for table in (ARGUMENTS, TEMPLATES, EXPRESSIONS, RUNTIME, WHEN_NEEDED):
        assert [key for key in table if canonical(f"tensorflow.{key}") != f"tf.{key}" or not tf1_row(f"tf.{key}")] == []
        assert [key for key in table if lookup(f"tf.{key}").kind == "unsupported"] == []


def test_tf2_still_has_the_listed_parameters_and_defaults():
    wrong = []
    for symbol in PLAIN:
        for name in symbol.tf2:
            real, row = resolve(tf, name), tf2_row(name)
            listed = [key if default is None else f"{key}={default}" for key, default in row.defaults.items()]
            if row.sort != "value" and list_tensorflow.parameters(real).split() != listed:
                wrong.append(name)
    assert wrong == []


def test_argument_changes_name_real_parameters():
    wrong = []
    for symbol in PLAIN:
        new = tf2_row(symbol.tf2[0]).defaults
        for word in symbol.changes:
            old, _, renamed = word.lstrip("-").partition("=")[0].partition(">")
            if (renamed and renamed not in new) or old not in (new if "=" in word else symbol.defaults):
                wrong.append((symbol.name, word))
    assert wrong == []


def test_no_default_changes_unnoticed():
    """Each of these was checked to mean what TF1's default did."""
    same = {"None", "0", "0.0", "False", "-1", "tf.int32", "tf.int64", "'NHWC'", "'NWC'", "[1,1,1,1]", "[1,1,1,1,1]"}
    changed = []
    for symbol in PLAIN:
        renames = dict(word.split(">") for word in symbol.changes if ">" in word)
        supplied = [word.partition("=")[0] for word in symbol.changes if "=" in word]
        for name, old in symbol.defaults.items():
            new = tf2_row(symbol.tf2[0]).defaults.get(renames.get(name, name))
            unset = "None" in (old, new) and {old, new} <= same
            if None not in (old, new) and old != new and name not in ("name", *supplied) and not unset:
                changed.append((symbol.name, name, old, new))
    assert changed == [("tf.image.crop_and_resize", "extrapolation_value", "0", "0.0")]


def test_the_runtime_has_each_name_with_tf1s_parameters():
    wrong = []
    for symbol in (symbol for symbol in SYMBOLS if symbol.runtime and not symbol.runtime.startswith("flags.")):
        real = from_runtime(symbol.runtime)
        if symbol.kind == "value" or not symbol.params or symbol.params[0] == "_sentinel":
            continue
        parameters = inspect.signature(real).parameters.values()
        names = [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        is_open = any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters)
        expected = list(symbol.params[: len(names)] if is_open else symbol.params)
        if names[: len(symbol.params)] != expected:
            wrong.append((symbol.name, *expected[len(names) :]))
    assert wrong == [
        ("tf.contrib.layers.convolution", "conv_dims"),
        ("tf.contrib.rnn.CoupledInputForgetGateLSTMCell", "layer_norm", "norm_gain", "norm_shift"),
        ("tf.summary.FileWriter", "session"),
    ]


def test_keras_has_what_the_tables_say():
    for name in KERAS_MOVED.values():
        for root in keras_roots(name):
            assert resolve(keras if root == "keras" else tf.keras, name.removeprefix("tf."))
        assert keras_roots(name)
    assert keras_roots("tf.keras.backend.mean") == ("tensorflow.keras",)
    assert not hasattr(keras.backend, "mean")


@pytest.mark.parametrize(
    ("dotted", "name", "kind"),
    [
        ("tensorflow.compat.v1.nn.relu", "tf.nn.relu", "op"),
        ("tensorflow.python.framework.ops.reset_default_graph", "tf.reset_default_graph", "structural"),
        ("tensorflow.contrib.slim.conv2d", "tf.contrib.layers.conv2d", "layer"),
        ("tensorflow.contrib.layers.python.layers.batch_norm", "tf.contrib.layers.batch_norm", "layer"),
        ("tensorflow.contrib.rnn.GRUCell", "tf.nn.rnn_cell.GRUCell", "cell"),
        ("tensorflow.random.normal", "tf.random_normal", "random"),
        ("tensorflow.app.flags.DEFINE_string", "tf.flags.DEFINE_string", "host"),
        ("tensorflow.estimator.Estimator", "tf.estimator.Estimator", "unsupported"),
        ("keras.layers.core.Dense", "tf.keras.layers.Dense", "keras"),
    ],
)
def test_one_name_for_each_symbol(dotted, name, kind):
    assert (canonical(dotted), lookup(name).kind) == (name, kind)


def test_other_packages_and_unknown_names():
    assert [canonical(name) for name in ("tensorflow_hub.Module", "keras_cv", "tf.Session")] == [None] * 3
    assert lookup(canonical("tensorflow.pack")) is None


def test_the_supported_page_is_current():
    assert supported_table.PAGE.read_text("utf-8") == supported_table.render(), "run: python -m scripts.supported_table"
