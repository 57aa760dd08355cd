"""Files for other programs: the forward passes of the current store as a GraphDef or a SavedModel.

They hold each op that a build made, under its TF1 name, but no training op.
"""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals.func_graphs import saved_model, with_constants
from tfgpu_keras.runtime._exported import Exported
from tfgpu_keras.runtime._passes import with_default
from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime._saver import Saver
from tfgpu_keras.runtime._store import current, graph_mode, trace_notes

__all__ = [
    "SavedModelBuilder",
    "frozen_graph",
    "graph_def",
    "named",
    "predict_signature_def",
    "simple_save",
    "tensor_info",
]

_saved_model = tf.compat.v1.saved_model


def named(spec: tf.TensorSpec) -> tf.TensorSpec:
    """The spec of an input of the exported graph. It takes its placeholder's name, such as "input/x:0".

    For a script on the fallback, it is that placeholder.
    """

    def placeholder() -> tf.Tensor:
        if isinstance(spec, with_default):
            return tf.compat.v1.placeholder_with_default(spec.default, spec.shape, spec.name)
        return tf.compat.v1.placeholder(spec.dtype, spec.shape, spec.name)

    def make() -> tf.TensorSpec:
        store = current()
        store._is_exported = True
        with store._symbolic():
            tensor = placeholder()
            if isinstance(spec, with_default):
                made = tensor._tfgpu_keras_spec = with_default(spec.default, spec.shape, tensor.name)
            else:
                made = tf.TensorSpec(spec.shape, spec.dtype, tensor.name)
            trace_notes()["input", id(made)] = made, tensor
        return made

    return placeholder() if graph_mode() else ask(("an input's name",), make)


def graph_def() -> tf.compat.v1.GraphDef:
    """The ops, without the variables' values."""
    return Exported(current()).graph.as_graph_def()


def frozen_graph(output_node_names: Iterable[str]) -> tf.compat.v1.GraphDef:
    """The ops that these need, with each variable's present value as a constant."""
    exported = Exported(current())
    return with_constants(exported.graph.as_graph_def(), [*output_node_names], lambda name: exported.own[name].numpy())


def tensor_info(tensor: Any) -> tf.compat.v1.TensorInfo:
    """For a signature: a `named` spec, or a tensor that a build gave."""
    dtype, shape = tensor.dtype.as_datatype_enum, tensor.shape.as_proto()
    if isinstance(tensor, tf.Variable):
        return tf.compat.v1.TensorInfo(
            name=f"{tensor.name[:-2]}/Read/ReadVariableOp:0", dtype=dtype, tensor_shape=shape
        )
    return tf.compat.v1.TensorInfo(name=tensor.name, dtype=dtype, tensor_shape=shape)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    """The signature of a prediction from these specs to these tensors."""
    ends = ({key: tensor_info(tensor) for key, tensor in each.items()} for each in (inputs, outputs))
    return _saved_model.build_signature_def(*ends, _saved_model.PREDICT_METHOD_NAME)


class SavedModelBuilder:
    """Writes a SavedModel to a new folder. `tf.saved_model.load` gives each signature as a function."""

    def __init__(self, export_dir: str | os.PathLike[str]) -> None:
        self._folder, self._meta_graphs = os.fsdecode(export_dir), list[Any]()
        if tf.io.gfile.exists(self._folder) and tf.io.gfile.listdir(self._folder):
            raise AssertionError(f"{self._folder} is not empty. Export to a new folder.")

    def add_meta_graph_and_variables(
        self, tags: Iterable[str], signature_def_map: Mapping[str, Any] | None = None
    ) -> None:
        saver = Saver(allow_empty=True)
        meta_graph = copy.deepcopy(saver.export_meta_graph())
        meta_graph.meta_info_def.tags.extend(tags)
        ops = {node.name for node in meta_graph.graph_def.node}
        for key, signature in (signature_def_map or {}).items():
            meta_graph.signature_def[key].CopyFrom(signature)
            for end in (*signature.inputs.values(), *signature.outputs.values()):
                if end.name.partition(":")[0] not in ops:
                    raise KeyError(f"The exported graph has no tensor {end.name}.")
        self._meta_graphs.append(meta_graph)
        tf.io.gfile.makedirs(folder := os.path.join(self._folder, "variables"))
        saver.save(os.path.join(folder, "variables"), write_meta_graph=False, write_state=False)

    def save(self, as_text: bool = False) -> bytes:
        name = "saved_model.pbtxt" if as_text else "saved_model.pb"
        return os.fsencode(tf.io.write_graph(saved_model(self._meta_graphs), self._folder, name, as_text))


def simple_save(
    export_dir: str | os.PathLike[str], inputs: Mapping[str, Any], outputs: Mapping[str, Any], session: object = None
) -> None:
    """Write a SavedModel with the one signature "serving_default". `session` is ignored."""
    builder, signature = SavedModelBuilder(export_dir), predict_signature_def(inputs, outputs)
    builder.add_meta_graph_and_variables([_saved_model.SERVING], {"serving_default": signature})
    builder.save()
