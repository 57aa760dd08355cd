"""Print the names and signatures of the TensorFlow that runs this script. It needs Python 3.7 or later.

    PYTHON_WITH_TF_1_15 scripts/list_tensorflow.py > codemods/symbols/tf1.tsv
    python scripts/list_tensorflow.py > codemods/symbols/tf2.tsv

A row is one object: its names (the preferred one first), its sort, and its parameters with their defaults.
The sorts are module, class, function, value and, in TF2, fork: a callable that is not its compat.v1 namesake.
"""

from __future__ import annotations

import enum
import importlib
import inspect
import re
import types
import warnings
from collections.abc import Iterator
from functools import reduce
from typing import Any

import tensorflow as tf
from tensorflow.python.util import tf_decorator

IS_TF1 = tf.__version__.startswith("1.")
DUNDERS = ("__version__", "__git_version__", "__compiler_version__")
HIDDEN = re.compile(
    r".*\.(absolute_import|division|print_function)$|tf\.(python|core|tools|compiler|examples|dtensor|security|pywrap_\w+)$"
)
CLOSED = re.compile(r"tf\.(compat\.v[12]|raw_ops|experimental\.(numpy|dtensor)|(app\.)?flags\.\w+|optimizers)$")
KERAS_ALIASES = ("tf.keras", "tf.losses", "tf.metrics", "tf.initializers")
OPEN_CONTRIB = re.compile(
    r"tf\.contrib\.(layers|slim|slim\.losses|rnn|framework|framework\.nest|seq2seq|legacy_seq2seq|losses|metrics|data"
    r"|nn|crf|learn|learn\.preprocessing|slim\.metrics|signal|lookup|opt|distributions|image|util)$"
)
OPEN_CLASSES = re.compile(r"tf\.(GraphKeys|losses\.Reduction|image\.ResizeMethod|data\.(Dataset|Iterator)|Summary)$")
INTERNAL = str.split("""client.session framework.constant_op framework.dtypes framework.errors framework.errors_impl
    framework.graph_util framework.ops framework.random_seed framework.sparse_tensor
    framework.tensor_shape layers.convolutional layers.core layers.normalization layers.pooling
    ops.array_ops ops.check_ops ops.clip_ops ops.control_flow_ops ops.embedding_ops ops.functional_ops
    ops.gradients ops.init_ops ops.linalg_ops ops.math_ops ops.nn ops.nn_impl ops.nn_ops ops.random_ops
    ops.rnn ops.rnn_cell ops.rnn_cell_impl ops.sparse_ops ops.state_ops ops.tensor_array_ops
    ops.variable_scope ops.variables platform.app platform.gfile platform.tf_logging training.adam
    training.moving_averages training.saver training.training_util util.nest
    framework.tensor_util layers.base layers.layers lib.io.file_io ops.ctc_ops ops.custom_gradient ops.data_flow_ops
    ops.gen_array_ops ops.gen_math_ops ops.gen_nn_ops ops.gradients_impl ops.image_ops ops.io_ops ops.logging_ops
    ops.lookup_ops ops.losses.losses ops.metrics ops.parsing_ops ops.script_ops ops.special_math_ops ops.standard_ops
    ops.string_ops ops.template summary.summary training.checkpoint_utils training.gradient_descent training.momentum
    training.optimizer training.rmsprop training.training util.compat eager.context""")
PREFERRED = ("tf.gfile.GFile", "tf.image.resize_images", "tf.python_io.tf_record_iterator", "tf.stop_gradient")


def members(owner: Any, prefix: str, above: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
    for attribute in sorted(dir(owner)):
        name = f"{prefix}.{attribute}"
        if HIDDEN.match(name) or (attribute.startswith("_") and not (prefix == "tf" and attribute in DUNDERS)):
            continue
        value = getattr(owner, attribute)
        is_module = isinstance(value, types.ModuleType)
        if prefix.startswith("tf.keras") and not is_module:
            continue
        if inspect.isclass(owner) and not _is_static(owner, attribute):
            continue
        yield name, value
        if _opens(name, value) and not any(value is outer for outer in above):
            yield from members(value, name, (*above, owner))


def _is_static(owner: type, attribute: str) -> bool:
    return (
        attribute.isupper()
        or attribute == "Value"
        or isinstance(inspect.getattr_static(owner, attribute), staticmethod)
    )


def _opens(name: str, value: Any) -> bool:
    if not isinstance(value, types.ModuleType):
        return bool(OPEN_CLASSES.match(name))
    if name.startswith("tf.contrib."):
        return bool(OPEN_CONTRIB.match(name))
    if not name.endswith(("flags", "contrib")) and not re.search(
        r"\b_?api\b", value.__name__ + str(getattr(value, "__file__", ""))
    ):
        return False  # an implementation module that leaked out
    return not CLOSED.match(name) and (IS_TF1 or name not in KERAS_ALIASES)


def identity(name: str, value: Any) -> object:
    """Equal for the names of one object. Equal numbers and strings are not one object."""
    if isinstance(value, (types.ModuleType, int, str, list)):
        return name.replace("tf.app.flags", "tf.flags").replace(".slim.losses", ".losses").replace(".slim.me", ".me")
    if name.endswith(".FLAGS") or not callable(value):
        return id(value), name.rpartition(".")[2]
    return id(value if inspect.isclass(value) else tf_decorator.unwrap(value)[1])


def parameters(value: Any) -> str:
    if inspect.isclass(value) and issubclass(value, enum.Enum):
        return ""
    function = value
    if inspect.isclass(value):
        function = value.__new__ if value.__init__ is object.__init__ else value.__init__
    try:
        found = list(inspect.signature(tf_decorator.unwrap(function)[1]).parameters.values())
    except (TypeError, ValueError):
        return "*args **kwargs"
    words = []
    for each in found[inspect.isclass(value) :]:
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(each.kind.name, "")
        default = re.sub(r"<(?!\w+\.\w+: ).*", "?", repr(each.default)).replace(" ", "")
        words.append(stars + each.name + ("" if each.default is each.empty else f"={default}"))
    return " ".join(words)


def sort_of(name: str, value: Any) -> str:
    if isinstance(value, types.ModuleType):
        return "module"
    if name.endswith(".FLAGS") or not callable(value):
        return "value"
    if not IS_TF1:
        old = reduce(lambda owner, part: getattr(owner, part, None), name.split(".")[1:], tf.compat.v1)
        if old is not None and identity(name, old) != identity(name, value):
            return "fork"
    return "class" if inspect.isclass(value) else "function"


def preference(name: str) -> tuple[object, ...]:
    return name not in PREFERRED, ".python." in name, ".slim" in name, ".contrib" in name, name.count("."), len(name)


def main() -> None:
    warnings.simplefilter("ignore")
    objects: dict[object, tuple[Any, list[str]]] = {}
    for name, value in members(tf, "tf"):
        key = identity(name, value), "" if IS_TF1 else sort_of(name, value)
        objects.setdefault(key, (value, []))[1].append(name)
    for path in INTERNAL if IS_TF1 else ():
        for attribute, value in vars(importlib.import_module(f"tensorflow.python.{path}")).items():
            name = f"tf.python.{path}.{attribute}"
            if not attribute.startswith("_") and (identity(name, value), "") in objects:
                objects[identity(name, value), ""][1].append(name)
    rows = []
    for value, names in objects.values():
        names.sort(key=preference)
        sort = sort_of(names[0], value)
        signature = "" if sort in ("module", "value") else parameters(value)
        rows.append("\t".join([" ".join(name[3:] for name in names), sort, signature]).rstrip())
    print("\n".join(sorted(rows)))


if __name__ == "__main__":
    main()
