"""Giving variables their first values from another model's checkpoint."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from tfgpu_keras.estimator._specs import Path
from tfgpu_keras.runtime import weights
from tfgpu_keras.runtime._warm_starts import mapped, require_stored


class WarmStartSettings(NamedTuple):
    ckpt_to_initialize_from: Path
    vars_to_warm_start: str | Sequence[str | tf.Variable] | None = ".*"
    var_name_to_vocab_info: None = None
    var_name_to_prev_var_name: Mapping[str, str] | None = None


def warm_start(
    ckpt_to_initialize_from: Path,
    vars_to_warm_start: str | Sequence[str | tf.Variable] | None = ".*",
    var_name_to_vocab_info: None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """One pattern chooses among the trainable variables, and a list of them among all."""
    if var_name_to_vocab_info:
        raise NotImplementedError("A warm start cannot change a vocabulary.")
    chosen = weights.trainable(vars_to_warm_start) if isinstance(vars_to_warm_start, str) else []
    for each in () if isinstance(vars_to_warm_start, str) else vars_to_warm_start or ():
        chosen += weights.variables(each) if isinstance(each, str) else [each]
    named, renamed = {weights.name_of(each): each for each in chosen}, var_name_to_prev_var_name or {}
    if unused := renamed.keys() - named.keys():
        raise ValueError(f"var_name_to_prev_var_name has variables that are not warm-started: {sorted(unused)}.")
    _load(ckpt_to_initialize_from, [(renamed.get(name, name), each) for name, each in named.items()])


def init_from_checkpoint(ckpt_dir_or_file: Path, assignment_map: Mapping[str, str | tf.Variable]) -> None:
    """Maps a checkpoint's names to variables or their names, or its scopes, which end in "/", to scopes.

    The values are loaded at once. A checkpoint in the Estimator's `model_dir` then replaces them.
    """
    _load(ckpt_dir_or_file, mapped(assignment_map))


def _load(checkpoint: Path, pairs: list[tuple[str, tf.Variable]]) -> None:
    path = os.fsdecode(checkpoint)
    if tf.saved_model.contains_saved_model(path):
        path = os.path.join(path, "variables", "variables")
    reader = tf.train.load_checkpoint(path)
    shapes = reader.get_variable_to_shape_map()
    for name, variable in pairs:
        require_stored(variable, name, shapes, path)
    with tf.init_scope():
        for name, variable in pairs:
            variable.assign(reader.get_tensor(name))
