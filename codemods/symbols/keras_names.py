"""The names and arguments of TF1-era Keras, and what Keras 3 has in their place."""

from __future__ import annotations

import re
from enum import Enum
from functools import cache
from pathlib import Path

_LAYER_MODULES = """
    advanced_activations convolutional convolutional_recurrent core cudnn_recurrent embeddings merge noise
    normalization pooling recurrent wrappers
"""
_UTILITY_MODULES = "data_utils generic_utils layer_utils np_utils vis_utils"
_MOVES = {
    **{f"layers.{name}": "layers" for name in _LAYER_MODULES.split()},
    **{f"utils.{name}": "utils" for name in _UTILITY_MODULES.split()},
    **{f"engine.{name}": "layers" for name in ("base_layer", "input_layer", "topology")},
    **{f"engine.{name}": f"layers.{name}" for name in ("Input", "InputLayer", "InputSpec", "Layer")},
    **{
        f"optimizers.{n.lower()}": f"optimizers.{n}"
        for n in str.split("Adadelta Adagrad Adam Adamax Nadam RMSprop SGD")
    },
    "engine.Model": "models.Model",
    "engine.saving": "models",
    "engine.sequential": "models",
    "engine.training": "models",
    "backend.tensorflow_backend": "backend",
    "backend.common": "backend",
    "layers.get_source_inputs": "utils.get_source_inputs",
    "layers.CuDNNGRU": "layers.GRU",
    "layers.CuDNNLSTM": "layers.LSTM",
    "layers.Deconv2D": "layers.Conv2DTranspose",
    "layers.Deconvolution2D": "layers.Conv2DTranspose",
    "models.Input": "layers.Input",
    "objectives": "losses",
    "constraints.maxnorm": "constraints.max_norm",
    "initializers.normal": "initializers.RandomNormal",
    "initializers.uniform": "initializers.RandomUniform",
}
KERAS_MOVED = {f"tf.keras.{old}": f"tf.keras.{new}" for old, new in _MOVES.items()}

REMOVED = {
    "utils.multi_gpu_model": "Build the model inside `with tfgpu_keras.device_strategy().scope():`.",
    "utils.training_utils": "Build the model inside `with tfgpu_keras.device_strategy().scope():`.",
    "utils.multi_gpu_utils": "Build the model inside `with tfgpu_keras.device_strategy().scope():`.",
    "utils.HDF5Matrix": "Read the file with h5py in a keras.utils.PyDataset.",
    "wrappers.scikit_learn": "Use keras.wrappers.SKLearnClassifier or SKLearnRegressor.",
    "models.model_from_yaml": "Save the architecture as JSON with the old Keras, and use model_from_json.",
    "layers.LocallyConnected1D": "Write it as a custom layer.",
    "layers.LocallyConnected2D": "Write it as a custom layer.",
    "layers.Merge": "Use keras.layers.Concatenate, Add and their relatives.",
    "backend.function": "Call a keras.Model with these inputs and outputs, or write a tf.function.",
    "backend.placeholder": "Use keras.Input, or an argument of a tf.function.",
    "backend.learning_phase": "Pass `training=` when calling the model.",
    "backend.set_learning_phase": "Pass `training=` when calling the model.",
    "backend.in_train_phase": "Use the `training` argument of the layer's `call`.",
    "backend.get_session": "Call the model directly: Keras 3 has no session.",
    "backend.set_session": "Keras 3 has no session.",
}
"""Paths below tf.keras with no replacement that takes the same arguments, with the advice."""

_KERAS_1 = "init>kernel_initializer W_regularizer>kernel_regularizer b_regularizer>bias_regularizer bias>use_bias"
_CONSTRAINTS = "W_constraint>kernel_constraint b_constraint>bias_constraint"

KEYWORDS = {
    r"optimizers\.[A-Z]\w+": "lr>learning_rate",
    r"(models\.)?Model": "input>inputs output>outputs",
    r"layers\.Dense": f"output_dim>units {_KERAS_1} {_CONSTRAINTS}",
    r"layers\.Conv(olution)?\dD": f"""nb_filter>filters filter_length>kernel_size border_mode>padding subsample>strides
        subsample_length>strides {_KERAS_1} {_CONSTRAINTS}""",
    r"layers\.(Max|Average|Avg)Pool(ing)?\dD": "border_mode>padding pool_length>pool_size stride>strides",
    r"layers\.(LSTM|GRU|SimpleRNN)": """output_dim>units init>kernel_initializer inner_init>recurrent_initializer
        inner_activation>recurrent_activation dropout_W>dropout dropout_U>recurrent_dropout""",
    r"layers\.Embedding": "init>embeddings_initializer W_regularizer>embeddings_regularizer",
    r"layers\.\w*Dropout(\dD)?": "p>rate",
    r"layers\.BatchNormalization": "-fused",
    r"regularizers\.[lL]1": "l>l1",
    r"regularizers\.[lL]2": "l>l2",
    r"callbacks\.ReduceLROnPlateau": "epsilon>min_delta",
    r"callbacks\.TensorBoard": "-batch_size -write_grads -embeddings_layer_names -embeddings_data",
    r"datasets\.(imdb|reuters)\.load_data | preprocessing\.text\.Tokenizer": "nb_words>num_words",
}
"""For a pattern of paths below tf.keras: "old>new" renames a keyword and "-old" drops one."""

TRAIN_OPTIMIZERS = {
    "tf.train.GradientDescentOptimizer": "SGD",
    "tf.train.MomentumOptimizer": "SGD use_nesterov>nesterov",
    "tf.train.AdamOptimizer": "Adam beta1>beta_1 beta2>beta_2 epsilon=1e-8",
    "tf.train.AdagradOptimizer": "Adagrad epsilon=0.0",
    "tf.train.AdadeltaOptimizer": "Adadelta epsilon=1e-8",
    "tf.train.RMSPropOptimizer": "RMSprop decay>rho epsilon=1e-10",
}
"""The Keras optimizer for each one of tf.train that a model was compiled with; "new=value" keeps TF1's default."""


class Release(Enum):
    KERAS_2_2 = "Keras 2.2 on TensorFlow 1.15"
    KERAS_2_3 = "Keras 2.3 on TensorFlow 1.15"
    TF1 = "TensorFlow 1.15's tf.keras"
    TF2 = "Keras 2 on TensorFlow 2"


_ALL = tuple(Release)
_2_2, STANDALONE, _ON_TF1 = _ALL[:1], _ALL[:2], _ALL[:3]
_HARD_GATES = {"recurrent_activation": "lambda x: {}.clip_by_value(0.2 * x + 0.5, 0.0, 1.0)"}

OLD_DEFAULTS = [
    (r"layers\.(LSTM|GRU)(Cell)?", (*_2_2, Release.TF1), _HARD_GATES),
    (r"layers\.ConvLSTM2D", _ON_TF1, _HARD_GATES),
    (r"layers\.GRU(Cell)?", _ON_TF1, {"reset_after": "False"}),
    (r"optimizers\.Adadelta", STANDALONE, {"learning_rate": "1.0"}),
    (r"optimizers\.Adagrad", STANDALONE, {"learning_rate": "0.01", "initial_accumulator_value": "0.0"}),
    (r"optimizers\.(Adamax|Nadam)", STANDALONE, {"learning_rate": "0.002"}),
    (r"optimizers\.(Adagrad|RMSprop)", _ON_TF1, {"epsilon": "1e-14"}),
]
"""For a pattern of paths below tf.keras, what some releases did, as Keras 3's arguments."""

_NORMALIZES = r"layers\.BatchNormalization|applications\.(\w+\.)?[A-Z]\w+"
_ZERO_WEIGHTS = "Keras 2.2 left samples of weight zero out of its means"
_CUSTOM = "Keras 3 builds and calls a custom layer otherwise"
_DROPPED = "Keras 3 has dropped {}, or gives it another meaning"
UNKEPT = [
    (_NORMALIZES, "", _2_2, "Keras 2.2's batch normalization corrected the bias of its moving averages"),
    (r"\.trainable= | trainable=", _NORMALIZES, _ON_TF1, "a frozen batch normalization now ignores the batch"),
    (r"\.trainable=", "several compiles", _ALL, "Keras 3 does not remember what was trainable at each `compile`"),
    (r"class_weight=.*", "", _2_2, _ZERO_WEIGHTS),
    (
        r"validation_data=\[\]",
        r"\.fit_generator",
        (Release.TF1,),
        "`fit_generator` averaged validation arrays otherwise",
    ),
    (r"restore_best_weights=", "", _ON_TF1, "Keras 3 restores the best weights even if training was not stopped"),
    (r"mask_zero= | layers\.Masking", "", _ON_TF1, "Keras 3 averages over masked steps in another way"),
    (r"activity_regularizer= | layers\.ActivityRegularization", "", _ALL, "activity penalties are scaled otherwise"),
    (
        r"'(hard_sigmoid|cosine(_proximity)?|logcosh|kullback_leibler_divergence)'"
        r"| \w+\.hard_sigmoid | \.validation_data | sample_weight_mode= | add_weight\(name\)",
        "",
        _ALL,
        _DROPPED,
    ),
    (r"class:(?!layers\.Layer$)(layers|engine|models|Model)\b[\w.]*", "", _ON_TF1, _CUSTOM),
    (r"class:optimizers[\w.]*", "", _ALL, "Keras 3's optimizers have other methods to override"),
    (r"class:callbacks.*:on_(train_)?batch_end", "", _ON_TF1, "Keras 3 logs a running mean, not the batch's loss"),
    (r"\.to_json | models\.model_from_\w+", "", _ALL, "Keras 2 and Keras 3 cannot read each other's architectures"),
]
"""A sign in a program, one that must be there too, the releases concerned, and the reason to stay on Keras 2.

Signs are `path.below.keras`, `.attribute`, `.assigned=`, `keyword=`, `keyword=[]` for several values, `'text'`,
`class:base` and `class:base:method`."""

HAS_SUBCLASSES = (Release.KERAS_2_2, Release.TF1)
"""The releases whose ways tfgpu_keras.keras2 has."""

KEPT_BY_SUBCLASSES = [
    (r"sample_weight=.*", "", _2_2, _ZERO_WEIGHTS),
    (r"backend\.batch_dot", "", HAS_SUBCLASSES, "`batch_dot` has changed its meaning above three dimensions"),
    (r"(loss|outputs?)=\[\] | loss_weights=.*", r"\.compile", _ALL, "Keras 3 pairs outputs and metrics otherwise"),
    (r"'acc(uracy)?'", "wide binary loss", _ON_TF1, "Keras 3 picks the kind of accuracy by shapes, not by loss"),
    (r"'val_(mean|weighted)_\w+' | \.metrics_names", "", _ALL, _DROPPED),
    (r"class:layers\.Layer", "", _ON_TF1, _CUSTOM),
]
"""Rows like those of `UNKEPT`, for which tfgpu_keras.keras2 is enough."""

UNKEPT_BY_SUBCLASSES = [
    (
        r"applications\.(\w+\.)?[A-Z]\w+ | models\.(load|save|clone)_model | wrappers\..*",
        "",
        _ALL,
        "{} deals in Keras 3's own models and files, and this program needs Keras 2's",
    ),
    (
        r"metrics\.[A-Z]\w+ | save_freq= | save_format= | load_weights_on_restart= | cpu_relocation= | reshape="
        r"| reset_metrics= | stateful= | \.add_loss | \.add_metric | \.(non_)?trainable_weights= | \.loss(_weights)?=",
        "",
        _ALL,
        "Keras 3 has no way to keep what {} did",
    ),
    (
        r"by_name= | '(val_)?(activation|concatenate|conv\dd|dense|dropout|flatten|input|lambda|lstm|model)_\d+\w*'",
        "",
        _2_2,
        "Keras 2.2 counted the names of layers from one, and Keras 3 counts from none",
    ),
]
"""And those that concern only a program that needs it."""

_STARRED = {
    "tf.keras.layers": r"""
        Input | InputLayer | Layer | Dense | Activation | Flatten | Reshape | Permute | RepeatVector | Lambda | Masking
        | Embedding | (Spatial|Gaussian|Alpha)?Dropout(\dD)? | GaussianNoise | BatchNormalization | Bidirectional
        | (Separable|Depthwise)?Conv(olution|LSTM)?\dD(Transpose)? | (Global)?(Max|Average|Avg)Pool(ing)?\dD
        | (UpSampling|ZeroPadding|Cropping|LocallyConnected)\dD | (CuDNN)?(LSTM|GRU) | (Simple)?RNN | TimeDistributed
        | (Leaky|P|Thresholded)?ReLU | ELU | Softmax | [Aa]dd | [Ss]ubtract | [Mm]ultiply | [Aa]verage | [Mm]aximum
        | [Cc]oncatenate | [Dd]ot | merge | Merge
    """,
    "tf.keras.models": r"Model | Sequential | (load|save|clone)_model | model_from_(json|yaml|config)",
    "tf.keras.optimizers": r"SGD | RMSprop | Adagrad | Adadelta | Adam | Adamax | Nadam",
    "tf.keras.callbacks": r"""
        Callback | EarlyStopping | ModelCheckpoint | TensorBoard | ReduceLROnPlateau | LearningRateScheduler | CSVLogger
    """,
}


@cache
def _listing() -> dict[str, tuple[list[str], list[str]]]:
    rows = [f"{line}\t\t".split("\t") for line in (Path(__file__).parent / "keras.tsv").read_text("utf-8").splitlines()]
    return {row[0]: (row[1].split(), row[2].split()) for row in rows}


@cache
def dropped_members() -> dict[str, list[str]]:
    """The attributes of Keras 2's objects that Keras 3's lack, as scripts/list_keras2.py prints them."""
    rows = (line.split() for line in (Path(__file__).parent / "keras2.tsv").read_text("utf-8").splitlines())
    return {kind: members for kind, *members in rows}


def is_keras_module(name: str) -> bool:
    return name in _listing()


def keras_roots(name: str) -> tuple[str, ...]:
    """The packages through which Keras 3 offers a "tf.keras." name, or the object that it is an attribute of."""
    module, rest = "tf.keras", name.split(".")[2:]
    roots: tuple[str, ...] = ("keras", "tensorflow.keras")
    while rest and module in _listing():
        both, legacy = _listing()[module]
        if rest[0] not in both and not rest[0].startswith("__"):
            roots = ("tensorflow.keras",) if rest[0] in legacy else ()
        module = f"{module}.{rest.pop(0)}"
    return roots


def exported_by(module: str, name: str) -> bool:
    """Whether `from module import *` bound the name."""
    patterns = (pattern for prefix, pattern in _STARRED.items() if module.startswith(prefix))
    return bool(re.fullmatch(next(patterns, ""), name, re.VERBOSE))
