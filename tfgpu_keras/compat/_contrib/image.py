"""Another name for the runtime's module."""

from tfgpu_keras.runtime.warping import *  # noqa: F403
from tfgpu_keras.runtime.warping import __all__  # noqa: F401
