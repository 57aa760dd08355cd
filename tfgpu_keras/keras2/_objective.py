"""The losses and metrics of a compiled model, with Keras 2's arithmetic, names and order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import keras
import tensorflow as tf

Function: TypeAlias = Callable[..., tf.Tensor]
_BY_LOSS = {"acc": "acc", "accuracy": "acc", "ce": "ce", "crossentropy": "ce"}


@dataclass
class _Output:
    name: str
    loss: Function
    weight: float
    mean: keras.metrics.Mean | None
    """Of its loss, if the model has other outputs."""
    metrics: list[tuple[str | Function, bool, keras.metrics.Mean]]
    """Each with whether it is weighted, and its mean."""


class Objective:
    def __init__(
        self, names: Sequence[str], loss: Any, weights: Any, metrics: Any, weighted: Any, *, standalone: bool
    ) -> None:
        self._names, self._standalone = names, standalone
        self.means: list[keras.metrics.Mean] = []
        self._outputs = [
            _Output(name, keras.losses.get(each), 1.0 if weight is None else weight, self._loss_mean(name), [])
            for name, each, weight in zip(names, _each(names, loss), _each(names, weights), strict=True)
            if each is not None
        ]
        for output in self._outputs:
            for is_weighted, given in ((False, metrics), (True, weighted)):
                if isinstance(given, Mapping) or any(isinstance(each, list) for each in given or ()):
                    given = _each(names, given)[names.index(output.name)]
                for each in tf.nest.flatten(given or []):
                    metric = _BY_LOSS.get(each) or _function(each)
                    name = "weighted_" * is_weighted + (metric if isinstance(metric, str) else metric.__name__)
                    output.metrics.append(
                        (metric, is_weighted, self._mean(f"{output.name}_" * (len(names) > 1) + name))
                    )

    def _loss_mean(self, name: str) -> keras.metrics.Mean | None:
        return self._mean(f"{name}_loss") if len(self._names) > 1 else None

    def _mean(self, name: str) -> keras.metrics.Mean:
        taken = {each.name for each in self.means}
        choices = (name, *(f"{name}_{number}" for number in range(1, len(taken) + 1)))
        self.means.append(mean := keras.metrics.Mean(name=next(each for each in choices if each not in taken)))
        return mean

    def __call__(self, targets: Any, predictions: Any, sample_weight: Any) -> tf.Tensor:
        """A batch's loss, less the penalties. The batch is added to the means."""
        names, total = [output.name for output in self._outputs], tf.constant(0.0)
        predicted = dict(zip(self._names, tf.nest.flatten(predictions), strict=True))
        for output, truth, share in zip(self._outputs, _each(names, targets), _each(names, sample_weight), strict=True):
            guess = predicted[output.name]
            guess = tf.identity(guess) if self._standalone else guess  # It clipped probabilities, and knew no logits.
            truth = tf.cast(truth[:, None] if truth.shape.rank == 1 else truth, guess.dtype)
            share = None if share is None else tf.cast(share, guess.dtype)
            size = tf.shape(truth)[0]
            if isinstance(output.loss, keras.Loss):
                loss = output.loss(truth, guess, share)
            else:
                loss = self._reduced(output.loss(truth, guess), share)
            total += output.weight * loss
            if output.mean:
                output.mean.update_state(loss, size if self._standalone else 1)
            for metric, is_weighted, mean in output.metrics:
                values = (_suited(metric, output.loss, guess) if isinstance(metric, str) else metric)(truth, guess)
                values, weights = tf.cast(values, guess.dtype), share if is_weighted else None
                if self._standalone:
                    mean.update_state(self._reduced(values, weights), size)
                else:
                    mean.update_state(values if weights is None else _by_sample(values), weights)
        return total

    def _reduced(self, values: tf.Tensor, weights: tf.Tensor | None) -> tf.Tensor:
        """Keras 2.2 left samples of weight zero out of the mean."""
        if weights is None:
            return tf.reduce_mean(values)
        mean = tf.reduce_mean(_by_sample(values) * weights)
        return mean / tf.reduce_mean(tf.cast(weights != 0, mean.dtype)) if self._standalone else mean


def _each(names: Sequence[str], given: Any) -> list[Any]:
    """One value for each name, from a dictionary, a list or a value for all."""
    if isinstance(given, Mapping):
        if unknown := given.keys() - set(names) if len(names) > 1 else ():
            raise ValueError(f"The model has no output called {unknown.pop()}: it has {', '.join(names)}.")
        return [given.get(name) for name in names] if len(names) > 1 else [*given.values()] or [None]
    return list(given) if isinstance(given, list | tuple) else [given] * len(names)


def _function(metric: str | Function) -> Function:
    """Keras 3 makes an object of a name such as 'mae', and its own function has the name that Keras 2 logged."""
    if isinstance(metric, str):
        return getattr(keras.metrics, metric, None) or getattr(keras.metrics, metric.upper())
    return metric


def _suited(metric: str, loss: Function, guess: tf.Tensor) -> Function:
    """The kind of accuracy or cross-entropy that goes with a loss."""
    name = getattr(loss, "__name__", None) or getattr(loss, "name", "")
    kind = "sparse_categorical" if name == "sparse_categorical_crossentropy" else "categorical"
    kind = "binary" if guess.shape[-1] == 1 or name == "binary_crossentropy" else kind
    return getattr(keras.metrics, f"{kind}_accuracy" if metric == "acc" else f"{kind}_crossentropy")


def _by_sample(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(values, [*range(1, values.shape.rank)])
