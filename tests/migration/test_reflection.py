"""Programs that pick fields, modules and TensorFlow's own names while they run."""

import textwrap

import pytest

from codemods.normalize.shims import without_shims
from codemods.project.programs import load
from tests.migration.support import assert_same_numbers, migrate, run, run_files_in_session

MODEL = """\
import tensorflow as tf

def inputs():
    return tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, {shape})

def predict(x):
    return {formula}
"""
PICKED_MODULE = {
    "main": """\
import importlib
import os
import tensorflow as tf

for name in os.environ.get("MODELS", "line curve").split():
    with tf.Graph().as_default():
        model = importlib.import_module("net_" + name)
        x, y = model.inputs()
        loss = tf.reduce_mean(tf.square(model.predict(x) - y))
        op = tf.train.GradientDescentOptimizer(0.05).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for step in range(2):
                print(sess.run([loss, op], {x: [1, 2], y: [3, 4]})[0])
""",
    "net_line": MODEL.format(shape="[None]", formula="x * tf.Variable(1.0)"),
    "net_curve": MODEL.format(shape="[2]", formula="x * x * tf.get_variable('a', initializer=0.5)"),
}
PICKED_CLASS = """\
import os
import tensorflow as tf

class Base:
    def __init__(self, **options):
        for name in sorted(options):
            setattr(self, name, options[name])
        self.x = tf.placeholder(tf.float32, [None])
        self.w = tf.Variable(1.0)
        self.loss = getattr(self, "loss_" + os.environ.get("LOSS", "square"))(self.shape(self.x) * self.w - 3)
        if hasattr(self, "decay"):
            self.loss += self.decay * self.w
        self.op = tf.train.GradientDescentOptimizer(self.rate).minimize(self.loss)

    def loss_absolute(self, error):
        return tf.reduce_mean(tf.abs(error))

    def loss_square(self, error):
        return tf.reduce_mean(error * error)

class PlainNet(Base):
    def shape(self, x):
        return x

class BentNet(Base):
    def shape(self, x):
        return tf.tanh(x)

model = globals()[os.environ.get("NET", "Bent") + "Net"](rate=0.1, decay=0.5)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(2):
        sess.run(model.op, {model.x: [1, 2]})
        print(sess.run(model.loss, {model.x: [1, 2]}))
"""
TWO_ARMS = """\
import os
import tensorflow as tf

class Model:
    def __init__(self, scale, has_labels):
        self.x = tf.placeholder(tf.float32, [None])
        self.y = tf.placeholder(tf.float32, [None]) if has_labels else None
        inputs = self.x
        if not isinstance(inputs, (list, tuple)):
            inputs = [inputs]
        self.total = tf.reduce_sum(tf.concat([each * each.get_shape().ndims for each in inputs], 0)) * scale
        if self.y is not None:
            self.total += tf.reduce_sum(self.y)

sess = tf.Session()
labelled = "LABELS" not in os.environ
if not labelled:
    model = Model(2.0, False)
else:
    model = Model(3.0, True)
if labelled:
    print(sess.run(model.total, {model.x: [1, 2], model.y: [5]}))
else:
    print(sess.run(model.total, {model.x: [1, 2]}))
"""
PICKED_FIELD = """\
import tensorflow as tf

class Model:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [])
        self.double_out = self.x * 2
        self.square_out = self.x * self.x

def read(sess, model, name):
    return sess.run(getattr(model, name + "_out"), {model.x: 3})

model = Model()
with tf.Session() as sess:
    for name in "double square double".split():
        print(read(sess, model, name))
"""


@pytest.mark.parametrize(
    "files",
    [PICKED_MODULE, *({"main": text} for text in (PICKED_CLASS, TWO_ARMS, PICKED_FIELD))],
    ids=["module", "class", "two arms", "field"],
)
def test_the_numbers_stay(tmp_path, files):
    (after := tmp_path / "after").mkdir()
    migrate(after, files["main"], **{name: text for name, text in files.items() if name != "main"})
    assert_same_numbers(run(after), run_files_in_session(tmp_path, files))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("try:\n    f = tf.scalar_summary\nexcept:\n    f = tf.summary.scalar\n", "f = tf.summary.scalar\n"),
        ("try:\n    y = tf.stack(x)\nexcept AttributeError:\n    y = tf.pack(x)\n", "y = tf.stack(x)\n"),
        ("if 'concat_v2' in dir(tf):\n    a = 1\nelif b:\n    a = 2\n", "if b:\n    a = 2\n"),
        ("a = 1 if tf.__version__.startswith('1.') else 2\n", "a = 1\n"),
        ("if a and hasattr(tf, 'summary') and hasattr(tf.summary, 'histogram'):\n    a = 1\n", "if a:\n    a = 1\n"),
        ("assert int(tf.VERSION.split('.')[1]) >= 4\na = 1\n", "a = 1\n"),
        ("try:\n    a = model.loss + tf.abs(x)\nexcept AttributeError:\n    a = 1\n", None),
        ("try:\n    a = log() + tf.pack(x)\nexcept AttributeError:\n    a = 1\n", None),
        ("try:\n    a = tf.pack(x)\nexcept ValueError:\n    a = 1\n", None),
        ("if hasattr(tf.contrib, 'unheard_of'):\n    a = 1\n", None),
    ],
)
def test_a_shim_keeps_the_arm_of_the_last_tf1(tmp_path, before, after):
    (tmp_path / "main.py").write_text("import tensorflow as tf\n" + before)
    (module,) = without_shims(load([tmp_path])[0]).modules
    assert module.text == "import tensorflow as tf\n" + textwrap.dedent(after or before)
