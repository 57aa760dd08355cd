"""`SavedGraph`: a graph that TF1 saved, whose parts are called as functions."""

from __future__ import annotations

import copy
import os
import re
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._feeds import feeder
from tfgpu_keras.runtime._results import as_numpy_1


class SavedGraph:
    """Holds frozen graphs, or a meta graph with its variables. Tensors are found by name, as in a `tf.Graph`."""

    def __init__(self) -> None:
        self._saver_def: Any = None
        self._collections: dict[str, list[Any]] = {}
        self._pruned: dict[tuple[tuple[str, ...], tuple[str, ...]], Any] = {}

    @cached_property
    def _wrapped(self) -> Any:
        """Made at first use, as it starts TensorFlow's devices."""
        return tf.compat.v1.wrap_function(lambda: None, [])

    def import_graph_def(
        self, graph_def: Any, *, return_elements: Sequence[str] | None = None, name: str | None = None
    ) -> Any:
        """Add a GraphDef's ops under the prefix `name`, by default "import", and give the `return_elements`."""
        if graph_def.library.function or any(map(_has_state, graph_def.node)):
            graph_def = copy.deepcopy(graph_def)
            _own_state(graph_def)
            _own_functions(graph_def)
        with self._wrapped.graph.as_default():
            return tf.graph_util.import_graph_def(graph_def, return_elements=return_elements, name=name)

    def import_meta_graph(
        self, path: str | os.PathLike[str], *, clear_devices: bool = False, import_scope: str | None = None
    ) -> None:
        """Add the graph of a checkpoint's .meta file. Its variables have no values until `restore`."""
        if self._saver_def is not None:
            raise ValueError("This SavedGraph already holds a meta graph. Load each into a SavedGraph of its own.")
        with tf.io.gfile.GFile(os.fspath(path), "rb") as file:
            meta_graph = tf.compat.v1.MetaGraphDef.FromString(file.read())
        if not meta_graph.graph_def.node:
            raise ValueError(
                f"{path} holds no graph, as the program that wrote it was migrated apart from this one. "
                "Migrate both together, or build the model with its own code and restore it with Saver."
            )
        _own_state(meta_graph.graph_def)
        _own_functions(meta_graph.graph_def)
        with self._wrapped.graph.as_default():
            saver = tf.compat.v1.train.import_meta_graph(meta_graph, clear_devices, import_scope)
        if saver and saver.saver_def:
            self._saver_def = saver.saver_def
        # Pruning would replace the variables that it finds in a collection with new ones, apart in each function.
        for key in self._wrapped.graph.get_all_collection_keys():
            self._collections.setdefault(key, []).extend(self._wrapped.graph.get_collection(key))
            self._wrapped.graph.clear_collection(key)

    def restore(self, save_path: str | os.PathLike[str] | None) -> None:
        """Give the meta graph's variables a checkpoint's values. Functions made earlier see them too."""
        if self._saver_def is None:
            raise ValueError("There are no variables to restore: call import_meta_graph first.")
        if save_path is None or not tf.io.gfile.glob([f"{save_path}.index", os.fspath(save_path)]):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {save_path}")
        restore = self.function(self._saver_def.restore_op_name, path=self._saver_def.filename_tensor_name)
        restore(path=os.fspath(save_path))

    def get_tensor_by_name(self, name: str) -> tf.Tensor:
        return self._wrapped.graph.get_tensor_by_name(name)

    def get_operation_by_name(self, name: str) -> tf.Operation:
        return self._wrapped.graph.get_operation_by_name(name)

    def get_operations(self) -> list[tf.Operation]:
        return self._wrapped.graph.get_operations()

    def get_collection(self, key: str, scope: str | None = None) -> list[Any]:
        items = self._collections.get(key, [])
        return [each for each in items if scope is None or (hasattr(each, "name") and re.match(scope, each.name))]

    def as_graph_def(self) -> Any:
        return self._wrapped.graph.as_graph_def()

    def function(self, outputs: Any, /, **inputs: Any) -> Callable[..., Any]:
        """The ops between `inputs` and `outputs`, as a function that takes a NumPy value for each input, by keyword.

        Each input is a tensor or a tensor's name. `outputs` is one of these, an op, or a structure of them; the
        function gives NumPy values in that structure, with None for an op.
        """
        graph = self._wrapped.graph
        fed = {name: graph.as_graph_element(each, allow_operation=False) for name, each in inputs.items()}
        fetched = [graph.as_graph_element(each) for each in tf.nest.flatten(outputs)]
        pruned = self._prune(list(fed.values()), fetched)
        specs = {name: tf.TensorSpec(tensor.shape, tensor.dtype.base_dtype) for name, tensor in fed.items()}
        feeders = {name: feeder(spec, name) for name, spec in specs.items()}
        structure = tf.nest.map_structure(lambda _: None, outputs)

        def call(**values: Any) -> Any:
            if values.keys() != feeders.keys():
                raise TypeError(f"This function takes {list(feeders)}, but was given {list(values)}.")
            arrays: list[Any] = []
            for name, feed in feeders.items():
                feed(values[name], arrays)
            results = pruned(*(tf.constant(a, spec.dtype) for a, spec in zip(arrays, specs.values(), strict=True)))
            return tf.nest.pack_sequence_as(
                structure, [None if each is None else as_numpy_1(each.numpy()) for each in results]
            )

        return call

    def _prune(self, fed: list[tf.Tensor], fetched: list[Any]) -> Any:
        key = tuple(each.name for each in fed), tuple(each.name for each in fetched)
        if key not in self._pruned:
            with self._wrapped.graph.as_default():  # a function cannot give a TF1 variable itself, only its value
                outputs = [*map(_value, fetched)]
            specs = tuple(tf.TensorSpec(each.shape, each.dtype.base_dtype) for each in fed)
            self._pruned[key] = self._wrapped.prune(fed, outputs, input_signature=(specs, {}))
        return self._pruned[key]


def _value(element: Any) -> Any:
    if not isinstance(element, tf.Tensor):
        return element
    if element.op.type == "VarHandleOp":
        return tf.raw_ops.ReadVariableOp(resource=element, dtype=element.op.get_attr("dtype"))
    return element if element.dtype == element.dtype.base_dtype else tf.identity(element)


def _has_state(node: Any) -> bool:
    return node.op in ("Variable", "VariableV2", "VarHandleOp", "HashTableV2") or "container" in node.attr


def _own_state(graph_def: Any) -> None:
    """Variables and lookup tables are found by container and name in the whole process, not in one Session."""
    container = uuid.uuid4().hex.encode()
    for node in graph_def.node:
        if _has_state(node):
            node.attr["container"].s = container
            node.attr["shared_name"].s = node.attr["shared_name"].s or node.name.encode()


def _own_functions(graph_def: Any) -> None:
    """Functions too have one table, and two saved graphs may use one name for different ones."""
    library, suffix = graph_def.library, uuid.uuid4().hex
    names = {function.signature.name: f"{function.signature.name}_{suffix}" for function in library.function}
    for function in library.function:
        function.signature.name = names[function.signature.name]
    for gradient in library.gradient:
        gradient.function_name = names.get(gradient.function_name, gradient.function_name)
        gradient.gradient_func = names.get(gradient.gradient_func, gradient.gradient_func)
    for node in [*graph_def.node, *(node for function in library.function for node in function.node_def)]:
        node.op = names.get(node.op, node.op)
        for value in node.attr.values():
            for called in (value.func, *value.list.func):
                if called.name in names:
                    called.name = names[called.name]
