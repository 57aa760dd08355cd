# TF 1.15 gives each loss its own optimizer and variables.
import tensorflow as tf


class GAN:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None])
        self.a = tf.Variable(1.0)
        self.b = tf.Variable(2.0)
        self.d_loss = tf.reduce_mean(tf.square(self.a * self.b * self.x - 1))
        self.g_loss = tf.reduce_mean(tf.square(self.a * self.b * self.x - 5))
        self.d_op = self.make_opt(self.d_loss, [self.a], 0.01)
        self.g_op = self.make_opt(self.g_loss, [self.b], 0.1)

    def make_opt(self, loss, vs, lr):
        step = tf.Variable(0, trainable=False)
        self.lr = tf.train.exponential_decay(lr, step, 1, 0.5)
        return tf.train.GradientDescentOptimizer(self.lr).minimize(loss, global_step=step, var_list=vs)


m = GAN()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(2):
        sess.run(m.d_op, {m.x: [1]})
        sess.run(m.g_op, {m.x: [1]})
        print(sess.run([m.a, m.b]), sess.run(m.lr))
