"""Batches of the records that threads compute. A step takes a batch, and leaves out the ops that lead to it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime._store import current
from tfgpu_keras.runtime.queues._queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from tfgpu_keras.runtime.queues._runners import QueueRunner, add_queue_runner


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    queue = functools.partial(PaddingFIFOQueue if dynamic_pad else FIFOQueue, capacity)
    return _batch(queue, [tensors], num_threads, batch_size, enqueue_many, shapes, allow_smaller_final_batch, name)


def batch_join(
    tensors_list: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    queue = functools.partial(PaddingFIFOQueue if dynamic_pad else FIFOQueue, capacity)
    return _batch(queue, [*tensors_list], 1, batch_size, enqueue_many, shapes, allow_smaller_final_batch, name)


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    queue = functools.partial(RandomShuffleQueue, capacity, min_after_dequeue, seed=seed)
    return _batch(queue, [tensors], num_threads, batch_size, enqueue_many, shapes, allow_smaller_final_batch, name)


def shuffle_batch_join(
    tensors_list: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    queue = functools.partial(RandomShuffleQueue, capacity, min_after_dequeue, seed=seed)
    return _batch(queue, [*tensors_list], 1, batch_size, enqueue_many, shapes, allow_smaller_final_batch, name)


def _batch(
    make_queue: Callable[..., tf.queue.QueueBase],
    records: list[Any],
    threads: int,
    size: Any,
    many: bool,
    shapes: Any,
    may_be_smaller: bool,
    name: str | None,
) -> Any:
    def create() -> tf.queue.QueueBase:
        if tf.compat.v1.get_default_graph() is not current()._scratch:
            raise RuntimeError("Threads run the ops that lead to a batch, so a forward pass has to make it.")
        rows = [[_dense(part, many) for part in _parts(record)] for record in records]
        columns = zip(*([part.shape[1:] if many else part.shape for part in row] for row in rows), strict=True)
        known = [functools.reduce(tf.TensorShape.merge_with, column) for column in columns]
        queue = make_queue([part.dtype for part in rows[0]], known if shapes is None else shapes)
        enqueue = queue.enqueue_many if many else queue.enqueue
        add_queue_runner(QueueRunner(queue, [enqueue(row) for row in rows] * threads))
        return queue

    queue, first = ask(("a batch",), create), records[0]
    taken = (queue.dequeue_up_to if may_be_smaller else queue.dequeue_many)(size, name=name)
    pairs = zip(tf.nest.flatten(taken), _parts(first), strict=True)
    parts = [_sparse(new, old, many) if isinstance(old, tf.SparseTensor) else new for new, old in pairs]
    if isinstance(first, dict):
        return dict(zip(sorted(first, key=str), parts, strict=True))
    return parts if len(parts) > 1 else parts[0]


def _parts(record: Any) -> list[Any]:
    return [record[key] for key in sorted(record, key=str)] if isinstance(record, dict) else list(record)


def _dense(part: Any, many: bool) -> tf.Tensor:
    if not isinstance(part, tf.SparseTensor):
        return tf.convert_to_tensor(part)
    return tf.io.serialize_many_sparse(part) if many else tf.io.serialize_sparse(part)


def _sparse(serialized: tf.Tensor, like: tf.SparseTensor, many: bool) -> tf.SparseTensor:
    rank = like.shape.rank
    return tf.io.deserialize_many_sparse(serialized, like.dtype, None if rank is None else rank + (not many))
