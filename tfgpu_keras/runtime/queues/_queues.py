"""The classes of `tf.queue`, made once however often the code around them is traced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from tfgpu_keras.runtime._record import ask

T = TypeVar("T")


def resource(what: str, make: Callable[[], T]) -> T:
    """`make()`, outside any trace and on the CPU, where queues and readers work."""

    def create() -> T:
        with tf.init_scope(), tf.device("CPU:0"):
            return make()

    return ask((what,), create)


def FIFOQueue(*args: Any, **kwargs: Any) -> tf.queue.FIFOQueue:
    return resource("a queue", lambda: tf.queue.FIFOQueue(*args, **kwargs))


def PaddingFIFOQueue(*args: Any, **kwargs: Any) -> tf.queue.PaddingFIFOQueue:
    return resource("a queue", lambda: tf.queue.PaddingFIFOQueue(*args, **kwargs))


def RandomShuffleQueue(*args: Any, **kwargs: Any) -> tf.queue.RandomShuffleQueue:
    return resource("a queue", lambda: tf.queue.RandomShuffleQueue(*args, **kwargs))
