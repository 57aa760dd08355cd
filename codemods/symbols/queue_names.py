"""The TF1 symbols of queue-based input."""

PRODUCERS = ("tf.train.string_input_producer", "tf.train.input_producer", "tf.train.range_input_producer")
SLICES = "tf.train.slice_input_producer"
READERS = ("tf.TextLineReader", "tf.TFRecordReader", "tf.FixedLengthRecordReader", "tf.WholeFileReader")
BATCHES = ("tf.train.batch", "tf.train.shuffle_batch")
MATCH = "tf.io.match_filenames_once"
START = "tf.train.start_queue_runners"

IN_DATASETS = (*PRODUCERS, SLICES, *READERS, *BATCHES, MATCH, START)
"""A pipeline that has only these may become a dataset."""

QUEUES = ("tf.FIFOQueue", "tf.PaddingFIFOQueue", "tf.RandomShuffleQueue")
JOINS = ("tf.train.batch_join", "tf.train.shuffle_batch_join")
RUNNER, ADD_RUNNER = "tf.train.QueueRunner", "tf.train.add_queue_runner"

QUEUE_SYMBOLS = (*IN_DATASETS, *QUEUES, *JOINS, RUNNER, ADD_RUNNER)

_KEPT = {name.rpartition(".")[2]: name for name in QUEUE_SYMBOLS if name != MATCH}
_PRIVATE_HOMES = ("tf.python.ops.data_flow_ops", "tf.python.ops.io_ops", "tf.python.training.input")


def kept_name(name: str) -> str:
    """A symbol's name in tfgpu_keras.runtime.queues; empty if it has none."""
    home, _, short = name.rpartition(".")
    return short if short in _KEPT and (name == _KEPT[short] or home in _PRIVATE_HOMES) else ""


def kept_symbol(dotted: str) -> str:
    """The TF1 symbol that a name of the runtime stands for; empty for any other name."""
    home, _, short = dotted.rpartition(".")
    return _KEPT.get(short, "") if home == "tfgpu_keras.runtime.queues" else ""
