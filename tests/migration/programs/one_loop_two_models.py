"""One loop serves a training model and a validation model, and only the rest of the variables are trained."""

import numpy as np
import tensorflow as tf


class Network:
    def __init__(self, size, reuse):
        self.x = tf.placeholder(tf.float32, [size, None])
        with tf.variable_scope("net", reuse=reuse):
            gain, shift = tf.get_variable("gain", initializer=2.0), tf.get_variable("shift", initializer=1.0)
        hidden = self.x * gain + shift
        if hidden.shape[1] != 3:  # it is unknown, so this is never true
            hidden = hidden * 100
        self.loss = tf.reduce_mean(tf.square(tf.reshape(hidden, [size, 3])))


class Trainer:
    def __init__(self):
        self.training, self.validation = Network(2, False), Network(1, True)
        rest = list(set(tf.trainable_variables()) - set(tf.trainable_variables("net/shift")))
        self.step = tf.train.get_or_create_global_step()
        self.train_op = tf.train.AdamOptimizer(0.1).minimize(self.training.loss, self.step, rest)

    def run_epoch(self, sess, network, batch, is_training):
        fetches = {"loss": network.loss * 2}
        if is_training:
            fetches["update"] = self.train_op
        results = sess.run(fetches, {network.x: batch})
        return results["loss"]


trainer = Trainer()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for epoch in range(3):
        print(trainer.run_epoch(sess, trainer.training, np.ones((2, 3)), True))
        print(trainer.run_epoch(sess, trainer.validation, np.ones((1, 3)) * 2, False), trainer.step.eval(sess))
