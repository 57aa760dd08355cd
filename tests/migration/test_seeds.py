"""Seeded ops and shuffles keep their relations. The expected text is what TensorFlow 1.15 printed."""

import pytest

from codemods.core.notes import Refusal
from tests.migration.support import assert_same_numbers, migrate, run

HEAD = "import tensorflow as tf\nsess = tf.Session()\n"
NATIVE = {
    "the same seed again repeats nothing": (
        """
tf.set_random_seed(1)
first = tf.Variable(tf.random_normal([]))
tf.set_random_seed(1)
second = tf.Variable(tf.random_normal([]))
sess.run(tf.global_variables_initializer())
print(sess.run(first) == sess.run(second))
""",
        "False",
    ),
    "take and skip split the data": (
        """
data = tf.data.Dataset.range(6).shuffle(6, seed=1)
train = data.take(4).batch(4).make_one_shot_iterator().get_next()
test = data.skip(4).batch(2).make_one_shot_iterator().get_next()
print(sess.run(train), sess.run(test))
""",
        "4 5 1 2 3 0",
    ),
    "a repeat reshuffles and an initializer starts over": (
        """
iterator = tf.data.Dataset.range(6).shuffle(6, 1).batch(6).repeat(2).make_initializable_iterator()
batch = iterator.get_next()
for _ in range(2):
    sess.run(iterator.initializer)
    print(sess.run(batch), sess.run(batch))
""",
        "4 5 1 2 3 0 4 3 1 5 0 2 4 5 1 2 3 0 4 3 1 5 0 2",
    ),
    "the graph's seed aligns two uses of a shuffle": (
        """
tf.set_random_seed(1)
data = tf.data.Dataset.range(20).shuffle(20).batch(20)
left, right = tf.data.Dataset.zip((data, data)).make_one_shot_iterator().get_next()
print(sess.run(tf.reduce_all(tf.equal(left, right))))
""",
        "True",
    ),
    "two initial values with one seed": (
        """
def weight():
    return tf.Variable(tf.truncated_normal([2], seed=1))
a, b = weight(), weight()
sess.run(tf.global_variables_initializer())
print(sess.run([a, b]))
""",
        "-0.8113182 1.4845988 -0.8113182 1.4845988",
    ),
    "two steps with both seeds": (
        """
tf.set_random_seed(3)
x = tf.placeholder(tf.float32, [])
a, b = x * tf.random_normal([], seed=1), tf.random_normal([], seed=1)
for _ in range(2):
    print(sess.run(a, {x: 1}), sess.run(b))
""",
        "-0.023535881 -0.023535881 -0.8576558 -0.8576558",
    ),
    "steps and branches under the graph's seed": (
        """
tf.set_random_seed(3)
a = tf.random_normal([])
b = tf.random_normal([])
c = tf.cond(a < 99, lambda: tf.random_normal([]), lambda: 0.)
print(len({sess.run(a), sess.run(b), *sess.run([a, c])}))
""",
        "4",
    ),
}
REFUSED = {
    "several runs draw": """
mask = tf.nn.dropout(tf.ones([9]), .5, None, 1)
total = tf.reduce_sum(mask)
print(sess.run(mask), sess.run(total))
""",
    "on each turn of a loop": """
for _ in range(2):
    print(sess.run(tf.random_normal([2], seed=1)))
""",
    "the same seed again": """
def layer():
    tf.set_random_seed(1)
    return tf.Variable(tf.random_normal([2]))
both = [layer(), layer()]
sess.run(tf.global_variables_initializer())
print(sess.run(both))
""",
    "a second session repeats": """
tf.set_random_seed(1)
draw = tf.random_normal([2])
print(sess.run(draw), tf.Session().run(draw))
""",
}


@pytest.mark.parametrize("case", NATIVE)
def test_draws_as_in_tf1(tmp_path, case):
    source, expected = NATIVE[case]
    migrate(tmp_path, HEAD + source)
    assert_same_numbers(run(tmp_path), expected)


@pytest.mark.parametrize("reason", REFUSED)
def test_falls_back_where_a_stream_would_repeat(tmp_path, reason):
    with pytest.raises(Refusal, match=reason):
        migrate(tmp_path, HEAD + REFUSED[reason])
