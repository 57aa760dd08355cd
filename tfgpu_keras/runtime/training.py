"""contrib's makers of training ops. Each runs UPDATE_OPS by default and gives the loss. They serve the fallback too."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import partial
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime import optimizers, weights
from tfgpu_keras.runtime import summaries as _summaries
from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime._store import graph_mode
from tfgpu_keras.runtime.layers._arguments import choice
from tfgpu_keras.runtime.optimizers._base import Optimizer

__all__ = [
    "analyze_vars",
    "assign_moving_average",
    "clip_gradient_norms",
    "create_train_op",
    "multiply_gradients",
    "optimize_loss",
]

v1 = tf.compat.v1
Gradients = list[tuple[Any, Any]]

OPTIMIZER_CLS_NAMES = {
    **{name: getattr(v1.train, f"{name}Optimizer") for name in ("Adagrad", "Adam", "Ftrl", "RMSProp")},
    "Momentum": partial(v1.train.MomentumOptimizer, momentum=0.9),
    "SGD": v1.train.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]
_THE_GLOBAL_STEP = object()


def assign_moving_average(
    variable: tf.Variable, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> tf.Tensor:
    """Move `variable` towards `value`. With `zero_debias`, two more variables correct for its start at zero."""
    share = tf.cast(1.0 - decay, variable.dtype.base_dtype)
    if not zero_debias:
        return variable.assign_sub((variable - value) * share, name=name)

    def hidden(label: str, shape: Any) -> tf.Variable:
        with weights.scope(weights.name_of(variable)) as scope:
            taken = set() if scope.reuse else {*map(weights.name_of, weights.variables())}
            labels = (f"{label}_{count}" if count else label for count in itertools.count())
            label = next(each for each in labels if f"{scope.name}/{each}" not in taken)
            return weights.get(label, shape, variable.dtype.base_dtype, tf.zeros_initializer(), trainable=False)

    biased, count = ask(("a debiased average",), lambda: (hidden("biased", variable.shape), hidden("local_step", [])))
    moved = biased.assign_sub((biased - value) * share)
    return variable.assign(moved / (1 - tf.pow(1 - share, count.assign_add(1))), name=name)


def _summary() -> Any:
    return v1.summary if graph_mode() else _summaries


def _named_optimizer(name: str) -> Any:
    made = OPTIMIZER_CLS_NAMES[choice("A named optimizer", name, OPTIMIZER_CLS_NAMES)]
    native = getattr(optimizers, {"SGD": "GradientDescent"}.get(name, name))
    return made if graph_mode() else partial(native, **getattr(made, "keywords", {}))


def _after(ops: Any, value: tf.Tensor) -> tf.Tensor:
    with tf.control_dependencies(list(ops)):
        return tf.identity(value)


def _changed(gradient: Any, change: Any) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(change(gradient.values), gradient.indices, gradient.dense_shape)
    return None if gradient is None else change(gradient)


def clip_gradient_norms(gradients_to_variables: Gradients, max_norm: Any) -> Gradients:
    return [(_changed(g, partial(tf.clip_by_norm, clip_norm=max_norm)), v) for g, v in gradients_to_variables]


def multiply_gradients(grads_and_vars: Gradients, gradient_multipliers: dict[Any, Any]) -> Gradients:
    return _multiplied(grads_and_vars, gradient_multipliers, "")


def _multiplied(gradients: Gradients, factors: dict[Any, Any], suffix: str) -> Gradients:
    """A factor is filed under its variable, or under the variable's name with `suffix`."""

    def one(gradient: Any, variable: Any) -> Any:
        factor = factors.get(
            variable if graph_mode() else variable.ref(), factors.get(weights.name_of(variable) + suffix)
        )
        return gradient if factor is None else _changed(gradient, lambda g: g * tf.cast(factor, g.dtype))

    return [(one(gradient, variable), variable) for gradient, variable in gradients]


def create_train_op(
    total_loss: tf.Tensor,
    optimizer: Any,
    global_step: Any = _THE_GLOBAL_STEP,
    update_ops: Any = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = v1.train.Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: dict[Any, Any] | None = None,
    check_numerics: bool = True,
) -> tf.Tensor:
    step = weights.global_step() if global_step is _THE_GLOBAL_STEP else global_step
    loss = _after(weights.collection(weights.Keys.UPDATE_OPS) if update_ops is None else update_ops, total_loss)
    variables = weights.trainable() if variables_to_train is None else variables_to_train
    gradients = optimizer.compute_gradients(
        loss, variables, gate_gradients, aggregation_method, colocate_gradients_with_ops
    )
    gradients = multiply_gradients(gradients, gradient_multipliers or {})
    if clip_gradient_norm > 0:
        gradients = clip_gradient_norms(gradients, clip_gradient_norm)
    if summarize_gradients:
        with tf.name_scope("summarize_grads"):
            _summarize(gradients, "{}_gradient", "{}_gradient_norm", "")
    checked = tf.debugging.check_numerics(loss, "LossTensor is inf or nan") if check_numerics else loss
    train = _after([optimizer.apply_gradients(gradients, step)], checked)
    if graph_mode():
        v1.add_to_collection(v1.GraphKeys.TRAIN_OP, train)
    return train


def _summarize(gradients: Gradients, histogram: str, norm: str, suffix: str) -> None:
    """Summaries of each gradient, under the tags that the two patterns give; an empty pattern gives none."""
    for gradient, variable in gradients:
        values, name = getattr(gradient, "values", gradient), weights.name_of(variable) + suffix
        if values is not None and histogram:
            _summary().histogram(histogram.format(name), values)
        if values is not None and norm:
            _summary().scalar(norm.format(name), tf.linalg.global_norm([values]))


def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: dict[Any, Any] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Any = None,
    update_ops: Any = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Any = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> tf.Tensor:
    step = weights.get_global_step() if global_step is None else global_step
    wanted = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    for each in wanted:
        choice("A summary", each, OPTIMIZER_SUMMARIES)

    def summarize_norm(tag: str) -> None:
        if {"global_gradient_norm", "gradient_norm"}.intersection(wanted):
            _summary().scalar(f"global_norm/{tag}", tf.linalg.global_norm([g for g, _ in gradients]))

    with weights.scope(name, "OptimizeLoss"):
        loss = _after(weights.collection(weights.Keys.UPDATE_OPS) if update_ops is None else update_ops, loss)
        rate = learning_rate
        if isinstance(rate, float):
            rate = weights.get("learning_rate", [], initializer=tf.constant_initializer(rate), trainable=False)
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in wanted:
                _summary().scalar("learning_rate", rate)
        if isinstance(optimizer, str):
            optimizer = _named_optimizer(optimizer)
        if not isinstance(optimizer, v1.train.Optimizer | Optimizer):
            optimizer = optimizer() if rate is None else optimizer(rate)

        trained = weights.trainable() if variables is None else variables
        gradients = optimizer.compute_gradients(loss, trained, colocate_gradients_with_ops=colocate_gradients_with_ops)
        if gradient_noise_scale is not None:
            gradients = [(_noisy(g, v, gradient_noise_scale), v) for g, v in gradients]
        gradients = _multiplied(gradients, gradient_multipliers or {}, ":0")
        summarize_norm("gradient_norm")
        if callable(clip_gradients):
            gradients = clip_gradients(gradients)
        elif clip_gradients is not None:
            clipped, _ = tf.clip_by_global_norm([g for g, _ in gradients], clip_gradients)
            gradients = [(g, v) for g, (_, v) in zip(clipped, gradients, strict=True)]
        if "loss" in wanted:
            _summary().scalar("loss", loss)
        _summarize(
            gradients, "gradients/{}" * ("gradients" in wanted), "gradient_norm/{}" * ("gradient_norm" in wanted), "_0"
        )
        if clip_gradients is not None:
            summarize_norm("clipped_gradient_norm")
        return _after([optimizer.apply_gradients(gradients, step if increment_global_step else None, "train")], loss)


def _noisy(gradient: Any, variable: Any, scale: Any) -> tf.Tensor | None:
    if gradient is None:
        return None
    return tf.convert_to_tensor(gradient) + tf.random.truncated_normal(variable.shape) * scale


def analyze_vars(variables: Iterable[Any], print_info: bool = False) -> tuple[int, int]:
    """How many numbers the variables hold, and how many bytes."""
    lines, numbers, memory = ["-" * 9, "Variables: name (type shape) [size]", "-" * 9], 0, 0
    for variable in variables:
        count = variable.shape.num_elements() or 0
        size = count * variable.dtype.size
        shape = "x".join(map(str, variable.shape.as_list()))
        lines.append(f"{variable.name} ({variable.dtype.name} {shape}) [{count}, bytes: {size}]")
        numbers, memory = numbers + count, memory + size
    if print_info:
        print(*lines, f"Total size of variables: {numbers}", f"Total bytes of variables: {memory}", sep="\n")
    return numbers, memory
