"""Ways of reaching a symbol that a walk over TensorFlow 1.15's public names does not find."""

from codemods.symbols.keras_names import KERAS_MOVED

_DATASETS = "Dataset FixedLengthRecordDataset Iterator TFRecordDataset TextLineDataset"
_REDUCTIONS = "all any max mean min prod sum"

MOVED = {
    "tf.python.keras": "tf.keras",
    "tf.contrib.keras.api.keras": "tf.keras",
    "tf.contrib.keras.python.keras": "tf.keras",
    "tf.contrib.keras": "tf.keras",
    "tf.python.platform.flags": "tf.flags",
    "tf.contrib.layers.python.layers.layers": "tf.contrib.layers",
    "tf.contrib.layers.python.layers.initializers": "tf.contrib.layers",
    "tf.contrib.layers.python.layers.regularizers": "tf.contrib.layers",
    "tf.contrib.layers.python.layers.utils": "tf.contrib.slim.utils",
    "tf.contrib.layers.python.layers": "tf.contrib.layers",
    "tf.contrib.layers.utils": "tf.contrib.slim.utils",
    "tf.contrib.slim.layers": "tf.contrib.layers",
    "tf.contrib.slim.initializers": "tf.contrib.layers",
    "tf.contrib.slim.regularizers": "tf.contrib.layers",
    "tf.contrib.framework.python.ops.variables": "tf.contrib.framework",
    "tf.contrib.framework.python.ops": "tf.contrib.framework",
    "tf.contrib.rnn.python.ops.core_rnn_cell": "tf.contrib.rnn",
    "tf.contrib.rnn.python.ops.rnn_cell": "tf.contrib.rnn",
    "tf.contrib.rnn.python.ops.rnn": "tf.contrib.rnn",
    "tf.contrib.legacy_seq2seq.python.ops.seq2seq": "tf.contrib.legacy_seq2seq",
    "tf.contrib.learn.python.learn": "tf.contrib.learn",
    "tf.contrib.learn.preprocessing.text": "tf.contrib.learn.preprocessing",
    "tf.contrib.learn.datasets.mnist": "tf.examples.tutorials.mnist.input_data",
    **{
        f"tf.contrib.seq2seq.python.ops.{module}": "tf.contrib.seq2seq"
        for module in ("attention_wrapper", "basic_decoder", "beam_search_decoder", "decoder", "helper", "loss")
    },
    "tf.contrib.slim.metrics": "tf.contrib.metrics",
    "tf.contrib.slim.variables": "tf.contrib.framework",
    **{f"tf.contrib.data.{name}": f"tf.data.{name}" for name in _DATASETS.split()},
    "tf.core.example.example_pb2": "tf.train",
    "tf.core.example.feature_pb2": "tf.train",
    "tf.python.eager.context.in_eager_mode": "tf.executing_eagerly",
    "tf.python.framework.ops.colocate_with": "tf.colocate_with",
    "tf.contrib.linalg": "tf.linalg",
    **{f"tf.python.ops.math_ops.reduce_{name}": f"tf.reduce_{name}" for name in _REDUCTIONS.split()},
    "tf.python.ops.array_ops.constant": "tf.constant",
    "tf.compat.v2.where": "tf.where_v2",
    "tf.core.protobuf.config_pb2": "tf",
    "tf.core.framework.summary_pb2.Summary": "tf.Summary",
    **KERAS_MOVED,
}
"""Modules that hold the same symbols as another. Each is applied in turn."""

INTERNAL_MODULES = frozenset(
    {
        "tf.contrib.framework.python",
        "tf.contrib.layers.python",
        "tf.contrib.learn.datasets",
        "tf.contrib.learn.python",
        "tf.contrib.legacy_seq2seq.python",
        "tf.contrib.legacy_seq2seq.python.ops",
        "tf.contrib.seq2seq.python",
        "tf.contrib.seq2seq.python.ops",
        "tf.contrib.rnn.python",
        "tf.contrib.rnn.python.ops",
    }
)

UNLISTED = (
    "examples.tutorials.mnist.input_data\tmodule",
    "examples.tutorials.mnist.input_data.read_data_sets\tfunction\ttrain_dir fake_data=False one_hot=False "
    "dtype=tf.float32 reshape=True validation_size=5000 seed=None source_url=?",
    "examples.tutorials.mnist.input_data.DataSet\tclass\timages labels fake_data=False one_hot=False dtype=tf.float32 "
    "reshape=True seed=None",
    "examples.tutorials.mnist.input_data.dense_to_one_hot\tfunction\tlabels_dense num_classes",
    "examples.tutorials.mnist.input_data.extract_images\tfunction\tf",
    "examples.tutorials.mnist.input_data.extract_labels\tfunction\tf one_hot=False num_classes=10",
    "examples.tutorials.mnist.input_data.load_mnist\tfunction\ttrain_dir='MNIST-data'",
    "contrib.tensorboard.plugins\tmodule",
    "contrib.tensorboard.plugins.projector\tmodule",
    "contrib.tensorboard.plugins.projector.ProjectorConfig\tclass\t**kwargs",
    "contrib.tensorboard.plugins.projector.visualize_embeddings\tfunction\tsummary_writer config",
    "contrib.slim.utils.collect_named_outputs\tfunction\tcollections alias outputs",
    "contrib.slim.utils.convert_collection_to_dict\tfunction\tcollection clear_collection=False",
    "contrib.slim.utils.last_dimension\tfunction\tshape min_rank=1",
    "contrib.rnn._linear nn.rnn_cell._linear python.ops.rnn_cell._linear python.ops.rnn_cell_impl._linear\tfunction\t"
    "args output_size bias bias_initializer=None kernel_initializer=None",
    "contrib.seq2seq._BaseAttentionMechanism\tclass\tquery_layer memory probability_fn *args **kwargs",
    "contrib.seq2seq._compute_attention\tfunction\tattention_mechanism cell_output attention_state attention_layer",
    "python.eager.context.in_graph_mode\tfunction",
    "python.ops.control_flow_ops.with_dependencies\tfunction\tdependencies output_tensor name=None",
    "python.ops.lookup_ops.index_table_from_tensor\tfunction\t*args **kwargs",
    "python.ops.lookup_ops.index_to_string_table_from_tensor\tfunction\t*args **kwargs",
    "python.ops.resource_variable_ops.resource_scatter_add\tfunction\tresource indices updates name=None",
    "contrib.slim.learning\tmodule",
    "contrib.slim.learning.create_train_op\tfunction\ttotal_loss optimizer global_step=0 update_ops=None "
    "variables_to_train=None clip_gradient_norm=0",
    "contrib.slim.model_analyzer\tmodule",
    "contrib.slim.model_analyzer.analyze_vars\tfunction\tvariables print_info=False",
    "contrib.training\tmodule",
    "contrib.training.HParams\tclass\t**kwargs",
    "python.client.device_lib.list_local_devices\tfunction\tsession_config=None",
    "python.training.moving_averages.assign_moving_average\tfunction\tvariable value decay zero_debias=True name=None",
)
"""Rows in the form of tf1.tsv, for symbols that were never public but are widely used."""
