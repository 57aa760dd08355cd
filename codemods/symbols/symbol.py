"""One symbol's facts, joined from the tables."""

import re
from dataclasses import dataclass, field, replace
from functools import cache

from codemods.symbols import stateless_keras
from codemods.symbols.changed_arguments import ARGUMENTS, EXPRESSIONS, TEMPLATES
from codemods.symbols.keras_names import is_keras_module
from codemods.symbols.kinds import KINDS, UNSUPPORTED
from codemods.symbols.listing import Row, in_tf2, is_internal_module, tf1_row, tf2_row
from codemods.symbols.runtime_names import RUNTIME, WHEN_NEEDED

_HOMES = ("tf.math.", "tf.linalg.", "tf.io.", "tf.signal.")


@dataclass(frozen=True)
class Symbol:
    name: str
    kind: str
    params: tuple[str, ...] = ()
    """TF1's parameters that can be passed by position, in order."""
    defaults: dict[str, str | None] = field(default_factory=dict, compare=False)
    """Every TF1 parameter, with the repr of its default if it has one."""
    reason: str = ""
    """Why an unsupported symbol is so: a whole clause that names it."""
    advice: str = ""
    tf2: tuple[str, ...] = ()
    """Its names in TensorFlow 2, the best first."""
    changes: tuple[str, ...] = ()
    """How its arguments changed, in the words of `ARGUMENTS`."""
    runtime: str = ""
    """Its name in tfgpu_keras.runtime."""
    template: str = ""
    expression: str = ""


@cache
def lookup(name: str) -> Symbol | None:
    """The symbol with this canonical name; None if TensorFlow 1.15 had none that we know of."""
    row, short = tf1_row(name), name.removeprefix("tf.")
    if name == "tf" or is_keras_module(name) or (row.sort == "module" if row else is_internal_module(name)):
        return Symbol(name, "module")
    if name.startswith("tf.keras."):
        return _of_keras(name, short.removeprefix("keras."))
    for pattern, (reason, advice) in UNSUPPORTED.items():
        if re.fullmatch(pattern, short, re.VERBOSE) and short not in ARGUMENTS and short not in RUNTIME:
            return Symbol(name, "unsupported", reason=f"`{name}` {reason}", advice=advice)
    if row is None:
        return None
    starred = [key for key in row.defaults if key.startswith("*")]
    params = tuple(row.defaults)[: list(row.defaults).index(starred[0]) if starred else None]
    symbol = Symbol(name, _kind(short, row.sort), params, row.defaults)
    if symbol.kind == "structural":
        return symbol
    if short in RUNTIME or short.startswith("flags."):
        return replace(symbol, runtime=RUNTIME.get(short, short))
    if short in TEMPLATES or short in EXPRESSIONS:
        return replace(symbol, template=TEMPLATES.get(short, ""), expression=EXPRESSIONS.get(short, ""))
    if short.startswith("python.client."):
        return replace(symbol, tf2=(name,))
    if short in ("ConfigProto", "GPUOptions"):
        return symbol
    return _in_tf2(replace(symbol, runtime=WHEN_NEEDED.get(short, "")), row)


def _of_keras(name: str, path: str) -> Symbol:
    home, _, last = path.rpartition(".")
    if home == "initializers" and (ours := stateless_keras.INITIALIZERS.get(last)):
        words = stateless_keras.NARROWER.get(ours, ())
        params, changes = tuple(word.partition("=")[0] for word in words), tuple(word for word in words if "=" in word)
        return Symbol(name, "host", params, changes=changes, runtime=f"initializers.{ours}")
    if path in stateless_keras.REGULARIZERS:
        return Symbol(name, "host", ("l",), {"l": "0.01"}, template=f"{name}({{l}})")
    kind = "op" if path in stateless_keras.FUNCTIONS else "value" if path in stateless_keras.CONSTANTS else ""
    return Symbol(name, kind or _kind(f"keras.{path}", "class"), tf2=(name,))


def _kind(short: str, sort: str) -> str:
    if sort == "value":
        return "value"
    found = (kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, short, re.VERBOSE))
    return next(found, "value" if sort == "class" else "op")


def _in_tf2(symbol: Symbol, row: Row) -> Symbol:
    entry = ARGUMENTS.get(symbol.name.removeprefix("tf."))
    words = (entry or "").split()
    names = [word for word in words if word.startswith("tf.")] or list(filter(in_tf2, row.names))
    names.sort(key=lambda name: (name.count("."), not name.startswith(_HOMES)))
    if new := names and tf2_row(names[0]):
        if entry is not None or (new.sort != "fork" and _extends(new, row)):
            return replace(symbol, tf2=tuple(names), changes=tuple(w for w in words if not w.startswith("tf.")))
        reason = f"`{symbol.name}` takes other arguments or means something else in TensorFlow 2"
        return replace(symbol, kind="unsupported", reason=reason, advice=f"See the documentation of {names[0]}.")
    gone = "tf.contrib, which TensorFlow 2 removed" if ".contrib." in symbol.name else "TF1 alone"
    return replace(symbol, kind="unsupported", reason=f"`{symbol.name}` is part of {gone}, and has no rewrite")


def _extends(new: Row, old: Row) -> bool:
    """Whether every TF1 call binds the same way in TF2, defaults included."""
    shared = len(old.defaults)
    added = list(new.defaults.items())[shared:]
    optional = all(default is not None or key.startswith("*") for key, default in added)
    return optional and list(new.defaults.items())[:shared] == list(old.defaults.items())
