"""A second run resumes through the meta graph that the first saved."""

import tensorflow as tf


def train():
    with tf.Graph().as_default(), tf.Session() as sess:
        x = tf.placeholder(tf.float32, [None])
        loss = tf.reduce_mean(tf.square(x * tf.Variable(0.0) - 1))
        train_op = tf.train.AdamOptimizer(0.1).minimize(loss)
        saver = tf.train.Saver()
        latest = tf.train.latest_checkpoint(".")
        if latest:
            tf.train.import_meta_graph(latest + ".meta").restore(sess, latest)
        else:
            sess.run(tf.global_variables_initializer())
        for _ in range(2):
            print(sess.run([loss, train_op], {x: [1, 2]})[0])
        saver.save(sess, "./model")


train()
train()
