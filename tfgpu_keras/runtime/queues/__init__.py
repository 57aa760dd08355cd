"""Input pipelines that no dataset can stand for: TensorFlow 2's queues, filled by threads that call traced functions.

Each name takes the arguments of its TF1 namesake, less the session.
"""

from tfgpu_keras.runtime.queues._batches import (
    batch,
    batch_join,
    shuffle_batch,
    shuffle_batch_join,
)
from tfgpu_keras.runtime.queues._producers import (
    input_producer,
    range_input_producer,
    slice_input_producer,
    string_input_producer,
)
from tfgpu_keras.runtime.queues._queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from tfgpu_keras.runtime.queues._readers import FixedLengthRecordReader, TextLineReader, TFRecordReader, WholeFileReader
from tfgpu_keras.runtime.queues._runners import QueueRunner, add_queue_runner, start_queue_runners

__all__ = [
    "FIFOQueue",
    "FixedLengthRecordReader",
    "PaddingFIFOQueue",
    "QueueRunner",
    "RandomShuffleQueue",
    "TFRecordReader",
    "TextLineReader",
    "WholeFileReader",
    "add_queue_runner",
    "batch",
    "batch_join",
    "input_producer",
    "range_input_producer",
    "shuffle_batch",
    "shuffle_batch_join",
    "slice_input_producer",
    "start_queue_runners",
    "string_input_producer",
]
