"""`Iterator`: a position in a dataset that traced steps can share and that can start again."""

from __future__ import annotations

import contextlib
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals import datasets, nests
from tfgpu_keras._internals.func_graphs import is_symbolic_tensor
from tfgpu_keras.runtime import _lift
from tfgpu_keras.runtime._demand import demand
from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime._store import current

_data = tf.compat.v1.data


class Iterator:
    """Stands at the start of `dataset`. Unlike `iter(dataset)`, it can be restarted without tracing a step again."""

    def __init__(self, dataset: tf.data.Dataset) -> None:
        self._dataset: tf.data.Dataset | None = dataset
        self._open(_data.get_output_types(dataset), _data.get_output_shapes(dataset), _data.get_output_classes(dataset))

    @classmethod
    def from_structure(
        cls, output_types: Any, output_shapes: Any = None, shared_name: str | None = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator with no dataset yet. `initialize(dataset)` gives it any that has this structure."""
        types = tf.nest.map_structure(tf.as_dtype, output_types)
        if output_shapes is None:
            output_shapes = tf.nest.map_structure(lambda _: None, types)
        shapes = nests.map_up_to(types, tf.TensorShape, output_shapes)
        iterator = cls.__new__(cls)
        iterator._dataset = None
        iterator._open(types, shapes, output_classes or tf.nest.map_structure(lambda _: tf.Tensor, types))
        return iterator

    @staticmethod
    def from_string_handle(string_handle: Any, output_types: Any, *args: Any, **kwargs: Any) -> Any:
        """Inside a step: whichever iterator's `string_handle()` the step is given."""
        return _data.Iterator.from_string_handle(string_handle, output_types, *args, **kwargs)

    def string_handle(self) -> tf.Tensor:
        return tf.raw_ops.IteratorToStringHandle(resource_handle=self._resource)

    def initialize(self, dataset: tf.data.Dataset | None = None) -> tf.Operation | None:
        """Go to the start of `dataset`, which is by default the one that the iterator was made from."""
        if dataset is None and self._dataset is None:
            raise ValueError("This iterator was made from a structure, so initialize() needs a dataset.")
        if dataset is None and tf.executing_eagerly():
            _start(self._resource, self._dataset)
            return None
        op = self._iterator.make_initializer(_anew(self._dataset if dataset is None else dataset))
        is_in_a_pass = demand.get() or tf.compat.v1.get_default_graph() is current()._scratch
        return op if is_in_a_pass else None

    def get_next(self, name: str | None = None) -> Any:
        """The next element. After the last, it raises `tf.errors.OutOfRangeError`."""
        # TensorFlow warns about an iterator object that is asked many times, which is usual in eager code.
        return _data.Iterator(self._resource, None, *self._structure).get_next(name)

    def _open(self, types: Any, shapes: Any, classes: Any) -> None:
        self._structure = self.output_types, self.output_shapes, self.output_classes = types, shapes, classes
        self._resource = ask(("an iterator",), self._create)
        self._iterator = _data.Iterator(self._resource, None, *self._structure)
        self.element_spec = self._iterator.element_spec

    def _create(self) -> tf.Tensor:
        with tf.init_scope(), tf.device("CPU:0"):
            resource = datasets.new_iterator(*self._structure)
            if self._dataset is not None:
                # A dataset made from a function's inputs has no value yet: get_next() raises until initialize().
                with contextlib.suppress(_lift.NeedsInput):
                    _start(resource, self._dataset)
        return resource


def _anew(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """A dataset keeps the generators of its seeded ops from one pass to the next. A copy starts them over."""
    return dataset.with_options(tf.data.Options())


def _start(resource: tf.Tensor, dataset: tf.data.Dataset) -> None:
    with tf.device("CPU:0"):
        variant = tf.data.experimental.to_variant(dataset)
        if is_symbolic_tensor(variant):
            variant = _lift.evaluate(variant, {}, {})
        else:
            variant = tf.data.experimental.to_variant(_anew(dataset))
        tf.raw_ops.MakeIterator(dataset=variant, iterator=resource)
