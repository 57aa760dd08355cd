"""A warm start by op and feed, an input fed by name, a decoder that may be plain Python, and a state of arrays."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops


@ops.RegisterShape("OwnOp")
def _own_shape(op):
    return [op.inputs[0].get_shape()]


class Model:
    def __init__(self, is_live):
        if is_live:
            self.x = tf.placeholder(tf.float32, [None], "x")
        else:
            self.x = tf.random_uniform([2], 1.0, 1.0)
        self.weight = tf.get_variable("weight", initializer=1.3)
        self.y = self.x * self.weight
        self.decoder = np.poly1d([2, 0]) if is_live else tf.floor(self.y)


def begin(sess: tf.Session, graph: tf.Graph) -> (tf.Session, tf.train.Saver):
    sess.run(tf.global_variables_initializer())
    return sess, tf.train.Saver()


model = Model(np.ones(1).any())
with tf.Session() as sess:
    same, saver = begin(sess, None)
    path = saver.save(same, "./model")
    sess.run(model.weight.assign(0.0))
    restore, values = tf.contrib.slim.assign_from_checkpoint(path, [model.weight])
    sess.run(restore, feed_dict=values)
    y = sess.run(model.y, {"x:0": [1, 2]})
    feed = {model.x.name: [3]}
    print(sess.run(model.y, feed))
    state = tf.contrib.rnn.LSTMStateTuple(y, 2 * y)
    print(np.expand_dims(state.h, 0), model.decoder.deriv()(y))
