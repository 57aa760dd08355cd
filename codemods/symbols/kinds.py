"""What calling a symbol does. The first pattern to match the canonical name, less "tf.", decides.

A function that matches none is a pure op, and a class or constant is a value.
"""

KINDS = {
    "structural": r"""
        (Interactive)?Session | get_default_(session|graph) | reset_default_graph | Graph | Variable | name_scope
        | (sparse_)?placeholder(_with_default)? | (global_variables|local_variables|variables|tables)_initializer
        | initialize_(all_variables|local_variables|variables|all_tables) | train\.global_step
        | (dis|en)able_(v2_behavior|eager_execution|resource_variables|control_flow_v2|tensor_equality|v2_tensorshape)
        | train\.(Supervisor|MonitoredTrainingSession) | op_scope | GraphDef
        | graph_util\.(convert_variables_to_constants|extract_sub_graph|remove_training_nodes)
        | saved_model\.(simple_save|Builder|build_tensor_info|(build|predict)_signature_def|(\w*constants\.)?[A-Z_]+)
        | data\.make_\w+_iterator | data\.Iterator(\..+)?
    """,
    "loss": r"(contrib\.)?losses\.[a-z]\w+",
    "summary": r"summary\.(scalar|histogram|image|audio|text|merge|merge_all|tensor_summary)",
    "metric": r"metrics\.\w+ | contrib\.metrics\.streaming_\w+",
    "optimizer": r"(train|contrib\.opt)\.(\w*Optimizer|ExponentialMovingAverage)",
    "op": r"""
        nn\.rnn_cell\.LSTMStateTuple | TensorArray | SparseTensor | IndexedSlices | linalg\.LinearOperator\w*
        | layers\.(flatten|\w+_pooling\dd) | contrib\.layers\.(one_hot_encoding|embedding_lookup_unique)
        | contrib\.(legacy_)?seq2seq\.sequence_loss(_by_example)?
        | (contrib\.)?distributions\.\w+ | contrib\.opt\.ScipyOptimizerInterface
        | (contrib\.)?lookup\.\w+(Table|Initializer)
        | contrib\.seq2seq\.((Training|Greedy\w+|Custom|Inference|)Helper | \w*Decoder | \w+(State|Output)
            | tile_batch | hardmax | gather_tree | safe_cumprod | monotonic_attention)
    """,
    "cell": r"(nn\.rnn_cell|contrib\.rnn|layers)\.[A-Z]\w+ | contrib\.seq2seq\.AttentionWrapper",
    "host": r"""
        (app|flags|logging|gfile|io\.gfile|nest|config|sysconfig|test|compat|python_io|initializers|examples)\..+
        | \w+_initializer | contrib\.layers\.\w+_(initializer|regularizer) | no_regularizer
        | contrib\.(learn|framework\.nest|tensorboard)\..+ | contrib\.framework\.(list_variables|load_\w+)
        | python\.client\..+ | io\.(TFRecord\w+|write_graph) | RegisterGradient | NoGradient
        | contrib\.(training\.HParams|crf\.viterbi_decode|slim\.(model_analyzer\.\w+|utils\.last_dimension))
        | TensorShape | Dimension | dimension_(value|at_index) | as_dtype | is_tensor | get_logger | set_random_seed
        | make_ndarray | make_tensor_proto | executing_eagerly | debugging\.[gs]et_log_device_placement
        | ConfigProto | Event | GPUOptions | Summary(\.Value)? | SparseTensorValue | summary\.FileWriter
        | train\.(Saver|Coordinator|latest_checkpoint|get_checkpoint_state|NewCheckpointReader|checkpoint_exists
            |summary_iterator|list_variables|load_checkpoint|load_variable|checkpoints_iterator|Example|SequenceExample|Feature\w*|\w+List)
        | keras\.(datasets\..+|preprocessing\.(sequence|text)\..+|utils\.(to_categorical|get_file|Progbar|normalize))
    """,
    "keras": r"keras\..+",
    "random": r"""
        random_\w+ | truncated_normal | multinomial | random\.categorical | image\.random_\w+ | \w+\.\w+_sampler
        | image\.sample_distorted_bounding_box | (nn|layers)\.dropout | nn\.(nce_loss|sampled_softmax_loss)
        | contrib\.seq2seq\.(Sample|Scheduled)\w+ | nn\.fractional_\w+ | train\.noisy_linear_cosine_decay
    """,
    "effect": r"""
        assign(_add|_sub)? | scatter_(add|sub|mul|div|min|max|update|nd_add|nd_sub|nd_update) | Print | print | Assert
        | (debugging\.)?assert_\w+ | check_numerics | verify_tensor_all_finite | py_func | py_function | numpy_function
        | write_file | timestamp | python\.ops\.resource_variable_ops\.\w+ | python\.training\.moving_averages\.\w+
    """,
    "layer": r"""
        get_(variable|variable_scope|local_variable|collection) | variable_scope | add_to_collections?
        | (trainable|global|all|local|model|moving_average)_variables | train\.\w+_global_step
        | nn\.\w+_rnn | layers\.\w+ | contrib\.(layers|slim|framework|rnn|legacy_seq2seq|seq2seq)\.[a-z].+
        | contrib\.crf\.crf_log_likelihood | contrib\.seq2seq\.\w*[aA]ttention\w* | contrib\.rnn\._linear
        | train\.init_from_checkpoint
    """,
    "dataset": r"data\.(Dataset\.\w+|\w+Dataset|experimental\.([a-z]\w+|\w+Dataset|Counter)) | contrib\.data\.[a-z]\w+",
}

UNSUPPORTED = {
    r"estimator\..+ | contrib\.learn\.(?!preprocessing\.).+ | feature_column\..+ | train\.\w+(Hook|Listener)": (
        "belongs to Estimators, and has no native form here",
        "A program is native if it makes its own tf.estimator.Estimator, and keeps to the common hooks and models.",
    ),
    r"train\.(Server\w*|Cluster\w+|JobDef|replica_device_setter|SyncReplicasOptimizer) | (distribute|tpu)\..+": (
        "spreads the graph over a cluster or replicas",
        "Use a tf.distribute strategy: https://www.tensorflow.org/guide/distributed_training",
    ),
    r"train\.(\w*MonitoredSession|Scaffold|\w*Session(Creator|Manager|Run\w+)|basic_train_loop)": (
        "manages a session of its own",
        "Write the loop with a plain tf.Session and a Saver, then migrate again.",
    ),
    r"""\w+Reader | ReaderBase | \w*Queue | QueueBase | \w*Accumulator\w*
        | train\.(\w*input_producer|(maybe_)?(shuffle_)?batch(_join)?|\w+_queue_runners?|QueueRunner|limit_epochs)""": (
        "is part of a queue-based input pipeline",
        "Read the data with tf.data: https://www.tensorflow.org/guide/data",
    ),
    r"""(import_graph_def|NodeDef|MetaGraphDef|AttrValue|train\.\w+_meta_graph)
        | graph_util\.(must_run_on_cpu|tensor_shape_from_node_def_name) | lite\..+
        | saved_model\.(?!simple_save|Builder|build_|predict_|(\w*constants\.)?[A-Z_]+$).+""": (
        "reads or writes a TF1 graph",
        "Load it with tf.compat.v1.wrap_function, or export with tf.saved_model.save.",
    ),
    r"(contrib\.)?distributions\..+": (
        "moved to TensorFlow Probability",
        "Use tensorflow_probability.distributions.",
    ),
    r"Run(Options|Metadata) | profiler\..+": (
        "profiles a session",
        "Use tf.profiler.experimental: https://www.tensorflow.org/guide/profiler",
    ),
    r"""GradientTape | function | recompute_grad | grad_pass_through | init_scope | Module
        | train\.Checkpoint(Manager)? | (autograph|contrib\.eager|random\.experimental)\..+""": (
        "is eager-style code, which cannot be told apart from the graph around it",
        "Keep it out of the code that builds the graph.",
    ),
    r"""load_library | CriticalSection | register_tensor_conversion_function
        | Operation | RaggedTensor | strings\.(bytes_split|unicode_(split|decode)\w*)
        | DeviceSpec | variable_creator_scope | guarantee_const | vectorized_map
        | nondifferentiable_batch_function | io\.match_filenames_once | test\.(TestCase|Benchmark|main|\w+_cluster)
        | data\.experimental\.(make_saveable_from_iterator|\w+_device)
        | (lookup|ragged|xla|experimental|train\.experimental)\..+""": (
        "depends on how TF1 builds and runs its graph",
        "",
    ),
}
"""Symbols with no native rewrite although TensorFlow 2 may have a namesake, with the reason and the advice."""
