"""Score an item from what a user saw before: a model class as research code writes it."""

import numpy as np
import tensorflow as tf
import tfgpu_keras
from tfgpu_keras.runtime import deferred, forward_pass, initializers, layers, optimizers, traced_step, weights

tfgpu_keras.configure_gpus(memory_growth=True)

rng = np.random.RandomState(0)


class Recommender:
    def __init__(self, n_items, hops, width, size=8, rate=0.02):
        self.n_items, self.size = n_items, size
        self.items = tf.TensorSpec([None], tf.int32)
        self.labels = tf.TensorSpec([None], tf.float32)
        self.history = [tf.TensorSpec([None, width], tf.int32) for _ in range(hops)]
        self.forward.build(self.items, self.labels, self.history, rate)

    @forward_pass
    def forward(self, items, labels, history, rate):
        self.items, self.labels, self.history = items, labels, history
        with weights.scope("net", initializer=initializers.random_uniform(-0.5, 0.5, seed=1)):
            self._add_network()
        self._add_loss()
        self.train_op = deferred(lambda: optimizers.Adam(rate).minimize(self.loss))
        return self

    @traced_step
    def train_step(self, items, labels, history):
        net = self.forward(items, labels, history)
        net.train_op()
        return net.loss

    @traced_step
    def compute_scores(self, items, history):
        return self.forward(items, history=history).scores

    def _add_network(self):
        table = weights.get("table", [self.n_items, self.size])
        query = tf.nn.embedding_lookup(table, self.items)
        for hop, seen in enumerate(self.history):
            with weights.scope(f"hop{hop}"):
                # Attend to what was seen.
                keys = tf.nn.embedding_lookup(table, seen)
                attention = tf.nn.softmax(tf.einsum("bwd,bd->bw", keys, query))
                query += layers.dense(tf.einsum("bw,bwd->bd", attention, keys), self.size, tf.tanh)
        self.logits = layers.dense(query, 1, name="head")[:, 0]
        self.scores = tf.sigmoid(self.logits)

    def _add_loss(self):
        self.loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=self.labels, logits=self.logits))

    def train(self, items, labels, history):
        feed = {"items": items, "labels": labels, "history": history}
        loss = self.train_step(**feed)
        return loss

    def predict(self, items, history):
        return self.compute_scores(items, history)


def make_batch(rows):
    items = rng.randint(20, size=rows)
    return items, items % 2, list(rng.randint(20, size=(2, rows, 3)))


if __name__ == "__main__":
    model = Recommender(n_items=20, hops=2, width=3)
    for step in range(30):
        loss = model.train(*make_batch(16 + step % 3))
        if step % 10 == 0:
            print(f"step {step} loss {loss:.4f}")
    items, labels, history = make_batch(100)
    print(f"accuracy {np.mean((model.predict(items, history) > 0.5) == labels):.3f}")
