"""Leaving ops out of a function that is being traced, stateful ones included."""

from __future__ import annotations

from collections.abc import Collection

import tensorflow as tf

from tfgpu_keras._internals.lookup import Missing, attribute, imported


def leave_out(graph: tf.Graph, ops: Collection[tf.Operation]) -> None:
    """`tf.function` orders, and then defines, the ops that its graph lists."""
    listed = graph.get_operations
    graph.get_operations = lambda: [op for op in listed() if op not in ops]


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
