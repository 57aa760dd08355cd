"""The gradients of two towers are summed into the first one's list."""

import tensorflow as tf

inputs = [tf.placeholder(tf.float32, [None]) for _ in range(2)]
variables = [tf.Variable(1.0), tf.Variable(-2.0)]
gradients = []
for tower in range(2):
    loss = tf.reduce_mean(tf.square(inputs[tower] * variables[0] + variables[1]))
    gradients.append(tf.gradients(loss, variables))
for at in range(len(variables)):
    gradients[0][at] += gradients[1][at]
train_op = tf.train.GradientDescentOptimizer(0.01).apply_gradients(zip(gradients[0], variables))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(train_op, {inputs[0]: [1, 2], inputs[1]: [3]})
        print(sess.run(variables))
