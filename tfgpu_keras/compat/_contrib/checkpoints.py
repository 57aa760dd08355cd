"""Warm starts from a checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._warm_starts import stored_in

__all__ = ["assign_from_checkpoint_fn"]


def assign_from_checkpoint_fn(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[Any], None] | None:
    """A function of a Session that restores the variables, or None if the checkpoint has none of them."""
    var_list = stored_in(model_path, var_list, ignore_missing_vars)
    if not var_list:
        return None
    saver = tf.compat.v1.train.Saver(var_list, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
