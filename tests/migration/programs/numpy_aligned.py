import numpy as np
import tensorflow as tf

# TensorFlow can use an array's own memory only if that starts at a multiple of 64.
memory = np.zeros(32, np.float32)
first = -memory.ctypes.data % 64 // 4
values = memory[first : first + 3]
values[:] = 1, 2, 3

variable = tf.Variable(values)
constant = tf.constant(values)
column = tf.reshape(values, [3, 1])
row = tf.expand_dims(input=values, axis=0)
same = tf.identity(values)
element = tf.data.Dataset.from_tensors(values).make_one_shot_iterator().get_next()
loaded = tf.Variable(tf.zeros([3]))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    loaded.load(values, sess)
    values *= 0.0
    print(sess.run([variable, constant, column, row, same, loaded]))
    print(sess.run(element))
