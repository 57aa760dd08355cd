"""A table that is too large for the graph is fed to its variable's initializer."""

import numpy as np
import tensorflow as tf

neighbours = np.array([[1.0, 2.0], [0.0, 2.0], [0.0, 1.0]])
given = tf.placeholder(tf.int32, neighbours.shape)
table = tf.Variable(given, trainable=False)
start = tf.placeholder(tf.float32, [3])
weight = tf.get_variable("weight", initializer=start)

node = tf.placeholder(tf.int32, [])
loss = tf.reduce_sum(tf.square(tf.gather(weight, table[node])))
train_op = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss)

with tf.Session() as sess:
    for scale in (1, 3):
        sess.run(tf.global_variables_initializer(), feed_dict={given: neighbours, start: np.arange(3) * scale})
        for each in range(3):
            print(sess.run([loss, train_op], {node: each})[0])
        print(sess.run(weight))
