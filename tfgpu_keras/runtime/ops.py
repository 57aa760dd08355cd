"""TF1 ops that have no one-line TF2 form with the same results. Each takes TF 1.15's arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._samplers import (
    fixed_unigram_candidate_sampler,
    log_uniform_candidate_sampler,
    uniform_candidate_sampler,
)
from tfgpu_keras.runtime._seeds import own_stream, shuffle_per_iterator

__all__ = [
    "Print",
    "batch_gather",
    "batch_to_space",
    "checkpoint_exists",
    "clip_by_average_norm",
    "cond",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "ctc_beam_search_decoder",
    "ctc_loss",
    "depthwise_conv2d_native",
    "div",
    "draw_bounding_boxes",
    "dropout",
    "extract_glimpse",
    "fixed_unigram_candidate_sampler",
    "fractional_avg_pool",
    "fractional_max_pool",
    "fused_batch_norm",
    "log_uniform_candidate_sampler",
    "own_stream",
    "resize_area",
    "resize_bicubic",
    "resize_bilinear",
    "resize_image_with_pad",
    "resize_images",
    "resize_nearest_neighbor",
    "sample_distorted_bounding_box",
    "scatter_add",
    "scatter_div",
    "scatter_max",
    "scatter_min",
    "scatter_mul",
    "scatter_sub",
    "scatter_update",
    "setdiff1d",
    "shuffle_per_iterator",
    "softmax_cross_entropy_with_logits",
    "space_to_batch",
    "sparse_merge",
    "sparse_to_dense",
    "string_split",
    "summary_iterator",
    "tf_record_iterator",
    "truncatediv",
    "uniform_candidate_sampler",
    "where",
    "while_loop",
]

_v1 = tf.compat.v1

# TensorFlow still ships these unchanged, and they work eagerly and in functions.
Print = _v1.Print
batch_gather = _v1.batch_gather
batch_to_space = _v1.batch_to_space
clip_by_average_norm = _v1.clip_by_average_norm
conv2d_backprop_filter = _v1.nn.conv2d_backprop_filter
conv2d_backprop_input = _v1.nn.conv2d_backprop_input
ctc_beam_search_decoder = _v1.nn.ctc_beam_search_decoder
ctc_loss = _v1.nn.ctc_loss
depthwise_conv2d_native = _v1.nn.depthwise_conv2d_native
draw_bounding_boxes = _v1.image.draw_bounding_boxes
extract_glimpse = _v1.image.extract_glimpse
fractional_avg_pool = _v1.nn.fractional_avg_pool
fractional_max_pool = _v1.nn.fractional_max_pool
fused_batch_norm = _v1.nn.fused_batch_norm
resize_area = _v1.image.resize_area
resize_bicubic = _v1.image.resize_bicubic
resize_bilinear = _v1.image.resize_bilinear
resize_image_with_pad = _v1.image.resize_image_with_pad
resize_nearest_neighbor = _v1.image.resize_nearest_neighbor
sample_distorted_bounding_box = _v1.image.sample_distorted_bounding_box
scatter_add = _v1.scatter_add
scatter_div = _v1.scatter_div
scatter_max = _v1.scatter_max
scatter_min = _v1.scatter_min
scatter_mul = _v1.scatter_mul
scatter_sub = _v1.scatter_sub
scatter_update = _v1.scatter_update
setdiff1d = _v1.setdiff1d
space_to_batch = _v1.space_to_batch
sparse_merge = _v1.sparse_merge
sparse_to_dense = _v1.sparse_to_dense
string_split = _v1.string_split
summary_iterator = _v1.train.summary_iterator
tf_record_iterator = _v1.io.tf_record_iterator
where = _v1.where

_RESIZE_METHODS = {"bilinear": 0, "nearest": 1, "bicubic": 2, "area": 3}


def div(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Divide floats, and floor the quotient of integers."""
    x = tf.convert_to_tensor(x)
    y = tf.convert_to_tensor(y, x.dtype)
    return (tf.math.floordiv if x.dtype.is_integer else tf.realdiv)(x, y, name=name)


def truncatediv(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Round the quotient of integers towards zero, and leave that of floats as it is."""
    x = tf.convert_to_tensor(x)
    return (tf.truncatediv if x.dtype.is_integer else tf.realdiv)(x, y, name=name)


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> tf.Tensor:
    """Dropout whose second argument is the share kept."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout takes either keep_prob or rate")
    return tf.nn.dropout(x, 1.0 - keep_prob if rate is None else rate, noise_shape, seed, name)


def softmax_cross_entropy_with_logits(
    *, labels: Any, logits: Any, dim: int = -1, name: str | None = None, axis: int | None = None
) -> tf.Tensor:
    """Cross entropy that sends no gradient into the labels."""
    return tf.nn.softmax_cross_entropy_with_logits(
        tf.stop_gradient(labels), logits, dim if axis is None else axis, name
    )


def resize_images(
    images: Any,
    size: Any,
    method: int | str = 0,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Resize without half-pixel centres. `method` is one of TF1's numbers or of tf.image.ResizeMethod."""
    number = _RESIZE_METHODS.get(method, method) if isinstance(method, str) else method
    return _v1.image.resize_images(images, size, number, align_corners, preserve_aspect_ratio, name)


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Callable[[], Any] | None = None,
    fn2: Callable[[], Any] | None = None,
) -> Any:
    """A conditional that takes a branch's result out of a list of one, unless `strict`."""

    def unpacking(branch: Any) -> Callable[[], Any]:
        def run() -> Any:
            result = branch()
            return result[0] if not strict and type(result) in (list, tuple) and len(result) == 1 else result

        return run

    return tf.cond(pred, unpacking(true_fn or fn1), unpacking(false_fn or fn2), name)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """A loop that returns a single loop variable by itself, not in a list."""
    result = tf.while_loop(
        cond, body, loop_vars, shape_invariants, parallel_iterations, back_prop, swap_memory, maximum_iterations, name
    )
    if maximum_iterations is None:
        single = not return_same_structure and len(tf.nest.flatten(loop_vars)) == 1
    else:
        single = len(loop_vars) == 1
    return result[0] if single and isinstance(result, list | tuple) else result


def checkpoint_exists(checkpoint_prefix: str) -> bool:
    """Whether a checkpoint has this prefix, in either of TF1's formats."""
    return bool(tf.io.gfile.glob(f"{checkpoint_prefix}.index") or tf.io.gfile.glob(checkpoint_prefix))


def override_gradients(op_type_map: dict[str, str]) -> Any:
    """A block whose ops of these types get the gradients that are registered under other names. Not for a tape."""
    return tf.compat.v1.get_default_graph().gradient_override_map(op_type_map)


def prefetch_to_device(device: str, buffer_size: int | None = None) -> Callable[[tf.data.Dataset], tf.data.Dataset]:
    """Prefetches on the host. A step copies its batch to the device."""
    return lambda dataset: dataset.prefetch(buffer_size or tf.data.AUTOTUNE)
