"""What the optimizers have in common: gradients in, slots made, updates applied."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._demand import all_or_none
from tfgpu_keras.runtime._record import ask, replaying
from tfgpu_keras.runtime._store import Pairs, Store, current
from tfgpu_keras.runtime._variables import name_of
from tfgpu_keras.runtime.optimizers._gradients import default_variables, gradients
from tfgpu_keras.runtime.optimizers._order import Order
from tfgpu_keras.runtime.optimizers._slots import filled_slot


@dataclasses.dataclass
class _State:
    slots: dict[Any, dict[str, tf.Variable]] = dataclasses.field(default_factory=dict)
    counters: dict[Store, list[tf.Variable]] = dataclasses.field(default_factory=dict)


class Optimizer:
    """The base of the optimizers. `minimize` and `apply_gradients` update the variables at once."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, name: str, use_locking: bool, rates: list[Any], slots: dict[str, float]) -> None:
        """`rates` are the rule's scalars, the learning rate first. `slots` gives each slot's initial value."""
        self._name, self._use_locking, self._rates, self._slot_values = name, use_locking, rates, slots
        self._slot_labels: dict[str, str] = {}
        self._lr = self._learning_rate = rates[0]  # TF1 programs often read these.
        self._state = ask(("an optimizer", type(self).__name__), _State)

    def minimize(
        self,
        loss: Any,
        global_step: tf.Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
        *,
        tape: tf.GradientTape | None = None,
    ) -> tf.Operation | None:
        """Take one step down the gradient of `loss`."""
        return self.apply_gradients(self.compute_gradients(loss, var_list, grad_loss=grad_loss, tape=tape), global_step)

    def create_slots(
        self,
        loss: Any,
        global_step: tf.Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> None:
        """Make the slots that `minimize` would, so that a `Saver` made next holds them. `loss` comes from a build."""
        if replaying():  # The build has made them.
            return
        with current()._symbolic():
            pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        self._create_slots([variable for _, variable in _with_gradient(pairs)])

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
        *,
        tape: tf.GradientTape | None = None,
    ) -> list[tuple[Any, tf.Variable]]:
        """(gradient, variable) pairs. The gradient is None where `loss` has none."""
        if callable(loss):
            with tf.GradientTape() as tape:
                tape.watch(tf.nest.flatten(var_list or []))
                loss = loss()
        if updater := current()._updater:
            loss = updater.share_of(loss)
        variables = default_variables(loss, tape) if var_list is None else tf.nest.flatten(var_list)
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(gradients(loss, variables, grad_loss, tape), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: tf.Variable | None = None,
        name: str | None = None,
    ) -> tf.Operation | None:
        """Update each variable that has a gradient, then add one to `global_step`."""
        pairs = _with_gradient(grads_and_vars)
        self._create_slots([variable for _, variable in pairs])
        if updater := current()._updater:
            return updater.apply(pairs, lambda merged: self._apply_all(merged, global_step))
        return all_or_none(lambda: self._apply_all(pairs, global_step))

    def _apply_all(self, pairs: Pairs, global_step: tf.Variable | None) -> tf.Operation | None:
        variables = [variable for _, variable in pairs]
        with tf.name_scope(self._name):
            # Python floats become float32 first, even for float64 variables, as they did in TF1.
            scalars = [tf.convert_to_tensor(each() if callable(each) else each) for each in self._scalars(variables)]
            cast = {dtype: [tf.cast(each, dtype) for each in scalars] for dtype in {v.dtype: 0 for v in variables}}
            order = Order([gradient for gradient, _ in pairs])
            updates = [self._update(gradient, variable, cast[variable.dtype], order) for gradient, variable in pairs]
            with tf.control_dependencies([each for each in tf.nest.flatten(updates) if each is not None]):
                updates += self._finish(variables, scalars)
                if global_step is not None:
                    updates.append(global_step.assign_add(1, read_value=False))
            return None if tf.executing_eagerly() else tf.group(updates)

    def get_name(self) -> str:
        return self._name

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        """The slot `name` of `var`, or None."""
        return self._state.slots.get(var.ref(), {}).get(name)

    def get_slot_names(self) -> list[str]:
        return sorted(self._slot_values) if self._state.slots else []

    def variables(self) -> list[tf.Variable]:
        """The optimizer's own variables, sorted by name."""
        slots = [slot for named in self._state.slots.values() for slot in named.values()]
        return sorted([*slots, *(each for group in self._state.counters.values() for each in group)], key=name_of)

    def _create_slots(self, variables: list[tf.Variable]) -> None:
        for variable in variables:
            if variable.ref() not in self._state.slots:
                self._state.slots[variable.ref()] = {
                    slot: filled_slot(variable, self._slot_labels.get(slot, self._name), value)
                    for slot, value in self._slot_values.items()
                }

    def _update(self, gradient: Any, variable: tf.Variable, scalars: list[tf.Tensor], order: Order) -> Any:
        slots = list(self._state.slots[variable.ref()].values())
        is_sparse = isinstance(gradient, tf.IndexedSlices)
        apply = self._begin_slices(slots, scalars) if is_sparse and order.is_interruptible(gradient) else None
        with tf.control_dependencies(order.before(gradient)):
            if is_sparse:
                update = (apply or self._apply_slices)(variable, slots, scalars, gradient)
            else:
                update = self._apply_dense(variable, slots, scalars, tf.convert_to_tensor(gradient))
        if variable.constraint is None:
            return update
        return variable.assign(variable.constraint(variable), read_value=False)

    def _begin_slices(self, slots: list[Any], scalars: list[Any]) -> Callable[..., Any] | None:
        """Do the part of a sparse update that TF1 did even if the gradient failed, and give the rest."""
        return None

    def _apply_slices(self, var: tf.Variable, slots: list[Any], scalars: list[Any], gradient: tf.IndexedSlices) -> Any:
        rows, positions = tf.unique(gradient.indices)
        summed = tf.math.unsorted_segment_sum(gradient.values, positions, tf.shape(rows)[0])
        return self._apply_rows(var, slots, scalars, summed, rows)

    def _scalars(self, variables: list[tf.Variable]) -> list[Any]:
        return self._rates

    def _finish(self, variables: list[tf.Variable], scalars: list[tf.Tensor]) -> list[Any]:
        return []

    def _apply_dense(self, var: tf.Variable, slots: list[Any], scalars: list[Any], grad: tf.Tensor) -> Any:
        raise NotImplementedError

    def _apply_rows(self, var: tf.Variable, slots: list[Any], scalars: list[Any], grad: tf.Tensor, rows: Any) -> Any:
        """The update for a sparse gradient, whose `rows` are distinct."""
        raise NotImplementedError


def _with_gradient(grads_and_vars: Iterable[tuple[Any, tf.Variable]]) -> list[tuple[Any, tf.Variable]]:
    given = list(grads_and_vars)
    pairs = [(gradient, variable) for gradient, variable in given if gradient is not None]
    if not pairs:
        raise ValueError(f"No gradients provided for any variable: {[variable.name for _, variable in given]}.")
    return pairs
