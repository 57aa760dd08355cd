"""The text that `rewrite_symbols` writes. That it computes the same is for test_same_results.py."""

import ast
import textwrap

import pytest

from codemods.core.notes import Refusal
from codemods.emit.names import names_for, written
from codemods.rules.renames import rewrite_symbols

TF = "import tensorflow as tf\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tf.log( x )", "tf.math.log( x )"),
        ("tf.compat.v1.nn.sigmoid(x)", "tf.nn.sigmoid(x)"),
        ("tf.reduce_sum(x, reduction_indices = (1), keep_dims=True,)", "tf.reduce_sum(x, axis = (1), keepdims=True,)"),
        ("tf.argmax((x), (1), ('a'))", "tf.argmax((x), (1), name=('a'))"),
        ("tf.nn.in_top_k(z, y, 1)", "tf.nn.in_top_k(predictions=z, targets=y, k=1)"),
        ("tf.nn.dropout(x, 0.7)", "tf.nn.dropout(x, rate=0.3)"),
        ("tf.nn.dropout(x, keep_prob = a if b else c)", "tf.nn.dropout(x, rate = 1 - (a if b else c))"),
        ("tf.nn.dropout(x, 1. - p, s)", "tf.nn.dropout(x, rate=p, noise_shape=s)"),
        ("tf.nn.dropout(x, rate=p)", None),
        ("tf.nn.conv2d(x, w, s, 'SAME', True)", "tf.nn.conv2d(x, w, s, 'SAME')"),
        (
            "tf.nn.conv2d(x, w, s, 'SAME',  # pads\n  use_cudnn_on_gpu=True,  # fast\n  name='c')",
            "# fast\ntf.nn.conv2d(x, w, s, 'SAME',  # pads\n  name='c')",
        ),
        ("tf.zeros_like(x,  # same\n  optimize=True,\n)", "# same\ntf.zeros_like(x,\n)"),
        ("tf.zeros_like(x, optimize=True,  # same\n  name='z')", "tf.zeros_like(x,  # same\n  name='z')"),
        ("tf.random_normal_initializer()", "tf.random_normal_initializer(stddev=1.0)"),
        ("tf.random_normal_initializer(0, 0.02)", None),
        ("tf.zeros_initializer(dtype=tf.float32)", "tf.zeros_initializer()"),
        ("tf.to_float(tf.log(x))", "tf.cast(tf.math.log(x), tf.float32)"),
        ("tf.to_int32(  # whole\n  x)", "# whole\ntf.cast(x, tf.int32)"),
        ("tf.assign(a or b, value=x)", "(a or b).assign(x)"),
        ("tf.div(x, 2.0)", "tf.divide(x, 2.0)"),
        ("tf.where(x > 0, x, 0.1 * x)", None),
        ("tf.add_n(x for x in y)", None),
        ("f(activation=tf.nn.softmax, init=tf.zeros_initializer, kind=tf.Tensor)", None),
        ("f(tf.log, tf.reduce_mean)", "f(tf.math.log, tf.reduce_mean)"),
        ("tf.reduce_sum(x, keep_dims=True, **options)", "tf.reduce_sum(x, keepdims=True, **options)"),
        ("tf.gfile.Exists(filename=p)", "tf.io.gfile.exists(path=p)"),
        ("tf.logging.warn('%d', 1)", "tf.get_logger().warning('%d', 1)"),
        (
            "x.get_shape()[-1].value, x.shape.dims[0].value, e.value",
            "x.get_shape()[-1], x.shape.dims[0].value, e.value",
        ),
        ("_, h = s = x.shape; a, b = x.shape; b.value", "_, h = s = x.shape; a, b = x.shape; b"),
        ("d = x.shape[0]; d = other(); d.value", "d = x.shape[0]; d = other(); tf.compat.dimension_value(d)"),
    ],
)
def test_expression(rewrite, old, new):
    assert rewrite(TF + old)[0] == TF + (new or old)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "import tensorflow as tf\nslim = tf.contrib.slim\nflags = tf.app.flags\nslim.conv2d(flags.FLAGS.x)",
            "import tensorflow as tf\nfrom tfgpu_keras.runtime import flags, slim\nslim.conv2d(flags.FLAGS.x)",
        ),
        (
            "import os, tensorflow.compat.v1 as tf  # old\ndef f(weights): tf.get_variable(weights)",
            "import os  # old\nimport tensorflow as tf\nfrom tfgpu_keras.runtime import weights as store\n"
            "def f(weights): store.get(weights)",
        ),
        (
            "from tensorflow import float32, log\nlog(float32)",
            "from tensorflow import float32\nimport tensorflow as tf\ntf.math.log(float32)",
        ),
        (
            "from tensorflow.contrib import layers\nimport tensorflow as tf\nlayers.flatten(tf.layers.flatten(x))",
            "import tensorflow as tf\nfrom tfgpu_keras.runtime import layers, slim\nslim.flatten(layers.flatten(x))",
        ),
        (
            "def f():\n    import tensorflow as tf\n    return tf.log(1.)",
            "def f():\n    import tensorflow as tf\n    return tf.math.log(1.)",
        ),
        (
            "try:\n    import tensorflow as tf\nexcept ImportError:\n    raise\ntf.train.Saver()",
            "try:\n    import tensorflow as tf\nexcept ImportError:\n    raise\n\n"
            "from tfgpu_keras.runtime import Saver\nSaver()",
        ),
        (
            "import numpy as np\nnp.reshape(np.float(np.Inf), newshape=s), np.random.Inf, np.asscalar(a + b)",
            "import numpy as np\nnp.reshape(float(np.inf), s), np.random.Inf, (a + b).item()",
        ),
        ("import numpy as np\nint = np.int", "import numpy as np\nint = np.int_"),
        (
            "from scipy.sparse.linalg.eigen.arpack import eigsh\nfrom collections import deque, Iterable\neigsh",
            "from scipy.sparse.linalg import eigsh\nfrom collections import deque\n"
            "from collections.abc import Iterable\neigsh",
        ),
    ],
)
def test_imports(rewrite, old, new):
    assert rewrite(old)[0] == new


def test_a_name_that_a_star_import_brings_is_not_taken(rewrite):
    main, helper, _ = rewrite(
        "from ops import *\ntf.layers.dense(slim.flatten(x))", ops=TF + "slim = tf.contrib.slim\nlayers = 3"
    )
    assert main == (
        "from ops import *\nfrom tfgpu_keras.runtime import layers as tf_layers, slim\ntf_layers.dense(slim.flatten(x))"
    )
    assert helper == TF + "layers = 3"


def test_hints_and_later_edits(program):
    module = program(
        TF + "tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=tf.div(a, b + 1)); tf.nn.dropout(x, k)"
    ).entries[0]
    named = {node.id: node for node in ast.walk(module.tree) if isinstance(node, ast.Name)}
    names = names_for([module])
    rewrite_symbols(names, set(), constant={named["y"]}, floats={named["a"]})
    names[module].editor.replace(named["k"], "p * q")
    assert written(names)[module.path] == TF + (
        "tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=a / (b + 1)); tf.nn.dropout(x, rate=1 - (p * q))"
    )


def test_a_program_written_for_tf2_keeps_its_tf2_calls(rewrite):
    text, notes = rewrite(
        TF + "tf.compat.v1.disable_eager_execution()\ntf.nn.dropout(x, 0.1), tf.compat.v1.nn.dropout(x, 0.1)"
    )
    assert text.endswith("tf.nn.dropout(x, 0.1), tf.nn.dropout(x, rate=0.9)")
    assert "TF2 sense" in notes[0].text


def test_seeds_are_reported(rewrite):
    text, notes = rewrite(TF + "tf.set_random_seed(1)\ntf.random_normal([1])\ntf.random_normal([1], seed=2)")
    assert "tf.random.set_seed(1)" in text
    assert [note.line for note in notes] == [2, 4]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("tf.pack(x)", "`tf.pack`"),
        ("tf.contrib.quantize.create_eval_graph()", "`tf.contrib.quantize.create_eval_graph`"),
        ("tf.estimator.Estimator(f)", "Estimators"),
        ("tf.strings.split(s)", "means something else"),
        ("getattr(tf.nn, name)", "`tf.nn` is used as an object"),
        ("tf.nn.softmax_cross_entropy_with_logits(z, y)", "_sentinel"),
        ("tf.assign(v, x, validate_shape=False)", "validate_shape"),
        ("tf.assert_equal(a, b, data=[a])", "`data`"),
        ("tf.nn.embedding_lookup([a, b], ids)", "sharded"),
        ("tf.constant([1, 2], shape=[3])", "fewer values"),
        ("f = tf.nn.in_top_k", "passed on"),
        ("tf.nn.moments(*arguments)", r"called with \*"),
        ("f = tf.reduce_sum; f(x, keep_dims=True)", "passed on"),
        ("tf.reduce_sum(x, **{'keep_dims': True})", r"called with \*"),
        ("tf.keras.layers.Dense(2)", "mixes Keras"),
    ],
)
def test_refusal(rewrite, code, reason):
    with pytest.raises(Refusal, match=reason):
        rewrite(TF + textwrap.dedent(code))
