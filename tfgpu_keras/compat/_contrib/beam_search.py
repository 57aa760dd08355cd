"""Another name for the runtime's module."""

from tfgpu_keras.runtime.decoding import *  # noqa: F403
from tfgpu_keras.runtime.decoding import __all__  # noqa: F401
