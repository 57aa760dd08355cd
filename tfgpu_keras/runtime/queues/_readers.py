"""Readers: each has a position in a file, and takes the next file's name from a queue."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime.queues._queues import resource


class _Reader:
    def __init__(self, op: Callable[..., tf.Tensor], **options: Any) -> None:
        self._handle = resource("a reader", lambda: op(shared_name=uuid.uuid4().hex, **options))

    def read(self, queue: tf.queue.QueueBase, name: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        """The next record's key and value."""
        return tf.raw_ops.ReaderReadV2(reader_handle=self._handle, queue_handle=queue.queue_ref, name=name)

    def read_up_to(
        self, queue: tf.queue.QueueBase, num_records: Any, name: str | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The keys and values of the next records, which are fewer at the end of a file."""
        return tf.raw_ops.ReaderReadUpToV2(
            reader_handle=self._handle, queue_handle=queue.queue_ref, num_records=num_records, name=name
        )


class WholeFileReader(_Reader):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(tf.raw_ops.WholeFileReaderV2)


class TextLineReader(_Reader):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(tf.raw_ops.TextLineReaderV2, skip_header_lines=skip_header_lines)


class TFRecordReader(_Reader):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = tf.io.TFRecordOptions.get_compression_type_string(options)
        super().__init__(tf.raw_ops.TFRecordReaderV2, compression_type=compression)


class FixedLengthRecordReader(_Reader):
    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        super().__init__(
            tf.raw_ops.FixedLengthRecordReaderV2,
            record_bytes=record_bytes,
            header_bytes=header_bytes,
            footer_bytes=footer_bytes,
            hop_bytes=hop_bytes,
            encoding=encoding,
        )
