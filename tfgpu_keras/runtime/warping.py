"""contrib.image. A transform is the first eight entries of a 3x3 matrix that maps output points to input points."""

from __future__ import annotations

import functools
from typing import TypeAlias

import tensorflow as tf

TensorLike: TypeAlias = tf.types.experimental.TensorLike

__all__ = [
    "angles_to_projective_transforms",
    "compose_transforms",
    "dense_image_warp",
    "flat_transforms_to_matrices",
    "matrices_to_flat_transforms",
    "rotate",
    "transform",
    "translate",
    "translations_to_projective_transforms",
]


def _floats(value: TensorLike, *shape: int) -> tf.Tensor:
    return tf.reshape(tf.cast(value, tf.float32), shape)


def _batch(images: tf.Tensor) -> tf.Tensor:
    if images.shape.rank not in (2, 3, 4):
        raise TypeError(f"Images must have a known rank of 2, 3 or 4, and these have the shape {images.shape}.")
    return images[None, :, :, None] if images.shape.rank == 2 else images[None] if images.shape.rank == 3 else images


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike | None = None,
    name: str | None = None,
) -> tf.Tensor:
    images = tf.convert_to_tensor(images)
    batch = _batch(images)
    result = tf.raw_ops.ImageProjectiveTransformV2(
        images=batch,
        transforms=_floats(transforms, -1, 8),
        output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
        name=name,
    )
    if output_shape is None:
        result.set_shape(batch.shape)
    return result[0, :, :, 0] if images.shape.rank == 2 else result[0] if images.shape.rank == 3 else result


def angles_to_projective_transforms(
    angles: TensorLike, image_height: TensorLike, image_width: TensorLike, name: str | None = None
) -> tf.Tensor:
    cos, sin = tf.cos(_floats(angles, -1)), tf.sin(_floats(angles, -1))
    x, y = (_floats(image_width) - 1) / 2, (_floats(image_height) - 1) / 2
    rows = [cos, -sin, x - (cos * x - sin * y), sin, cos, y - (sin * x + cos * y)]
    return tf.stack([*rows, 0 * cos, 0 * cos], 1, name)


def rotate(
    images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    size = tf.shape(_batch(tf.convert_to_tensor(images)))
    return transform(images, angles_to_projective_transforms(angles, size[1], size[2]), interpolation, name=name)


def translations_to_projective_transforms(translations: TensorLike, name: str | None = None) -> tf.Tensor:
    x, y = tf.unstack(_floats(translations, -1, 2), 2, 1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1, name)


def translate(
    images: TensorLike, translations: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    return transform(images, translations_to_projective_transforms(translations), interpolation, name=name)


def flat_transforms_to_matrices(transforms: TensorLike) -> tf.Tensor:
    return tf.reshape(tf.pad(_floats(transforms, -1, 8), [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices: TensorLike) -> tf.Tensor:
    entries = tf.reshape(transform_matrices, [-1, 9])
    return entries[:, :8] / entries[:, 8:]


def compose_transforms(*transforms: TensorLike) -> tf.Tensor:
    return matrices_to_flat_transforms(functools.reduce(tf.matmul, map(flat_transforms_to_matrices, transforms)))


def dense_image_warp(image: tf.Tensor, flow: tf.Tensor, name: str = "dense_image_warp") -> tf.Tensor:
    """Each pixel is read, bilinearly, at its own place less its flow. Beyond an edge it is read at the edge."""
    size = tf.shape(image)[1:3]
    grid = tf.stack(tf.meshgrid(tf.range(size[0]), tf.range(size[1]), indexing="ij"), -1)
    points = tf.cast(grid, flow.dtype) - flow
    corner = tf.minimum(tf.maximum(tf.zeros([], flow.dtype), tf.floor(points)), tf.cast(size - 2, flow.dtype))
    zero = tf.zeros([], image.dtype)
    down, right = tf.split(tf.minimum(tf.maximum(zero, tf.cast(points - corner, image.dtype)), zero + 1), 2, -1)

    def row(offset: int) -> tf.Tensor:
        first, second = (tf.gather_nd(image, tf.cast(corner, tf.int32) + [offset, x], batch_dims=1) for x in (0, 1))  # noqa: RUF005
        return first + right * (second - first)

    top = row(0)
    result = tf.add(top, down * (row(1) - top), name)
    result.set_shape(image.shape)
    return result
