"""One option picks a model's class, and then the class of the objective that is built on it."""

import numpy as np
import tensorflow as tf


class Plain:
    def __init__(self, x):
        self.output = x * tf.Variable(2.0)


class Shifted:
    def __init__(self, x):
        self.shift = tf.Variable(0.5)
        self.output = x * tf.Variable(3.0) + self.shift


class Squares:
    def __init__(self, error):
        self.cost = tf.reduce_mean(tf.square(error))
        self.update = tf.train.GradientDescentOptimizer(0.1).minimize(self.cost)


class Penalized:
    def __init__(self, error, model):
        self.cost = tf.reduce_mean(tf.abs(error)) + tf.square(model.shift)
        self.update = tf.train.AdamOptimizer(0.1).minimize(self.cost)


def train(kind):
    x = tf.placeholder(tf.float32, [None])
    model = Plain(x) if kind == "plain" else Shifted(x)
    if kind == "plain":
        objective = Squares(model.output - 1)
    else:
        objective = Penalized(model.output - 2, model)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(2):
            print(sess.run([objective.cost, objective.update], {x: [1, 2]})[0])
        print(sess.run(model.output, {x: [1]}))


for kind in np.array(["plain", "shifted"]):
    tf.reset_default_graph()
    train(kind)
