"""Symbols that become a name of tfgpu_keras.runtime, which takes TF1's arguments."""


def _same(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}{name}": f"{new}.{name}" for name in names.split()}


_OPTIMIZERS = "Adadelta Adagrad Adam Ftrl GradientDescent Momentum ProximalAdagrad ProximalGradientDescent RMSProp"
_FROM_TENSORS = "index_table_from_tensor index_to_string_table_from_tensor"
_KEYS = """
    ACTIVATIONS BIASES GLOBAL_STEP GLOBAL_VARIABLES LOCAL_VARIABLES LOSSES METRIC_VARIABLES MODEL_VARIABLES
    MOVING_AVERAGE_VARIABLES REGULARIZATION_LOSSES SUMMARIES TRAINABLE_VARIABLES UPDATE_OPS VARIABLES WEIGHTS
"""

RUNTIME = {
    "get_variable": "weights.get",
    "get_local_variable": "weights.get_local",
    "make_template": "weights.make_template",
    "train.init_from_checkpoint": "weights.init_from_checkpoint",
    "contrib.framework.get_name_scope": "weights.current_name_scope",
    "variable_scope": "weights.scope",
    "get_variable_scope": "weights.current_scope",
    "trainable_variables": "weights.trainable",
    "global_variables": "weights.variables",
    "all_variables": "weights.variables",
    "get_collection": "weights.collection",
    "GraphKeys": "weights.Keys",
    **_same("GraphKeys.", "weights.Keys", _KEYS),
    **_same("", "weights", "AUTO_REUSE VariableScope add_to_collection add_to_collections"),
    **_same("", "weights", "local_variables model_variables moving_average_variables"),
    **_same("train.", "weights", "create_global_step get_global_step"),
    **_same("contrib.framework.", "weights", "create_global_step get_global_step"),
    "train.get_or_create_global_step": "weights.global_step",
    "contrib.framework.get_or_create_global_step": "weights.global_step",
    **{f"train.{name}Optimizer": f"optimizers.{name}" for name in _OPTIMIZERS.split()},
    **{f"contrib.opt.{name}Optimizer": f"optimizers.{name}" for name in ("LazyAdam", "Nadam")},
    "contrib.opt.ScipyOptimizerInterface": "optimizers.Scipy",
    "train.Optimizer": "optimizers.Optimizer",
    "train.ExponentialMovingAverage": "optimizers.ExponentialMovingAverage",
    **_same(
        "train.",
        "schedules",
        """cosine_decay cosine_decay_restarts exponential_decay inverse_time_decay linear_cosine_decay
        natural_exp_decay noisy_linear_cosine_decay piecewise_constant polynomial_decay""",
    ),
    "train.Saver": "Saver",
    "SparseTensorValue": "SparseTensorValue",
    "Summary": "summaries.Summary",
    "Summary.Value": "summaries.Summary.Value",
    **_same("summary.", "summaries", "FileWriter audio histogram image merge merge_all scalar text"),
    **_same(
        "metrics.",
        "metrics",
        """accuracy auc average_precision_at_k false_negatives false_negatives_at_thresholds false_positives
        false_positives_at_thresholds mean mean_absolute_error mean_cosine_distance mean_iou mean_per_class_accuracy
        mean_relative_error mean_squared_error mean_tensor percentage_below precision precision_at_k
        precision_at_thresholds precision_at_top_k recall recall_at_k recall_at_thresholds recall_at_top_k
        root_mean_squared_error sensitivity_at_specificity specificity_at_sensitivity true_negatives
        true_negatives_at_thresholds true_positives true_positives_at_thresholds""",
    ),
    **_same(
        "losses.",
        "losses",
        """Reduction Reduction.MEAN Reduction.NONE Reduction.SUM Reduction.SUM_BY_NONZERO_WEIGHTS
        Reduction.SUM_OVER_BATCH_SIZE Reduction.SUM_OVER_NONZERO_WEIGHTS absolute_difference add_loss
        compute_weighted_loss cosine_distance get_losses get_regularization_loss get_regularization_losses
        get_total_loss hinge_loss huber_loss log_loss mean_pairwise_squared_error mean_squared_error
        sigmoid_cross_entropy softmax_cross_entropy sparse_softmax_cross_entropy""",
    ),
    "Event": "summaries.Event",
    **_same(
        "examples.tutorials.mnist.input_data.",
        "input_data",
        "DataSet dense_to_one_hot extract_images extract_labels load_mnist read_data_sets",
    ),
    **{
        f"{name}_initializer": f"initializers.{name}"
        for name in str.split(
            "glorot_normal glorot_uniform orthogonal truncated_normal uniform_unit_scaling variance_scaling"
        )
    },
    **_same("initializers.", "initializers", "he_normal he_uniform identity lecun_normal lecun_uniform"),
    **_same("contrib.layers.", "initializers", "variance_scaling_initializer xavier_initializer"),
    **_same(
        "layers.",
        "layers",
        """AveragePooling1D AveragePooling2D AveragePooling3D BatchNormalization Conv1D Conv2D Conv2DTranspose Conv3D
        Conv3DTranspose Dense Dropout Flatten Layer MaxPooling1D MaxPooling2D MaxPooling3D SeparableConv1D
        SeparableConv2D average_pooling1d average_pooling2d average_pooling3d batch_normalization conv1d conv2d
        conv2d_transpose conv3d conv3d_transpose dense dropout flatten max_pooling1d max_pooling2d max_pooling3d
        separable_conv1d separable_conv2d""",
    ),
    **_same(
        "nn.rnn_cell.",
        "rnn",
        """BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper GRUCell LSTMCell LSTMStateTuple MultiRNNCell RNNCell
        ResidualWrapper""",
    ),
    **_same("nn.", "rnn", "bidirectional_dynamic_rnn dynamic_rnn static_bidirectional_rnn static_rnn"),
    **_same(
        "contrib.rnn.",
        "rnn",
        """EmbeddingWrapper InputProjectionWrapper LSTMBlockCell LayerNormBasicLSTMCell LayerRNNCell NASCell
        OutputProjectionWrapper stack_bidirectional_dynamic_rnn stack_bidirectional_rnn AttentionCellWrapper
        Conv2DLSTMCell ConvLSTMCell CoupledInputForgetGateLSTMCell FusedRNNCellAdaptor GRUBlockCell GRUBlockCellV2
        HighwayWrapper LSTMBlockFusedCell TimeReversedFusedRNN""",
    ),
    **_same(
        "contrib.legacy_seq2seq.",
        "seq2seq",
        """attention_decoder basic_rnn_seq2seq embedding_attention_decoder embedding_attention_seq2seq
        embedding_rnn_decoder embedding_rnn_seq2seq model_with_buckets rnn_decoder sequence_loss_by_example
        tied_rnn_seq2seq""",
    ),
    "contrib.legacy_seq2seq.sequence_loss": "seq2seq.legacy_sequence_loss",
    **_same(
        "contrib.seq2seq.",
        "decoding",
        """AttentionMechanism AttentionWrapper AttentionWrapperState BahdanauAttention BahdanauMonotonicAttention
        BasicDecoder BasicDecoderOutput BeamSearchDecoder BeamSearchDecoderOutput BeamSearchDecoderState
        CustomHelper Decoder FinalBeamSearchDecoderOutput GreedyEmbeddingHelper Helper InferenceHelper
        LuongAttention SampleEmbeddingHelper ScheduledEmbeddingTrainingHelper TrainingHelper
        _BaseAttentionMechanism _compute_attention dynamic_decode gather_tree hardmax monotonic_attention
        safe_cumprod tile_batch""",
    ),
    **_same(
        "contrib.losses.",
        "slim.losses",
        """absolute_difference add_loss get_losses get_regularization_losses get_total_loss mean_squared_error
        sigmoid_cross_entropy softmax_cross_entropy sparse_softmax_cross_entropy""",
    ),
    **_same(
        "contrib.metrics.",
        "slim.metrics",
        """accuracy streaming_accuracy streaming_auc streaming_mean streaming_mean_absolute_error streaming_mean_iou
        streaming_mean_squared_error streaming_precision streaming_recall streaming_root_mean_squared_error""",
    ),
    **_same(
        "contrib.image.",
        "warping",
        """angles_to_projective_transforms compose_transforms dense_image_warp flat_transforms_to_matrices
        matrices_to_flat_transforms rotate transform translate translations_to_projective_transforms""",
    ),
    **_same(
        "distributions.",
        "distributions",
        """Bernoulli Beta Categorical Dirichlet DirichletMultinomial Exponential Gamma Laplace Multinomial Normal
        StudentT Uniform kl_divergence""",
    ),
    "contrib.distributions.MultivariateNormalDiag": "distributions.MultivariateNormalDiag",
    **_same("lookup.", "lookup", "KeyValueTensorInitializer StaticHashTable StaticVocabularyTable TextFileInitializer"),
    **_same("contrib.lookup.", "lookup", "HashTable index_table_from_file index_to_string_table_from_file"),
    **_same("contrib.lookup.", "lookup", _FROM_TENSORS),
    **_same("python.ops.lookup_ops.", "lookup", _FROM_TENSORS),
    "contrib.rnn._linear": "rnn.linear",
    "contrib.seq2seq.sequence_loss": "seq2seq.sequence_loss",
    **_same(
        "contrib.layers.",
        "slim",
        """apply_regularization avg_pool2d avg_pool3d batch_norm bias_add conv1d conv2d conv2d_transpose conv3d
        conv3d_transpose convolution dropout embed_sequence embedding_lookup_unique flatten fully_connected
        group_norm instance_norm l1_l2_regularizer l1_regularizer l2_regularizer layer_norm linear max_pool2d
        max_pool3d maxout one_hot_encoding relu relu6 repeat separable_conv2d softmax stack sum_regularizer
        unit_norm""",
    ),
    **_same(
        "contrib.framework.",
        "slim",
        """add_arg_scope add_model_variable arg_scope current_arg_scope filter_variables get_local_variables
        get_model_variables get_trainable_variables get_unique_variable get_variables get_variables_by_name
        get_variables_by_suffix get_variables_to_restore has_arg_scope local_variable model_variable variable
        assign_from_checkpoint_fn""",
    ),
    **_same("contrib.slim.utils.", "slim", "collect_named_outputs convert_collection_to_dict last_dimension"),
    **_same("contrib.learn.preprocessing.", "text", "CategoricalVocabulary VocabularyProcessor tokenizer"),
    **_same("contrib.tensorboard.plugins.projector.", "projector", "ProjectorConfig visualize_embeddings"),
    **_same("contrib.crf.", "crf", "crf_decode crf_log_likelihood crf_log_norm crf_sequence_score viterbi_decode"),
    **_same("contrib.crf.", "crf", "crf_binary_score crf_unary_score"),
    "contrib.training.HParams": "hparams.HParams",
    "python.training.moving_averages.assign_moving_average": "training.assign_moving_average",
    "contrib.layers.optimize_loss": "training.optimize_loss",
    "contrib.slim.learning.create_train_op": "training.create_train_op",
    "contrib.slim.model_analyzer.analyze_vars": "training.analyze_vars",
    "contrib.data.prefetch_to_device": "ops.prefetch_to_device",
    "app.run": "app.run",
    **_same("", "ops", "Print batch_gather setdiff1d sparse_to_dense string_split truncatediv"),
    **_same("", "ops", "scatter_add scatter_div scatter_max scatter_min scatter_mul scatter_sub scatter_update"),
    **_same("image.", "ops", "resize_area resize_bicubic resize_bilinear resize_images resize_nearest_neighbor"),
    **_same("nn.", "ops", "ctc_beam_search_decoder ctc_loss fused_batch_norm"),
    **_same("nn.", "ops", "fixed_unigram_candidate_sampler log_uniform_candidate_sampler uniform_candidate_sampler"),
    **_same("", "ops", "batch_to_space clip_by_average_norm space_to_batch sparse_merge"),
    **_same("nn.", "ops", "conv2d_backprop_filter conv2d_backprop_input depthwise_conv2d_native"),
    **_same("nn.", "ops", "fractional_avg_pool fractional_max_pool"),
    **_same("image.", "ops", "draw_bounding_boxes extract_glimpse resize_image_with_pad sample_distorted_bounding_box"),
    "train.summary_iterator": "ops.summary_iterator",
    "data.experimental.prefetch_to_device": "ops.prefetch_to_device",
    "python_io.tf_record_iterator": "ops.tf_record_iterator",
    "train.checkpoint_exists": "ops.checkpoint_exists",
}

WHEN_NEEDED = {
    **_same("", "ops", "cond div where while_loop"),
    **{
        f"{name}_initializer": f"initializers.{name}"
        for name in ("constant", "ones", "random_normal", "random_uniform", "zeros")
    },
    "nn.dropout": "ops.dropout",
    "nn.softmax_cross_entropy_with_logits": "ops.softmax_cross_entropy_with_logits",
}
"""Symbols that become plain TF2 where the call shows enough, and these otherwise."""
