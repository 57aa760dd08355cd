import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.migration.support import numbers, run
from tfgpu_keras.compat._keras_table import LACKING, table
from tfgpu_keras.compat._namespace import module

HERE = Path(__file__).parent
KERAS = "from keras.layers.core import Dense\nimport keras, os\nnet = keras.Sequential([Dense(1)])\n"
RUN = """
import sys
from tfgpu_keras import compat
compat._ROOTS["keras"] = "tfgpu_keras.compat.keras" + sys.argv[1][:3:2]
compat.run_script("tests/older/keras_models.py")
"""


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=HERE.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("release", ["2.2.4", "2.3.1", "tf"])
def test_it_computes_what_that_keras_did(release):
    recorded = json.loads((HERE / f"keras_{release}.json").read_text())
    found = json.loads(python(RUN, release))
    close = 2e-3 if release == "2.2.4" else 1e-4  # Adam's count of steps was a race.
    assert found == {key: pytest.approx(value, rel=close, abs=1e-5) for key, value in recorded.items()}


def test_tf_keras_has_every_name_of_the_table():
    homes = {home for names in table().values() for home in names.values() if home[0] not in (LACKING, "@")}
    assert all(pkgutil.resolve_name(home) is not None for home in homes)


def test_without_tf_keras_a_graph_keeps_its_helpers_and_a_layer_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tf_keras", None)
    keras = module("keras")
    assert keras.utils.np_utils.to_categorical([1]).tolist() == [[0, 1]]
    assert float(keras.regularizers.l2(0.5)(keras.initializers.Constant(2.0)([3]))) == 6
    with pytest.raises(ModuleNotFoundError, match="tf-keras"):
        keras.layers.Dense(1)


def test_towers_and_numpys_seed():
    code = """
import numpy as np, pytest, tfgpu_keras.compat.keras22 as keras
from tfgpu_keras._internals.keras2 import functions
np.random.seed(1)
model, x = keras.Sequential([keras.layers.Dense(2, input_dim=3)]), np.random.rand(5, 3)
pytest.raises(ValueError, keras.utils.multi_gpu_model, model, 2).match("there are 0")
functions._get_available_gpus = lambda: "01"  # Soft placement then puts both towers on the CPU.
towers = keras.utils.multi_gpu_model(model, 2)
towers.compile("sgd", "mse"), model.compile("sgd", "mse")
assert towers.test_on_batch(x, x[:, :2]) == pytest.approx(model.test_on_batch(x, x[:, :2]))
np.testing.assert_allclose(towers.predict(x), model.predict(x), 1e-5)
print(model.get_weights()[0])
"""
    assert python(code) == python(code)


def test_keras_3_is_given_the_old_defaults(migrate, tmp_path):
    """The model is that of `defaults` in keras_models.py."""
    code = """import numpy as np
from keras.layers.recurrent import GRU, LSTM
from keras import Sequential, layers
x, y = np.random.RandomState(0).randn(6, 3, 2), np.eye(2)[[0, 1, 1, 0, 1, 1]]
model = Sequential([LSTM(2, return_sequences=True, input_shape=(3, 2)), GRU(2), layers.Dense(2, activation="softmax")])
same = np.random.RandomState(1)
model.set_weights([same.uniform(-1, 1, each.shape) for each in model.get_weights()])
model.compile("adadelta", "categorical_crossentropy")
print(model.fit(x, y, 4, 2, verbose=0, shuffle=False).history["loss"], model.predict(x, verbose=0))
"""
    assert migrate({"main.py": code}).out.startswith("native")
    recorded = json.loads((HERE / "keras_2.2.4.json").read_text())
    with pytest.warns(UserWarning, match="input_shape"):
        assert numbers(run(tmp_path)) == pytest.approx(recorded["defaults loss"] + recorded["defaults predicted"], 1e-3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "keras.optimizers.RMSprop(lr=1, epsilon=1e-6, clipnorm=2)",
            "(learning_rate=1, epsilon=1e-12, global_clipnorm=2)",
        ),
        ("keras.optimizers.RMSprop(epsilon=None)", "RMSprop(epsilon=1e-14)"),
        ("keras.optimizers.Nadam()", "Nadam(learning_rate=0.002)"),
        ("net.compile('adam')", "net.compile('adam')"),
        ("keras.layers.GRU(2)\nprint(net.fit().history['val_accuracy'])", "GRU(2)"),
        ("net.load_weights('old.h5'), net.save(f'{input()}.keras'), PIL.Image.open('a').save('b.png')", "'old.h5'"),
        ("def g():\n    yield (1, 2), 3\nnet.fit_generator(g())", "net.fit(g())"),
        ("keras.callbacks.ModelCheckpoint('unet.hdf5')", "keras2.ModelCheckpoint('unet.hdf5')"),
        ("def keep(m, at): m.save_weights(os.path.join(input(), at))\nkeep(net, 'w-%02d.h5' % 1)", "keras2.Sequential"),
        ("def g():\n    yield [1, 2], 3\nnet.fit_generator(g())", "keras2.Sequential"),
        ("net.fit_generator(zip(a, b))", "keras2.Sequential"),
        ("def idle():\n    net.save_weights('w.h5')", "'w.h5'"),
    ],
)
def test_what_goes_to_keras_3(migrate, old, new):
    result = migrate({"train.py": f"import PIL.Image\n{KERAS}{old}\n"})
    assert result.out.startswith("native") and new.encode() in result.changed["train.py"]


@pytest.mark.parametrize(
    "code",
    [
        "keras.models.load_model(input())",
        "net.compile('sgd')\nnet.trainable = False  #!\nkeras.Sequential([net]).compile('sgd')",
        "net.fit(x, y, class_weight={0: 2})",
        "keras.layers.BatchNormalization()",
        "class Mine(keras.layers.Dense): pass  #!\nMine(1)",
        "print(net.layers[0].output_shape)",
        "net.compile(input() or 'adagrad')",
        "keras.backend.function([net.input], [net.output])",
    ],
)
def test_what_stays_on_keras_2(migrate, code):
    text = f"{KERAS}{code}{'  #!' * ('#!' not in code)}\n"
    result = migrate({"train.py": text}, ".", "--json")
    (program,) = result.report["programs"]
    assert (result.code, program["status"]) == (0, "fallback")
    assert [reason["line"] for reason in program["reasons"]] == [text[: text.index("#!")].count("\n") + 1]
    assert any("tf-keras" in note["advice"] for note in program["notes"])
    assert not migrate({}).changed


@pytest.mark.parametrize(
    ("code", "package"),
    [
        ("", "keras22"),
        ("tf.log(keras.optimizers.Adam(learning_rate=1).lr)", "keras23"),
        ("keras.optimizers.Adam(learning_rate=1)", "v2.keras"),
        ("keras.layers.MultiHeadAttention(1, 1)", "v2.keras"),
        ("if tf.__version__ > '2':\n    tf.compat.v1.disable_eager_execution()", "keras22"),
    ],
)
def test_the_release_is_told_by_what_the_program_uses(migrate, code, package):
    text = f"import tensorflow as tf\n{KERAS}keras.models.load_model(input())\n{code}\n"
    assert f"import tfgpu_keras.compat.{package} as keras".encode() in migrate({"a.py": text}).changed["a.py"]


def test_an_eager_program_stays_eager(migrate, tmp_path):
    code = """import tensorflow as tf
tf.enable_eager_execution()
x = tf.keras.Input((2,))
net = tf.keras.Model(x, tf.keras.layers.Dense(1, kernel_initializer="ones")(tf.split(x, 2, 1)[0]))
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(net(tf.ones([1, 2])))
pairs = zip(tape.gradient(loss, net.weights), net.weights)
tf.train.GradientDescentOptimizer(0.25).apply_gradients(pairs, tf.train.get_or_create_global_step())
print(net(tf.ones([1, 2])).numpy().item())
"""
    assert "this program is eager" in migrate({"a.py": code}).out
    assert python((tmp_path / "a.py").read_text()) == "0.5\n"


def test_several_outputs_and_a_custom_layer_keep_keras_2s_numbers(migrate, tmp_path):
    code = (HERE / "two_outputs.py").read_text()
    assert migrate({"main.py": code}).out.startswith("native")
    assert numbers(run(tmp_path)) == pytest.approx(numbers((HERE / "two_outputs.txt").read_text()), 2e-3)
    result = migrate({"other/main.py": code.replace("import keras", "from tensorflow import keras")}, "other")
    assert result.out.startswith("fallback") and "averaged validation" in result.out
