"""contrib.seq2seq: attention, a helper and a mechanism of the program's own, beam search, and a table of words."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib import seq2seq
from tensorflow.contrib.seq2seq.python.ops.helper import Helper


def start(shape, dtype=None, partition_info=None):
    return np.sin(np.arange(np.prod(shape)) * 1.7).reshape(shape).astype(np.float32)


class FeedsItsOutput(Helper):
    def __init__(self, first):
        self._first = first

    @property
    def batch_size(self):
        return tf.shape(self._first)[0]

    @property
    def sample_ids_shape(self):
        return tf.TensorShape([])

    @property
    def sample_ids_dtype(self):
        return np.int32

    def initialize(self, name=None):
        return tf.tile([False], [self.batch_size]), self._first

    def sample(self, time, outputs, state, name=None):
        return tf.tile([0], [self.batch_size])

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        return tf.tile([time > 0], [self.batch_size]), outputs[:, :3], state


class Sharper(seq2seq.LuongAttention):
    def __init__(self, memory):
        super().__init__(3, memory)

    def __call__(self, query, state):
        return super().__call__(query * tf.get_variable("gain", [3]), state)


def decode(decoder, reuse):
    with tf.variable_scope("decode", reuse=reuse):
        return seq2seq.dynamic_decode(decoder, maximum_iterations=3)


tf.get_variable_scope().set_initializer(start)
words, lengths = tf.placeholder(tf.string, [None, 3]), tf.placeholder(tf.int32, [None])
table = tf.contrib.lookup.index_table_from_tensor(tf.constant(["a", "b", "c"]), num_oov_buckets=1)
ids, batch = table.lookup(words), tf.shape(words)[0]
embedding = tf.get_variable("embedding", [4, 3])
memory = tf.nn.embedding_lookup(embedding, ids)
attention = seq2seq.BahdanauAttention(3, memory, lengths)
cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(3), [attention, Sharper(memory)], alignment_history=True)
first = cell.zero_state(batch, tf.float32).clone(cell_state=memory[:, 0])
projection = tf.layers.Dense(4)
taught, state, _ = decode(seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(memory, lengths), first, projection), None)
loss = seq2seq.sequence_loss(taught.rnn_output, ids, tf.sequence_mask(lengths, 3, tf.float32))
alignments = state.alignment_history[0].stack()
free = decode(seq2seq.BasicDecoder(cell, FeedsItsOutput(memory[:, 1]), first, projection), True)[0].rnn_output
with tf.variable_scope("beams"):
    tiled = seq2seq.tile_batch(memory[:, 0], 2)
    search = seq2seq.BeamSearchDecoder(tf.nn.rnn_cell.GRUCell(3), embedding, [0, 1], 2, tiled, 2)
    beams = decode(search, None)[0].predicted_ids
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
    feed = {words: [["a", "c", "?"], ["b", "a", "a"]], lengths: [3, 2]}
    for _ in range(2):
        print(sess.run([train, loss], feed)[1])
    for value in sess.run([alignments, free, beams], feed):
        print(value.ravel().tolist())
print([variable.op.name.count("_") for variable in tf.trainable_variables()])
