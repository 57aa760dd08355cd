"""The bridge to `scipy.optimize.minimize`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfgpu_keras._extras import require
from tfgpu_keras.runtime import weights


class Search:
    """SciPy sees the variables as one vector."""

    def __init__(self, loss: tf.Tensor, var_list: Sequence[tf.Variable] | None, options: dict[str, Any]) -> None:
        self.optimizer_kwargs = options
        self._vars = weights.trainable() if var_list is None else list(var_list)
        self.objective = [loss, self._gradient(loss)]

    def _gradient(self, value: tf.Tensor) -> tf.Tensor:
        pairs = zip(tf.gradients(value, self._vars), self._vars, strict=True)
        return tf.concat([tf.reshape(tf.zeros_like(v) if g is None else g, [-1]) for g, v in pairs], 0)

    def _unpacked(self, vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, np.cumsum([v.shape.num_elements() for v in self._vars])[:-1])
        return [part.reshape(v.shape.as_list()) for part, v in zip(parts, self._vars, strict=True)]

    def _search(
        self,
        evaluate: Callable[[np.ndarray], Any],
        start: Sequence[np.ndarray],
        loss_callback: Callable[..., object] | None,
        **options: Any,
    ) -> np.ndarray:
        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            (loss, gradient), *fetched = evaluate(vector)
            if loss_callback:
                loss_callback(*fetched)
            return np.asarray(loss).item(), np.asarray(gradient, float)

        result = require("scipy.optimize", "ScipyOptimizerInterface").minimize(
            objective,
            np.concatenate([np.ravel(value) for value in start], dtype=float),
            **{"method": "L-BFGS-B", "jac": True} | options | self.optimizer_kwargs,
        )
        tf.get_logger().info("SciPy stopped at a loss of %f: %s", result.fun, result.message)
        return result.x


class Scipy(Search):
    """`contrib.opt.ScipyOptimizerInterface`. Make it in a forward pass: `objective` is the loss and its gradient."""

    def __init__(self, loss: tf.Tensor, var_list: Sequence[tf.Variable] | None = None, **optimizer_kwargs: Any) -> None:
        super().__init__(loss, var_list, optimizer_kwargs)

    def minimize(
        self,
        evaluate: Callable[[], Any],
        step_callback: Callable[[np.ndarray], object] | None = None,
        loss_callback: Callable[..., object] | None = None,
    ) -> None:
        """`evaluate()` gives the value of `objective`, and then the arguments of `loss_callback`.

        As in TF1, callbacks and exceptions find the variables as they were before the search.
        """

        @tf.function(input_signature=[tf.TensorSpec([None], tf.float64)], autograph=False)
        def assign(vector: tf.Tensor) -> None:
            parts = tf.split(vector, [each.shape.num_elements() for each in self._vars])
            for variable, part in zip(self._vars, parts, strict=True):
                variable.assign(tf.reshape(tf.cast(part, variable.dtype), variable.shape), read_value=False)

        start = np.concatenate([np.ravel(each) for each in self._vars], dtype=float)

        def at(vector: np.ndarray) -> Any:
            assign(vector)
            try:
                return evaluate()
            finally:
                assign(start)

        assign(self._search(at, [start], loss_callback, callback=step_callback))
