"""A script with a blocker stays on the fallback, and calls the modules that the others took to native TF2."""

import subprocess
import sys

import pytest

from tests.migration.support import assert_same_numbers, run, run_files_in_session

NETS = """import tensorflow as tf

class Model:
    def __init__(self):
        with tf.name_scope("input"):
            self.x = tf.placeholder(tf.float32, [None, 2], name="x")
        self.gain = tf.placeholder_with_default(1.0, [])
        weight = tf.get_variable("weight", [self.x.get_shape()[1].value], initializer=tf.ones_initializer())
        self.loss = tf.reduce_mean(tf.square(self.x * weight * self.gain - tf.Variable(0.5)))
        tf.summary.scalar("loss", self.loss)
        self.summaries = tf.summary.merge_all()
        self.train_op = tf.train.RMSPropOptimizer(0.1).minimize(self.loss)
        self.saver = tf.train.Saver()
"""
TRAIN = """import tensorflow as tf
from nets import Model
model = Model()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        print(sess.run([model.loss, model.train_op], {model.x: [[1, 2]], model.gain: 2.0})[0])
    model.saver.save(sess, "./model")
"""
PROBE = """from nets import Model
import tensorflow as tf
model = Model()
with tf.Session() as sess:
    model.saver.restore(sess, "./model")
    step = sess.make_callable([model.loss, model.train_op, model.summaries], ["input/x:0"])
    print([step([[3, 1]])[0] for _ in range(3)], len(step([[3, 1]])[2]))
"""


def statuses(result):
    return {entry: each["status"] for each in result.report["programs"] for entry in each["entries"]}


def test_both_scripts_keep_their_numbers(migrate, tmp_path, tmp_path_factory):
    result = migrate({"nets.py": NETS, "main.py": TRAIN, "probe.py": PROBE}, "--json", ".")
    assert statuses(result) == {"main.py": "native", "probe.py": "fallback"}
    assert "make_callable" in result.report["programs"][1]["reasons"][0]["text"]
    before, nets = tmp_path_factory.mktemp("before"), NETS.replace(".value", "")
    assert_same_numbers(run(tmp_path), run_files_in_session(before, {"nets": nets, "main": TRAIN}))
    probed = subprocess.run([sys.executable, "probe.py"], cwd=tmp_path, capture_output=True, text=True)
    assert probed.returncode == 0, probed.stderr
    assert_same_numbers(probed.stdout, run_files_in_session(before, {"nets": nets, "main": PROBE}))


@pytest.mark.parametrize(
    "method",
    [
        "def extra(self, sess):\n        return sess.run(self.loss, {self.x: [[1, 1]]})",
        "def extra(self, sess):\n        self.sess = sess",
        "def extra(self, sess):\n        return {self.x: [[1, 1]]}",
    ],
)
def test_all_fall_back_if_they_share_code_that_needs_a_session(method, migrate):
    call = "    model.extra(sess)\n"
    result = migrate(
        {"nets.py": f"{NETS}    {method}\n", "main.py": TRAIN + call, "probe.py": PROBE + call}, "--json", "."
    )
    assert statuses(result) == {"main.py": "fallback", "probe.py": "fallback"}


def test_scripts_that_share_only_plain_helpers_go_their_own_ways(migrate):
    uses = "import data\n"
    files = {"nets.py": NETS, "main.py": uses + TRAIN, "data.py": "import numpy as np\nONE = np.float(1)\n"}
    other = uses + "import tensorflow as tf\nprint(tf.Session().make_callable(tf.constant(data.ONE))())\n"
    result = migrate(files | {"other.py": other}, "--json", ".")
    assert statuses(result) == {"main.py": "native", "other.py": "fallback"}
    assert b"np.float(" not in result.changed["data.py"]


PROBES = """
summary = tf.summary

def probe(model):
    '''Steps from the checkpoint.'''
    with tf.Session() as sess:  # its own
        model.saver.restore(sess, "./model")
        step = sess.make_callable([model.loss, model.train_op, summary.merge_all()], [model.x])
        return [step([[3, 1]])[0] for _ in range(3)]
"""


def test_a_function_that_only_the_fallback_calls_stays_tf1(migrate, tmp_path, tmp_path_factory):
    nets, probe = NETS.replace(".value", "") + PROBES, "from nets import Model, probe\nprint(probe(Model()))\n"
    result = migrate({"nets.py": nets, "main.py": TRAIN, "probe.py": probe}, "--json", ".")
    assert statuses(result) == {"main.py": "native", "probe.py": "fallback"}
    before = tmp_path_factory.mktemp("before")
    assert_same_numbers(run(tmp_path), run_files_in_session(before, {"nets": nets, "main": TRAIN}))
    probed = subprocess.run([sys.executable, "probe.py"], cwd=tmp_path, capture_output=True, text=True)
    assert probed.returncode == 0, probed.stderr
    assert_same_numbers(probed.stdout, run_files_in_session(before, {"nets": nets, "main": probe}))
