"""Symbols that TensorFlow 2 has under another name or with other arguments, each checked for its meaning.

An entry is words. "tf.x" is the new name, where it is not one of the symbol's old ones. "old>new" renames a
parameter, "-old" drops one that never changed a result, and "new=value" supplies a value where the call has none.
Order needs no entry: it comes from the signatures. Any other parameter that TF2 lacks must be at its default.
"""

_REDUCE = "reduction_indices>axis keep_dims>keepdims"

_TRANSFORMATIONS = """bucket_by_sequence_length dense_to_sparse_batch enumerate_dataset group_by_window ignore_errors
    map_and_batch parallel_interleave shuffle_and_repeat unbatch"""

ARGUMENTS = {
    **{f"reduce_{name}": _REDUCE for name in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")},
    "count_nonzero": f"{_REDUCE} input_tensor>input",
    "reduce_join": _REDUCE,
    "sparse_reduce_max": "reduction_axes>axis keep_dims>keepdims",
    "sparse_reduce_sum": "reduction_axes>axis keep_dims>keepdims",
    "norm": "keep_dims>keepdims",
    "argmax": "dimension>axis",
    "argmin": "dimension>axis",
    "arg_max": "tf.argmax dimension>axis",
    "arg_min": "tf.argmin dimension>axis",
    "div": "tf.divide",
    "parallel_stack": "tf.stack",
    "floor_div": "tf.math.floordiv",
    "where_v2": "tf.where",
    "convert_to_tensor": "preferred_dtype>dtype_hint",
    "constant": "-verify_shape",
    "expand_dims": "dim>axis",
    "squeeze": "squeeze_dims>axis",
    "ones_like": "tensor>input -optimize",
    "zeros_like": "tensor>input -optimize",
    "reverse_sequence": "seq_dim>seq_axis batch_dim>batch_axis",
    "batch_to_space_nd": "tf.batch_to_space",
    "extract_image_patches": "tf.image.extract_patches ksizes>sizes",
    "gather": "-validate_indices",
    "gradients": "-colocate_gradients_with_ops",
    "hessians": "-colocate_gradients_with_ops",
    "cond": "fn1>true_fn fn2>false_fn -strict",
    "while_loop": "-return_same_structure",
    "py_func": "tf.numpy_function",
    "device": "device_name_or_function>device_name",
    "set_random_seed": "tf.random.set_seed",
    "multinomial": "tf.random.categorical output_dtype>dtype",
    "random.stateless_multinomial": "tf.random.stateless_categorical output_dtype>dtype",
    "verify_tensor_all_finite": "t>x msg>message",
    "decode_raw": "bytes>input_bytes",
    "string_to_hash_bucket": "string_tensor>input",
    "string_to_number": "string_tensor>input",
    "substr": "tf.strings.substr",
    "sparse_add": "thresh>threshold",
    "sparse_concat": "concat_dim>axis expand_nonconcat_dim>expand_nonconcat_dims",
    "sparse_split": "split_dim>axis",
    "sparse_matmul": "tf.matmul",
    "VERSION": "tf.__version__",
    "GIT_VERSION": "tf.version.GIT_VERSION",
    # tf.nn
    "nn.softmax": "dim>axis",
    "nn.log_softmax": "dim>axis",
    "nn.l2_normalize": "dim>axis",
    "nn.conv1d": "value>input -use_cudnn_on_gpu",
    "nn.conv2d": "filter>filters -use_cudnn_on_gpu",
    "nn.conv3d": "filter>filters",
    "nn.conv2d_transpose": "value>input filter>filters",
    "nn.conv3d_transpose": "value>input filter>filters",
    "nn.convolution": "filter>filters dilation_rate>dilations",
    "nn.depthwise_conv2d": "rate>dilations",
    "nn.separable_conv2d": "rate>dilations",
    "nn.dilation2d": "filter>filters rates>dilations data_format='NHWC'",
    "nn.erosion2d": "kernel>filters rates>dilations data_format='NHWC'",
    "nn.pool": "dilation_rate>dilations",
    "nn.max_pool": "value>input",
    "nn.avg_pool": "value>input",
    "nn.max_pool_v2": "tf.nn.max_pool",
    "nn.avg_pool_v2": "tf.nn.avg_pool",
    "nn.max_pool_with_argmax": "Targmax>output_dtype",
    "nn.batch_norm_with_global_normalization": "t>input m>mean v>variance",
    "nn.moments": "keep_dims>keepdims",
    "nn.weighted_moments": "keep_dims>keepdims",
    "nn.sufficient_statistics": "keep_dims>keepdims",
    "nn.dropout": "keep_prob>rate",
    "zeros_initializer": "",
    "ones_initializer": "",
    "constant_initializer": "-verify_shape",
    "random_normal_initializer": "stddev=1.0",
    "random_uniform_initializer": "minval=0.0 maxval=1.0",
    "nn.softmax_cross_entropy_with_logits": "dim>axis",
    "nn.softmax_cross_entropy_with_logits_v2": "tf.nn.softmax_cross_entropy_with_logits dim>axis",
    "nn.weighted_cross_entropy_with_logits": "targets>labels",
    "nn.embedding_lookup": "-validate_indices -partition_strategy",
    "nn.embedding_lookup_sparse": "-partition_strategy",
    "nn.nce_loss": "-partition_strategy",
    "nn.sampled_softmax_loss": "-partition_strategy",
    "nn.ctc_beam_search_decoder_v2": "tf.nn.ctc_beam_search_decoder",
    "image.crop_and_resize": "box_ind>box_indices",
    # Files and checkpoints
    "config.experimental.set_virtual_device_configuration": "virtual_devices>logical_devices",
    "gfile.FastGFile": "tf.io.gfile.GFile",
    "gfile.Copy": "tf.io.gfile.copy oldpath>src newpath>dst",
    "gfile.Rename": "tf.io.gfile.rename oldname>src newname>dst",
    "gfile.DeleteRecursively": "tf.io.gfile.rmtree dirname>path",
    "gfile.Exists": "tf.io.gfile.exists filename>path",
    "gfile.Glob": "tf.io.gfile.glob filename>pattern",
    "gfile.IsDirectory": "tf.io.gfile.isdir dirname>path",
    "gfile.ListDirectory": "tf.io.gfile.listdir dirname>path",
    "gfile.MakeDirs": "tf.io.gfile.makedirs dirname>path",
    "gfile.MkDir": "tf.io.gfile.mkdir dirname>path",
    "gfile.Remove": "tf.io.gfile.remove filename>path",
    "gfile.Stat": "tf.io.gfile.stat filename>path",
    "gfile.Walk": "tf.io.gfile.walk in_order>topdown",
    "train.NewCheckpointReader": "tf.train.load_checkpoint filepattern>ckpt_dir_or_file",
    "contrib.framework.list_variables": "tf.train.list_variables checkpoint_dir>ckpt_dir_or_file",
    "contrib.framework.load_variable": "tf.train.load_variable checkpoint_dir>ckpt_dir_or_file",
    "contrib.framework.load_checkpoint": "tf.train.load_checkpoint filepattern>ckpt_dir_or_file",
    "contrib.framework.nest.is_sequence": "tf.nest.is_nested o>seq",
    **{f"contrib.data.{name}": f"tf.data.experimental.{name}" for name in _TRANSFORMATIONS.split()},
    "contrib.data.AUTOTUNE": "tf.data.AUTOTUNE",
    **{
        f"data.Dataset.{name}": ""
        for name in ("from_generator", "from_tensor_slices", "from_tensors", "list_files", "range", "zip")
    },
    **dict.fromkeys(
        str.split("""bincount boolean_mask case compat.as_bytes compat.as_str compat.as_str_any compat.path_to_str
            confusion_matrix data.Dataset data.FixedLengthRecordDataset data.TFRecordDataset
            data.TextLineDataset data.experimental.Counter data.experimental.CsvDataset decode_csv
            depth_to_space dimension_at_index dimension_value errors.UnknownError foldl foldr gather_nd
            image.adjust_jpeg_quality map_fn matmul nn.crelu nn.in_top_k
            nn.sigmoid_cross_entropy_with_logits nn.sparse_softmax_cross_entropy_with_logits nn.top_k
            numpy_function pad parse_example parse_single_example py_function random_poisson scalar_mul
            scan scatter_nd serialize_many_sparse serialize_sparse shape size space_to_depth
            sparse_segment_mean sparse_segment_sqrt_n sparse_segment_sum strings.length strings.substr
            Tensor tensor_scatter_add tensor_scatter_sub transpose tuple where assert_integer
            assert_scalar assert_type image.ResizeMethod image.ResizeMethod.AREA
            image.ResizeMethod.BICUBIC image.ResizeMethod.BILINEAR image.ResizeMethod.NEAREST_NEIGHBOR
            assert_equal assert_greater assert_greater_equal assert_less assert_less_equal assert_near
            assert_negative assert_non_negative assert_non_positive assert_none_equal assert_positive
            assert_rank assert_rank_at_least assert_rank_in VariableAggregation custom_gradient
            executing_eagerly lookup.TextFileIndex"""),
        "",
    ),
}

_CASTS = {"float": "float32", "double": "float64"} | {
    name: name for name in ("int32", "int64", "bfloat16", "complex64", "complex128")
}

TEMPLATES = {
    **{f"to_{name}": f"tf.cast({{x}}, tf.{dtype}{{name=}})" for name, dtype in _CASTS.items()},
    "nn.xw_plus_b": "tf.nn.bias_add(tf.matmul({x}, {weights}), {biases}{name=})",
    "nn.relu_layer": "tf.nn.relu(tf.nn.bias_add(tf.matmul({x}, {weights}), {biases}){name=})",
    "assign": "{ref}.assign({value}{use_locking=}{name=})",
    "assign_add": "{ref}.assign_add({value}{use_locking=}{name=})",
    "assign_sub": "{ref}.assign_sub({value}{use_locking=}{name=})",
    **{
        f"scatter_nd_{name}": f"{{ref}}.scatter_nd_{name}({{indices}}, {{updates}}{{name=}})"
        for name in ("add", "sub", "update")
    },
    "data.get_output_types": "tf.nest.map_structure(lambda spec: spec.dtype, {dataset_or_iterator}.element_spec)",
    "data.get_output_shapes": "tf.nest.map_structure(lambda spec: spec.shape, {dataset_or_iterator}.element_spec)",
    "contrib.data.batch_and_drop_remainder": "lambda records: records.batch({batch_size}, drop_remainder=True)",
    "colocate_with": "tf.device({op}.device)",
    "container": "contextlib.nullcontext({container_name})",
    "no_regularizer": "None",
    "python.eager.context.in_graph_mode": "not tf.executing_eagerly()",
    "python.ops.resource_variable_ops.resource_scatter_add": (
        "tf.raw_ops.ResourceScatterAdd(resource={resource}, indices={indices}, updates={updates}{name=})"
    ),
    "python.ops.control_flow_ops.with_dependencies": (
        "tf.tuple([{output_tensor}], control_inputs={dependencies}{name=})[0]"
    ),
    "Dimension": "{value}",
    "logging.set_verbosity": "tf.get_logger().setLevel({v})",
    "logging.get_verbosity": "tf.get_logger().getEffectiveLevel()",
}
"""Calls that become another expression. "{name=}" is a keyword that is passed on if it was given."""

EXPRESSIONS = {
    **{f"logging.{name}": f"tf.get_logger().{name}" for name in ("debug", "info", "warning", "error", "log")},
    "logging.warn": "tf.get_logger().warning",
    "logging.fatal": "tf.get_logger().critical",
    **{f"logging.{name}": f"logging.{name}" for name in ("DEBUG", "INFO", "ERROR", "FATAL")},
    "logging.WARN": "logging.WARNING",
}
"""Symbols that become another expression, with their arguments as they are."""
