"""Which stand-in goes by which TF1 name. A path is a module's name without "tensorflow."."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals import contrib_optimizers, unexported
from tfgpu_keras.compat import _process
from tfgpu_keras.compat._contrib import (
    attention,
    beam_search,
    buckets,
    checkpoints,
    cudnn,
    decoding,
    distributions,
    estimators,
    external,
    helpers,
    image,
    kmeans,
    losses,
    metrics,
    predictor,
)
from tfgpu_keras.runtime import crf, hparams, input_data, layers, ops, projector, rnn, seq2seq, slim, text, training
from tfgpu_keras.runtime.rnn import _base as rnn_base

v1 = tf.compat.v1


def _all(*modules: ModuleType) -> dict[str, Any]:
    return {name: getattr(module, name) for module in modules for name in module.__all__}


def _some(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _from_mapping(make: Callable[..., object]) -> Callable[..., object]:
    return lambda mapping, *args, **kwargs: make(mapping, *args, **kwargs)


def _kept_linear(
    args: object, output_size: int, build_bias: bool, *starts: object, **more: object
) -> Callable[..., object]:
    """Makes its variables here, and then projects wherever it is called."""
    project = partial(rnn_base.linear, output_size=output_size, bias=build_bias)
    rnn_base.linear(args, output_size, build_bias, *starts, **more)
    scope = v1.get_variable_scope()

    def call(inputs: object) -> object:
        with v1.variable_scope(scope, reuse=True, auxiliary_name_scope=False):
            return project(inputs)

    return call


def _padded_whole(batch_size: int, padded_shapes: object, padding_values: object = None) -> Callable[..., object]:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)


def _multiply(x: Any, y: Any, name: str | None = None) -> Any:
    """TensorFlow 2 calls a constant factor "y", which takes that name from the program's own tensor."""
    with v1.name_scope(name, "Mul", [x, y]) as scope:
        return tf.multiply(x, y, name=scope)


_CONFIG = _some(_process, "ConfigProto GPUOptions")
_CELLS = _some(
    rnn,
    "BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper GRUCell LSTMCell LSTMStateTuple LayerRNNCell "
    "MultiRNNCell RNNCell ResidualWrapper",
)
_CELL_INTERNALS = {
    "_BIAS_VARIABLE_NAME": "bias",
    "_WEIGHTS_VARIABLE_NAME": "kernel",
    "_Linear": _kept_linear,
    "_linear": rnn_base.linear,
    "_zero_state_tensors": rnn_base.zero_tensors,
}
_GLOBAL_STEP = _some(v1.train, "assert_global_step create_global_step get_global_step get_or_create_global_step")
_SLIM = (
    _all(slim, checkpoints)
    | _GLOBAL_STEP
    | _some(training, "OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES optimize_loss")
    | {"safe_embedding_lookup_sparse": partial(v1.nn.safe_embedding_lookup_sparse, combiner="mean")}
)
_MNIST = _all(input_data)

STAND_INS: dict[str, dict[str, Any]] = {
    "": _CONFIG | {"multiply": _multiply},
    "math": {"multiply": _multiply},
    "layers": _all(layers) | _some(tf.keras.layers, "InputSpec"),
    **dict.fromkeys(
        ["nn", "random"],
        _some(ops, "fixed_unigram_candidate_sampler log_uniform_candidate_sampler uniform_candidate_sampler"),
    ),
    "nn.rnn_cell": _CELLS,
    "examples.tutorials.mnist.input_data": _MNIST,
    "contrib.crf": _all(crf),
    "contrib.data": _some(v1.data, "Dataset FixedLengthRecordDataset Iterator TFRecordDataset TextLineDataset")
    | _some(
        v1.data.experimental,
        "AUTOTUNE CsvDataset bucket_by_sequence_length copy_to_device group_by_window ignore_errors make_csv_dataset "
        "map_and_batch parallel_interleave prefetch_to_device sample_from_datasets shuffle_and_repeat unbatch",
    )
    | {"padded_batch_and_drop_remainder": _padded_whole}
    | {"sloppy_interleave": partial(v1.data.experimental.parallel_interleave, sloppy=True)}
    | {"batch_and_drop_remainder": lambda batch_size: lambda dataset: dataset.batch(batch_size, drop_remainder=True)},
    "contrib.distributions": _some(
        v1.distributions,
        "Bernoulli Beta Categorical Dirichlet DirichletMultinomial Distribution Exponential Gamma Laplace Multinomial "
        "Normal StudentT Uniform",
    )
    | distributions.COMPOUND
    | _some(distributions, "kl_divergence"),
    "contrib.cudnn_rnn": _all(cudnn),
    "contrib.distribute": _some(estimators, "MirroredStrategy"),
    "contrib.image": _all(image),
    "contrib.learn": _some(estimators, "ModeKeys"),
    "contrib.memory_stats": dict.fromkeys(["BytesInUse", "BytesLimit", "MaxBytesInUse"], estimators.MaxBytesInUse),
    "contrib.opt": _all(external, contrib_optimizers),
    "contrib.predictor": _all(predictor),
    "contrib.factorization": _all(kmeans),
    "contrib.framework": _SLIM
    | _some(v1, "argsort is_tensor sort")
    | _some(v1.train, "init_from_checkpoint list_variables load_checkpoint load_variable")
    | unexported.SMART_COND
    | {"get_name_scope": lambda: v1.get_default_graph().get_name_scope()},
    "contrib.layers": _SLIM,
    "contrib.learn.datasets.mnist": _MNIST,
    "contrib.learn.preprocessing": _all(text),
    "contrib.legacy_seq2seq": _all(seq2seq) | {"sequence_loss": seq2seq.legacy_sequence_loss},
    "contrib.lookup": _some(v1.lookup, "KeyValueTensorInitializer TextFileIndex TextFileInitializer")
    | unexported.TABLES
    | {"string_to_index_table_from_file": unexported.TABLES.get("index_table_from_file")}
    | {name: _from_mapping(make) for name, make in unexported.TABLES_FROM_TENSORS.items()},
    "contrib.losses": _all(losses),
    "contrib.metrics": _all(metrics),
    "contrib.rnn": _all(rnn) | _CELL_INTERNALS,
    "contrib.seq2seq": _all(attention, beam_search, decoding, helpers) | _some(seq2seq, "sequence_loss"),
    "contrib.slim": _SLIM,
    "contrib.slim.learning": _some(training, "clip_gradient_norms create_train_op multiply_gradients"),
    "contrib.slim.model_analyzer": _some(training, "analyze_vars"),
    "contrib.tensorboard.plugins.projector": _all(projector),
    "contrib.training": _all(buckets, hparams) | _some(training, "clip_gradient_norms multiply_gradients"),
    "contrib.util": _some(v1, "make_ndarray make_tensor_proto") | {"constant_value": tf.get_static_value},
    "core.protobuf.config_pb2": _CONFIG,
    "python.distribute.estimator_training": estimators.COORDINATOR,
    "python.framework.tensor_shape": dict.fromkeys(
        ["matrix", "scalar", "vector"], lambda *sizes: tf.TensorShape(sizes)
    ),
    "python.framework.ops": _some(tf, "IndexedSlices")
    | {"RegisterShape": lambda op_type: lambda function: function},  # TensorFlow 1.15 never called the function.
    "python.framework.graph_util": _some(v1.graph_util, "convert_variables_to_constants"),
    "python.ops.rnn_cell_impl": _CELLS | _CELL_INTERNALS,
    "python.pywrap_tensorflow": _some(v1.train, "NewCheckpointReader") | unexported.EVENTS_WRITER,
    "python.util.nest": {"is_sequence": tf.nest.is_nested},
}

IN_LIBRARIES: dict[str, dict[str, Any]] = {
    "tf_slim.layers": _SLIM,
    "tf_slim.ops": _SLIM,
    "tensorflow_estimator.python.estimator.estimator_export": {
        "estimator_export": lambda *names, v1=None: lambda symbol: symbol
    },
}
"""What replaces a library's own names, in the modules that start so."""

ALIASES = {
    "compat.v1": "",
    "compat.v2.compat": "compat",
    **{f"compat.v2.{name}": name for name in ("core", "python", "tools")},
    "contrib.framework.nest": "python.util.nest",
    "contrib.keras": "keras",
    "contrib.learn.python.learn": "contrib.learn",
    "contrib.learn.preprocessing.text": "contrib.learn.preprocessing",
    "contrib.slim.losses": "contrib.losses",
    "contrib.slim.metrics": "contrib.metrics",
    "python.ops.rnn_cell": "python.ops.rnn_cell_impl",
    **{
        f"python.layers.{name}": "layers"
        for name in ["base", "convolutional", "core", "layers", "normalization", "pooling"]
    },
    # contrib's packages spread their names over private modules, which programs often import.
    **{
        f"contrib.{package}.{module}": f"contrib.{package}"
        for package, modules in {
            "crf": "python.ops.crf",
            "framework": "python.ops variables",
            "layers": "python.layers python.ops initializers layers regularizers utils",
            "legacy_seq2seq": "python.ops.seq2seq",
            "rnn": "python.ops core_rnn core_rnn_cell rnn rnn_cell",
            "seq2seq": "python.ops attention_wrapper basic_decoder beam_search_decoder decoder helper loss",
            "slim": "initializers layers utils variables",
        }.items()
        for module in modules.split()
    },
}
"""Modules that are another module under a second name."""

CLOSED = ("contrib.", "examples.", "layers.", "nn.rnn_cell.")
"""Below these paths there are only stand-ins: what TensorFlow 2 has there fails, or gives other numbers."""
