"""The optimizers of `tf.train`, with TF1's arithmetic, defaults and slot names."""

from tfgpu_keras.runtime.optimizers._averages import ExponentialMovingAverage
from tfgpu_keras.runtime.optimizers._base import Optimizer
from tfgpu_keras.runtime.optimizers._rules import (
    Adadelta,
    Adagrad,
    Adam,
    Ftrl,
    GradientDescent,
    Momentum,
    ProximalAdagrad,
    ProximalGradientDescent,
    RMSProp,
)
from tfgpu_keras.runtime.optimizers._scipy import Scipy
from tfgpu_keras.runtime.optimizers._variants import LazyAdam, Nadam

__all__ = [
    "Adadelta",
    "Adagrad",
    "Adam",
    "ExponentialMovingAverage",
    "Ftrl",
    "GradientDescent",
    "LazyAdam",
    "Momentum",
    "Nadam",
    "Optimizer",
    "ProximalAdagrad",
    "ProximalGradientDescent",
    "RMSProp",
    "Scipy",
]
