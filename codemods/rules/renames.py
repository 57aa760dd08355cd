"""Rewrite each use of a TF1 symbol that needs no knowledge of the graph around it."""

import ast
import re
from collections.abc import Collection

from codemods.core.notes import Blockers, Kind, Note, Refusal, about
from codemods.core.program import Module, Program, Site
from codemods.emit.names import Names
from codemods.resolve.bindings import bindings
from codemods.resolve.references import imported, references, spellings, written_for_tf2
from codemods.resolve.syntax import literal
from codemods.rules.dimensions import rewrite_dimensions
from codemods.rules.meanings import RULES, note_randomness, require_traced
from codemods.rules.numpy_scipy import rewrite_libraries
from codemods.rules.unimplemented import unimplemented
from codemods.rules.uses import Context, Use
from codemods.symbols import in_tf2, lookup

_ONE_ARGUMENT = ("activation", "activation_fn", "prediction_fn")
"""Parameters of TensorFlow's layers whose function is called with one argument."""


@about(Kind.FEATURE)
def rewrite_symbols(
    names: dict[Module, Names],
    skip: Collection[ast.AST],
    *,
    constant: Collection[ast.AST] = (),
    floats: Collection[ast.AST] = (),
) -> list[Note]:
    """Rewrite every reference that is not structural. Raises Refusal.

    Args:
        skip: References to leave alone, or their calls, or statements that hold them.
        constant: Expressions known to carry no gradient.
        floats: Expressions known to be floating-point tensors.
    """
    context = Context(list(names), constant, floats, has_graph=True)
    plain_is_tf2 = written_for_tf2(Program(list(names), []))
    blockers = Blockers()
    for module, spelled in names.items():
        blockers += [Note.at(Site(module, node), reason, advice) for node, reason, advice in unimplemented(module)]
        for node in references(module):
            if not is_skipped(module, node, skip):
                with blockers.kept():
                    rewrite_reference(node, spelled, context, plain_is_tf2=plain_is_tf2)
        with blockers.kept():
            rewrite_dimensions(spelled)
            context.notes += rewrite_libraries(spelled)
    blockers.require_none()
    return context.notes


def _is_in_an_annotation(site: Site) -> bool:
    chain = bindings(site.module).ancestors(site.node)
    return any(getattr(outer, field, None) in chain for outer in chain for field in ("annotation", "returns"))


def is_skipped(module: Module, node: ast.expr, skip: Collection[ast.AST]) -> bool:
    found = bindings(module)
    if node in skip or found.call_of(node) in skip:
        return True
    return bool(skip) and any(isinstance(outer, ast.stmt) and outer in skip for outer in found.ancestors(node))


def rewrite_reference(node: ast.expr, names: Names, context: Context, *, plain_is_tf2: bool = False) -> None:
    module = names.editor.module
    name, site = references(module)[node], Site(module, node)
    symbol = lookup(name)
    if symbol is None:
        where = "tf.contrib, and has no rewrite" if name.startswith("tf.contrib") else "no public TF 1.15 API"
        raise Refusal(site, f"`{name}` is part of {where}")
    if symbol.kind in ("structural", "unsupported") and _is_in_an_annotation(site):
        names.editor.replace(node, "{}", names.tf + name[2:] if in_tf2(name) else "object")
        return
    if symbol.kind == "structural":
        return
    if symbol.kind == "unsupported":
        raise Refusal(site, symbol.reason, symbol.advice)
    if symbol.kind == "keras":
        advice = "Train the Keras model with `fit`, or build these layers with tf.layers."
        raise Refusal(site, f"`{name}` mixes Keras into a graph that a session runs", advice)
    if symbol.kind == "module":
        parent = bindings(module).parents[node]
        if not (isinstance(parent, ast.Assign) and parent.targets[0] in imported(module)):
            reason = f"`{name}` is used as an object, so the symbols reached through it are unknown"
            raise Refusal(site, reason, "Name each symbol in full.")
        return
    use = Use(node, symbol, names, context)
    note_randomness(use)
    require_traced(use)
    if plain_is_tf2 and ".compat.v1" not in spellings(module)[node] and not name.startswith("tf.keras"):
        _keep_tf2(use)
    elif symbol.template:
        _from_template(use)
    elif symbol.expression:
        use.editor.replace(node, "{}", use.expand(symbol.expression))
    elif symbol.tf2:
        _to_tf2(use)
    elif symbol.runtime:
        use.to_runtime()
    else:
        advice = "Build the ConfigProto where the session is made, and use it for nothing else."
        raise use.refusal(f"`{name}` is used for more than setting up a session", advice)


def _keep_tf2(use: Use) -> None:
    if use.symbol.name.startswith(("tf.summary", "tf.losses", "tf.metrics", "tf.initializers")):
        raise use.refusal(f"TensorFlow 2's `{use.symbol.name}` is used in a TF1 graph")
    if use.symbol.name in RULES or use.symbol.runtime:
        use.note(f"`{ast.unparse(use.node)}` is taken in its TF2 sense, as this program was written for TF2")


def _to_tf2(use: Use) -> None:
    rule = RULES.get(use.symbol.name)
    if use.arguments and not use.arguments.is_open:
        (rule or Use.to_tf2)(use)
    elif use.symbol.kind == "value" and not use.arguments:
        use.rename()
    elif _keeps_its_callers(use) and not (use.symbol.runtime and rule):
        use.to_tf2()
    elif use.symbol.name in ("tf.zeros_initializer", "tf.ones_initializer") and not use.arguments:
        use.rename()
    elif use.symbol.runtime:
        use.to_runtime()
    else:
        how = "is called with * or **" if use.arguments else "is passed on without being called"
        advice = "Call it with its arguments written out, in a lambda if need be."
        raise use.refusal(f"`{use.symbol.name}` {how}, and its arguments changed in TensorFlow 2", advice)


def _keeps_its_callers(use: Use) -> bool:
    """Whether calls that we cannot see mean the same to the TF2 function, or else raise."""
    old, new = use.symbol.defaults, use.new_params
    if list(old.items()) == list(new.items())[: len(old)] and not use.symbol.changes:
        return True
    if any("=" in word for word in use.symbol.changes) or use.symbol.name in RULES:
        return use.symbol.name in ("tf.constant", "tf.device", "tf.case")
    pairs = list(zip([use.renames.get(name, name) for name in old], new, strict=False))
    moved = next((after for before, after in pairs if before != after), None)
    if moved == next(iter(new), ""):
        return next(iter(old)) == "_sentinel" or not old
    parent = use.bindings.parents[use.node]
    is_given_to_layer = isinstance(parent, ast.keyword) and parent.arg in _ONE_ARGUMENT
    if is_given_to_layer and getattr(use.bindings.parents[parent], "func", None) in references(use.editor.module):
        return True
    by_position = not use.arguments or any(isinstance(argument, ast.Starred) for argument in use.arguments.call.args)
    if by_position and moved and new[moved] in (None, "True", "False"):
        return False  # it would take whatever stood in that place
    return not any(name in use.context.passed_keywords for name in old if name not in new)


def _from_template(use: Use) -> None:
    template, arguments = use.symbol.template, use.arguments
    if arguments is None:
        required = [name for name, default in use.symbol.defaults.items() if default is None]
        if use.names.tf in required:
            raise use.refusal(f"`{use.symbol.name}` is passed on without being called")
        use.editor.replace(use.node, "lambda {}: {}" if required else "lambda{}: {}", required, use.expand(template))
        return
    if arguments is None or arguments.is_open:
        raise use.refusal(f"`{use.symbol.name}` is called with arguments that cannot be seen", "Write them out.")
    for item in arguments.items:
        harmless = (item.parameter, literal(item.value)) == ("validate_shape", True)
        if not re.search(rf"\{{{item.parameter}=?\}}", template) and not harmless and not use.is_default(item):
            raise use.refusal(f"the `{item.parameter}` argument of `{use.symbol.name}` has no counterpart in TF2")
    use.replace_call("{}", use.expand(template))
