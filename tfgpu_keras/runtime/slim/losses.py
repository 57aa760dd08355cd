"""contrib.losses and slim.losses. They take predictions first, where tf.losses takes labels first."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime import losses as _losses
from tfgpu_keras.runtime.slim._arg_scope import add_arg_scope

__all__ = [
    "absolute_difference",
    "add_loss",
    "get_losses",
    "get_regularization_losses",
    "get_total_loss",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]

add_loss = add_arg_scope(_losses.add_loss)
get_losses = _losses.get_losses
get_regularization_losses = _losses.get_regularization_losses
get_total_loss = _losses.get_total_loss


def _weighted(losses: tf.Tensor, weights: Any, scope: str) -> tf.Tensor:
    """Weights line up with the leading axes of the losses."""
    weights = tf.convert_to_tensor(weights)
    if weights.shape.rank > losses.shape.rank:
        weights = tf.squeeze(weights, -1)
    for _ in range(losses.shape.rank - weights.shape.rank):
        weights = weights[..., None]
    return _losses.compute_weighted_loss(losses, weights, scope)


def absolute_difference(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str = "") -> tf.Tensor:
    errors = tf.cast(predictions, tf.float32) - tf.cast(labels, tf.float32)
    return _weighted(tf.abs(errors), weights, scope or "absolute_difference")


def mean_squared_error(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str = "") -> tf.Tensor:
    errors = tf.cast(predictions, tf.float32) - tf.cast(labels, tf.float32)
    return _weighted(tf.square(errors), weights, scope or "mean_squared_error")


def sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str = ""
) -> tf.Tensor:
    labels = tf.cast(multi_class_labels, logits.dtype) * (1 - label_smoothing) + label_smoothing / 2
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return _weighted(losses, weights, scope or "sigmoid_cross_entropy_loss")


def softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str = ""
) -> tf.Tensor:
    labels = tf.cast(onehot_labels, logits.dtype)
    labels = labels * (1 - label_smoothing) + label_smoothing / tf.cast(tf.shape(labels)[1], logits.dtype)
    losses = tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)
    return _weighted(losses, weights, scope or "softmax_cross_entropy_loss")


def sparse_softmax_cross_entropy(logits: Any, labels: Any, weights: Any = 1.0, scope: str = "") -> tf.Tensor:
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, [tf.shape(labels)[0]]), logits)
    return _weighted(losses, weights, scope or "sparse_softmax_cross_entropy_loss")
