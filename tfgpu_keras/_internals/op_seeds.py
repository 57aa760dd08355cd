"""How TensorFlow numbers the random ops that have no seed of their own."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

import tensorflow as tf

from tfgpu_keras._internals.lookup import attribute, imported

TRACING = threading.RLock()
"""One thread traces at a time, as the numbering is global and a model's layers are not safe for threads."""


class _OpSeeds(dict[tf.Graph, int]):
    def setdefault(self, graph: tf.Graph, default: int = 0) -> int:
        context = imported("tensorflow.python.eager.context:context")()
        seeded = attribute(context, "_seed") is not None
        self[graph] = attribute(context, "_internal_operation_seed")() if seeded else self.get(graph, 0)
        return self[graph]  # The next number of a sequence that set_seed restarts.


class _Counted(dict[tf.Graph, int]):
    def __init__(self, counter: Iterator[int]) -> None:
        self._counter = counter

    def setdefault(self, graph: tf.Graph, default: int = 0) -> int:
        self[graph] = next(self._counter)
        return self[graph]


@contextlib.contextmanager
def distinct_op_seeds(counter: Iterator[int] | None = None) -> Iterator[None]:
    """Under a global seed, each function, branch and loop numbers its random ops from zero, and would draw alike."""
    module = imported("tensorflow.python.framework.random_seed")
    with contextlib.nullcontext() if counter else TRACING:  # An Estimator's replicas are threads that it waits for.
        numbers = attribute(module, "_graph_to_seed_dict")
        module._graph_to_seed_dict = _Counted(counter) if counter else _OpSeeds()
        try:
            yield
        finally:
            module._graph_to_seed_dict = numbers
