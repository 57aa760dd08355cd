"""Batches as Keras 2 took them: lists or bare arrays, from any iterator, in shapes that may vary."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def adapted(model: keras.Model, data: Any, *, labelled: bool = True) -> Any:
    if isinstance(data, keras.utils.PyDataset):
        return _Sequence(model, data, labelled)
    if not isinstance(data, Iterator):
        return data
    batches = (_standard(model, batch, labelled) for batch in data)
    first = next(batches)
    # Each pass goes on where the last one stopped, so nothing may be read ahead.
    rest, options = itertools.chain([first], batches), tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    signature = tf.nest.map_structure(_loose, first)
    if inputs := model.inputs if model.built else None:
        specs = (tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in inputs)
        signature = (tf.nest.pack_sequence_as(first[0], [*specs]), *signature[1:])
    else:
        signature = (tf.nest.map_structure(_batched, first[0]), *signature[1:])
    return tf.data.Dataset.from_generator(lambda: rest, output_signature=signature).with_options(options)


class _Sequence(keras.utils.PyDataset):
    def __init__(self, model: keras.Model, batches: keras.utils.PyDataset, labelled: bool) -> None:
        super().__init__()
        self._model, self._batches, self._labelled = model, batches, labelled

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return _standard(self._model, self._batches[index], self._labelled)

    def on_epoch_end(self) -> None:
        self._batches.on_epoch_end()


def _standard(model: keras.Model, batch: Any, labelled: bool) -> tuple[Any, ...]:
    x, *rest = batch if labelled else batch[:1] if isinstance(batch, tuple) else [batch]
    if isinstance(x, Mapping):
        x = [x[each.name] for each in model.inputs] if len(x) > 1 else [*x.values()]
    x = tf.nest.map_structure(lambda each: each[:, None] if each.ndim == 1 else each, _arrays(x))
    return x, *(_arrays(part) for part in rest if part is not None)


def _arrays(part: Any) -> Any:
    """A list of numbers is one array, and a list of arrays is one for each input or output."""
    if isinstance(part, Mapping):
        return {key: np.asarray(value) for key, value in part.items()}
    if isinstance(part, list | tuple) and not np.isscalar(part[0]):
        return tuple(map(np.asarray, part)) if len(part) > 1 else np.asarray(part[0])
    return np.asarray(part)


def _batched(array: np.ndarray) -> tf.TensorSpec:
    return tf.TensorSpec([None, *array.shape[1:]])


def _loose(array: np.ndarray) -> tf.TensorSpec:
    """A last axis of one stays known, since it tells the number of a class from a row of scores."""
    return tf.TensorSpec([None] * (array.ndim - 1) + [1 if array.ndim > 1 and array.shape[-1] == 1 else None])
