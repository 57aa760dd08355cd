"""Of the ops that a forward pass makes, a step runs those that its results and its updates need."""

from __future__ import annotations

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals import pruning
from tfgpu_keras.runtime._record import Build, active, ask, replaying, setting
from tfgpu_keras.runtime._shared import Record, shared
from tfgpu_keras.runtime._store import OrTf1

_WRITES = re.compile(r"Assign\w*VariableOp|Resource(Scatter|Apply|SparseApply|StridedSliceAssign|CountUpTo)")


@dataclass
class Demand:
    """What one trace of a step has made so far."""

    graph: tf.Graph
    optional: set[tf.Operation] = field(default_factory=set)
    groups: dict[tf.Operation, list[tf.Operation]] = field(default_factory=dict)
    """Ops that run, though nothing reads them, if the op that they are filed under does."""
    missing: dict[tf.Operation, str] = field(default_factory=dict)
    fed: list[tuple[tf.Tensor, tf.Tensor]] = field(default_factory=list)
    """Inner tensors, and the inputs that take their places."""

    def settle(self, results: Any) -> tuple[Any, set[tf.Operation]]:
        """The step's results as tensors, and the ops that it does without."""
        results = tf.nest.map_structure(lambda each: each() if callable(each) else each, results)
        waited_for = [each for each in tf.nest.flatten(results) if isinstance(each, tf.Operation)]
        with tf.control_dependencies(waited_for):
            results = tf.nest.map_structure(_as_result, results)
            tf.no_op()
        for inner, given in self.fed:
            pruning.reroute(inner, given)
        pending = [op for op in self.graph.get_operations() if op not in self.optional]
        needed = set(pending)
        while pending:
            op = pending.pop()
            above = {*(each.op for each in op.inputs), *op.control_inputs, *self.groups.get(op, ())} - needed
            needed |= above
            pending += above
        if names := sorted({name for op, name in self.missing.items() if op in needed}):
            raise tf.errors.InvalidArgumentError(None, None, f"This step needs a value for {', '.join(names)}.")
        captured = {each.op for each in self.graph.inputs}
        return results, self.optional - needed - captured

    def in_order(self, unneeded: set[tf.Operation]) -> list[tf.Operation]:
        """The other ops. A variable is read before it is written, unless the read waits for the write."""
        ops = [op for op in self.graph.get_operations() if op not in unneeded]
        grouped = {op for group in self.groups.values() for op in group}
        rounds: dict[tf.Operation, float] = {}
        writes = 0
        for op in ops:
            above = (rounds.get(each, 0) for each in (*(tensor.op for tensor in op.inputs), *op.control_inputs))
            if op not in self.optional and op.type != "Placeholder":
                rounds[op] = math.inf
            elif op in grouped or _WRITES.match(op.type):
                writes += 1
                rounds[op] = max([writes, *above])
            else:
                rounds[op] = max(above, default=0)
        return sorted(ops, key=rounds.__getitem__)


def _as_result(value: Any) -> Any:
    """A variable is read here, after the updates."""
    if value is None or isinstance(value, tf.Operation):
        return None
    return tf.nest.map_structure(
        lambda part: None if part is None else tf.identity(part),
        value,
        expand_composites=not isinstance(value, tf.Variable),
    )


demand: ContextVar[Demand | None] = ContextVar("demand", default=None)


@contextlib.contextmanager
def optional_ops() -> Iterator[None]:
    current = demand.get()
    start = len(current.graph.get_operations()) if current else 0
    yield
    if current:
        current.optional.update(current.graph.get_operations()[start:])


def all_or_none(update: Callable[[], Any]) -> Any:
    """`update()`. It may rely on the order of its reads and writes, so a step that needs its result runs all."""
    current = demand.get()
    start = len(current.graph.get_operations()) if current else 0
    result = update()
    if current:
        made = [op for op in current.graph.get_operations()[start:] if op.op_def.is_stateful]
        for op in _ops_of(result):
            current.groups[op] = made
    return result


def _ops_of(result: Any) -> list[tf.Operation]:
    parts = (each() if callable(each) else each for each in tf.nest.flatten(result) if each is not None)
    return [each if isinstance(each, tf.Operation) else each.op for each in parts]


class deferred(OrTf1):
    """An update that a forward pass describes. It is made, once, when a step calls it."""

    device = ""  # tf.group asks for it.
    _tf1 = staticmethod(lambda update: update())

    def __init__(self, update: Callable[[], Any]) -> None:
        self._update, self._record = shared(update), ask(("an update",), Record)
        self._gate = None if tf.executing_eagerly() else tf.no_op()  # It keeps the open dependencies and device.
        self._results: list[Any] = []
        if not replaying():
            with setting(active, Build("update", self._record.answers, sys._getframe())):
                self._results.append(self._update._run((), {}))

    def __call__(self) -> Any:
        if self._gate is None:
            raise RuntimeError("An update needs the gradients of a traced forward pass: call it in a @traced_step.")
        if not self._results:
            with tf.control_dependencies([self._gate]), tf.device(self._gate.device or None):
                self._results.append(self._update._replay(self._record, (), {}))
        tf.group(self._gate, _ops_of(self._results[0]))  # Even if the forward pass has made it already.
        return self._results[0]

    def _as_graph_element(self) -> tf.Operation:
        return tf.group(_ops_of(self()))
