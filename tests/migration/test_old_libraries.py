import numpy as np
import pytest

from tests.migration.support import assert_same_numbers, migrate, run
from tfgpu_keras.runtime import arrays

SESSION = "import numpy as np\nimport tensorflow as tf\nsess = tf.Session()\n"


def test_pairs_of_different_shapes_still_make_an_array(tmp_path):
    helpers = "import numpy as np\n\ndef shuffled(data):\n    return np.array(data)[::-1]\n"
    migrate(
        tmp_path,
        f"{SESSION}from pairs import shuffled\nprint(shuffled(list(zip(np.ones((4, 3)), np.ones((4, 2))))).shape)\n",
        pairs=helpers,
    )
    assert run(tmp_path) == "(4, 2)\n"
    assert arrays.ragged([(1, 2), (3, 4)]).dtype.kind == "i"


def test_a_numpy_scalar_leaves_a_float32_array_float32(tmp_path):
    source = """\
scale = np.sqrt(2 / 8)
w = tf.Variable(np.ones([2, 1]).astype("float32") * scale)
wide = np.ones(2, np.float32) / np.sqrt([4.0, 16.0])
sess.run(tf.global_variables_initializer())
print(sess.run(tf.matmul([[1.0, 3.0]], w)), wide.dtype)
"""
    migrate(tmp_path, SESSION + source)
    assert run(tmp_path) == "[[2.]] float64\n"


def test_a_converted_coo_matrix_is_listed_by_column(tmp_path):
    pytest.importorskip("scipy")
    source = "import scipy.sparse as sp\nm = sp.csr_matrix([[0, 1], [2, 3]]).tocoo()\nm = m.astype(np.float32)\n"
    migrate(tmp_path, f"{SESSION}{source}print(m.col.tolist(), m.data.tolist())\n")
    assert run(tmp_path) == "[0, 1, 1] [2.0, 1.0, 3.0]\n"
    assert arrays.coo_astype(np.ones(2), np.int32).dtype == np.int32


def test_tensorboard_reads_the_projector_config(tmp_path):
    proto = pytest.importorskip("tensorboard.plugins.projector")
    from google.protobuf import text_format

    source = """\
from tensorflow.contrib.tensorboard.plugins import projector
table = tf.Variable(tf.ones([3, 2]), name="words")
config = projector.ProjectorConfig()
embedding = config.embeddings.add()
embedding.tensor_name = table.name
embedding.metadata_path = 'a "b".tsv'
embedding.sprite.single_image_dim.extend([28, 14])
projector.visualize_embeddings(tf.summary.FileWriter("logs", sess.graph), config)
"""
    migrate(tmp_path, SESSION + source)
    run(tmp_path)
    text = (tmp_path / "logs" / "projector_config.pbtxt").read_text()
    (embedding,) = text_format.Parse(text, proto.ProjectorConfig()).embeddings
    assert (embedding.tensor_name, embedding.metadata_path) == ("words:0", 'a "b".tsv')
    assert embedding.sprite.single_image_dim == [28, 14]


def test_the_package_tf_slim_is_read_as_contribs(tmp_path):
    source = """
        import tensorflow.compat.v1 as tf
        import tf_slim as slim

        tf.disable_v2_behavior()
        x = tf.placeholder(tf.float32, [None, 2])
        y = slim.fully_connected(x, 1, weights_initializer=tf.ones_initializer())
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print(sess.run(y, {x: [[1, 2], [-4, 1]]}))
    """
    assert "tf_slim" not in migrate(tmp_path, source)
    assert_same_numbers(run(tmp_path), "3 0")
