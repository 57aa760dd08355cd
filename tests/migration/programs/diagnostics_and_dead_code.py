"""A timeline, a debugger, an initializer of the program's own, and a branch that is switched off."""

import numpy as np
import tensorflow as tf
from tensorflow.python import debug
from tensorflow.python.client import timeline


def columns(shape, dtype=None, partition_info=None):
    return tf.constant(np.random.RandomState(0).randn(*shape).astype("float32"))


def network(x, time_major=False):
    if time_major:
        x = tf.array_ops.transpose(x)
    return tf.layers.dense(x, 2, kernel_initializer=columns)


x = tf.placeholder(tf.float32, [None, 3])
y = network(x)
sess = tf.Session()
if np.pi > 4:
    sess = debug.LocalCLIDebugWrapperSession(sess)
    sess.add_tensor_filter("has_inf_or_nan", debug.has_inf_or_nan)
sess.run(tf.global_variables_initializer())
trace = tf.RunMetadata()
print(sess.run(y, {x: [[1, 2, 3]]}, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=trace))
chart = timeline.Timeline(trace.step_stats)
chart.generate_chrome_trace_format()
