"""One helper scores the model while it trains, and then the graph that its checkpoint holds."""

import numpy as np
import tensorflow as tf

tf.add_to_collection("scale", tf.cast(tf.constant([2, 3]), tf.float32))


def predict(sess, output, rows):
    return [sess.run(output, feed_dict={"rows:0": [row]}) for row in rows]


def report(sess, output):
    print(np.ravel(predict(sess, output, [[1, 2], [3, 4]])))


def train():
    rows = tf.placeholder(tf.float32, [None, 2], name="rows")
    output = tf.reduce_sum(rows * tf.get_collection("scale")[0] * tf.Variable([0.5, -0.5]), 1)
    tf.add_to_collection("output", output)
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_mean(tf.square(output - 1)))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in range(2):
            sess.run(train_op, {rows: [[1, 1]]})
            report(sess, output)
            tf.train.Saver().save(sess, "./model", global_step=step)


def score(path):
    graph = tf.Graph()
    with graph.as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(path + ".meta").restore(sess, path)
        (output,) = graph.get_collection("output")
        report(sess, output)


train()
score("./model-0")
