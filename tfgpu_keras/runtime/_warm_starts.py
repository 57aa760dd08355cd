"""Variables that start from the values in a checkpoint."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._collections import Keys, collection
from tfgpu_keras.runtime._record import replaying, unrecorded
from tfgpu_keras.runtime._saver import Saver
from tfgpu_keras.runtime._store import home_of, in_graph_mode
from tfgpu_keras.runtime._variables import name_of


@in_graph_mode(tf.compat.v1.train.init_from_checkpoint)
def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: Mapping[str, str | tf.Variable]) -> None:
    """Maps a checkpoint's names to variables or their names, or its scopes, which end in "/", to scopes.

    The values are loaded at once, and again whenever the variables are initialised.
    """
    if replaying():
        return
    with unrecorded():
        pairs = mapped(assignment_map)
    path = os.fsdecode(ckpt_dir_or_file)
    path = (tf.io.gfile.isdir(path) and tf.train.latest_checkpoint(path)) or path
    reader = tf.train.load_checkpoint(path)
    shapes = reader.get_variable_to_shape_map()
    for name, variable in pairs:
        require_stored(variable, name, shapes, path)
        store, types = home_of(variable), [variable.dtype]
        with store._symbolic(), tf.control_dependencies(None):
            (stored,) = tf.raw_ops.RestoreV2(prefix=path, tensor_names=[name], shape_and_slices=[""], dtypes=types)
        store._initial_values[id(variable)] = variable, stored
        with tf.init_scope():
            variable.assign(reader.get_tensor(name))


def mapped(assignment_map: Mapping[str, str | tf.Variable]) -> list[tuple[str, tf.Variable]]:
    """Each name in the checkpoint, with the variable that it sets."""
    known = {name_of(each): each for each in collection(Keys.GLOBAL_VARIABLES)}
    pairs = []
    for old, new in assignment_map.items():
        if not isinstance(new, str) or new in known:
            pairs.append((old, known[new] if isinstance(new, str) else new))
        elif not old.endswith("/"):
            raise ValueError(f"There is no variable {new}. A map of scopes needs a final slash in {old!r}.")
        else:
            scope = new[: new.rfind("/") + 1].lstrip("/")
            inside = ((name.removeprefix(scope), each) for name, each in known.items() if name.startswith(scope))
            pairs += [(old.lstrip("/") + name, each) for name, each in inside]
    return pairs


def require_stored(variable: tf.Variable, name: str, shapes: Mapping[str, list[int]], path: str) -> None:
    if name not in shapes:
        raise ValueError(f"Tensor {name} is not found in the checkpoint {path}.")
    if not variable.shape.is_compatible_with(shapes[name]):
        raise ValueError(f"{variable.name} has the shape {variable.shape}, but {shapes[name]} in {path}.")


def stored_in(model_path: str, var_list: Any, ignore_missing_vars: bool) -> Any:
    if not var_list:
        raise ValueError("var_list cannot be empty.")
    if not ignore_missing_vars:
        return var_list
    stored = dict(tf.train.list_variables(model_path))
    named = var_list if isinstance(var_list, dict) else {name_of(each): each for each in var_list}
    for name in sorted(named.keys() - stored.keys()):
        tf.get_logger().warning("Variable %s is missing from the checkpoint %s", name, model_path)
    return {name: each for name, each in named.items() if name in stored}


def assign_from_checkpoint_fn(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[], None] | None:
    """A function that restores the variables, or None if the checkpoint has none of them."""
    found = stored_in(model_path, var_list, ignore_missing_vars)
    return (lambda: Saver(found, reshape_variables).restore(model_path)) if found else None
