# TF 1.15 gives the smoothed loss.
import tensorflow as tf

w = tf.get_variable("w", initializer=1.0)
x = tf.placeholder(tf.float32, [])
loss = tf.square(w * x - 3)
avg = tf.train.ExponentialMovingAverage(0.5)
avg_op = avg.apply([loss])
with tf.control_dependencies([avg_op]):
    op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
smooth = avg.average(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(3):
        sess.run(op, {x: 1})
        print(sess.run(smooth), sess.run(w))
