"""Functions that tf_keras has dropped, or has changed. keras.tsv says where each is found."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import tensorflow as tf
import tf_keras
from tf_keras.src import backend

from tfgpu_keras._internals.keras2 import products
from tfgpu_keras._internals.keras2.patching import Function, state

CHANGED = ["batch_dot", "cosine_proximity"]
"""Those that Keras has under the same name on TensorFlow 2."""
__all__ = [
    "_get_available_gpus",
    "batch_dot",
    "cosine_proximity",
    "image_dim_ordering",
    "legacy_get_updates_support",
    "multi_gpu_model",
    "set_image_dim_ordering",
]

ORDERINGS = {"tf": "channels_last", "th": "channels_first"}


def image_dim_ordering() -> str:
    return "th" if backend.image_data_format() == ORDERINGS["th"] else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    backend.set_image_data_format(ORDERINGS.get(dim_ordering, dim_ordering))


def _get_available_gpus() -> list[str]:
    devices = tf.config.list_logical_devices() if tf.executing_eagerly() else backend.get_session().list_devices()
    return [device.name for device in devices if device.device_type == "GPU"]


def batch_dot(x: tf.Tensor, y: tf.Tensor, axes: int | Sequence[int] | None = None) -> tf.Tensor:
    return (backend if state.release == "2.3.1" else products).batch_dot(x, y, axes)


def cosine_proximity(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    """The package `keras` negated it, and TensorFlow 1.15 did not."""
    return tf_keras.losses.cosine_similarity(y_true, y_pred) * (1 if state.release else -1)


def legacy_get_updates_support(get_updates: Function) -> Function:
    """Lets it be called as in Keras 1: `get_updates(params, constraints, loss)`."""

    @functools.wraps(get_updates)
    def either(self: object, *args: object, **kwargs: object) -> object:
        if len(args) + len(kwargs) == 3:
            given = dict(zip(("params", "constraints", "loss"), args, strict=False)) | kwargs
            return get_updates(self, given["loss"], given["params"])
        return get_updates(self, *args, **kwargs)

    return either


def multi_gpu_model(
    model: tf_keras.Model, gpus: int | Sequence[int] | None = None, cpu_merge: bool = True, cpu_relocation: bool = False
) -> tf_keras.Model:
    """A model that gives each card a slice of the batch, the last one the remainder too, and joins the results."""
    present = len(_get_available_gpus())
    cards = [*gpus] if isinstance(gpus, Sequence) else [*range(present if gpus is None else gpus)]
    if len(cards) < 2 or max(cards) >= present:
        raise ValueError(f"multi_gpu_model needs two GPUs or more; it was asked for {cards}, and there are {present}.")
    if cpu_relocation:
        with tf.device("/cpu:0"):
            model = tf_keras.models.clone_model(model)
    towers = []
    for index, card in enumerate(cards):
        with tf.device(f"/gpu:{card}"):
            cut = functools.partial(tf_keras.layers.Lambda, _slice, arguments={"index": index, "count": len(cards)})
            towers.append(tf.nest.flatten(model([cut()(each) for each in model.inputs])))
    with tf.device("/cpu:0" if cpu_merge else f"/gpu:{cards[0]}"):
        names = [
            f"{name}_{i}" if model.output_names.count(name) > 1 else name for i, name in enumerate(model.output_names)
        ]
        joined = [tf_keras.layers.concatenate(parts, 0, name=name) for name, *parts in zip(names, *towers, strict=True)]
    return tf_keras.Model(model.inputs, joined)


def _slice(batch: tf.Tensor, index: int, count: int) -> tf.Tensor:
    import tensorflow as tf  # A saved Lambda is loaded without this module's names.

    size = tf.shape(batch)[0] // count
    return batch[index * size : None if index == count - 1 else (index + 1) * size]
