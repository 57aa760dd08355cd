# TF 1.15 reads the average without training.
import tensorflow as tf

w = tf.get_variable("w", initializer=1.0)
loss = tf.square(w - 3)


def train(loss):
    avg = tf.train.ExponentialMovingAverage(0.5)
    avg_op = avg.apply([loss])
    with tf.control_dependencies([avg_op]):
        op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.control_dependencies([op]):
        return tf.no_op(), avg.average(loss)


op, smooth = train(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(3):
        sess.run(op)
        print(sess.run(smooth), sess.run(w))
