"""contrib.opt's bridge to `scipy.optimize.minimize`, in a Session."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfgpu_keras.runtime.optimizers._scipy import Search

__all__ = ["ScipyOptimizerInterface"]

v1 = tf.compat.v1


class ScipyOptimizerInterface(Search):
    """Each trial is fed, and only the last is assigned."""

    def __init__(
        self,
        loss: tf.Tensor,
        var_list: Sequence[tf.Variable] | None = None,
        equalities: Sequence[tf.Tensor] | None = None,
        inequalities: Sequence[tf.Tensor] | None = None,
        var_to_bounds: Mapping[tf.Variable, tuple[ArrayLike, ArrayLike]] | None = None,
        **optimizer_kwargs: object,
    ) -> None:
        super().__init__(loss, var_list, optimizer_kwargs)
        kinds = {"eq": equalities or (), "ineq": inequalities or ()}
        self._constraints = [(kind, each, self._gradient(each)) for kind in kinds for each in kinds[kind]]
        self._bounds = None
        if var_to_bounds is not None:
            sides = [(var_to_bounds.get(v, (-np.inf, np.inf)), v.shape.as_list()) for v in self._vars]
            flat = ([np.broadcast_to(pair[side], shape).ravel() for pair, shape in sides] for side in (0, 1))
            self._bounds = list(zip(*map(np.concatenate, flat), strict=True))
        self._results = [v1.placeholder(v.dtype.base_dtype) for v in self._vars]
        self._assignments = [v.assign(result) for v, result in zip(self._vars, self._results, strict=True)]

    def minimize(
        self,
        session: tf.compat.v1.Session | None = None,
        feed_dict: Mapping[tf.Tensor, ArrayLike] | None = None,
        fetches: Sequence[tf.Tensor] | None = None,
        step_callback: Callable[[np.ndarray], object] | None = None,
        loss_callback: Callable[..., object] | None = None,
        **run_kwargs: object,
    ) -> None:
        run = (session or v1.get_default_session()).run

        def at(vector: np.ndarray, *tensors: Any) -> list[np.ndarray]:
            return run(
                list(tensors), {**dict(zip(self._vars, self._unpacked(vector), strict=True)), **(feed_dict or {})}
            )

        def function_of(tensor: tf.Tensor) -> Callable[[np.ndarray], np.ndarray]:
            return lambda vector: np.asarray(at(vector, tensor)[0], float)

        best = self._search(
            lambda vector: at(vector, self.objective, *(fetches or ())),
            run(self._vars),
            loss_callback,
            bounds=self._bounds,
            constraints=[{"type": k, "fun": function_of(y), "jac": function_of(g)} for k, y, g in self._constraints],
            callback=step_callback,
        )
        run(self._assignments, dict(zip(self._results, self._unpacked(best), strict=True)), **run_kwargs)
