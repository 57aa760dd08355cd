"""Programs whose numbers a native rewrite could change are refused, with the line and the reason."""

import pytest

from codemods.core.notes import Refusal
from tests.migration.support import assert_same_numbers, migrate, run, run_in_session

GRAPH = """\
import sys
import tensorflow as tf
x = tf.placeholder(tf.float32, [], name="x")
w = tf.Variable(1.0)
up, flag = tf.assign_add(w, x), len(sys.argv) > 1
down = tf.assign_sub(w, x)
sess = tf.Session()
sess.run(tf.global_variables_initializer())
"""
CASES = {
    "name whose absence is caught": (
        "if flag:\n    y = w * x\ntry:\n    sess.run(y, {x: 1})\nexcept NameError:\n    pass",
        "asks whether `y` exists",
    ),
    "call of what eval gave": (
        "import argparse\neval(argparse.ArgumentParser().parse_args().f)(1)",
        "what `eval` gave",
    ),
    "trace that is read": (
        "m = tf.RunMetadata()\nsess.run(up, {x: 1}, run_metadata=m)\nm.step_stats",
        "trace of a run",
    ),
    "Supervisor that sets up its session": ("tf.train.Supervisor(init_fn=print)", "has no `init_fn`"),
    "generator whose op is bound again": (
        "def steps():\n    yield sess.run(up, {x: 1})\nlazy = steps()\nup = down\nlist(lazy)",
        "bound again later",
    ),
    "test for an uninitialized variable": (
        "try:\n    sess.run(w)\nexcept tf.errors.FailedPreconditionError:\n    pass",
        "expects uninitialized",
    ),
    "two live sessions": (
        "other = tf.Session()\nsess.run(up, {x: 1})\nother.run(w.initializer)\nother.run(w)\nsess.run(w)",
        "two sessions",
    ),
    "tensor handed to a library": (
        "import plotter\nplotter.show(up)\nsess.run(up, {x: 1})",
        "handed to `plotter.show`",
    ),
    "run options": ("sess.run(up, {x: 1}, options=None, run_metadata=None)", "options or metadata"),
    "training in a branch of the graph": (
        "loss, sgd = w * x, tf.train.GradientDescentOptimizer(0.1)\n"
        "sess.run(tf.cond(x > 0, lambda: sgd.minimize(loss), tf.no_op), {x: 1})",
        "computed outside it",
    ),
    "placeholder that is tested for a tensor": ("print(isinstance(x, tf.Tensor))\nsess.run(up, {x: 1})", "be a spec"),
    "meta graph whose second model is listed": (
        "tf.train.Saver().save(sess, 'm')\ntf.train.import_meta_graph('m.meta')\ntf.global_variables()",
        "loads a saved graph",
    ),
    "set of variables": ("print(len({w}))\nsess.run(up, {x: 1})", "not hashable"),
}

CHOICES = {
    "op chosen by a condition that changes before the run": (
        "op = up if flag else down\nflag = not flag\nprint(sess.run(op, {x: 1}))\n"
    ),
    "gradient through a fed tensor": (
        "h = w * x\nv = tf.Variable(2.0)\nsess.run(v.initializer)\n"
        "print(sess.run(tf.gradients(h * v, [v, w]), {h: 1, x: 1}))\n"
    ),
    "placeholder that may not exist": (
        "y = w * x\n"
        "if flag:\n"
        "    z = tf.placeholder(tf.float32)\n"
        "    y += z\n"
        "feed = {x: 1}\n"
        "if flag:\n"
        "    feed[z] = 1\n"
        "print(sess.run(y, feed))\n"
    ),
    "field that the program asks for": (
        "class M:\n"
        "    def add(self):\n"
        "        if flag:\n"
        "            self.y = w * x\n"
        "m = M()\n"
        "m.add()\n"
        "if hasattr(m, 'y'):\n"
        "    print(sess.run(m.y, {x: 1}))\n"
    ),
    "op chosen by an index": ("op = [up, down][len(sys.argv) - 1]\nprint(sess.run(op, {x: 1}))\n"),
    "op added under a condition": (
        "op = tf.group(up)\nif flag:\n    op = tf.group(op, down)\nprint(sess.run(op, {x: 1}))\n"
    ),
    "list of ops that grows": ("ops = [up]\nif flag:\n    ops.append(down)\nprint(sess.run(tf.group(*ops), {x: 1}))\n"),
    "one of two effects": ("a, b = w.assign(x), w.assign(2 * x)\nprint(sess.run(a, {x: 1}))\n"),
    "one line, several ops": ("for op in (up, down):\n    print(sess.run(op, {x: 1}))\n"),
    "helper reads a name that changes": (
        "k = 2\n"
        "def f(t):\n"
        "    return t * k\n"
        "y = x\n"
        "for _ in sys.argv:\n"
        "    y = f(y)\n"
        "k = 3\n"
        "print(sess.run(y, {x: 1}))\n"
    ),
    "feed of names in a variable": "feed = {'x:0': 2}\nsess.run(up, feed)\n",
    "models with a session each, of which one is made": (
        "class A:\n"
        "    def __init__(self, start):\n"
        "        self.y = 2 * tf.get_variable('v', initializer=start)\n"
        "        self.sess = tf.Session()\n"
        "        self.sess.run(tf.global_variables_initializer())\n"
        "    def show(self):\n"
        "        print(self.sess.run(self.y))\n"
        "model = A(1) if flag else A(2)\n"
        "for _ in sys.argv:\n"
        "    model.show()\n"
    ),
    "threads": (
        "import threading\n"
        "thread = threading.Thread(target=lambda: sess.run(up, {x: 1}))\n"
        "thread.start()\n"
        "thread.join()\n"
    ),
}
"""Those that only forward passes can hold."""


@pytest.mark.parametrize("source", CHOICES.values(), ids=CHOICES)
def test_a_choice_keeps_its_numbers_either_way(tmp_path, monkeypatch, source):
    text = f"{GRAPH}{source}print(sess.run(w))\n"
    migrate(tmp_path, text)
    for arguments in (["main.py"], ["main.py", "flag"]):
        monkeypatch.setattr("sys.argv", arguments)
        assert_same_numbers(run(tmp_path), run_in_session(text))


@pytest.mark.parametrize(("source", "reason"), CASES.values(), ids=CASES)
def test_refused(tmp_path, source, reason):
    with pytest.raises(Refusal, match=reason) as refusal:
        migrate(tmp_path, f"{GRAPH}{source}\n")
    assert refusal.value.note.line > GRAPH.count("\n")


def test_a_graph_that_nothing_runs_needs_its_callers(tmp_path):
    with pytest.raises(Refusal, match="nothing here runs this graph"):
        migrate(tmp_path, "import tensorflow as tf\nx = tf.placeholder(tf.float32)\ny = x * 2\n")
