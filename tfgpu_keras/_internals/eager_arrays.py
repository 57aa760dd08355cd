"""Keeping an eager tensor apart from the NumPy array that it was made from."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tfgpu_keras._internals.lookup import attribute, imported

_FIRST_THAT_COPIES = (2, 13)


def copy_on_conversion() -> None:
    """Make an older TensorFlow copy an array, as TF1's graphs did and as later releases do.

    It shares the memory of any array that happens to be aligned, so a change to the array reaches a constant, a
    variable or a dataset in some runs and not in others.
    """
    if tuple(map(int, tf.__version__.split(".")[:2])) >= _FIRST_THAT_COPIES:
        return
    constants = imported("tensorflow.python.framework.constant_op")
    convert = attribute(constants, "convert_to_eager_tensor")

    def copying(value: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        return convert(value.copy() if isinstance(value, np.ndarray) else value, *args, **kwargs)

    constants.convert_to_eager_tensor = copying
