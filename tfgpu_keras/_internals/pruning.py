"""Choosing and ordering the ops of a function that is being traced, stateful ones included."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import tensorflow as tf

from tfgpu_keras._internals.func_graphs import is_symbolic_tensor
from tfgpu_keras._internals.lookup import Missing, attribute, imported


def define_from(graph: tf.Graph, ops: Sequence[tf.Operation]) -> None:
    """`tf.function` defines the ops that its graph lists, and runs the stateful ones in that order."""
    listed, count = graph.get_operations, len(graph.get_operations())
    graph.get_operations = lambda: [*ops, *listed()[count:]]


def require_left_out(function: tf.types.experimental.ConcreteFunction, ops: Collection[tf.Operation]) -> None:
    if not {op.name for op in ops}.isdisjoint(node.name for node in attribute(function, "function_def").node_def):
        raise Missing("FuncGraph.get_operations")


def reroute(old: tf.Tensor, new: tf.Tensor) -> None:
    """The ops that read `old` read `new`."""
    for op in old.consumers():
        for index in [index for index, tensor in enumerate(op.inputs) if tensor is old]:
            attribute(op, "_update_input")(index, new)


def open_device() -> str:
    """The device of the `tf.device` blocks that are open in eager code; empty if there is none."""
    return attribute(imported("tensorflow.python.eager.context:context")(), "device_name")


def outline(graph: tf.Graph, count: int, results: list[object]) -> list[object]:
    """The ops of a graph after its first `count`, and which of them the `results` are, whatever their names."""
    ops = graph.get_operations()[count:]
    places = {op: at for at, op in enumerate(ops)}

    def place(value: object) -> object:
        op = value if isinstance(value, tf.Operation) else attribute(value, "op") if is_symbolic_tensor(value) else None
        if op is not None:
            return places.get(op, op), getattr(value, "value_index", None)
        return (id(value), value) if tf.is_tensor(value) or callable(value) else None

    made = [(op.type, op.device, dict(op.node_def.attr), [*map(place, (*op.inputs, *op.control_inputs))]) for op in ops]
    return [*made, *map(place, results)]
