"""contrib.opt's variants of Adam and Momentum."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime.optimizers._base import Rule
from tfgpu_keras.runtime.optimizers._order import Order
from tfgpu_keras.runtime.optimizers._rules import Adam, Momentum, _add_rows, _set_rows


class _Decaying(Rule):
    """Shrinks a variable, or the rows that have a gradient, before each update. The learning rate has no part in it."""

    _weight_decay: Any

    def _update(self, gradient: Any, variable: tf.Variable, scalars: list[tf.Tensor], order: Order) -> Any:
        share = tf.cast(self._weight_decay, variable.dtype)
        with tf.control_dependencies(order.before(gradient)):
            if isinstance(gradient, tf.IndexedSlices):
                rows = tf.unique(gradient.indices)[0]
                _add_rows(variable, rows, -share * tf.gather(variable, rows))
            else:
                variable.assign_sub(share * variable, read_value=False)
        return super()._update(gradient, variable, scalars, order)


class AdamW(_Decaying, Adam):
    """`contrib.opt.AdamWOptimizer`."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        Adam.__init__(self, learning_rate, beta1, beta2, epsilon, use_locking, name)
        self._weight_decay = weight_decay


class MomentumW(_Decaying, Momentum):
    """`contrib.opt.MomentumWOptimizer`."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        Momentum.__init__(self, learning_rate, momentum, use_locking, name, use_nesterov)
        self._weight_decay = weight_decay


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
