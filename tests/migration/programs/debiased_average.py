"""A hand-written batch normalization, whose averages keep hidden variables."""

import numpy as np
import tensorflow as tf
from tensorflow.python.training import moving_averages

x, is_training = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.bool)
with tf.variable_scope("norm"):
    average = tf.get_variable("average", [2], initializer=tf.zeros_initializer(), trainable=False)
    plain = tf.get_variable("plain", [2], initializer=tf.ones_initializer(), trainable=False)
    mean = tf.reduce_mean(x, 0)
    updates = [moving_averages.assign_moving_average(average, mean, 0.9)]
    updates.append(moving_averages.assign_moving_average(plain, mean, 0.5, zero_debias=False))
    centered = x - tf.cond(is_training, lambda: mean, lambda: average + plain)
scale = tf.Variable(2.0)
loss = tf.reduce_mean(tf.square(scale * centered - 1))
train_op = tf.group(tf.train.GradientDescentOptimizer(0.01).minimize(loss), *updates)
print([len(each.name) for each in tf.global_variables()])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        batch = np.arange(6).reshape(3, 2) * (step + 1)
        sess.run(train_op, {x: batch, is_training: True})
        print(sess.run(loss, {x: batch, is_training: False}))
