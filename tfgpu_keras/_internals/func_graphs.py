"""The graphs that `tf.function` traces, their tensors and their variables."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals.lookup import Missing, attribute, imported

# Before 2.13, only eager tensors had a class of their own.
is_symbolic_tensor: Callable[[object], bool] = getattr(tf, "is_symbolic_tensor", lambda value: type(value) is tf.Tensor)


def new_graph(name: str) -> tf.Graph:
    """An empty graph that can capture eager tensors and variables."""
    with tf.init_scope():
        return imported("tensorflow:__internal__.FuncGraph")(name)


def captures(graph: tf.Graph) -> dict[tf.Operation, tf.Tensor]:
    """The outer tensor that each of the graph's capturing placeholders stands for."""
    return {inner.op: outer for outer, inner in attribute(graph, "captures")}


def variables_read(graph: tf.Graph) -> Iterable[tf.Variable]:
    """The variables that the function has read so far. `graph` may be one of its branches or loops."""
    while getattr(graph, "is_control_flow_graph", False):
        graph = attribute(graph, "outer_graph")
    return attribute(graph, "_watched_variables")


def birth(variable: tf.Variable) -> int:
    """A number that is larger for each variable made later."""
    return attribute(variable.handle, "_id")


def plain_variable(value: tf.Tensor, **options: object) -> tf.Variable:
    """`tf.Variable` without the creator that `tf.function` installs, which would trace a second time."""
    return imported("tensorflow.python.ops.resource_variable_ops:ResourceVariable")(value, **options)


def exempt_from_autograph(package: str) -> None:
    """Spare AutoGraph the work of converting `package`. Where that cannot be done, tracing is only slower."""
    with contextlib.suppress(Missing):
        config = imported("tensorflow.python.autograph.core.config")
        config.CONVERSION_RULES = (attribute(config, "DoNotConvert")(package), *attribute(config, "CONVERSION_RULES"))


def with_constants(graph_def: Any, outputs: list[str], value_of: Callable[[str], object]) -> Any:
    """The ops that these need, with each variable's value in its place. TensorFlow asks a session only for those."""
    values = SimpleNamespace(
        run=lambda names: [value_of(name.removesuffix("/Read/ReadVariableOp:0")) for name in names]
    )
    return tf.compat.v1.graph_util.convert_variables_to_constants(values, graph_def, outputs)


def saved_model(meta_graphs: list[Any]) -> Any:
    """The message in a saved_model.pb."""
    message = imported("tensorflow.core.protobuf.saved_model_pb2:SavedModel")
    return message(saved_model_schema_version=1, meta_graphs=meta_graphs)
