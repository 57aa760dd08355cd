"""What Keras 3 would reject or compute otherwise, and no rewrite keeps. Such a program stays on Keras 2."""

import ast
import re
from collections.abc import Iterator

from codemods.core.program import Module, Program, Site
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import is_reached, outside_bases
from codemods.resolve.references import references
from codemods.resolve.usages import is_external
from codemods.rules.keras3.methods import layer_widths
from codemods.symbols import canonical
from codemods.symbols.keras_names import KEPT_BY_SUBCLASSES, UNKEPT, UNKEPT_BY_SUBCLASSES, Release, dropped_members

_REWRITTEN = ("evaluate_generator", "fit_generator", "predict_generator")


def unkept(program: Program, release: Release, *, subclassed: bool) -> Iterator[tuple[Site, str]]:
    """The first place for each reason."""
    signs: dict[str, Site] = {}
    for module in program.modules:
        for node in bindings(module).parents:
            for sign in _signs(module, node):
                if sign not in signs and is_reached(program.entries, node):
                    signs[sign] = Site(module, node)
    facts = [*signs, *["wide binary loss"] * ("'binary_crossentropy'" in signs and 1 not in layer_widths(program))]
    compiles = sum(
        getattr(call.func, "attr", "") == "compile" and not is_external(m, call.func)
        for m in program.modules
        for call in bindings(m).calls
    )
    facts += ["several compiles"] * (compiles > 1)
    for pattern, also, releases, reason in UNKEPT + (UNKEPT_BY_SUBCLASSES if subclassed else KEPT_BY_SUBCLASSES):
        if release in releases and any(re.fullmatch(also or ".*", fact) for fact in facts):
            yield from [
                (signs[sign], reason.format(f"`{sign}`")) for sign in signs if re.fullmatch(pattern, sign, re.VERBOSE)
            ][:1]
    own = {sign[1:-1] for sign in signs if sign.endswith("=")}.union(
        *(bindings(m).bound_names for m in program.modules)
    )
    gone = {name for kind in ("models", "layers") for name in dropped_members()[kind] if "_" in name}
    for name in sorted({*gone, "get_gradients", "get_updates", "metrics_tensors", "updates"} - own - {*_REWRITTEN}):
        if site := signs.get(f".{name}"):
            yield site, f"Keras 3's models, layers and optimizers have no `{name}`"


def _signs(module: Module, node: ast.AST) -> Iterator[str]:
    """A node in the notation of `UNKEPT`."""
    match node:
        case ast.expr() if node in references(module):
            yield references(module)[node].removeprefix("tf.keras.")
        case ast.Attribute(attr=name, ctx=context) if not is_external(module, node):
            yield f".{name}" + "=" * isinstance(context, ast.Store)
        case ast.keyword(arg=name, value=value) if not (isinstance(value, ast.Constant) and not value.value):
            yield f"{name}=" + "[]" * (len(getattr(value, "elts", getattr(value, "keys", ()))) > 1)
        case ast.Constant(value=str(text)):
            yield f"'{text}'"
        case ast.Call(func=ast.Attribute(attr="add_weight"), args=[_, *_]):
            yield "add_weight(name)"
        case ast.ClassDef(body=body):
            for base in (canonical(path) or "" for path in outside_bases(Site(module, node))):
                methods = (f":{each.name}" for each in body if isinstance(each, ast.FunctionDef))
                yield from (f"class:{base.removeprefix('tf.keras.')}{method}" for method in ("", *methods))
