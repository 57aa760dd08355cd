"""Moving averages of variables and tensors."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._collections import Keys, add_to_collection, collection
from tfgpu_keras.runtime._names import join
from tfgpu_keras.runtime._record import ask, unrecorded
from tfgpu_keras.runtime._scopes import current_scope
from tfgpu_keras.runtime._store import OrTf1, current
from tfgpu_keras.runtime._variables import name_of, variable
from tfgpu_keras.runtime.optimizers._slots import create_slot, filled_slot


class ExponentialMovingAverage(OrTf1):
    """`tf.train.ExponentialMovingAverage`. `apply` updates the averages at once."""

    _tf1 = tf.compat.v1.train.ExponentialMovingAverage

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay, self._num_updates, self._zero_debias = decay, num_updates, zero_debias
        # Each entry holds the average and, if it is debiased, its biased form and its count of updates.
        self._shadows: dict[Any, list[tf.Variable]] = ask(("a moving average",), dict)

    def apply(self, var_list: Iterable[Any] | None = None) -> tf.Operation | None:
        """Move the average of each variable or tensor (by default, of the trainable variables) towards its value."""
        values = self._with_slots(var_list)
        decay = tf.convert_to_tensor(self._decay)
        if self._num_updates is not None:
            count = tf.cast(self._num_updates, tf.float32)
            decay = tf.minimum(decay, (1.0 + count) / (10.0 + count))
        updates = [_update(value, tf.cast(1.0 - decay, value.dtype), *self._shadows[value.ref()]) for value in values]
        return None if tf.executing_eagerly() else tf.group(updates)

    def create_slots(self, var_list: Iterable[Any] | None = None) -> None:
        """Make the averages that `apply` would. Each starts from its variable's present value."""
        self._with_slots(var_list)

    def average(self, var: Any) -> tf.Variable | None:
        """The variable that holds the average of `var`, or None."""
        return self._shadows.get(var.ref(), [None])[0]

    def average_name(self, var: Any) -> str:
        """The name of the average of `var` in a checkpoint, whether or not it exists here."""
        average = self.average(var)
        if average is not None:
            return name_of(average)
        return current()._scratch.unique_name(f"{name_of(var)}/{self.name}", mark_as_used=False)

    def variables_to_restore(self, moving_avg_variables: Iterable[Any] | None = None) -> dict[str, tf.Variable]:
        """A `var_list` for a `Saver` that loads each average into the variable itself."""
        if moving_avg_variables is None:
            moving_avg_variables = collection(Keys.TRAINABLE_VARIABLES) + collection(Keys.MOVING_AVERAGE_VARIABLES)
        names = {self.average_name(each): each for each in moving_avg_variables}
        averaged = set(map(id, names.values()))
        for each in collection(Keys.GLOBAL_VARIABLES):
            if id(each) not in averaged:
                names.setdefault(name_of(each), each)
        return names

    def _with_slots(self, var_list: Iterable[Any] | None) -> list[Any]:
        values = collection(Keys.TRAINABLE_VARIABLES) if var_list is None else list(var_list)
        for value in values:
            if not value.dtype.is_floating:
                raise TypeError(f"Only floats can be averaged, and {value.name} is {value.dtype.name}.")
            if value.ref() in self._shadows:
                continue
            if isinstance(value, tf.Variable):
                self._shadows[value.ref()] = [create_slot(value, self.name, value)]
                with unrecorded():
                    add_to_collection(Keys.MOVING_AVERAGE_VARIABLES, value)
            else:  # Each trace has its own tensor, so the record has to supply the average.
                make = functools.partial(self._shadows_of_tensor, value)
                self._shadows[value.ref()] = ask(("the average of a tensor",), make)
        return values

    def _shadows_of_tensor(self, value: tf.Tensor) -> list[tf.Variable]:
        average = filled_slot(value, self.name)
        if not self._zero_debias:
            return [average]
        prefix = join(current_scope().name, name_of(average))
        return [
            average,
            variable(lambda: tf.zeros_like(average), trainable=False, name=f"{prefix}/biased/"),
            variable(0, dtype=value.dtype, trainable=False, name=f"{prefix}/local_step/"),
        ]


def _update(value: Any, share: tf.Tensor, average: Any, biased: Any = None, count: Any = None) -> Any:
    if biased is None:
        return average.assign_sub((average - value) * share, read_value=False)
    moved = biased.assign_sub((biased - value) * share)
    return average.assign(moved / (1 - tf.pow(1 - share, count.assign_add(1))), read_value=False)
