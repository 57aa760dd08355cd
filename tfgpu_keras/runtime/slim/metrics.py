"""contrib.metrics and slim.metrics. They take predictions first, where tf.metrics takes labels first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime import metrics as _metrics

__all__ = [
    "accuracy",
    "aggregate_metric_map",
    "aggregate_metrics",
    "streaming_accuracy",
    "streaming_auc",
    "streaming_mean",
    "streaming_mean_absolute_error",
    "streaming_mean_iou",
    "streaming_mean_squared_error",
    "streaming_precision",
    "streaming_recall",
    "streaming_root_mean_squared_error",
]


def _swapped(metric: Callable[..., Any]) -> Callable[..., Any]:
    return lambda predictions, labels, *args, **kwargs: metric(labels, predictions, *args, **kwargs)


streaming_accuracy = _swapped(_metrics.accuracy)
streaming_auc = _swapped(_metrics.auc)
streaming_mean = _metrics.mean
streaming_mean_absolute_error = _swapped(_metrics.mean_absolute_error)
streaming_mean_iou = _swapped(_metrics.mean_iou)
streaming_mean_squared_error = _swapped(_metrics.mean_squared_error)
streaming_precision = _swapped(_metrics.precision)
streaming_recall = _swapped(_metrics.recall)
streaming_root_mean_squared_error = _swapped(_metrics.root_mean_squared_error)


def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> tf.Tensor:
    """The accuracy of one batch."""
    right = tf.cast(tf.equal(predictions, labels), tf.float32)
    if weights is None:
        return tf.reduce_mean(right, name=name)
    return tf.divide(tf.reduce_sum(right * weights), tf.reduce_sum(tf.ones_like(right) * weights), name)


def aggregate_metrics(*value_update_tuples: tuple[Any, Any]) -> tuple[list[Any], list[Any]]:
    return [value for value, _ in value_update_tuples], [update for _, update in value_update_tuples]


def aggregate_metric_map(names_to_tuples: dict[str, tuple[Any, Any]]) -> tuple[dict[str, Any], dict[str, Any]]:
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values, strict=True)), dict(zip(names_to_tuples, updates, strict=True))
