"""The models of tests/libraries, as an unmodified TF1 script, against TensorFlow 1.15."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.libraries.recorded import TF1, assert_same

ROOT = Path(__file__).parents[2]
RUN = """
import sys
from tfgpu_keras.compat import run_script
sys.path.append("tests/libraries")
run_script("tests/libraries/record.py")
"""


@pytest.fixture(scope="module")
def results():
    run = subprocess.run([sys.executable, "-c", RUN], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize("name", TF1)
def test_same_names_and_numbers(results, name):
    assert_same(results[name], name)


def test_a_constant_factor_does_not_take_the_name_y():
    import tensorflow as tf

    from tfgpu_keras.compat._stand_ins import STAND_INS

    multiply = STAND_INS[""]["multiply"]
    with tf.Graph().as_default():
        first = multiply(tf.constant(2.0), 3.0)
        assert [first.name, multiply(first, 3.0, name="y").name] == ["Mul:0", "y:0"]
