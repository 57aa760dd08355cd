"""What the optimizers have in common: gradients in, slots made, updates applied."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._demand import all_or_none
from tfgpu_keras.runtime._record import ask, replaying, unrecorded
from tfgpu_keras.runtime._store import OrTf1, Pairs, Store, current, home_of
from tfgpu_keras.runtime._variables import name_of
from tfgpu_keras.runtime._variables import variable as new_variable
from tfgpu_keras.runtime.optimizers._gradients import default_variables, gradients
from tfgpu_keras.runtime.optimizers._order import Order
from tfgpu_keras.runtime.optimizers._slots import create_slot, filled_slot


@dataclasses.dataclass
class _State:
    slots: dict[Any, dict[str, tf.Variable]] = dataclasses.field(default_factory=dict)
    counters: dict[Store, list[tf.Variable]] = dataclasses.field(default_factory=dict)
    singles: dict[str, tf.Variable] = dataclasses.field(default_factory=dict)


class Optimizer:
    """`tf.train.Optimizer`. `minimize` and `apply_gradients` update the variables at once.

    Programs extend this, so the private methods are TF 1.15's.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        self._name, self._use_locking = name, use_locking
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
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
            **({} if tape is None else {"tape": tape}),  # A subclass may take only what TF1 passed.
        )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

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
        return self._apply_all(pairs, global_step)

    def get_name(self) -> str:
        return self._name

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        """The slot `name` of `var`, or None."""
        return self._state.slots.get(var.ref(), {}).get(name)

    def get_slot_names(self) -> list[str]:
        return sorted({name for slots in self._state.slots.values() for name in slots})

    def variables(self) -> list[tf.Variable]:
        """The optimizer's own variables, sorted by name."""
        slots = [slot for named in self._state.slots.values() for slot in named.values()]
        counters = [each for group in self._state.counters.values() for each in group]
        return sorted([*slots, *counters, *self._state.singles.values()], key=name_of)

    def _apply_all(self, pairs: Pairs, global_step: tf.Variable | None) -> tf.Operation | None:
        self._prepare()
        updates = []
        for gradient, weight in pairs:
            if isinstance(gradient, tf.IndexedSlices):
                update = self._apply_sparse_duplicate_indices(gradient, weight)
            else:
                update = self._apply_dense(tf.convert_to_tensor(gradient), weight)
            if weight.constraint is not None:
                with tf.control_dependencies([update]):
                    update = weight.assign(weight.constraint(weight), read_value=False)
            updates.append(update)
        with tf.control_dependencies([self._finish(updates, self._name)]):
            return tf.no_op() if global_step is None else global_step.assign_add(1, read_value=False)

    def _create_slots(self, variables: list[tf.Variable]) -> None:
        pass

    def _prepare(self) -> None:
        pass

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return self._resource_apply_dense(grad, var)

    def _apply_sparse_duplicate_indices(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return self._apply_sparse(tf.IndexedSlices(*_summed(grad), grad.dense_shape), var)

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return self._resource_apply_sparse(grad.values, var, grad.indices)

    def _resource_apply_dense(self, grad: tf.Tensor, handle: tf.Variable) -> Any:
        raise NotImplementedError

    def _resource_apply_sparse(self, grad: tf.Tensor, handle: tf.Variable, indices: tf.Tensor) -> Any:
        raise NotImplementedError

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return tf.group(update_ops)

    def _get_or_make_slot(self, var: tf.Variable, val: Any, slot_name: str, op_name: str) -> tf.Variable:
        slots = self._state.slots.setdefault(var.ref(), {})
        if slot_name not in slots:
            slots[slot_name] = create_slot(var, op_name, val)
        return slots[slot_name]

    def _get_or_make_slot_with_initializer(
        self, var: tf.Variable, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> tf.Variable:
        value = (lambda: initializer(list(shape), dtype=dtype)) if callable(initializer) else initializer
        return self._get_or_make_slot(var, value, slot_name, op_name)

    def _zeros_slot(self, var: tf.Variable, slot_name: str, op_name: str) -> tf.Variable:
        return self._get_or_make_slot(var, lambda: tf.zeros(var.shape, var.dtype), slot_name, op_name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: tf.Variable) -> tf.Variable:
        if name not in self._state.singles:
            with unrecorded(), home_of(colocate_with).as_default(), tf.device(colocate_with.device or None):
                self._state.singles[name] = new_variable(initial_value, trainable=False, name=name)
        return self._state.singles[name]

    def _get_non_slot_variable(self, name: str, graph: object = None) -> tf.Variable | None:
        return self._state.singles.get(name)

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param


class Rule(Optimizer, OrTf1):
    """One of TF1's own optimizers."""

    def __init__(self, name: str, use_locking: bool, rates: list[Any], slots: dict[str, float]) -> None:
        """`rates` are the rule's scalars, the learning rate first. `slots` gives each slot's initial value."""
        super().__init__(use_locking, name)
        self._rates, self._slot_values = rates, slots
        self._slot_labels: dict[str, str] = {}
        self._lr = self._learning_rate = rates[0]  # TF1 programs often read these.

    def _apply_all(self, pairs: Pairs, global_step: tf.Variable | None) -> tf.Operation | None:
        return all_or_none(lambda: self._in_order(pairs, global_step))

    def _in_order(self, pairs: Pairs, global_step: tf.Variable | None) -> tf.Operation | None:
        variables = [variable for _, variable in pairs]
        with tf.name_scope(self._name):
            # Python floats become float32 first, even for float64 variables, as they did in TF1.
            scalars = [tf.convert_to_tensor(each() if callable(each) else each) for each in self._scalars(variables)]
            cast = {dtype: [tf.cast(each, dtype) for each in scalars] for dtype in {v.dtype: 0 for v in variables}}
            order = Order([gradient for gradient, _ in pairs])
            updates = [self._update(gradient, variable, cast[variable.dtype], order) for gradient, variable in pairs]
            with tf.control_dependencies([each for each in tf.nest.flatten(updates) if each is not None]):
                updates += self._advance(variables, scalars)
                if global_step is not None:
                    updates.append(global_step.assign_add(1, read_value=False))
            return None if tf.executing_eagerly() else tf.group(updates)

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
                update = self._move(variable, slots, scalars, tf.convert_to_tensor(gradient))
        if variable.constraint is None:
            return update
        return variable.assign(variable.constraint(variable), read_value=False)

    def _begin_slices(self, slots: list[Any], scalars: list[Any]) -> Callable[..., Any] | None:
        """Do the part of a sparse update that TF1 did even if the gradient failed, and give the rest."""
        return None

    def _apply_slices(self, var: tf.Variable, slots: list[Any], scalars: list[Any], gradient: tf.IndexedSlices) -> Any:
        return self._apply_rows(var, slots, scalars, *_summed(gradient))

    def _scalars(self, variables: list[tf.Variable]) -> list[Any]:
        return self._rates

    def _advance(self, variables: list[tf.Variable], scalars: list[tf.Tensor]) -> list[Any]:
        return []

    def _move(self, var: tf.Variable, slots: list[Any], scalars: list[Any], grad: tf.Tensor) -> Any:
        raise NotImplementedError

    def _apply_rows(self, var: tf.Variable, slots: list[Any], scalars: list[Any], grad: tf.Tensor, rows: Any) -> Any:
        """The update for a sparse gradient, whose `rows` are distinct."""
        raise NotImplementedError


def _summed(gradient: tf.IndexedSlices) -> tuple[tf.Tensor, tf.Tensor]:
    """The sum for each distinct row, and those rows."""
    rows, positions = tf.unique(gradient.indices)
    return tf.math.unsorted_segment_sum(gradient.values, positions, tf.shape(rows)[0]), rows


def _with_gradient(grads_and_vars: Iterable[tuple[Any, tf.Variable]]) -> list[tuple[Any, tf.Variable]]:
    given = list(grads_and_vars)
    pairs = [(gradient, variable) for gradient, variable in given if gradient is not None]
    if not pairs:
        raise ValueError(f"No gradients provided for any variable: {[variable.name for _, variable in given]}.")
    return pairs
