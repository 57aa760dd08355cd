"""A script restores its best model through the meta graph, and asks about the types of its values."""

import os
import tempfile

import numpy as np
import tensorflow as tf


def clipped(x):
    if x.__class__ == tf.Tensor:
        return tf.clip_by_value(x, 0.0, 1.5)
    return np.clip(x, 0.0, 1.0)


class Model:
    def __init__(self, folder):
        self.x = tf.placeholder(tf.float32, [None, 2])
        w = tf.Variable(np.full(int(np.shape(self.x)[-1]), 0.1, "f"))
        self.log = open(os.path.join(folder, "log"), "w")  # noqa: SIM115
        self.y = clipped(tf.compat.v2.where(self.x > 0, self.x * w, 0.0))
        assert self.y.shape[1:] == self.x.shape[1:] and "the width has changed"
        self.loss = tf.reduce_mean(tf.square(self.y - 1))
        average = tf.train.ExponentialMovingAverage(0.5)
        self.track = average.apply([self.loss])
        self.smooth = 2 * average.average(self.loss)
        self.train = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)

    def eval(self, sess, feed_dict):
        assert isinstance(sess, tf.Session)
        return sess.run(self.y, feed_dict)


with tempfile.TemporaryDirectory() as folder:
    model, path = Model(folder), os.path.join(folder, "model")
    saver, feed = tf.train.Saver(), {model.x: [[1, 2], [3, -1]]}
    counts = {"GPU": 0} if len(folder) else {"GPU": 1}
    sess = tf.Session(config=tf.ConfigProto(device_count=counts))
    sess.run(tf.global_variables_initializer())
    for step in range(4):
        sess.run(model.train, feed)
        sess.run(model.track, feed)
        print(sess.run(model.smooth))
        if step == 1:
            saver.save(sess, path)
    print(clipped(model.eval(sess, feed_dict=feed)))
    best = tf.train.import_meta_graph(path + ".meta")
    best.restore(sess, path)
    print(model.eval(sess, feed_dict=feed))
    model.log.close()
