"""Keras 3's two kinds of model, with Keras 2's `compile`, batches and files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfgpu_keras._internals.keras_models import functional_class
from tfgpu_keras.keras2 import _files
from tfgpu_keras.keras2._batches import adapted
from tfgpu_keras.keras2._objective import Objective


class _Keras2(keras.Model):
    _objective: Objective | None = None

    def compile(
        self,
        optimizer: Any,
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        *,
        weighted_metrics: Any = None,
        standalone: bool = False,
    ) -> None:
        """As TensorFlow 1.15's `tf.keras` did or, if `standalone`, as the package `keras` 2.2 did."""
        super().compile(optimizer, jit_compile=False)
        names = getattr(self, "output_names", [""])
        names = [f"{name}_{index}" if name in names[:index] else name for index, name in enumerate(names)]
        self._objective = Objective(names, loss, loss_weights, metrics, weighted_metrics, standalone=standalone)
        if standalone and not self.optimizer.iterations.numpy():
            self.optimizer.iterations.assign(1)  # A race decided whether a step saw itself counted, and it mostly did.

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*super().metrics, *(self._objective.means if self._objective else ())]

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        assert self._objective
        return self._objective(y, y_pred, sample_weight) + sum(map(tf.reduce_sum, self.losses))

    def fit(self, x: Any = None, *args: Any, validation_data: Any = None, **options: Any) -> keras.callbacks.History:
        given = adapted(self, x)
        for callback in options.get("callbacks") or ():
            if getattr(callback, "mode", None) == "auto":  # Keras 3 asks its own metrics which way is better.
                callback.mode = "max" if "acc" in callback.monitor else "min"
        if isinstance(given, tf.data.Dataset):
            options["shuffle"] = False
        return super().fit(given, *args, validation_data=adapted(self, validation_data), **options)

    def evaluate(self, x: Any = None, *args: Any, **options: Any) -> Any:
        return super().evaluate(adapted(self, x), *args, **options)

    def predict(self, x: Any, batch_size: int | None = None, verbose: int = 0, *args: Any, **options: Any) -> Any:
        return super().predict(adapted(self, x, labelled=False), batch_size, verbose, *args, **options)

    def save(self, filepath: _files.Path, overwrite: bool = True, include_optimizer: bool = True) -> None:
        """The optimizer's state is left out."""
        _files.write(self, filepath, overwrite=overwrite, whole=True)

    def save_weights(self, filepath: _files.Path, overwrite: bool = True) -> None:
        _files.write(self, filepath, overwrite=overwrite, whole=False)

    def load_weights(self, filepath: _files.Path, by_name: bool = False, skip_mismatch: bool = False) -> None:
        _files.read(self, filepath, by_name=by_name, skip_mismatch=skip_mismatch)


class Model(_Keras2, functional_class()):  # type: ignore[misc]
    """Made from its inputs and outputs."""


class Sequential(_Keras2, keras.Sequential):
    pass


class _Towers(keras.layers.Layer):
    def __init__(self, model: keras.Model, cards: Sequence[int], merging: str) -> None:
        super().__init__(name=model.name)
        self.model, self._cards, self._merging = model, tuple(cards), merging

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> list[keras.KerasTensor]:
        return [keras.KerasTensor(each.shape, each.dtype) for each in self.model.outputs]

    def call(self, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        size, towers = tf.shape(inputs[0])[0] // len(self._cards), []
        for index, card in enumerate(self._cards):
            with tf.device(f"/gpu:{card}"):
                parts = [
                    each[index * size : None if card == self._cards[-1] else (index + 1) * size] for each in inputs
                ]
                towers.append(tf.nest.flatten(self.model(parts if len(parts) > 1 else parts[0])))
        with tf.device(self._merging):
            return [tf.concat(parts, 0) for parts in zip(*towers, strict=True)]


def multi_gpu_model(model: keras.Model, gpus: int | Sequence[int] | None = None, cpu_merge: bool = True) -> Model:
    """A model that gives each card a slice of the batch, the last one the remainder too, and joins the results."""
    present = len(tf.config.list_logical_devices("GPU"))
    cards = [*gpus] if isinstance(gpus, Sequence) else [*range(present if gpus is None else gpus)]
    if len(cards) < 2 or max(cards) >= present:
        raise ValueError(f"multi_gpu_model needs two GPUs or more; it was asked for {cards}, and there are {present}.")
    joined = _Towers(model, cards, "/cpu:0" if cpu_merge else f"/gpu:{cards[0]}")(model.inputs)
    towers = Model(model.input if isinstance(model, Model) else model.inputs[0], joined if joined[1:] else joined[0])
    towers.output_names = getattr(model, "output_names", towers.output_names)
    return towers
