# TF 1.15 reads the old u in both calls of D.
import tensorflow as tf


def sn(w):
    u = tf.get_variable("u", [1, 2], initializer=tf.constant_initializer([1.0, 0.0]), trainable=False)
    v = tf.nn.l2_normalize(tf.matmul(u, tf.transpose(w)))
    u_hat = tf.nn.l2_normalize(tf.matmul(v, w))
    u_hat = tf.stop_gradient(u_hat)
    v = tf.stop_gradient(v)
    sigma = tf.matmul(tf.matmul(v, w), tf.transpose(u_hat))
    with tf.control_dependencies([u.assign(u_hat)]):
        return w / sigma


def D(x):
    with tf.variable_scope("D", reuse=tf.AUTO_REUSE):
        w = tf.get_variable("w", initializer=[[1.0, 0.5], [-0.3, 1.1]])
        return tf.matmul(x, sn(w))


a = tf.placeholder(tf.float32, [None, 2])
b = tf.placeholder(tf.float32, [None, 2])
loss = tf.reduce_mean(tf.square(D(a))) - tf.reduce_mean(D(b))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(3):
        print(sess.run([train, loss], {a: [[1, 2]], b: [[2, 1]]})[1])
