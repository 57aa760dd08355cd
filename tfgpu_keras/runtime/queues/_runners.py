"""The threads that keep queues filled."""

from __future__ import annotations

import atexit
import functools
import itertools
import threading
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime import weights
from tfgpu_keras.runtime._record import ask
from tfgpu_keras.runtime.queues._lifting import function_of

_RUNNERS = "queue_runners"
_GRACE_SECONDS = 5
_exiting = threading.Event()
_started: list[QueueRunner] = []


class QueueRunner:
    """Repeats each of a build's `enqueue_ops` in a thread, and closes the queue when all have run out of input."""

    def __init__(self, queue: tf.queue.QueueBase, enqueue_ops: Iterable[Any]) -> None:
        self.queue = queue
        self._ops = [each if isinstance(each, tf.Operation) else each.op for each in enqueue_ops]
        self._turns: int | None = None
        self._threads: list[threading.Thread] = []
        self._finished = itertools.count(1)

    def create_threads(self, coord: Any = None, daemon: bool = False, start: bool = False) -> list[threading.Thread]:
        """Its threads, or none if they have been made already. They never keep the process alive."""
        if self._threads:
            return []
        functions = {op: function_of(op) for op in self._ops}
        jobs = [functools.partial(self._fill, functions[op], coord) for op in self._ops]
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        threads = self._threads + [threading.Thread(target=self._cancel_on_stop, args=[coord], daemon=True)] * bool(
            coord
        )
        _started.append(self)
        for thread in threads:
            if isinstance(coord, tf.train.Coordinator):
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _fill(self, enqueue: Callable[[], object], coord: Any) -> None:
        def is_stopped() -> bool:
            return _exiting.is_set() or bool(coord and coord.should_stop())

        try:
            for _ in itertools.count() if self._turns is None else range(self._turns):
                if is_stopped():
                    return
                enqueue()
        except tf.errors.OutOfRangeError:
            pass
        except Exception as error:
            if is_stopped():
                return
            if not coord:
                raise
            coord.request_stop(error)
            return
        if next(self._finished) == len(self._ops):
            self.queue.close()

    def _cancel_on_stop(self, coord: Any) -> None:
        coord.wait_for_stop()
        if not _exiting.is_set():
            self.queue.close(cancel_pending_enqueues=True)


def add_queue_runner(qr: QueueRunner, collection: str = _RUNNERS) -> None:
    ask(("a queue runner",), lambda: weights.add_to_collection(collection, qr))


def start_queue_runners(
    coord: Any = None, daemon: bool = True, start: bool = True, collection: str = _RUNNERS
) -> list[threading.Thread]:
    """Start the current store's runners. An error in one stops `coord`, whose `join` raises it."""
    return [thread for runner in weights.collection(collection) for thread in runner.create_threads(coord, start=start)]


@atexit.register
def _end_threads() -> None:
    """Python aborts if a thread comes back from TensorFlow while the interpreter is being taken down."""
    _exiting.set()
    for runner in _started:
        runner.queue.close(cancel_pending_enqueues=True)
    for thread in (thread for runner in _started for thread in runner._threads if thread.is_alive()):
        thread.join(_GRACE_SECONDS)
