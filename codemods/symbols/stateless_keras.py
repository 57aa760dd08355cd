"""The parts of Keras that hold no variables, and so mean the same in a graph that a session runs."""

from codemods.symbols.listing import pairs

FUNCTIONS = frozenset(
    [
        *(
            f"backend.{name}"
            for name in str.split("""abs any all argmax argmin batch_flatten cast clip concatenate cos cumsum dot elu
                equal exp expand_dims flatten gather greater greater_equal l2_normalize less less_equal log max maximum
                mean min minimum not_equal one_hot ones_like permute_dimensions pow prod relu repeat repeat_elements
                reshape reverse round shape sigmoid sign sin softmax softplus sqrt square squeeze stack std
                stop_gradient sum tanh tile transpose var zeros_like""")
        ),
        *(f"activations.{name}" for name in str.split("elu linear selu sigmoid softplus softsign tanh")),
    ]
)
CONSTANTS = frozenset(["backend.epsilon", "backend.floatx", "backend.image_data_format"])

INITIALIZERS = {
    **{
        f"{family}_{kind}": f"{family}_{kind}" for family in ("glorot", "he", "lecun") for kind in ("normal", "uniform")
    },
    **{
        name: name.lower()
        for word in ("constant", "identity", "ones", "orthogonal", "zeros")
        for name in (word, word.title())
    },
    **pairs("""VarianceScaling>variance_scaling RandomNormal>random_normal random_normal>random_normal
        normal>random_normal RandomUniform>random_uniform random_uniform>random_uniform uniform>random_uniform
        TruncatedNormal>truncated_normal truncated_normal>truncated_normal"""),
}
"""Each with its name in the runtime's `initializers`."""

NARROWER = {
    "random_normal": ("mean", "stddev=0.05"),
    "truncated_normal": ("mean", "stddev=0.05"),
    "random_uniform": ("minval=-0.05", "maxval=0.05"),
}
"""The first parameters of those whose defaults are not TensorFlow's."""

REGULARIZERS = frozenset(["regularizers.l1", "regularizers.l2"])
