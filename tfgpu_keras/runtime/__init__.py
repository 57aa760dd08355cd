"""What migrated programs need from TF1 and TensorFlow 2 no longer has. Each name is loaded at first use."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from tfgpu_keras._internals import eager_arrays as _eager_arrays
from tfgpu_keras._internals import func_graphs as _func_graphs

if TYPE_CHECKING:
    from tfgpu_keras.runtime._calls import returns_numpy
    from tfgpu_keras.runtime._demand import deferred
    from tfgpu_keras.runtime._fields import using
    from tfgpu_keras.runtime._iterator import Iterator
    from tfgpu_keras.runtime._outputs import names_in, pick
    from tfgpu_keras.runtime._passes import feedable, forward_pass, with_default
    from tfgpu_keras.runtime._saved_graph import SavedGraph
    from tfgpu_keras.runtime._saver import Saver
    from tfgpu_keras.runtime._shared import once, shared
    from tfgpu_keras.runtime._supervisor import Supervisor
    from tfgpu_keras.runtime._traced_steps import traced_step
    from tfgpu_keras.runtime._values import SparseTensorValue, spec_of, to_numpy, unfed

__all__ = [
    "Iterator",
    "SavedGraph",
    "Saver",
    "SparseTensorValue",
    "Supervisor",
    "app",
    "arrays",
    "crf",
    "decoding",
    "deferred",
    "distributions",
    "exports",
    "feedable",
    "flags",
    "forward_pass",
    "hparams",
    "initializers",
    "input_data",
    "layers",
    "lookup",
    "losses",
    "metrics",
    "names_in",
    "once",
    "ops",
    "optimizers",
    "pick",
    "projector",
    "queues",
    "returns_numpy",
    "rnn",
    "schedules",
    "seq2seq",
    "shared",
    "slim",
    "spec_of",
    "summaries",
    "text",
    "to_numpy",
    "traced_step",
    "training",
    "unfed",
    "using",
    "warping",
    "weights",
    "with_default",
]

# Every other public name is a module.
_HOMES = {
    "Iterator": "_iterator",
    "SavedGraph": "_saved_graph",
    "Saver": "_saver",
    "SparseTensorValue": "_values",
    "Supervisor": "_supervisor",
    "deferred": "_demand",
    "feedable": "_passes",
    "forward_pass": "_passes",
    "names_in": "_outputs",
    "once": "_shared",
    "pick": "_outputs",
    "returns_numpy": "_calls",
    "shared": "_shared",
    "spec_of": "_values",
    "to_numpy": "_values",
    "traced_step": "_traced_steps",
    "unfed": "_values",
    "using": "_fields",
    "with_default": "_passes",
}

# Like TensorFlow's own code, this package never branches on a tensor: converting it would only cost time.
_func_graphs.exempt_from_autograph(__name__)
_eager_arrays.copy_on_conversion()


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
