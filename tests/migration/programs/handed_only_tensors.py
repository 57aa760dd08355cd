"""A trainer is handed the tensors of one of two models, and never the model."""

import numpy as np
import tensorflow as tf


class Linear:
    def __init__(self, optimizer=tf.train.AdamOptimizer, **options):
        self.x = tf.placeholder(tf.float32, [None, 2])
        self.loss = tf.reduce_mean(tf.square(tf.matmul(self.x, tf.Variable([[1.0], [2.0]])) - 1))
        self.update = optimizer(**options).minimize(self.loss)


class Square:
    def __init__(self, optimizer=tf.train.AdamOptimizer, **options):
        self.x = tf.placeholder(tf.float32, [None, 2])
        self.loss = tf.reduce_mean(tf.square(self.x * tf.Variable([0.5, 3.0])))
        self.update = optimizer(**options).minimize(self.loss)


def shrink(rate):
    return tf.group(*[tf.assign(each, each * rate) for each in tf.trainable_variables()])


class Trainer:
    def __init__(self, sess, before):
        self.sess = sess
        self.before = before

    def fit(self, x, loss, update):
        for _ in range(2):
            self.sess.run(self.before)
            self.sess.run(update, {x: np.eye(2)})
        return self.score(x, loss)

    def score(self, x, loss):
        return self.sess.run(loss, {x: np.ones((1, 2))})


def settings(plain):
    found = {"learning_rate": 0.1}
    if plain:
        found["optimizer"] = tf.train.GradientDescentOptimizer
    return found


def first():
    model = Linear(**settings(np.ones(1).any()))
    with tf.Session() as sess:
        trainer = Trainer(sess, shrink(0.9))
        sess.run(tf.global_variables_initializer())
        print(trainer.fit(model.x, model.loss, model.update))


def second():
    net = Square(**settings(np.zeros(1).any()))
    with tf.Session() as sess:
        trainer = Trainer(sess, shrink(0.5))
        sess.run(tf.global_variables_initializer())
        print(trainer.fit(net.x, net.loss, net.update))


first()
second()
