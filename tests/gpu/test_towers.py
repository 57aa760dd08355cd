"""A migrated model's towers run on the cards that it names."""

import re

from tests.migration.support import migrate

TOWERS = """\
import tensorflow as tf

class Model:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [4, 1])
        optimizer, gradients = tf.train.GradientDescentOptimizer(0.1), []
        for index in range(2):
            with tf.device("/gpu:%d" % index), tf.variable_scope("net", reuse=index > 0):
                with tf.device("/cpu:0"):
                    w = tf.get_variable("w", initializer=[[1.0]])
                y = tf.matmul(self.x[2 * index : 2 * index + 2], w, name="tower%d" % index)
                gradients.append(tf.gradients(tf.reduce_mean(tf.square(y)), w)[0])
        self.train = optimizer.apply_gradients([(tf.add_n(gradients) / 2, w)])

model = Model()
with tf.Session(config=tf.ConfigProto(allow_soft_placement=True, log_device_placement=True)) as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(model.train, {model.x: [[0.1], [0.2], [0.3], [0.4]]})
"""


def test_each_tower_is_placed_on_its_card(simgpu, tmp_path):
    (folder := tmp_path / "project").mkdir()
    migrate(folder, TOWERS)
    simgpu.cards(gpus=2)
    done = simgpu.run(folder / "main.py")
    placed = re.findall(r"\btower(\d): \(MatMul\): \S*GPU:(\d)", done.stdout + done.stderr)
    assert {*placed} == {("0", "0"), ("1", "1")}
