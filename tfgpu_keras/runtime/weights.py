"""Variables by name, scopes and collections, kept in the current `Store`.

The variables are ordinary eager `tf.Variable`s that carry the names TF1 would give them.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._collections import Keys, add_to_collection, add_to_collections, add_update, collection
from tfgpu_keras.runtime._names import current_name_scope, name_scope
from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime._scopes import VariableScope, current_scope, scope
from tfgpu_keras.runtime._store import Store, current, in_graph_mode, reset
from tfgpu_keras.runtime._templates import make_template
from tfgpu_keras.runtime._variables import AUTO_REUSE, get, initialize, initialize_local, name_of, variable
from tfgpu_keras.runtime._warm_starts import init_from_checkpoint

__all__ = [
    "AUTO_REUSE",
    "Keys",
    "Store",
    "VariableScope",
    "add_to_collection",
    "add_to_collections",
    "add_update",
    "collection",
    "create_global_step",
    "current_name_scope",
    "current_scope",
    "get",
    "get_global_step",
    "get_local",
    "global_step",
    "init_from_checkpoint",
    "initialize",
    "initialize_local",
    "local_variables",
    "make_template",
    "model_variables",
    "moving_average_variables",
    "name_of",
    "name_scope",
    "reset",
    "scope",
    "trainable",
    "variable",
    "variables",
]


def get_local(name: str, *args: Any, **kwargs: Any) -> tf.Variable:
    """`get`, for a variable that is neither trained nor saved (`tf.get_local_variable`)."""
    keys = [*(kwargs.get("collections") or ()), Keys.LOCAL_VARIABLES]
    kwargs.update(trainable=False, collections=keys)
    return get(name, *args, **kwargs)


def trainable(scope: str | None = None) -> list[tf.Variable]:
    """The trainable variables whose name starts with the pattern `scope`."""
    return collection(Keys.TRAINABLE_VARIABLES, scope)


def variables(scope: str | None = None) -> list[tf.Variable]:
    """The global variables, optimizer slots included, whose name starts with the pattern `scope`."""
    return collection(Keys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[tf.Variable]:
    """The variables that are not saved, such as those of metrics."""
    return collection(Keys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[tf.Variable]:
    """The variables that slim's layers made."""
    return collection(Keys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[tf.Variable]:
    """The variables of which an `ExponentialMovingAverage` keeps an average."""
    return collection(Keys.MOVING_AVERAGE_VARIABLES, scope)


@in_graph_mode(tf.compat.v1.train.get_global_step)
def get_global_step(graph: Store | None = None) -> tf.Variable | None:
    """The global step, or None. A variable that is merely called "global_step" counts."""

    def find() -> tf.Variable | None:
        named = (each for each, _ in current()._initial_values.values() if each.name == "global_step:0")
        return next(iter(collection(Keys.GLOBAL_STEP) or named), None)

    with (graph or current()).as_default():
        return ask(("the global step",), find)


@in_graph_mode(tf.compat.v1.train.create_global_step)
def create_global_step(graph: Store | None = None) -> tf.Variable:
    """Create the global step, an int64 that starts at 0."""
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    with (graph or current()).as_default():
        keys = [Keys.GLOBAL_VARIABLES, Keys.GLOBAL_STEP]
        return get("global_step", [], tf.int64, trainable=False, collections=keys, initializer=tf.zeros_initializer())


@in_graph_mode(tf.compat.v1.train.get_or_create_global_step)
def global_step(graph: Store | None = None) -> tf.Variable:
    """The global step, created if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step
