# TF 1.15 trains the online network and leaves the target network alone.
import tensorflow as tf


class DQN:
    def __init__(self):
        self.s, self.q = self.create_network(0.5)
        self.target_s, self.target_q = self.create_network(2.0)
        self.y = tf.placeholder(tf.float32, [None, 1])
        self.loss = tf.reduce_mean(tf.square(self.q - self.y))
        self.train = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)

    def create_network(self, c):
        w = tf.Variable([[c]])
        s = tf.placeholder(tf.float32, [None, 1])
        return s, tf.matmul(s, w)


d = DQN()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(d.train, {d.s: [[1]], d.y: [[3]]})
    print(sess.run(d.q, {d.s: [[1]]}), sess.run(d.target_q, {d.target_s: [[1]]}))
