"""A model with a field called `weights`, a dictionary of cases, and a training op made by `with_dependencies`."""

import tensorflow as tf
from tensorflow.python.ops import control_flow_ops


class Model:
    def __init__(self):
        self.weights = tf.placeholder(tf.float32, [None])
        self.doubled = tf.placeholder_with_default(False, [])
        scale = tf.get_variable("scale", initializer=2.0, validate_shape=True)
        if self.weights.shape.ndims != 1:
            raise ValueError(self.weights)
        is_short = tf.Assert(tf.size(self.weights) < 5, ["too long"])
        checked = control_flow_ops.with_dependencies([is_short], self.weights)
        output = tf.case({self.doubled: lambda: 2 * scale * checked}, lambda: scale * checked, exclusive=True)
        self.loss = tf.reduce_sum(tf.square(output - 1))
        update = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)
        self.train_op = control_flow_ops.with_dependencies([update], self.loss, name="train_op")


model = Model()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        print(sess.run(model.train_op, {model.weights: [1, 2], model.doubled: step == 1}))
        print(sess.run(model.loss, {model.weights: [1]}))
    try:
        sess.run(model.loss, {model.weights: [1] * 5})
    except tf.errors.InvalidArgumentError:
        print(5)
