"""`traced_step`: a function of forward passes that takes and gives NumPy, and is traced once for each choice."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals import pruning
from tfgpu_keras._internals.op_seeds import TRACING, distinct_op_seeds
from tfgpu_keras.runtime._calls import returns_numpy
from tfgpu_keras.runtime._demand import Demand, demand
from tfgpu_keras.runtime._passes import Built, Input, probe
from tfgpu_keras.runtime._record import setting


class traced_step:
    """Decorates a function or a method that hands its arguments to forward passes, whose builds tell their specs.

    It is traced once for each set of arguments that are not None, and each value of its positional-only parameters.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._body = function
        parameters = inspect.signature(function).parameters.values()
        self._choices = sum(each.kind is each.POSITIONAL_ONLY for each in parameters)
        self._names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        self._traces: dict[Hashable, _Trace] = {}

    def __get__(self, instance: Any, owner: type | None = None) -> traced_step:
        if instance is None:
            return self
        steps = vars(instance).setdefault("_traced_steps", {})
        if self not in steps:
            steps.setdefault(self, traced_step(self._body.__get__(instance, owner)))
        return steps[self]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not tf.executing_eagerly():
            raise RuntimeError(f"{self._body.__name__}() takes NumPy values. In a tf.function, call the forward pass.")
        choices, given = args[: self._choices], args[self._choices :]
        if len(given) > len(self._names) or not kwargs.keys().isdisjoint(self._names[: len(given)]):
            inspect.signature(self._body).bind(*args, **kwargs)
        inputs = {k: v for k, v in (*zip(self._names, given, strict=False), *kwargs.items()) if v is not None}
        with TRACING:
            trace = self._trace(choices, inputs)
        return trace.run(*[inputs[name] for name in trace.names])

    def _trace(self, choices: tuple[Any, ...], inputs: dict[str, Any]) -> _Trace:
        key = _hashable(choices) if choices else (), frozenset(inputs)
        trace = self._traces.get(key)
        if trace is None or any(built.is_replaced for built in trace.builds):
            choices = tf.nest.map_structure(lambda each: each, choices)  # The caller may go on to change its list.
            trace = self._traces[key] = _Trace(functools.partial(self._body, *choices), self._names, list(inputs))
        return trace


class _Trace:
    def __init__(self, body: functools.partial[Any], parameters: list[str], given: list[str]) -> None:
        self.builds: list[Built] = []
        absent, inputs = dict.fromkeys(parameters), {name: Input() for name in given}
        with setting(probe, self.builds):
            body(**absent | inputs)
        self.names = [name for name in given if inputs[name].spec is not None]
        left_out: set[tf.Operation] = set()

        def step(*tensors: Any) -> Any:
            graph = tf.compat.v1.get_default_graph()
            with setting(demand, Demand(graph)) as current:
                assert current
                results, unneeded = current.settle(body(**absent | dict(zip(self.names, tensors, strict=True))))
            pruning.define_from(graph, current.in_order(unneeded))
            left_out.update(unneeded)
            return results

        labels = [name if name.isidentifier() else f"input_{at}" for at, name in enumerate(self.names)]
        named = [inspect.Parameter(label, inspect.Parameter.POSITIONAL_OR_KEYWORD) for label in labels]
        vars(step)["__signature__"], step.__name__ = inspect.Signature(named), body.func.__name__
        function = tf.function(step, input_signature=[inputs[name].spec for name in self.names], autograph=False)
        with distinct_op_seeds():
            pruning.require_left_out(function.get_concrete_function(), left_out)
        self.run = returns_numpy(function)


def _hashable(choice: Any) -> Hashable:
    """Any other object counts by its identity, which the trace keeps from being used again."""
    if isinstance(choice, list | tuple):
        return type(choice), *map(_hashable, choice)
    if isinstance(choice, dict):
        return type(choice), *map(_hashable, choice.items())
    return choice if isinstance(choice, str | numbers.Number | None) else (id(choice), None)
