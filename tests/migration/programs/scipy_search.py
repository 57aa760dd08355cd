"""A model that SciPy trains, with a template, a gradient of its own, distributions and a warm start."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib import slim


@tf.custom_gradient
def halved_back(x):
    return tf.identity(x), lambda gradient: gradient / 2


def line(x, units):
    start = tf.keras.initializers.Constant(0.3)
    return tf.layers.dense(x, units, kernel_initializer=start, kernel_regularizer=tf.keras.regularizers.l2(l=0.1))


class Model:
    def __init__(self):
        self.x = tf.placeholder(tf.float64, [None, 2])
        net = tf.make_template("net", line, units=2)
        self.y = net(self.x)
        self.loss = tf.keras.backend.sum(tf.square(self.y - 1) + tf.square(net(-self.x)))
        self.optimizer = tf.contrib.opt.ScipyOptimizerInterface(self.loss, method="CG", options={"maxiter": 20})
        y = tf.to_float(self.y)
        own = tf.contrib.distributions.MultivariateNormalDiag(y, [0.5, 2.0])
        other = tf.contrib.distributions.MultivariateNormalDiag(tf.zeros(2))
        self.scores = [
            own.log_prob([1.0, 2.0]) + own.entropy() + tf.distributions.kl_divergence(own, other),
            tf.distributions.Normal(y, 1e-6).sample(),
            tf.gradients(halved_back(y) * 3, self.x)[0],
            slim.losses.mean_squared_error(y, tf.ones_like(y)) + tf.to_float(tf.losses.get_regularization_loss()),
        ]
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())
        self.losses = []

    def note(self, loss):
        self.losses.append(loss)

    def train(self, x):
        feed = {self.x: x}
        self.optimizer.minimize(self.sess, feed_dict=feed, fetches=[self.loss], loss_callback=self.note)

    def report(self, x):
        print([np.round(each, 3).ravel().tolist() for each in self.sess.run(self.scores, {self.x: x})])


data = np.array([[1.0, 2.0], [0.5, -1.0], [2.0, 0.3]])
model = Model()
path = tf.train.Saver().save(model.sess, "./start")
restore = slim.assign_from_checkpoint_fn(path, slim.get_variables_to_restore(), ignore_missing_vars=True)
model.train(data)
print(model.losses[0])
model.report(data)
restore(model.sess)
model.report(data)

with tf.Graph().as_default(), tf.Session() as sess:
    kernel = tf.get_variable("copy/kernel", [2, 2], tf.float64)
    tf.train.init_from_checkpoint(path, {"net/dense/": "copy/"})
    sess.run(tf.global_variables_initializer())
    print(sess.run(kernel).ravel())
