"""Another name for the runtime's module."""

from tfgpu_keras.runtime.slim.losses import *  # noqa: F403
from tfgpu_keras.runtime.slim.losses import __all__  # noqa: F401
