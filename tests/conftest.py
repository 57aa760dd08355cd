import os
import platform
import sys

import pytest

from tests.simgpu.machine import Machine
from tests.simgpu.simgpu import Unavailable, environment

UNSEEDED = 87654321
"""The global seed that TensorFlow gives an op with a seed of its own, if none is set."""


@pytest.fixture(autouse=True)
def no_global_seed():
    """A test's seed would change the seeded ops of those that happen to follow it in the process."""
    yield
    if (tf := sys.modules.get("tensorflow")) and hasattr(tf, "compat") and tf.compat.v1.get_seed(1)[0] != UNSEEDED:
        tf.random.set_seed(None)


@pytest.fixture(scope="session")
def simgpu_libraries():
    """Compile the simulator. A file lock makes parallel test workers share one build."""
    try:
        return environment()
    except Unavailable as reason:
        required = os.environ.get("CI") or (sys.platform, platform.machine()) == ("linux", "x86_64")
        (pytest.fail if required else pytest.skip)(f"no simulated GPUs: {reason}")


@pytest.fixture
def simgpu(simgpu_libraries, tmp_path):
    """A machine with two idle 4096 MiB cards: see tests/simgpu/README.md."""
    machine = Machine(tmp_path, simgpu_libraries)
    yield machine
    machine.close()
