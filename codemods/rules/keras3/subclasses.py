"""Give a program the models, layers and checkpoints of tfgpu_keras.keras2, where Keras 3's own would not do."""

import ast
import re
from collections.abc import Iterator

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Program, Site
from codemods.emit.code import Keyword, code
from codemods.emit.names import Names
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import outside_bases
from codemods.resolve.references import references
from codemods.resolve.syntax import literal
from codemods.resolve.usages import Usages, is_external
from codemods.rules.keras3.methods import is_model
from codemods.symbols import canonical, lookup
from codemods.symbols.keras_names import Release, dropped_members

SUBCLASSES = "tfgpu_keras.keras2"
_LAYER, _CHECKPOINT = "tf.keras.layers.Layer", "tf.keras.callbacks.ModelCheckpoint"
_MAKERS = re.compile(r"tf\.keras\.((models\.)?(Model|Sequential)|utils\.(\w+\.)?multi_gpu_model)")
_WEIGHTLESS = re.compile(
    r"""Activation | Add | Average | Concatenate | Dot | Dropout | ELU | Flatten | InputSpec | Layer | (Leaky)?ReLU
    | Multiply | Permute | RepeatVector | Reshape | Softmax | (Global)?(Max|Average)Pooling\dD
    | (Cropping|UpSampling|ZeroPadding)\dD | [a-z]\w+""",
    re.VERBOSE,
)
_MAKES_STATE = re.compile(r"tf\.keras\.backend\.(\w*variable|zeros|ones|eye|\w*update\w*)|tf\.(Variable|get_variable)")
_KERAS_OWN = {"compute_dtype", "dtype", "input", "losses", "metrics", "output", "path", "variables", "weights"}
"""Keras 3's layers do not let these be set."""


def use_subclasses(program: Program, names: dict[Module, Names], release: Release, notes: list[Note]) -> set[ast.AST]:
    """Returns the references that it has dealt with."""
    done: set[ast.AST] = set()
    for module, spelled in names.items():
        found = bindings(module)
        in_layers = {node for layer in _layers(module) for node in ast.walk(layer)}
        for node, name in references(module).items():
            if (
                name in (_CHECKPOINT, "tf.keras.backend.batch_dot")
                or (_MAKERS.fullmatch(name) and found.call_of(node))
                or (name == _LAYER and isinstance(found.parents[node], ast.ClassDef))
                or (name == "tf.keras.layers.Dropout" and node in in_layers)
            ):
                spelled.editor.replace(node, "{}.{}", spelled.member(*SUBCLASSES.split(".")), name.rpartition(".")[2])
                done.add(node)
        for call in found.calls:
            if getattr(call.func, "attr", "") == "compile" and not is_external(module, call.func):
                if len(call.args) > 4:
                    raise Refusal(Site(module, call), "too many arguments are passed by position", "Use keywords.")
                if release is Release.KERAS_2_2:
                    spelled.editor.items(call).added.append(Keyword("standalone", code("True")))
    text = "this file now holds the weights without the optimizer's state, for `load_weights` to read"
    notes += [Note.at(site, text) for site in whole_saves(program)]
    return done


def whole_saves(program: Program) -> list[Site]:
    """The calls that may write a model's layers beside its weights."""
    found = []
    for module in program.modules:
        for call in bindings(module).calls:
            if references(module).get(call.func) == _CHECKPOINT:
                only = [*call.args[4:5], *(word.value for word in call.keywords if word.arg == "save_weights_only")]
                found += [Site(module, call)] * (not only or literal(only[0]) is not True)
            elif getattr(call.func, "attr", "") == "save" and is_model(program, call, module):
                found.append(Site(module, call))
    return found


def unkept_layers(program: Program) -> Iterator[tuple[Site, str]]:
    """What a custom layer does, itself or through the functions that it calls, that Keras 3 would take otherwise."""
    usages = Usages(program)
    pending = [Site(module, layer) for module in program.modules for layer in _layers(module)]
    for code_site in pending:
        module = code_site.module
        for node in ast.walk(code_site.node):
            if reason := _unkept(module, node, is_own=isinstance(code_site.node, ast.ClassDef)):
                yield Site(module, node), reason
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                pending += [each for each in usages.definitions(Site(module, node.func)) if each not in pending]


def _layers(module: Module) -> list[ast.ClassDef]:
    classes = (node for node in bindings(module).parents if isinstance(node, ast.ClassDef))
    return [each for each in classes if _LAYER in map(canonical, outside_bases(Site(module, each)))]


def _unkept(module: Module, node: ast.AST, *, is_own: bool) -> str:
    outer, members = bindings(module).parents.get(node), dropped_members()
    match node:
        case ast.expr() if name := references(module).get(node):
            symbol, (package, _, last) = lookup(name), name.rpartition(".")
            is_layer = package == "tf.keras.layers" and not (_WEIGHTLESS.fullmatch(last) and is_own)
            if (
                is_layer
                or _MAKERS.fullmatch(name)
                or _MAKES_STATE.fullmatch(name)
                or (symbol and symbol.kind == "layer")
            ):
                return f"`{last}` makes state inside a custom layer, which Keras 3 tracks in another way"
        case ast.Name(id="training", ctx=ast.Load()) if getattr(outer, "arg", "") != "training":
            return "Keras 3 gives a layer's `training` other values"
        case ast.Attribute(attr=attr, value=ast.Name(id="self"), ctx=ast.Store()) if attr in _KERAS_OWN:
            return f"a Keras 3 layer has a `{attr}` of its own"
        case ast.Attribute(attr=attr, value=ast.Attribute(value=ast.Name(id="self"))) if attr in members["Variable"]:
            return f"Keras 3's weights have no `{attr}`"
        case ast.Attribute(attr=attr, value=ast.Name() as owner) if attr in members["tuple"] and "shape" in owner.id:
            return f"Keras 3 gives a layer its shapes as tuples, which have no `{attr}`"
        case ast.FunctionDef(name="__call__" | "get_output_shape_for" | "compute_mask" as method):
            return f"Keras 3 does not use a layer's `{method}` as Keras 2 did"
    return ""
