"""contrib.opt's variants of Adam."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime.optimizers._base import Rule
from tfgpu_keras.runtime.optimizers._rules import Adam, _add_rows, _set_rows


class LazyAdam(Adam):
    """`contrib.opt.LazyAdamOptimizer`. A sparse gradient moves only its own rows, and their slots."""

    _apply_slices, _begin_slices = Rule._apply_slices, Rule._begin_slices

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        (m, v), (beta1, beta2) = slots, scalars[3:5]
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * grad
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(grad)
        return [
            _set_rows(m, rows, mean),
            _set_rows(v, rows, square),
            _add_rows(var, rows, -_step(scalars, mean, square)),
        ]


class Nadam(Adam):
    """`contrib.opt.NadamOptimizer`. A sparse gradient decays every row of the slots, and moves only its own."""

    _apply_slices, _begin_slices, _use_nesterov = Rule._apply_slices, Rule._begin_slices, True

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        (m, v), (beta1, beta2) = slots, scalars[3:5]
        for slot, beta, term in ((m, beta1, grad), (v, beta2, tf.square(grad))):
            slot.assign(slot * beta, read_value=False)
            _add_rows(slot, rows, (1 - beta) * term)
        ahead = beta1 * tf.gather(m, rows) + (1 - beta1) * grad
        return _add_rows(var, rows, -_step(scalars, ahead, tf.gather(v, rows)))


def _step(scalars: list[tf.Tensor], mean: tf.Tensor, square: tf.Tensor) -> tf.Tensor:
    power1, power2, rate, _, _, epsilon = scalars
    return rate * tf.sqrt(1 - power2) / (1 - power1) * mean / (tf.sqrt(square) + epsilon)
