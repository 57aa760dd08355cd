"""`shared`: model code that creates its state once and can then be traced any number of times."""

from __future__ import annotations

import contextlib
import copy
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from tfgpu_keras.runtime._names import current_name_scope
from tfgpu_keras.runtime._record import CARRIED, REPLAYED, Answers, Build, Replay, active, ask, replaying, setting
from tfgpu_keras.runtime._scopes import current_scope, entered
from tfgpu_keras.runtime._store import current
from tfgpu_keras.runtime._values import placeholder, unfed

T = TypeVar("T")


def once(thunk: Callable[[], T]) -> T:
    """`thunk()`. In a shared function it is called by the build alone, and later calls get that result."""
    return ask(("a result of once()", current_scope().name, getattr(thunk, "__code__", None)), thunk)


class Record:
    """The surroundings of a build, and the answers that it got."""

    def __init__(self) -> None:
        self.store = current()
        self.scope = copy.copy(current_scope())
        self.name_scope = current_name_scope()
        self.carried = {variable: variable.get() for variable in CARRIED}
        self.answers: Answers = {}


class shared:
    """Decorates a function that creates variables or other state.

    `function.build(*specs)` creates the state. Each later call runs the function's Python again and
    hands it that same state, under the scopes that were open around the build.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._name = getattr(function, "__name__", "function")
        self._function = function
        self._record: Record | None = None

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> shared:
        if instance is None:
            return self
        methods = vars(instance).setdefault("_shared_methods", {})
        if self not in methods:
            methods[self] = shared(self._function.__get__(instance, owner))
        return methods[self]

    def build(self, *args: Any, **kwargs: Any) -> Any:
        """Run the function symbolically, with a tensor for each spec. A second build replaces the first."""
        record = ask(("a build of", self._name), Record)
        if replaying():
            self._record = record
            return self._replay(record, *_replace_specs((args, kwargs), unfed))
        with record.store._symbolic(), setting(active, Build(self._name, record.answers, sys._getframe())):
            result = self._run(*_replace_specs((args, kwargs), placeholder))
        self._record = record
        return result

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        record = ask(("a call of", self._name), lambda: self._record)
        if record is not None:
            return self._replay(record, args, kwargs)
        if active.get() is None:
            raise RuntimeError(f"Call {self._name}.build(...) first: it creates the function's variables.")
        return self._run(args, kwargs)  # It has no build of its own, so it is part of its caller's.

    def _run(self, args: Any, kwargs: Any) -> Any:
        # AutoGraph would move the call sites by which a replay finds its answers.
        return tf.autograph.experimental.do_not_convert(lambda: self._function(*args, **kwargs))()

    def _replay(self, record: Record, args: Any, kwargs: Any) -> Any:
        replay = Replay(self._name, record.answers, sys._getframe(), record.name_scope)
        with contextlib.ExitStack() as stack:
            stack.enter_context(record.store.as_default())
            stack.enter_context(entered(copy.copy(record.scope)))
            for variable, default in CARRIED.items():
                stack.enter_context(setting(variable, record.carried.get(variable, default)))
            if tf.compat.v1.get_default_graph() is record.store._scratch:
                stack.enter_context(record.store._scratch.name_scope(REPLAYED))
            stack.enter_context(setting(active, replay))
            result = self._run(args, kwargs)
        replay.finish()
        return result


def _replace_specs(value: Any, make: Callable[[tf.TypeSpec], Any]) -> Any:
    """Containers that hold no spec keep their identity, since the function may fill them."""
    if isinstance(value, tf.TypeSpec):
        return make(value)
    if not isinstance(value, list | tuple | dict):
        return value
    old = list(value.values() if isinstance(value, dict) else value)
    new = [_replace_specs(item, make) for item in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return value
    if isinstance(value, dict):
        replaced = copy.copy(value)
        replaced.update(zip(value, new, strict=True))
        return replaced
    return type(value)(*new) if hasattr(value, "_fields") else type(value)(new)
