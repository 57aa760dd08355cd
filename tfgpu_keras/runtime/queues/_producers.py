"""Queues that give the rows of a tensor, epoch after epoch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime._store import current
from tfgpu_keras.runtime.queues._queues import FIFOQueue
from tfgpu_keras.runtime.queues._runners import QueueRunner, add_queue_runner


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
) -> tf.queue.FIFOQueue:
    def rows() -> tf.Tensor:
        tensor = tf.convert_to_tensor(input_tensor)
        return tensor if element_shape is None else tf.ensure_shape(tensor, [None, *element_shape])

    return _producer(rows, num_epochs, shuffle, seed, capacity)


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> tf.queue.FIFOQueue:
    def rows() -> tf.Tensor:
        tensor = tf.convert_to_tensor(string_tensor, tf.string)
        with tf.control_dependencies([tf.debugging.assert_positive(tf.size(tensor), "There are no files to read.")]):
            return tf.ensure_shape(tensor, [None])

    if isinstance(string_tensor, list | tuple) and not string_tensor:
        raise ValueError("There are no files to read.")
    return _producer(rows, num_epochs, shuffle, seed, capacity)


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> tf.queue.FIFOQueue:
    return _producer(lambda: tf.range(limit), num_epochs, shuffle, seed, capacity)


def slice_input_producer(
    tensor_list: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[tf.Tensor]:
    """The same row of each tensor."""
    tensors = [tf.convert_to_tensor(each) for each in tensor_list]
    row = _producer(lambda: tf.range(tf.shape(tensors[0])[0]), num_epochs, shuffle, seed, capacity).dequeue()
    return [tf.gather(each, row) for each in tensors]


def _producer(
    rows: Callable[[], tf.Tensor], epochs: int | None, shuffle: bool, seed: int | None, capacity: int
) -> tf.queue.FIFOQueue:
    if epochs is not None and epochs <= 0:
        raise ValueError(f"num_epochs must be positive, and is {epochs}.")

    def create() -> tf.queue.FIFOQueue:
        with current()._symbolic():
            tensor = rows()
            queue = FIFOQueue(capacity, [tensor.dtype], [tensor.shape[1:]])
            runner = QueueRunner(queue, [queue.enqueue_many([tf.random.shuffle(tensor, seed) if shuffle else tensor])])
        runner._turns = epochs
        add_queue_runner(runner)
        return queue

    return ask(("a producer",), create)
