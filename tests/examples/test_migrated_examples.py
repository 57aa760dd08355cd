"""examples/tf2 is what tfgpu-migrate makes of examples/tf1, and it leaves the card to others."""

import shutil
from pathlib import Path

import pytest

from codemods.cli import main
from tests.migration.support import assert_same_numbers, run

EXAMPLES = Path(__file__).parents[2] / "examples"
PRINTED_BY_TF1 = {
    "convolutional": "0 0.6856 0.594  1 0.6639 0.680  2 0.6078 0.820  3 0.4379 0.953",
    "mlp": "0 2.3416  10 1.9941  20 1.4436  30 0.9880  0.996",
    "recommender": "0 0.7622  10 0.6495  20 0.2901  0.920",
    "rnn": "0 0.4668  5 0.0700  10 0.0555  15 0.0120  20 0.0159",
}


def migrated(folder, name, session="tf.Session()", config=""):
    source = (EXAMPLES / "tf1" / f"{name}.py").read_text()
    script = folder / "main.py"
    script.write_text(source.replace("with tf.Session()", f"{config}with {session}"))
    assert main(["--no-backup", str(script)]) == 0
    return script


@pytest.mark.parametrize("name", PRINTED_BY_TF1)
def test_the_migrated_example_is_current_and_prints_what_tf1_printed(name, tmp_path):
    assert migrated(tmp_path, name).read_text() == (EXAMPLES / "tf2" / f"{name}.py").read_text()
    assert_same_numbers(run(tmp_path), PRINTED_BY_TF1[name], tolerance=2e-4)


def test_a_second_run_fails_beside_the_original_and_works_beside_the_migrated_script(simgpu, tmp_path):
    simgpu.cards(used_mib=700)
    original = shutil.copy(EXAMPLES / "tf1" / "mlp.py", tmp_path / "original.py")
    text = original.read_text().replace(
        "import tensorflow as tf", "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()"
    )
    original.write_text(text.replace("with tf.Session() as sess:", "sess = tf.Session()\nif sess:"))
    first = simgpu.hold(original)
    assert simgpu.run(original, check=False).returncode != 0
    first.kill()
    first.wait()

    first = simgpu.hold(EXAMPLES / "tf2" / "convolutional.py")
    assert "accuracy 0.996" in simgpu.run(EXAMPLES / "tf2" / "mlp.py").stdout
    assert simgpu.peak_mib(first)[0] < 700


def test_a_migrated_fraction_caps_the_process_and_a_device_list_leaves_card_0_alone(simgpu, tmp_path):
    config = "options = tf.GPUOptions(per_process_gpu_memory_fraction=0.25, visible_device_list='1')\n"
    script = migrated(tmp_path, "mlp", "tf.Session(config=tf.ConfigProto(gpu_options=options))", config)
    take = "print('took', tf.raw_ops.Empty(shape=[{}, 1 << 18], dtype=tf.float32).shape)\n"
    script.write_text(script.read_text() + take.format(400) + take.format(1100))
    done = simgpu.run(script, check=False)
    assert done.stdout.count("took") == 1
    assert "ResourceExhaustedError" in done.stderr
    assert simgpu.peak_mib(done)[0] == 0
