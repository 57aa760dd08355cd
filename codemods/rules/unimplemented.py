"""Arguments that the runtime's stand-ins do not take. Neither native code nor the fallback can run with them."""

import ast
import re
from collections.abc import Iterator

from codemods.core.program import Module
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references

_NOT_IMPLEMENTED = {
    r"batch_norm|BatchNorm|arg_scope": ("renorm", "virtual_batch_size", "adjustment", "batch_weights"),
    r"LSTMCell": ("num_unit_shards", "num_proj_shards"),
    r"CoupledInputForgetGateLSTMCell": ("layer_norm", "norm_gain", "norm_shift"),
    r"LSTMBlockCell": ("cell_clip",),
    r"BeamSearchDecoder": ("coverage_penalty_weight",),
    r"KMeans": ("mini_batch_steps_per_iteration",),
    r"convert_collection_to_dict": ("clear_collection",),
    r"\._linear": ("bias_start", "scope"),
    r"HParams": ("hparam_def", "model_structure"),
}


def unimplemented(module: Module) -> Iterator[tuple[ast.keyword, str, str]]:
    for node, name in references(module).items():
        call = bindings(module).call_of(node)
        refused = [word for pattern, words in _NOT_IMPLEMENTED.items() if re.search(pattern, name) for word in words]
        for keyword in call.keywords if call else ():
            off = (None, 1) if keyword.arg == "mini_batch_steps_per_iteration" else (None, False)
            if keyword.arg in refused and not (isinstance(keyword.value, ast.Constant) and keyword.value.value in off):
                reason = f"the stand-in for `{name}` does not implement `{keyword.arg}`"
                yield keyword, reason, "Do without that argument, and migrate again."
