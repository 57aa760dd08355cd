"""The base of a custom layer, and a dropout that such a layer may make in its `call`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


class Layer(keras.layers.Layer):
    def __init__(self, **options: Any) -> None:
        if vars(self).get("activity_regularizer") or options.get("activity_regularizer"):
            raise NotImplementedError("Keras 3 scales a layer's activity penalty otherwise than Keras 2 did.")
        super().__init__(**options)

    def add_weight(self, *, initializer: Any = None, trainable: bool | None = None, **options: Any) -> keras.Variable:
        """An initializer with no seed draws anew for each weight, where Keras 3's would repeat its first draw."""
        if isinstance(initializer, keras.Initializer) and initializer.get_config().get("seed", 0) is None:
            initializer = initializer.clone()
        return super().add_weight(initializer=initializer, trainable=trainable is not False, **options)


class Dropout(keras.layers.Layer):
    """It keeps no variable for its seed."""

    def __init__(
        self, rate: float, noise_shape: Sequence[int | None] | None = None, seed: int | None = None, **options: Any
    ) -> None:
        super().__init__(**options)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training or not 0 < self.rate < 1:
            return inputs
        shape = [size or tf.shape(inputs)[axis] for axis, size in enumerate(self.noise_shape or ())]
        return tf.nn.dropout(inputs, self.rate, shape or None, self.seed)
