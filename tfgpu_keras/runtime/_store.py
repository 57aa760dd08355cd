"""The store: the variables, names and collections that one `tf.Graph` held."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import tensorflow as tf

from tfgpu_keras._internals.func_graphs import is_symbolic_tensor, new_graph
from tfgpu_keras.runtime._record import setting

F = TypeVar("F", bound=Callable[..., Any])
Pairs: TypeAlias = list[tuple[tf.Tensor | tf.IndexedSlices, tf.Variable]]
_NOTES = "_tfgpu_keras_notes"


class Updater(Protocol):
    """Decides what the optimizers do, in an Estimator."""

    def share_of(self, loss: tf.Tensor) -> tf.Tensor: ...

    def apply(self, pairs: Pairs, update: Callable[[Pairs], object]) -> tf.Operation: ...


class Store:
    """A separate set of variables, names and collections. It replaces `tf.Graph()`, but runs nothing."""

    def __init__(self) -> None:
        self._shareable: dict[str, tf.Variable] = {}
        self._initial_values: dict[int, tuple[tf.Variable, Any]] = {}
        self._first_draws: dict[tf.Operation, Any] = {}
        self._streams: dict[tf.Operation, Callable[[], Any]] = {}
        self._collections: defaultdict[Any, list[Any]] = defaultdict(list)
        self._scope_counts: Counter[str] = Counter()
        self._root_scope: Any = None
        self._by_name: dict[str, tf.Variable] | None = None
        """The variables that this store has in common with others, as an Estimator's cards do."""
        self._updater: Updater | None = None
        self._is_exported = False
        """Whether its inputs have their names, so that a checkpoint can hold its graph."""

    @functools.cached_property
    def _scratch(self) -> tf.Graph:
        """The graph in which builds are traced. It never runs, and it hands out names by TF1's rules."""
        graph = new_graph("build")
        setattr(graph, _NOTES, {})
        return graph

    @contextlib.contextmanager
    def _symbolic(self) -> Iterator[None]:
        graph = self._scratch
        if tf.compat.v1.get_default_graph() is graph and not tf.executing_eagerly():
            yield
            return
        # A graph reads the global seed only when it is made.
        seed = (new_graph("seed") if tf.executing_eagerly() else tf.compat.v1.get_default_graph()).seed
        if seed is not None:
            graph.seed = seed
        with graph.as_default():
            yield

    def as_default(self) -> contextlib.AbstractContextManager[Store]:
        """Make this the current store inside a `with` block."""
        return setting(cast("ContextVar[Store]", _entered), self)


_entered: ContextVar[Store | None] = ContextVar("store", default=None)
_default = Store()


def current() -> Store:
    return _entered.get() or _default


def home_of(variable: tf.Variable) -> Store:
    """The store that made `variable`. A plain `tf.Variable` belongs to the current one."""
    return getattr(variable, "_tfgpu_keras_store", None) or current()


def reset() -> None:
    """Start a new default store. Variables of the old one keep working."""
    global _default
    if graph_mode():
        tf.compat.v1.reset_default_graph()
    _default = Store()
    _eager_notes.clear()


def graph_mode() -> bool:
    """Whether the program builds a real TF1 graph, as it does in the fallback."""
    return not tf.compat.v1.executing_eagerly_outside_functions()


def in_graph_mode(original: Callable[..., Any]) -> Callable[[F], F]:
    """Hand calls over to `original` while the program builds a real TF1 graph."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def dispatch(*args: Any, **kwargs: Any) -> Any:
            return (original if graph_mode() else function)(*args, **kwargs)

        return cast(F, dispatch)

    return decorate


class OrTf1:
    """A class that gives way to its `_tf1` while the program builds a real TF1 graph. Its subclasses do not."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        original = vars(cls).get("_tf1")
        return original(*args, **kwargs) if original and graph_mode() else super().__new__(cls)


_eager_notes: dict[Any, Any] = {}


def trace_notes(graph: tf.Graph | None = None) -> dict[Any, Any]:
    """A dictionary that lives as long as the outermost function that is being traced."""
    if graph is None:
        if tf.executing_eagerly():
            return _eager_notes
        graph = tf.compat.v1.get_default_graph()
    while not hasattr(graph, _NOTES):
        if graph.building_function and graph.outer_graph.building_function:
            graph = graph.outer_graph
        else:
            setattr(graph, _NOTES, {})
    return getattr(graph, _NOTES)


def is_symbolic(value: Any) -> bool:
    return is_symbolic_tensor(value) or isinstance(value, tf.Operation)
