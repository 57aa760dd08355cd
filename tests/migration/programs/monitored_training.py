"""Monitored sessions that stop at a step, resume, save every few steps, and end with their input."""

import tempfile

import tensorflow as tf

folder = tempfile.mkdtemp()


def model():
    tf.reset_default_graph()
    x = tf.data.Dataset.range(1, 8).make_one_shot_iterator().get_next()
    w = tf.get_variable("w", initializer=0.1)
    loss = tf.square(w * tf.cast(x, tf.float32) - 1)
    return loss, tf.train.AdamOptimizer(0.05).minimize(loss, tf.train.get_or_create_global_step())


def saved():
    print([int(path.split("-")[-1]) for path in tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths])


def until(last):
    loss, train_op = model()
    hooks = [tf.train.StopAtStepHook(last_step=last), tf.train.StepCounterHook(output_dir=folder)]
    with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, hooks=hooks, save_checkpoint_steps=2) as sess:
        while not sess.should_stop():
            print(sess.run([loss, train_op])[0])
    saved()


def further(steps):
    loss, train_op = model()
    with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, hooks=[tf.train.StopAtStepHook(steps)]) as sess:
        while not sess.should_stop():
            print(sess.run([loss, train_op])[0])
    saved()


until(3)
until(3)
further(2)
further(100)
