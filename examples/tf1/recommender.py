"""Score an item from what a user saw before: a model class as research code writes it."""

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)


class Recommender:
    def __init__(self, n_items, hops, width, size=8, rate=0.02):
        self.n_items, self.size = n_items, size
        self.items = tf.placeholder(tf.int32, [None])
        self.labels = tf.placeholder(tf.float32, [None])
        self.history = [tf.placeholder(tf.int32, [None, width]) for _ in range(hops)]
        with tf.variable_scope("net", initializer=tf.random_uniform_initializer(-0.5, 0.5, seed=1)):
            self._add_network()
        self._add_loss()
        self.train_op = tf.train.AdamOptimizer(rate).minimize(self.loss)

    def _add_network(self):
        table = tf.get_variable("table", [self.n_items, self.size])
        query = tf.nn.embedding_lookup(table, self.items)
        for hop, seen in enumerate(self.history):
            with tf.variable_scope(f"hop{hop}"):
                # Attend to what was seen.
                keys = tf.nn.embedding_lookup(table, seen)
                attention = tf.nn.softmax(tf.einsum("bwd,bd->bw", keys, query))
                query += tf.layers.dense(tf.einsum("bw,bwd->bd", attention, keys), self.size, tf.tanh)
        self.logits = tf.layers.dense(query, 1, name="head")[:, 0]
        self.scores = tf.sigmoid(self.logits)

    def _add_loss(self):
        self.loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=self.labels, logits=self.logits))

    def train(self, sess, items, labels, history):
        feed = {self.items: items, self.labels: labels, **dict(zip(self.history, history))}
        loss, _ = sess.run([self.loss, self.train_op], feed)
        return loss

    def predict(self, sess, items, history):
        return sess.run(self.scores, {self.items: items, **dict(zip(self.history, history))})


def make_batch(rows):
    items = rng.randint(20, size=rows)
    return items, items % 2, list(rng.randint(20, size=(2, rows, 3)))


if __name__ == "__main__":
    model = Recommender(n_items=20, hops=2, width=3)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in range(30):
            loss = model.train(sess, *make_batch(16 + step % 3))
            if step % 10 == 0:
                print(f"step {step} loss {loss:.4f}")
        items, labels, history = make_batch(100)
        print(f"accuracy {np.mean((model.predict(sess, items, history) > 0.5) == labels):.3f}")
