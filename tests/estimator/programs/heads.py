import numpy as np
import tensorflow as tf
from tensorflow.python.estimator.canned import head as head_lib
from tensorflow.python.ops.losses import losses

draw = np.random.RandomState(0)
X = {"x": draw.randn(12, 2).astype("float32"), "share": draw.rand(12).astype("float32")}


def model_fn(features, labels, mode, params):
    if params["binary"]:
        head = head_lib._binary_logistic_head_with_sigmoid_cross_entropy_loss("share", None, None, losses.Reduction.SUM)
    else:
        head = tf.contrib.estimator.multi_class_head(3, "share")
    net = tf.layers.batch_normalization(features["x"], momentum=0.5, training=mode == "train")
    logits = tf.layers.dense(net, head.logits_dimension)
    penalties = [tf.nn.l2_loss(each) for each in tf.trainable_variables()]
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    return head.create_estimator_spec(features, mode, logits, labels, optimizer, regularization_losses=penalties)


for classes in 2, 3:
    y = draw.randint(classes, size=12)
    model = tf.estimator.Estimator(model_fn, params={"binary": classes == 2})
    model.train(tf.estimator.inputs.numpy_input_fn(X, y, 5, 2, shuffle=False))
    print(model.evaluate(tf.estimator.inputs.numpy_input_fn(X, y, 8, shuffle=False)))
