"""Optimizers that a program derives from TensorFlow's, and contrib's variants."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops
from tensorflow.python.ops import state_ops
from tensorflow.python.training import optimizer


class Peaked(optimizer.Optimizer):
    def __init__(self, rate):
        super().__init__(False, "Peaked")
        self._rate = rate

    def _create_slots(self, var_list):
        with ops.colocate_with(var_list[0]):
            self._create_non_slot_variable(1.0, "count", min(var_list, key=lambda each: each.name))
        for each in var_list:
            self._zeros_slot(each, "peak", self._name)

    def _count(self):
        return self._get_non_slot_variable("count", None if tf.executing_eagerly() else tf.get_default_graph())

    def _prepare(self):
        self._rate_t = ops.convert_to_tensor(self._rate)

    def _apply_dense(self, grad, var):
        peak = self.get_slot(var, "peak")
        higher = state_ops.assign(peak, tf.maximum(0.9 * peak, tf.abs(grad)) + 0.01)
        return tf.group(state_ops.assign_sub(var, self._rate_t * grad / higher / self._count()), higher)

    def _apply_sparse(self, grad, var):
        return state_ops.scatter_sub(var, grad.indices, self._rate_t * tf.square(grad.values))

    def _finish(self, update_ops, name_scope):
        with ops.control_dependencies(update_ops):
            return tf.group(self._count().assign_add(1.0), name=name_scope)


class Clipping(tf.train.AdamOptimizer):
    def __init__(self, **kwargs):
        self.limit = 0.5
        tf.train.AdamOptimizer.__init__(self, **kwargs)

    def compute_gradients(self, loss, var_list, **kwargs):
        pairs = super().compute_gradients(loss, var_list, **kwargs)
        return [(tf.clip_by_norm(g, self.limit), v) for g, v in pairs if g is not None]

    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        update = super().apply_gradients(grads_and_vars, global_step, name)
        with tf.control_dependencies([update]):
            return tf.group([tf.assign(v, 0.9 * v) for _, v in grads_and_vars])


ids, rate = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [])
table = tf.Variable(np.arange(8, dtype=np.float32).reshape(4, 2) / 8, name="table")
w = tf.Variable([0.5, -1.0], name="w")
step = tf.train.get_or_create_global_step()
loss = tf.reduce_sum(tf.square(tf.gather(table, ids) * w - 1))
peaked = Peaked(rate).minimize(loss, step)
clipping = Clipping(learning_rate=0.1).minimize(loss, global_step=step)
lazy = tf.contrib.opt.LazyAdamOptimizer(0.1).minimize(loss)
ahead = tf.contrib.opt.NadamOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for rows in ([0, 2, 2], [1, 0]):
        sess.run(peaked, {ids: rows, rate: 0.1})
        sess.run(clipping, {ids: rows})
        sess.run(lazy, {ids: rows})
        sess.run(ahead, {ids: rows})
        print(sess.run(loss, {ids: [0, 1, 2, 3]}), sess.run(step))
print([len(each.name) for each in tf.global_variables()])
