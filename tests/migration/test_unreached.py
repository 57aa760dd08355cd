"""Graph code that no script reaches works, or says that it does not."""

import pytest

from codemods.core.notes import Refusal
from codemods.lower import native
from codemods.project.programs import load
from tests.migration.support import migrate, numbers, run

TRAIN = """\
import tensorflow as tf

def train(use_l2=False):
    x = tf.placeholder(tf.float32, [None])
    w = tf.Variable(1.0)
    loss = tf.reduce_mean(tf.square(w * x - 3))
    if use_l2:
        loss = loss + {penalty}
    op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        print([sess.run([loss, op], {{x: [1, 2]}})[0] for _ in range(2)])

train()
"""


def switch_on(folder):
    path = folder / "main.py"
    path.write_text(path.read_text().replace("\ntrain()", "\ntrain(use_l2=True)"))


def test_an_option_that_no_script_sets_works(tmp_path):
    migrate(tmp_path, TRAIN.format(penalty="tf.nn.l2_loss(w)"))
    switch_on(tmp_path)
    assert numbers(run(tmp_path)) == pytest.approx([3.0, 2.37])


def test_an_option_that_cannot_be_migrated_is_noted_and_raises(tmp_path):
    source = TRAIN.format(penalty="len({w})")
    (tmp_path / "main.py").write_text(source)
    notes = native.migrate(load([tmp_path])[0]).notes
    assert [note.line for note in notes if "no script takes this branch" in note.text] == [8]
    migrate(tmp_path, source)
    assert numbers(run(tmp_path)) == pytest.approx([2.5, 1.3])
    switch_on(tmp_path)
    with pytest.raises(NotImplementedError, match="not migrated"):
        run(tmp_path)


def test_a_session_is_known_by_its_use(tmp_path):
    source = """\
    import tensorflow as tf

    class Model:
        def __init__(self):
            self.x = tf.placeholder(tf.float32, [])
            self.y = self.x * tf.Variable(2.0)

        def predict(self, engine, value):
            return engine.run(self.y, {self.x: value})

    model = Model()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(model.y, {model.x: 1})
    """
    (tmp_path / "main.py").write_text(migrate(tmp_path, source) + "print(model.predict(4))\n")
    assert numbers(run(tmp_path)) == [8]


def test_a_name_bound_inside_a_comprehension_is_refused(tmp_path):
    source = "import tensorflow as tf\nk = 2\ny = tf.Variable(1) * k\n[k := n for n in range(9)]\ntf.Session().run(y)\n"
    with pytest.raises(Refusal, match="inside a comprehension"):
        migrate(tmp_path, source)


IDLE = '''\
import tensorflow as tf

def spectrum(signal):
    """Kept."""
    # Not used yet.
    text = """{a}
    b"""
    return tf.contrib.nothing.like_it(signal)  # why

x = tf.placeholder(tf.float32, [])
print(tf.Session().run(x * 2, {x: 2}))
'''


def test_a_function_that_nothing_calls_blocks_nothing_and_keeps_its_text(tmp_path):
    text = migrate(tmp_path, IDLE)
    assert '    """Kept."""\n    # # Not used yet.\n    # text = """{a}\n    # b"""\n    # return tf.contrib' in text
    assert numbers(run(tmp_path)) == [4]
    (tmp_path / "main.py").write_text(text + "spectrum(1)\n")
    with pytest.raises(NotImplementedError, match="not migrated"):
        run(tmp_path)


def test_it_blocks_once_it_is_called_and_in_a_library(tmp_path):
    for source in (IDLE + "spectrum(x)\n", IDLE.partition("print")[0]):
        with pytest.raises(Refusal, match="like_it"):
            migrate(tmp_path, source)


def test_a_method_that_only_an_option_calls_is_given_its_real_feed(tmp_path):
    source = """\
import tensorflow as tf

class Model:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [])
        self.y = self.x * tf.Variable(2.0)
        self.z = self.y + 1

    def score(self, sess, feed):
        return sess.run(self.z, feed)

def train(use_l2=False):
    model = Model()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        by_hand = {model.x: 1}
        print(sess.run(model.y, by_hand))
        if use_l2:
            print(model.score(sess, {model.x: 3}))

train()
"""
    migrate(tmp_path, source + "\t\t\n")
    switch_on(tmp_path)
    assert numbers(run(tmp_path)) == [2, 7]
