"""TF1's summaries: ops that give serialized `Summary` protos, and a writer of TensorBoard's event files."""

from __future__ import annotations

import itertools
import os
import re
import socket
import time
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._collections import Keys, add_named, add_to_collections, collection
from tfgpu_keras.runtime._names import join, unique_name
from tfgpu_keras.runtime._store import in_graph_mode

__all__ = [
    "Event",
    "FileWriter",
    "Summary",
    "audio",
    "histogram",
    "image",
    "merge",
    "merge_all",
    "scalar",
    "text",
]

Summary = tf.compat.v1.Summary
Event = tf.compat.v1.Event


@in_graph_mode(tf.compat.v1.summary.scalar)
def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> tf.Tensor:
    """A summary of one number."""
    return _summary(name, collections, family, lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tensor))


@in_graph_mode(tf.compat.v1.summary.histogram)
def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> tf.Tensor:
    """A summary of the distribution of `values`."""
    return _summary(name, collections, family, lambda tag: tf.raw_ops.HistogramSummary(tag=tag, values=values))


@in_graph_mode(tf.compat.v1.summary.image)
def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    """A summary of the first images of a batch."""
    inputs = {"tensor": tensor, "max_images": max_outputs}
    return _summary(name, collections, family, lambda tag: tf.raw_ops.ImageSummary(tag=tag, **inputs))


@in_graph_mode(tf.compat.v1.summary.audio)
def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    """A summary of the first sounds of a batch."""
    inputs = {"tensor": tensor, "sample_rate": tf.cast(sample_rate, tf.float32), "max_outputs": max_outputs}
    return _summary(name, collections, family, lambda tag: tf.raw_ops.AudioSummaryV2(tag=tag, **inputs))


@in_graph_mode(tf.compat.v1.summary.text)
def text(name: str, tensor: Any, collections: Any = None) -> tf.Tensor:
    """A summary of a string tensor."""
    metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "text"}).SerializeToString()
    inputs = {"tensor": tf.convert_to_tensor(tensor, tf.string), "serialized_summary_metadata": metadata}
    return _summary(name, collections, None, lambda tag: tf.raw_ops.TensorSummaryV2(tag=tag, **inputs))


@in_graph_mode(tf.compat.v1.summary.merge)
def merge(inputs: Iterable[Any], collections: Any = None, name: str | None = None) -> tf.Tensor:
    """One summary with the values of all `inputs`."""
    merged = tf.raw_ops.MergeSummary(inputs=list(inputs))
    add_to_collections(collections or [], merged)
    return merged


@in_graph_mode(tf.compat.v1.summary.merge_all)
def merge_all(key: Any = Keys.SUMMARIES, scope: str | None = None, name: str | None = None) -> tf.Tensor | None:
    """One summary with the values of a collection, or None if that is empty."""
    inputs = collection(key, scope)
    return merge(inputs) if inputs else None


def _summary(name: str, collections: Any, family: str | None, make: Callable[[str], tf.Tensor]) -> tf.Tensor:
    family = _clean(family or "")
    label = unique_name(join(family, _clean(name)))
    summary = make(join(family, label))  # A family comes twice: TensorBoard groups by the outermost part.
    for key in [Keys.SUMMARIES] if collections is None else collections:
        add_named(key, summary, label)
    return summary


def _clean(name: str) -> str:
    return re.sub(r"[^-/\w.]", "_", name).lstrip("/")


_file_numbers = itertools.count()


class FileWriter:
    """Writes summaries to an event file in `logdir`. Each reaches the file at once; graphs are not written."""

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
    ) -> None:
        self._logdir, self._suffix = os.fspath(logdir), filename_suffix or ""
        self._file: tf.io.TFRecordWriter | None = None
        self.reopen()

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def get_logdir(self) -> str:
        return self._logdir

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Write a `Summary`, or its serialized form, as the values at `global_step`."""
        if isinstance(summary, tf.Tensor):
            summary = summary.numpy()
        if isinstance(summary, bytes):
            summary = Summary.FromString(summary)
        step = None if global_step is None else int(global_step)
        self.add_event(Event(wall_time=time.time(), step=step, summary=summary))

    def add_event(self, event: Any) -> None:
        self.reopen()
        assert self._file is not None
        self._file.write(event.SerializeToString())
        self._file.flush()

    def flush(self) -> None:
        if self._file is not None:
            self._file.flush()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def reopen(self) -> None:
        """Start a new event file, if the writer is closed."""
        if self._file is None:
            tf.io.gfile.makedirs(self._logdir)
            stamp = f"{int(time.time())}.{socket.gethostname()}.{os.getpid()}.{next(_file_numbers)}"
            self._file = tf.io.TFRecordWriter(os.path.join(self._logdir, f"events.out.tfevents.{stamp}{self._suffix}"))
            self.add_event(Event(wall_time=time.time(), file_version="brain.Event:2"))
