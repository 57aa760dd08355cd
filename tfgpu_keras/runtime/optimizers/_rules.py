"""The update rules. They run TensorFlow's fused kernels, and plain ops where a kernel has no GPU version."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._record import unrecorded
from tfgpu_keras.runtime._store import home_of
from tfgpu_keras.runtime._variables import variable
from tfgpu_keras.runtime.optimizers._base import Rule


def _fused(kernel: Callable[..., Any], names: str, state: list[tf.Variable], *inputs: Any, **attributes: Any) -> Any:
    """Run a raw op. `names` lists its inputs, the variables that it updates first."""
    values = [*(each.handle for each in state), *inputs]
    return kernel(**dict(zip(names.split(), values, strict=True)), **attributes)


def _set_rows(target: tf.Variable, rows: tf.Tensor, values: tf.Tensor) -> Any:
    return tf.raw_ops.ResourceScatterUpdate(resource=target.handle, indices=rows, updates=values)


def _add_rows(target: tf.Variable, rows: tf.Tensor, values: tf.Tensor) -> Any:
    return tf.raw_ops.ResourceScatterAdd(resource=target.handle, indices=rows, updates=values)


class GradientDescent(Rule):
    """`tf.train.GradientDescentOptimizer`."""

    _tf1 = tf.compat.v1.train.GradientDescentOptimizer

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(name, use_locking, [learning_rate], {})

    def _move(self, var: Any, slots: Any, scalars: Any, grad: Any) -> Any:
        kernel = tf.raw_ops.ResourceApplyGradientDescent
        return _fused(kernel, "var alpha delta", [var], *scalars, grad, use_locking=self._use_locking)

    def _apply_slices(self, var: Any, slots: Any, scalars: Any, gradient: Any) -> Any:
        return _add_rows(var, gradient.indices, gradient.values * -scalars[0])


class Momentum(Rule):
    """`tf.train.MomentumOptimizer`. Unlike in Keras, the current rate multiplies the whole velocity."""

    _tf1 = tf.compat.v1.train.MomentumOptimizer

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(name, use_locking, [learning_rate, momentum], {"momentum": 0})
        self._use_nesterov = use_nesterov

    def _move(self, var: Any, slots: Any, scalars: Any, grad: Any) -> Any:
        kernel, options = tf.raw_ops.ResourceApplyMomentum, {"use_nesterov": self._use_nesterov}
        names = "var accum lr momentum grad"
        return _fused(kernel, names, [var, *slots], *scalars, grad, use_locking=self._use_locking, **options)

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        rate, momentum = scalars
        velocity = tf.gather(slots[0], rows) * momentum + grad
        step = rate * grad + rate * momentum * velocity if self._use_nesterov else rate * velocity
        return [_set_rows(slots[0], rows, velocity), _add_rows(var, rows, -step)]


class Adam(Rule):
    """`tf.train.AdamOptimizer`. A sparse gradient moves every row, as it did in TF1."""

    _tf1 = tf.compat.v1.train.AdamOptimizer
    _use_nesterov = False

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(name, use_locking, [learning_rate, beta1, beta2, epsilon], {"m": 0, "v": 0})

    def _create_slots(self, variables: list[tf.Variable]) -> None:
        store = home_of(variables[0])
        if store not in self._state.counters:
            with unrecorded(), store.as_default(), tf.device(variables[0].device or None):
                self._state.counters[store] = [
                    variable(self._rates[order], trainable=False, name=f"beta{order}_power") for order in (1, 2)
                ]
        super()._create_slots(variables)

    def _scalars(self, variables: list[tf.Variable]) -> list[Any]:
        return [*self._state.counters[home_of(variables[0])], *self._rates]

    def _advance(self, variables: list[tf.Variable], scalars: list[tf.Tensor]) -> list[Any]:
        power1, power2, _, beta1, beta2, _ = scalars
        first, second = self._state.counters[home_of(variables[0])]
        return [first.assign(power1 * beta1, read_value=False), second.assign(power2 * beta2, read_value=False)]

    def _move(self, var: Any, slots: Any, scalars: Any, grad: Any) -> Any:
        names = "var m v beta1_power beta2_power lr beta1 beta2 epsilon grad"
        options = {"use_locking": self._use_locking, "use_nesterov": self._use_nesterov}
        return _fused(tf.raw_ops.ResourceApplyAdam, names, [var, *slots], *scalars, grad, **options)

    def _apply_slices(self, var: Any, slots: Any, scalars: Any, gradient: Any) -> Any:
        dense = tf.math.unsorted_segment_sum(gradient.values, gradient.indices, tf.shape(var)[0])
        return self._move(var, slots, scalars, dense)

    def _begin_slices(self, slots: Any, scalars: Any) -> Any:
        for slot, beta in zip(slots, scalars[3:5], strict=True):
            slot.assign(slot * beta, read_value=False)
        return super()._apply_slices  # It calls _apply_rows, which expects the decay to be done.

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        (m, v), (power1, power2, rate, beta1, beta2, epsilon) = slots, scalars
        _add_rows(m, rows, grad * (1 - beta1))
        _add_rows(v, rows, tf.square(grad) * (1 - beta2))
        keep = tf.ones_like(beta1)  # With betas of one, the fused kernel leaves the slots and moves only the variable.
        return self._move(var, slots, [power1, power2, rate, keep, keep, epsilon], tf.zeros_like(var))


class RMSProp(Rule):
    """`tf.train.RMSPropOptimizer`. Unlike in Keras, the mean square starts at one."""

    _tf1 = tf.compat.v1.train.RMSPropOptimizer

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        slots = {"rms": 1.0, "mg": 0.0, "momentum": 0.0} if centered else {"rms": 1.0, "momentum": 0.0}
        super().__init__(name, use_locking, [learning_rate, decay, momentum, epsilon], slots)
        self._centered = centered

    def _move(self, var: Any, slots: Any, scalars: Any, grad: Any) -> Any:
        kernel = tf.raw_ops.ResourceApplyCenteredRMSProp if self._centered else tf.raw_ops.ResourceApplyRMSProp
        names = f"var ms {'mg' if self._centered else ''} mom lr rho momentum epsilon grad"
        return _fused(kernel, names, [var, *slots], *scalars, grad, use_locking=self._use_locking)

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        rate, decay, momentum, epsilon = scalars
        spread = tf.gather(slots[0], rows) * decay + tf.square(grad) * (1 - decay)
        updates = [_set_rows(slots[0], rows, spread)]
        if self._centered:
            mean = tf.gather(slots[1], rows) * decay + grad * (1 - decay)
            updates.append(_set_rows(slots[1], rows, mean))
            spread -= tf.square(mean)
        step = tf.gather(slots[-1], rows) * momentum + tf.math.rsqrt(spread + epsilon) * rate * grad
        return [*updates, _set_rows(slots[-1], rows, step), _add_rows(var, rows, -step)]


class _KernelPair(Rule):
    """A rule whose dense and sparse kernels, ResourceApplyX and ResourceSparseApplyX, take the same inputs."""

    _kernel: str
    _inputs: str

    def _move(self, var: Any, slots: Any, scalars: Any, grad: Any) -> Any:
        kernel = getattr(tf.raw_ops, f"ResourceApply{self._kernel}")
        return _fused(kernel, f"{self._inputs} grad", [var, *slots], *scalars, grad, use_locking=self._use_locking)

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        kernel, names = getattr(tf.raw_ops, f"ResourceSparseApply{self._kernel}"), f"{self._inputs} grad indices"
        return _fused(kernel, names, [var, *slots], *scalars, grad, rows, use_locking=self._use_locking)


class Adagrad(_KernelPair):
    """`tf.train.AdagradOptimizer`."""

    _tf1 = tf.compat.v1.train.AdagradOptimizer
    _kernel, _inputs = "Adagrad", "var accum lr"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive, not {initial_accumulator_value}.")
        super().__init__(name, use_locking, [learning_rate], {"accumulator": initial_accumulator_value})


class Adadelta(_KernelPair):
    """`tf.train.AdadeltaOptimizer`."""

    _tf1 = tf.compat.v1.train.AdadeltaOptimizer
    _kernel, _inputs = "Adadelta", "var accum accum_update lr rho epsilon"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(name, use_locking, [learning_rate, rho, epsilon], {"accum": 0, "accum_update": 0})


class Ftrl(_KernelPair):
    """`tf.train.FtrlOptimizer`."""

    _tf1 = tf.compat.v1.train.FtrlOptimizer
    _kernel, _inputs = "Ftrl", "var accum linear lr l1 l2 lr_power"

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        rates = [learning_rate, l1_regularization_strength, l2_regularization_strength, learning_rate_power]
        if learning_rate_power > 0:
            raise ValueError(f"learning_rate_power must not be positive, and is {learning_rate_power}.")
        if min(initial_accumulator_value, *rates[1:3], l2_shrinkage_regularization_strength) < 0:
            raise ValueError("initial_accumulator_value and the regularization strengths must not be negative.")
        if l2_shrinkage_regularization_strength > 0:
            self._kernel, self._inputs = "FtrlV2", f"{self._inputs} l2_shrinkage"
            rates.append(l2_shrinkage_regularization_strength)
        super().__init__(name, use_locking, rates, {"accum": initial_accumulator_value, "linear": 0})
        self._slot_labels = {"accum": accum_name or name, "linear": linear_name or name}


class ProximalAdagrad(_KernelPair):
    """`tf.train.ProximalAdagradOptimizer`."""

    _tf1 = tf.compat.v1.train.ProximalAdagradOptimizer
    _kernel, _inputs = "ProximalAdagrad", "var accum lr l1 l2"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive, not {initial_accumulator_value}.")
        rates = [learning_rate, l1_regularization_strength, l2_regularization_strength]
        super().__init__(name, use_locking, rates, {"accumulator": initial_accumulator_value})


class ProximalGradientDescent(Rule):
    """`tf.train.ProximalGradientDescentOptimizer`."""

    _tf1 = tf.compat.v1.train.ProximalGradientDescentOptimizer

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(name, use_locking, [learning_rate, l1_regularization_strength, l2_regularization_strength], {})

    def _move(self, var: Any, slots: Any, scalars: Any, grad: Any) -> Any:
        return var.assign(_proximal_step(var, grad, *scalars), read_value=False)

    def _apply_rows(self, var: Any, slots: Any, scalars: Any, grad: Any, rows: Any) -> Any:
        return _set_rows(var, rows, _proximal_step(tf.gather(var, rows), grad, *scalars))


def _proximal_step(value: Any, grad: tf.Tensor, rate: tf.Tensor, l1: tf.Tensor, l2: tf.Tensor) -> tf.Tensor:
    moved = value - grad * rate
    return tf.sign(moved) * tf.nn.relu(tf.abs(moved) - rate * l1) / (1 + l2 * rate)
