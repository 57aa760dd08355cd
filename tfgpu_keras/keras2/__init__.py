"""Keras 3 classes that train, log and save as Keras 2's did. They take its arguments, and need no tf-keras."""

from tfgpu_keras._internals.keras2.products import batch_dot
from tfgpu_keras.keras2._files import ModelCheckpoint
from tfgpu_keras.keras2._layers import Dropout, Layer
from tfgpu_keras.keras2._models import Model, Sequential, multi_gpu_model

__all__ = ["Dropout", "Layer", "Model", "ModelCheckpoint", "Sequential", "batch_dot", "multi_gpu_model"]
