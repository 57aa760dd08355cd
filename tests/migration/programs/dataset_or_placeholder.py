"""A model reads a dataset or takes a placeholder, as an option says, and its input may be fed either way."""

import numpy as np
import tensorflow as tf


class Model:
    def __init__(self, reads):
        if reads:
            rows = tf.data.Dataset.from_tensor_slices(np.arange(12, dtype=np.float32).reshape(6, 2))
            iterator = rows.batch(1).make_one_shot_iterator()
            self.inputs = iterator.get_next()
        else:
            self.inputs = tf.placeholder(tf.float32, [None, 2])
        self.weight = tf.Variable([0.5, -1.0])
        self.loss = tf.reduce_mean(tf.square(self.inputs * self.weight - 1))
        self.train_op = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)


for reads in np.array([True, False]):
    tf.reset_default_graph()
    model = Model(reads)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in range(3):
            feed = {} if reads else {model.inputs: [[step, 2]]}
            print(sess.run([model.loss, model.train_op], feed)[0])
            print(sess.run(model.loss, {model.inputs: [[1, 1], [2, 3]]}))
