"""What names become in a program that an Estimator runs. Each also stands for the attributes below it."""

import re

_OURS = """
    DNNClassifier DNNLinearCombinedClassifier DNNLinearCombinedRegressor DNNRegressor Estimator EstimatorSpec EvalSpec
    FinalExporter LatestExporter LinearClassifier LinearRegressor ModeKeys RunConfig TrainSpec WarmStartSettings
    train_and_evaluate export.ClassificationOutput export.PredictOutput export.RegressionOutput
    export.ServingInputReceiver export.TensorServingInputReceiver export.build_parsing_serving_input_receiver_fn
    export.build_raw_serving_input_receiver_fn inputs.numpy_input_fn inputs.pandas_input_fn
"""
_STOPS = """make_early_stopping_hook stop_if_higher_hook stop_if_lower_hook stop_if_no_decrease_hook
    stop_if_no_increase_hook"""
_TPU = "InputPipelineConfig TPUConfig TPUEstimator TPUEstimatorSpec"
_TRAIN = """CheckpointSaverHook LoggingTensorHook NanLossDuringTrainingError NanTensorHook Optimizer Scaffold
    StepCounterHook StopAtStepHook SummarySaverHook init_from_checkpoint warm_start"""
_TABLES = """index_table_from_file index_table_from_tensor index_to_string_table_from_file
    index_to_string_table_from_tensor"""
_COLUMNS = """bucketized_column categorical_column_with_hash_bucket categorical_column_with_identity
    categorical_column_with_vocabulary_file categorical_column_with_vocabulary_list crossed_column embedding_column
    indicator_column make_parse_example_spec numeric_column weighted_categorical_column"""
_CRF = """crf_binary_score crf_decode crf_log_likelihood crf_log_norm crf_sequence_score crf_unary_score
    viterbi_decode"""
_CELLS = """AttentionCellWrapper Conv2DLSTMCell ConvLSTMCell FusedRNNCellAdaptor GRUBlockCell GRUBlockCellV2
    CoupledInputForgetGateLSTMCell HighwayWrapper LSTMBlockFusedCell TimeReversedFusedRNN"""


def _in(homes: str, new: str, names: str) -> dict[str, str]:
    return {f"tf.{home}.{name}": f"{new}.{name.split('.')[-1]}" for home in homes.split() for name in names.split()}


WITH_ESTIMATORS = {
    **_in("estimator", "estimator", _OURS),
    **_in("estimator.experimental contrib.estimator", "estimator", _STOPS),
    **_in("estimator.tpu contrib.tpu", "estimator", _TPU),
    **_in("tpu contrib.tpu", "estimator", "CrossShardOptimizer"),
    **dict.fromkeys(["tf.estimator.tpu.RunConfig", "tf.contrib.tpu.RunConfig"], "estimator.TPURunConfig"),
    **_in("train", "estimator", _TRAIN),
    **_in("contrib.lookup", "estimator", _TABLES),
    **_in("feature_column", "estimator", "input_layer linear_model"),
    **_in("feature_column", "tf.feature_column", _COLUMNS),
    **_in(
        "contrib.cluster_resolver distribute.cluster_resolver", "tf.distribute.cluster_resolver", "TPUClusterResolver"
    ),
    **_in("contrib.crf", "crf", _CRF),
    **_in("contrib.rnn", "rnn", _CELLS),
    **_in("contrib.training", "hparams", "HParams"),
    **_in("contrib.data", "tf.data.experimental", "map_and_batch parallel_interleave shuffle_and_repeat"),
    **_in("python.ops.losses.losses python.ops.losses.losses_impl", "losses", "Reduction"),
    "tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY": "tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY",
    "tf.contrib.framework.init_from_checkpoint": "estimator.init_from_checkpoint",
    "tf.data.make_one_shot_iterator": "Iterator",
    "tf.Variable": "weights.variable",
    "tf.name_scope": "weights.name_scope",
    "tf.reset_default_graph": "weights.reset",
}
"""A new name starts with "tf", with "estimator" for tfgpu_keras.estimator, or with a name of the runtime."""

_CANNED_HEADS = "tf.python.estimator.canned.head._"
_BINARY = "weight_column thresholds label_vocabulary loss_reduction"
_CLASSES = "n_classes weight_column label_vocabulary loss_reduction"
_NUMBERS = "weight_column label_dimension loss_reduction"
HEADS = {
    f"{_CANNED_HEADS}binary_logistic_head_with_sigmoid_cross_entropy_loss": _BINARY,
    f"{_CANNED_HEADS}binary_logistic_or_multi_class_head": _CLASSES,
    f"{_CANNED_HEADS}multi_class_head_with_softmax_cross_entropy_loss": _CLASSES,
    f"{_CANNED_HEADS}regression_head": _NUMBERS,
    "tf.contrib.estimator.binary_classification_head": _BINARY,
    "tf.contrib.estimator.multi_class_head": _CLASSES,
    "tf.contrib.estimator.regression_head": _NUMBERS,
}
"""Functions that become `estimator.Head`, with their first parameters. Contrib's take the mean of a batch's losses."""

ESTIMATORS = re.compile(r"estimator\.\w*(Estimator|Classifier|Regressor)")
STRATEGIES = ("tf.contrib.distribute.MirroredStrategy", "tf.distribute.MirroredStrategy")

REFUSED_KEYWORDS = """at_end cols_to_output_tensors cols_to_vars copy_from_scaffold device_fn experimental_distribute
    experimental_mode host_call init_feed_dict init_fn init_op listeners local_init_op ready_op
    receiver_tensors_alternatives saving_listeners var_name_to_vocab_info weight_collections""".split()  # noqa: SIM905
"""TF1's parameters that tfgpu_keras.estimator lacks."""

GRAPH_PACKAGES = re.compile(
    r"tensorflow_(?!estimator)\w+|tf_\w+|tensor2tensor|tflearn|horovod|sonnet|bert|texar|opennmt"
)
"""These may make variables of their own, which a native Estimator would not know of."""
