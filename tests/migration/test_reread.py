"""The check of the output catches a faulty plan. Each test spoils a correct rewrite."""

import pytest

from codemods.analysis.driver import Effort, analyse
from codemods.analysis.machine import Options
from codemods.core.notes import Refusal, Rewrite
from codemods.lower import native
from codemods.project.programs import load
from codemods.verify.check import rewritten
from codemods.verify.reread import reread

SOURCE = """\
import tensorflow as tf

class Model:
    def __init__(self):
        self.build()

    def build(self):
        self.x = tf.placeholder(tf.float32, [None, 1])
        self.size = 1
        self.out = tf.layers.dense(self.x, self.size)
        optimizer = tf.train.AdamOptimizer()
        self.train_op = optimizer.minimize(self.out)

model = Model()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(model.train_op, {model.x: [[1]]})
    print(sess.run(model.out, {model.x: [[1]]}))
"""
FLAT = """\
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 1])
out = tf.layers.dense(x, 1)
optimizer = tf.train.AdamOptimizer()
train_op = optimizer.minimize(out)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train_op, {x: [[1]]})
    print(sess.run(out, {x: [[1]]}))
"""
FAULTS = {
    "a run has no call": ("train_op([[1]])", "pass"),
    "no longer be run": ("optimizer.minimize(out, tape=tape)", "pass"),
    "would appear 2 times": ("layers.dense(x, 1)", "layers.dense(layers.dense(x, 1), 1)"),
}
IN_PASSES = {
    "a run has no call": ("model.train_step([[1]])", "pass"),
    "no longer be run": ("optimizer.minimize(self.out)", "None"),
    "would appear 2 times": ("layers.dense(self.x, self.size)", "layers.dense(layers.dense(self.x, 1), self.size)"),
    "read and never set": ("self.size = 1", "pass"),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_planted_fault_is_caught(tmp_path, reason):
    assert_caught(tmp_path, FLAT, reason, *FAULTS[reason])


@pytest.mark.parametrize("reason", IN_PASSES)
def test_so_is_one_in_a_forward_pass(tmp_path, reason):
    assert_caught(tmp_path, SOURCE, reason, *IN_PASSES[reason])


def assert_caught(tmp_path, source, reason, right, wrong):
    (path := tmp_path / "main.py").write_text(source)
    (program,) = load([tmp_path])
    text, facts = native.migrate(program).texts[path], analyse(program, Options.ALL, Effort())
    assert right in text
    with pytest.raises(Refusal, match=reason):
        reread(program, facts, rewritten(program, Rewrite({path: text.replace(right, wrong)})))
