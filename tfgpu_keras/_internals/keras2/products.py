"""`K.batch_dot` as it was up to Keras 2.2.4 and TensorFlow 1.15."""

from __future__ import annotations

from collections.abc import Sequence

import tensorflow as tf


def batch_dot(x: tf.Tensor, y: tf.Tensor, axes: int | Sequence[int] | None = None) -> tf.Tensor:
    """A matrix product of the last two axes. All before those are batch axes."""
    x, y = tf.convert_to_tensor(x), tf.convert_to_tensor(y)
    x_rank, y_rank = x.shape.rank, y.shape.rank
    x_axis, y_axis = (x_rank - 1, y_rank - 2) if axes is None else (axes, axes) if isinstance(axes, int) else axes
    rank, padding = max(x_rank, y_rank), abs(x_rank - y_rank)
    x, y = (each[(..., *[None] * (rank - each.shape.rank))] for each in (x, y))
    if rank == 2:
        product = tf.reduce_sum((x if x_axis == y_axis else tf.transpose(x)) * y, y_axis)
    else:
        product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if padding:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = tf.squeeze(product, [*range(first, first + padding)])
    return product[:, None] if product.shape.rank == 1 else product
