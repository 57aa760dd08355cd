"""File names and generators that Keras 3 rejects, and that no rewrite can change safely."""

import ast
import re
from collections.abc import Iterator

from codemods.core.program import Module, Program, Site
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import origins
from codemods.resolve.references import references, spellings
from codemods.resolve.syntax import literal
from codemods.resolve.usages import Usages
from codemods.rules.keras3.methods import is_model

_WEIGHTS, _HDF5 = (".weights.h5",), (".h5", ".hdf5")
_TAKE_BATCHES = {f"{verb}{old}" for verb in ("fit", "evaluate", "predict") for old in ("", "_generator")}
_MAKE_ARRAYS = str.split("array asarray concatenate empty expand_dims ones reshape stack vstack zeros")


def rejected(program: Program, *, certain: bool) -> Iterator[tuple[Site, str]]:
    """If the program is `certain` to be Keras 2's, a doubt counts too, and so does a file that others may read."""
    usages = Usages(program)
    for module, call in [(m, call) for m in program.modules for call in bindings(m).calls]:
        method = getattr(call.func, "attr", "")
        if (endings := _endings(program, module, call, () if certain else _HDF5)) and (
            given := _arguments(call, "filepath")
        ):
            verdicts = {_ends_in(tail, endings) for tail in _tails(usages, Site(module, given[0]))}
            if verdicts == {False} or (certain and verdicts != {True}):
                yield Site(module, call), f"this file is in Keras 2's format; Keras 3's ends in {endings[0]}"
        elif method in _TAKE_BATCHES and ("_" in method or is_model(program, call, module)):
            given = _arguments(call, "x", "generator", "validation_data")
            for source in (value for node in given for value in usages.values(Site(module, node))):
                if getattr(getattr(source.node, "func", None), "id", "") in ("iter", "map", "zip"):
                    yield source, "Keras 3 takes batches from a generator, but from no other iterator"
                batches = [*usages.yields(source), *(_items(source) if certain else ())]
                for batch in [batch for batch in batches if _is_no_tuple(usages, batch, certain)][:1]:
                    yield batch, "Keras 3 takes batches as tuples that hold no lists: `(x,)`, `(x, y)`, `((x1, x2), y)`"


def in_other_formats(program: Program) -> Iterator[tuple[Site, str]]:
    """The files for which TensorFlow 1.15 may have chosen a format of its own, by their names."""
    usages = Usages(program)
    for module, call in [(m, call) for m in program.modules for call in bindings(m).calls]:
        if _endings(program, module, call, ()) and (given := _arguments(call, "filepath")):
            if not all(_ends_in(tail, (*_HDF5, ".keras")) for tail in _tails(usages, Site(module, given[0]))):
                yield Site(module, call), "this file may be a TensorFlow checkpoint, which Keras 3 does not know"


def _endings(program: Program, module: Module, call: ast.Call, older: tuple[str, ...]) -> tuple[str, ...]:
    """Those that a call accepts, if it takes a model's file."""
    name, whole = references(module).get(call.func, ""), (".keras", *older)
    if name == "tf.keras.callbacks.ModelCheckpoint":
        only = [*call.args[4:5], *(word.value for word in call.keywords if word.arg == "save_weights_only")]
        return _WEIGHTS if only and literal(bindings(module).only_value(only[0])) else whole[:2]
    if name == "tf.keras.models.load_model":
        return whole
    by_method = {"save": whole, "save_weights": _WEIGHTS, "load_weights": (".keras", ".weights.json", *_HDF5)}
    endings = by_method.get(getattr(call.func, "attr", ""), ())
    return endings if endings and is_model(program, call, module) else ()


def _items(source: Site) -> Iterator[Site]:
    """The batches of an instance of the program's own Sequence."""
    for kind in origins(source.module, getattr(source.node, "func", source.node)):
        for method in (each for each in ast.walk(kind.node) if getattr(each, "name", "") == "__getitem__"):
            yield from (Site(kind.module, n.value) for n in ast.walk(method) if isinstance(n, ast.Return) and n.value)


def _arguments(call: ast.Call, *keywords: str) -> list[ast.expr]:
    return [*call.args[:1], *(word.value for word in call.keywords if word.arg in keywords)]


def _ends_in(tail: str, endings: tuple[str, ...]) -> bool | None:
    return True if tail.endswith(endings) else None if any(ending.endswith(tail) for ending in endings) else False


def _tails(usages: Usages, site: Site, depth: int = 0) -> Iterator[str]:
    """What a text may end with, as far as it is known. A NUL stands for the start of a file's name."""
    for value in usages.values(site) if depth < 6 else [site]:
        match value.node:
            case ast.Constant(value=str(text)):
                yield text if depth else f"\0{text}"
            case _ if depth >= 6:
                yield ""
            case ast.JoinedStr(values=[*_, last]) | ast.BinOp(op=ast.Add(), right=last):
                yield from _tails(usages, Site(value.module, last), depth + 1)
            case ast.BinOp(op=ast.Mod(), left=template):
                tails = _tails(usages, Site(value.module, template), depth + 1)
                yield from (re.sub(r"%[-+.\d]*[dfi]", "0", tail).rpartition("%s")[2] for tail in tails)
            case ast.Call(func=ast.Attribute(attr="format", value=template)):
                yield from (tail.rpartition("}")[2] for tail in _tails(usages, Site(value.module, template), depth + 1))
            case ast.Call(func=func, args=[*_, last]) if spellings(value.module).get(func) == "os.path.join":
                yield from _tails(usages, Site(value.module, last), depth + 1)
            case _:
                yield ""


def _is_no_tuple(usages: Usages, batch: Site, in_doubt: bool) -> bool:
    """Whether a batch is plainly a list or an array, or a tuple that holds a list of arrays."""

    def is_wrong(site: Site) -> bool:
        node = site.node
        if isinstance(node, ast.Tuple):
            items = (value.node for item in node.elts for value in usages.values(Site(site.module, item)))
            return any(isinstance(item, ast.ListComp) or (isinstance(item, ast.List) and item.elts) for item in items)
        path = spellings(site.module).get(node.func, "") if isinstance(node, ast.Call) else ""
        is_array = path.startswith("numpy.") and path.rpartition(".")[2] in _MAKE_ARRAYS
        return is_array or isinstance(node, ast.List | ast.ListComp | ast.Dict | ast.BinOp)

    return (any if in_doubt else all)(map(is_wrong, usages.values(batch)))
