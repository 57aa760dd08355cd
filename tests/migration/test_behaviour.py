"""What a comparison of printed numbers under fixed draws cannot see."""

import re

import pytest

from tests.migration.support import migrate, numbers, run

IMPORTS = "import numpy as np\nimport tensorflow as tf\n"


def printed(tmp_path, source):
    migrate(tmp_path, IMPORTS + source)
    return numbers(run(tmp_path))


def test_a_random_op_is_drawn_anew_for_each_run_and_once_within_one(tmp_path):
    first, double, second = printed(
        tmp_path,
        "noise = tf.random_uniform([])\ntwice = 2 * noise\nsess = tf.Session()\n"
        "print(*sess.run([noise, twice]), sess.run(noise))\n",
    )
    assert double == pytest.approx(2 * first)
    assert second != first


def test_seeded_steps_repeat_between_programs_but_not_each_other(tmp_path):
    source = (
        "tf.set_random_seed(3)\nx = tf.placeholder(tf.float32, [])\n"
        "a = x + tf.random_uniform([])\nb = x + tf.random_uniform([])\nsess = tf.Session()\n"
        "print(sess.run(a, {x: 0}), sess.run(a, {x: 0}), sess.run(b, {x: 0}))\n"
    )
    draws = printed(tmp_path, source)
    assert len(set(draws)) == 3
    assert numbers(run(tmp_path)) == draws


@pytest.mark.parametrize(
    "initial", ["w = tf.Variable(tf.random_normal([]))", "start = tf.random_normal([])\nw = tf.Variable(start)"]
)
def test_a_random_initial_value_is_drawn_anew_by_each_initializer_run(tmp_path, initial):
    loop = "for _ in range(2):\n    sess.run(tf.global_variables_initializer())\n    print(sess.run(w), sess.run(w))\n"
    first, same, second, _ = printed(tmp_path, f"{initial}\nsess = tf.Session()\n{loop}")
    assert first == same != second


def test_a_step_is_traced_once_whatever_the_batch_size(tmp_path):
    source = "x = tf.placeholder(tf.float32, [None])\ntotal = tf.reduce_sum(x)\nsess = tf.Session()\n"
    text = migrate(tmp_path, f"{IMPORTS}{source}for n in range(1, 4):\n    sess.run(total, {{x: np.ones(n)}})\n")
    (tmp_path / "main.py").write_text(f"{text}print(compute_total.__wrapped__.experimental_get_tracing_count())\n")
    assert numbers(run(tmp_path)) == [1]


def test_ops_built_in_a_loop_are_defined_once_above_it(tmp_path):
    source = "x = tf.placeholder(tf.float32)\nsess = tf.Session()\n"
    source += "for n in range(3):\n    print(sess.run(tf.square(x), {x: n}))\n"
    assert re.search(r"(?m)^def \w+\(x\):\n    return tf.square\(x\)$", migrate(tmp_path, IMPORTS + source))


def test_a_model_and_its_loop_in_two_files(tmp_path):
    model = IMPORTS + "x = tf.placeholder(tf.float32, [])\nw = tf.Variable(2.0)\nloss = tf.square(w * x)\n"
    model += "train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)\n"
    loop = "sess = tf.Session()\nsess.run(tf.global_variables_initializer())\nsess.run({0}train, {{{0}x: 1}})\n"
    loop += "print(sess.run({0}loss, {{{0}x: 1}}))\n"
    for line, prefix in [
        ("import model", "model."),
        ("from model import x, loss, train", ""),
        ("from model import *", ""),
    ]:
        migrate(tmp_path, f"{IMPORTS}{line}\n{loop.format(prefix)}", model=model)
        assert numbers(run(tmp_path)) == pytest.approx([1.6**2])


def test_an_assignment_that_is_run_at_once_needs_no_function(tmp_path):
    source = "w = tf.Variable(0)\nsess = tf.Session()\nfor n in range(3):\n"
    source += "    op = w.assign(n)  # set it\n    sess.run(op)\n"
    text = migrate(tmp_path, f"{IMPORTS}{source}print(sess.run(w))\n")
    assert "    w.assign(n)  # set it\n" in text
    assert "def " not in text
    assert numbers(run(tmp_path)) == [2]


def test_a_step_imports_the_pass_of_a_module_that_its_own_did_not(tmp_path):
    loader = """\
        import tensorflow as tf

        def batches():
            iterator = tf.data.Dataset.range(9).batch(2).make_one_shot_iterator()
            return tf.cast(iterator.get_next(), tf.float32)
    """
    model = """\
        import tensorflow as tf
        from sizes import SCALE

        class Model:
            def __init__(self, batch):
                self.total = tf.reduce_sum(batch) * tf.Variable(SCALE)

            def show(self):
                with tf.Session() as sess:
                    sess.run(tf.global_variables_initializer())
                    print(sess.run(self.total), sess.run(self.total))
    """
    main = "from loader import batches\nfrom model import Model\n\nModel(batches()).show()\n"
    migrate(tmp_path, main, loader=loader, model=model, sizes="SCALE = 2.0\n")
    assert numbers(run(tmp_path)) == [2, 10]
