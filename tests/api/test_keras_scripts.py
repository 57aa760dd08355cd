import textwrap

import pytest

from codemods.core.notes import Refusal
from codemods.lower.keras_scripts import migrate
from codemods.rules.keras3.dated import needs_migration
from codemods.verify.check import check

OLD_SCRIPT = """
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.backend.tensorflow_backend import set_session
from keras.layers.core import Dense, Dropout
from keras.models import Sequential
from keras.optimizers import SGD
from keras.utils import np_utils

# Share the card.
config = tf.ConfigProto()
config.gpu_options.per_process_gpu_memory_fraction = 0.3
set_session(tf.Session(config=config))


def loss(truth, guess):
    return -K.mean(tf.reduce_sum(truth * tf.log(guess), reduction_indices=1))


x, y = np.eye(4, dtype=np.float), np_utils.to_categorical([0, 1, 0, 1])
model = Sequential([Dropout(p=0.0, input_shape=(4,)), Dense(2, init='zeros', activation='softmax')])
model.compile(SGD(lr=0.5, decay=0.1), loss, metrics=['accuracy'])
history = model.fit_generator(((x, y) for _ in range(99)), len(x) / 3, 2, verbose=0, workers=1)
result = history.history['acc'][-1], history.history['loss'], model.predict_classes(x, verbose=0)
"""

NEW_SCRIPT = """
import numpy as np
import tensorflow as tf
from tensorflow.keras import backend as K
from keras.layers import Dense, Dropout
from keras.models import Sequential
from keras.optimizers import SGD
from keras import utils as np_utils
import math
import tfgpu_keras

# Share the card.
tfgpu_keras.configure_gpus(memory_growth=True, memory_fraction=0.3)


def loss(truth, guess):
    return -K.mean(tf.reduce_sum(truth * tf.math.log(guess), axis=1))


x, y = np.eye(4, dtype=float), np_utils.to_categorical([0, 1, 0, 1])
model = Sequential([Dropout(rate=0.0, input_shape=(4,)), Dense(2, kernel_initializer='zeros', activation='softmax')])
model.compile(SGD(learning_rate=tf.keras.optimizers.schedules.InverseTimeDecay(0.5, 1, 0.1)), loss, metrics=['acc'])
history = model.fit(((x, y) for _ in range(99)), steps_per_epoch=math.ceil(len(x) / 3), epochs=2, verbose=0)
result = history.history['acc'][-1], history.history['loss'], model.predict(x, verbose=0).argmax(axis=-1)
"""


def migrated(program):
    assert needs_migration(program)
    rewrite = migrate(program)
    check(program, rewrite, native=True)
    return rewrite.texts[program.entries[0].path], [note.text for note in rewrite.notes]


def body(program):
    """The migrated text less the GPU call, which has tests of its own."""
    lines = migrated(program)[0].splitlines()
    return [line for line in lines if line and "tfgpu_keras" not in line]


def test_whole_script(program):
    assert migrated(program(OLD_SCRIPT))[0] == NEW_SCRIPT.lstrip()


@pytest.mark.filterwarnings("ignore:Do not pass an `input_shape`", "ignore:`shuffle=True`")
def test_migrated_script_trains_as_tf1_did(monkeypatch):
    monkeypatch.setattr("tfgpu_keras.configure_gpus", lambda **options: None)
    scope = {}
    exec(NEW_SCRIPT, scope)
    accuracy, losses, classes = scope["result"]
    assert (accuracy, list(classes)) == (1, [0, 1, 0, 1])
    assert losses == pytest.approx(TF1_LOSSES, rel=1e-4)


TF1_LOSSES = [0.662873, 0.564199]  # the same model on TensorFlow 1.15's tf.keras


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "from keras.preprocessing.text import Tokenizer\nTokenizer(nb_words=9)",
            "from tensorflow.keras.preprocessing.text import Tokenizer\nTokenizer(num_words=9)",
        ),
        (
            "import keras\nkeras.layers.noise.GaussianNoise(1)\nkeras.backend.sum(x)",
            "import keras\nimport tensorflow as tf\nkeras.layers.GaussianNoise(1)\ntf.keras.backend.sum(x)",
        ),
        (
            "from tensorflow.python.keras.layers import CuDNNLSTM\nCuDNNLSTM(8)",
            "from tensorflow.keras.layers import LSTM as CuDNNLSTM\nCuDNNLSTM(8)",
        ),
        (
            "from keras.layers.convolutional import *\nConvolution2D(8, 3, 3, border_mode='same')",
            "from keras.layers import *\nConvolution2D(8, (3, 3), padding='same')",
        ),
        (
            "from keras.layers import Conv1D, Merge\nConv1D(y)",
            "from keras.layers import Conv1D\nConv1D(y)",
        ),
        (
            "import tensorflow as tf\nm = tf.keras.Sequential()\nm.compile(tf.train.AdamOptimizer(0.1, 0.5))",
            "import tensorflow as tf\nm = tf.keras.Sequential()\n"
            "m.compile(tf.keras.optimizers.Adam(0.1, beta_1=0.5, epsilon=1e-8))",
        ),
        (
            "from keras import Model, backend as K\nm = Model(input=a, output=b)\nK.set_value(m.optimizer.lr, 0.1)",
            "from keras import Model\nm = Model(inputs=a, outputs=b)\nm.optimizer.learning_rate.assign(0.1)",
        ),
        (
            "from keras import backend as K\nfirst = K.image_dim_ordering() == 'th'",
            "from keras import backend as K\nfirst = K.image_data_format() == 'channels_first'",
        ),
        (
            "import keras\nm = keras.Sequential([keras.layers.Dense(1)])\nm.predict_classes(x)",
            'import keras\nm = keras.Sequential([keras.layers.Dense(1)])\n(m.predict(x) > 0.5).astype("int32")',
        ),
        (
            "import keras\nkeras.optimizers.Adam(0.1, epsilon=None, decay=0.0)",
            "import keras\nkeras.optimizers.Adam(0.1)",
        ),
        (
            """
            import keras, tensorflow as tf
            model = keras.Sequential()
            graph = tf.get_default_graph()
            keras.backend.get_session().run(tf.local_variables_initializer())
            def serve(x):
                with graph.as_default():
                    return model.predict(x)
            """,
            """
            import keras, tensorflow as tf
            model = keras.Sequential()
            def serve(x):
                return model.predict(x)
            """,
        ),
    ],
)
def test_rule(program, old, new):
    assert body(program(old)) == textwrap.dedent(new).strip().splitlines()


def test_session_made_by_a_helper(program):
    text, _ = migrated(
        program("""
        import sys
        import keras
        import tensorflow as tf

        def get_session(share):
            return tf.Session(config=tf.ConfigProto(gpu_options=tf.GPUOptions(per_process_gpu_memory_fraction=share)))

        keras.backend.set_session(get_session(float(sys.argv[1])))
        keras.Sequential()
        """)
    )
    assert "configure_gpus(memory_growth=True, memory_fraction=float(sys.argv[1]))\n" in text
    assert "session" not in text.lower()


def test_tf2_script_with_the_growth_recipe_keeps_its_tf2_ops(program):
    text, _ = migrated(
        program("""
        import tensorflow as tf
        from tensorflow.compat.v1 import ConfigProto, InteractiveSession
        config = ConfigProto()
        config.gpu_options.allow_growth = True
        session = InteractiveSession(config=config)
        tf.keras.layers.Lambda(lambda x: tf.nn.dropout(x, 0.1))
        """)
    )
    assert "tf.nn.dropout(x, 0.1)" in text
    assert "compat" not in text


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("keras.backend.function([a], [b])", "backend.function"),
        ("m.predict_classes(x)", "width"),
        ("m.fit_generator(g, samples_per_epoch=9)", "counts samples"),
        ("keras.optimizers.SGD(0.1, decay=0.1); keras.callbacks.ReduceLROnPlateau()", "decay"),
        ("keras.layers.LSTM(2, batch_input_shape=s)", "batch_input_shape"),
        ("m.compile(keras.optimizers.SGD(lr=1), target_tensors=[y])", "target_tensors"),
        ("x = keras.Input((1,)); z = keras.layers.Dense(1)(x); keras.backend.exp(z * 2)", "outside a layer"),
        ("m = keras.Model(input=x, output=y); m.add_loss(cost)", "add_loss"),
    ],
)
def test_refusal(program, code, reason):
    with pytest.raises(Refusal, match=reason):
        migrate(program(f"import keras\n{code}"))


@pytest.mark.parametrize(
    "code", ["sess = tf.Session()\nkeras.backend.set_session(sess)\nsess.run(y)", "with tf.Session():\n    y.eval()"]
)
def test_a_graph_of_its_own_is_not_a_keras_script(program, code):
    assert migrate(program(f"import keras, tensorflow as tf\n{code}")) is None


def test_keras_3_code_is_not_dated(program):
    code = """
        import keras
        from keras import layers, ops
        from keras.src.utils import tracking
        from sklearn.svm import SVC
        from tensorflow.keras import backend as K

        model = keras.Sequential([layers.Conv2D(8, 3, 2), layers.LSTM(3), layers.Lambda(ops.relu), K.sum])
        model.compile(keras.optimizers.Adadelta(), metrics=['accuracy'])
        val_acc = model.fit(x, steps_per_epoch=n // 2).history['val_accuracy']
        SVC().predict_proba(x), keras.config.backend(), keras.__version__
    """
    assert not needs_migration(program(code))


def test_comments_and_names_decide_nothing(program):
    source = """
        import keras
        {net} = keras.Sequential([keras.layers.core.Dense(3, activation='softmax')])  {comment}
        {net}.compile(keras.optimizers.SGD(lr=0.1, decay=0.01), 'mse', ['accuracy'])
        {log} = {net}.fit(0).history
        print({net}.predict_classes(0), {log}['lr'], {log}['acc'])
    """
    comment = "# Dense(1), ReduceLROnPlateau, history['accuracy'], x['lr'] = 1"
    for net, log, remark in (("model", "history", ""), ("m", "h", comment)):
        text, _ = migrated(program(source.format(net=net, log=log, comment=remark)))
        assert all(part in text for part in ("argmax", "InverseTimeDecay", "['learning_rate']", "'mse', ['acc']"))
