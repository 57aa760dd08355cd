"""A store's builds as a TF1 graph, in which the ops and the variables have their TF1 names."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals.func_graphs import captures
from tfgpu_keras.runtime._collections import Keys, collection
from tfgpu_keras.runtime._record import unrecorded
from tfgpu_keras.runtime._store import Store, is_symbolic
from tfgpu_keras.runtime._variables import name_of

v1 = tf.compat.v1
_WRITES = re.compile(r"Assign\w*VariableOp|Resource\w*(Apply|Scatter)\w*")


class Exported:
    """The graph has no initial values. Those of the `saved` variables are zeros, and the others must be fed."""

    def __init__(self, store: Store, saved: Collection[tf.Variable] = ()) -> None:
        scratch, self._store = store._scratch, store
        self.own = {name_of(each): each for each, _ in store._initial_values.values()}
        self.own |= {name_of(each): each for each in saved}
        definition, variables = self._variables({*map(name_of, saved)})
        self._add_ops(definition, scratch)
        with tf.Graph().as_default() as self.graph:
            tf.graph_util.import_graph_def(definition, name="")
            self.variables = {name: tf.Variable(variable_def=proto) for name, proto in variables.items()}
        for key in [*store._collections]:
            self._add_collection(key)

    def _variables(self, saved: set[str]) -> tuple[Any, dict[str, Any]]:
        with tf.Graph().as_default() as graph:
            protos = {}
            for name, variable in self.own.items():
                label, dtype = f"{name}/Initializer/value", variable.dtype
                if name in saved and variable.shape.is_fully_defined():
                    value = tf.zeros(variable.shape, dtype, label)
                else:
                    value = v1.placeholder(dtype, variable.shape, label)
                made = v1.Variable(value, variable.trainable, name=f"{name}/", use_resource=True, shape=variable.shape)
                protos[name] = made.to_proto()
        return graph.as_graph_def(), protos

    def _add_ops(self, definition: Any, scratch: tf.Graph) -> None:
        captured, by_handle = captures(scratch), {id(each.handle): name for name, each in self.own.items()}
        handles = {op.name: by_handle[id(outer)] for op, outer in captured.items() if id(outer) in by_handle}
        values = {op.name: outer for op, outer in captured.items() if outer.dtype not in (tf.resource, tf.variant)}
        kept = _without_training(scratch, {op for op, name in handles.items() if self.own[name].trainable})
        taken = {node.name for node in definition.node}
        renamed = {name: f"{name}/unnamed" for name in kept & taken} | handles
        source = scratch.as_graph_def(add_shapes=True)
        definition.library.CopyFrom(source.library)
        for old in source.node:
            if old.name in kept and old.name not in handles:
                node = definition.node.add(name=renamed.get(old.name, old.name), op=old.op)
                if old.name in values:
                    node.op, value = "Const", values[old.name]
                    node.attr["dtype"].type = value.dtype.as_datatype_enum
                    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value.numpy(), value.dtype))
                    continue
                for key in old.attr.keys() - {"_class"}:
                    node.attr[key].CopyFrom(old.attr[key])
                node.input.extend(re.sub(r"[^^:]+", lambda m: renamed.get(m[0], m[0]), i, count=1) for i in old.input)

    def _add_collection(self, key: Any) -> None:
        if not isinstance(key, str) or key in (Keys.UPDATE_OPS, Keys.REGULARIZATION_LOSSES, Keys.TRAIN_OP):
            return
        with self._store.as_default(), unrecorded():
            items = collection(key)
        with contextlib.suppress(KeyError), self.graph.as_default():
            self.graph.get_collection_ref(key).extend([self.element(each) for each in items])

    def element(self, item: Any) -> Any:
        """What stands in this graph for a spec, a build's tensor, a variable or a value. Raises KeyError."""
        if isinstance(item, tf.Variable):
            return self.variables[name_of(item)]
        if isinstance(item, tf.TensorSpec) or is_symbolic(item):
            return self.graph.as_graph_element(item.name)
        if isinstance(item, tf.Tensor):
            return tf.constant(item.numpy(), item.dtype, name="collected")
        if isinstance(item, str | bytes | int | float):
            return item
        raise KeyError(f"An exported graph cannot hold a {type(item).__name__}.")


def _without_training(graph: tf.Graph, trained: set[str]) -> set[str]:
    """The ops that give a tensor, and what they need. An update is left out, as only a step orders its ops."""
    left_out: set[tf.Operation] = set()
    ops = graph.get_operations()
    for op in ops:
        trains = _WRITES.fullmatch(op.type) and op.inputs[0].op.name in trained
        if trains or not left_out.isdisjoint(_needs(op)):
            left_out.add(op)
    pending = [op for op in ops if op.outputs and op not in left_out and "/Initializer/" not in op.name]
    kept = set(pending)
    for op in pending:
        pending += (more := _needs(op) - kept)
        kept |= more
    return {op.name for op in kept}


def _needs(op: tf.Operation) -> set[tf.Operation]:
    return {*(each.op for each in op.inputs), *op.control_inputs}
