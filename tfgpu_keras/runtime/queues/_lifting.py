"""Makes a function of one op of a build, and of the ops that lead to it."""

from __future__ import annotations

from collections.abc import Callable

import tensorflow as tf

from tfgpu_keras._internals.func_graphs import captures
from tfgpu_keras._internals.op_seeds import TRACING


def function_of(last: tf.Operation) -> Callable[[], object]:
    """It runs on the CPU, and shares the build's variables, queues and readers."""
    captured, needed, pending = captures(last.graph), {last}, [last]
    while pending:
        op = pending.pop()
        above = {*(each.op for each in op.inputs), *op.control_inputs} - needed
        needed |= above
        pending += above
    definition = tf.compat.v1.GraphDef(versions=last.graph.graph_def_versions)
    for op in needed:
        if op.type == "Placeholder" and op not in captured:
            raise tf.errors.InvalidArgumentError(None, None, f"Nothing feeds {op.name}, which a queue runner needs.")
        node = definition.node.add()
        node.CopyFrom(op.node_def)
        node.device = ""
        node.attr.pop("_class", None)
    if any(value.HasField("func") or value.list.func for node in definition.node for value in node.attr.values()):
        definition.library.CopyFrom(last.graph.as_graph_def().library)

    def body() -> tf.Tensor:
        with tf.device("CPU:0"):
            inputs = {op.outputs[0].name: tf.identity(captured[op]) for op in needed.intersection(captured)}
            ends = tf.graph_util.import_graph_def(definition, inputs, [last.name])
            with tf.control_dependencies(ends):
                return tf.constant(True)

    with TRACING:
        return tf.compat.v1.wrap_function(body, [])
