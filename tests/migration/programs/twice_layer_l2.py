# TF 1.15 sums the penalty of both layers.
import tensorflow as tf


class Net:
    def __init__(self):
        self.l2 = 0.0
        self.n = 0
        self.x = tf.placeholder(tf.float32, [None, 1])
        self.out = self.fc(self.fc(self.x))
        self.loss = tf.reduce_mean(tf.square(self.out - 1)) + 0.1 * self.l2
        self.op = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)

    def fc(self, x):
        self.n += 1
        w = tf.get_variable("w%d" % self.n, initializer=[[0.5 * self.n]])
        self.l2 += tf.nn.l2_loss(w)
        return tf.matmul(x, w) / self.n


m = Net()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(2):
        print(sess.run(m.out, {m.x: [[1]]}), sess.run([m.loss, m.op], {m.x: [[1]]})[0], sess.run(m.loss, {m.x: [[1]]}))
