"""Migrate programs whose graphs only an Estimator runs.

A `model_fn` is already a function of its inputs, and tfgpu_keras.estimator traces it as it stands. So no code moves.
"""

from __future__ import annotations

import ast
from dataclasses import replace

from codemods.core.notes import Blockers, Kind, Refusal, Rewrite, about
from codemods.core.program import Module, Program, Site
from codemods.emit.arguments import Arguments
from codemods.emit.code import Keyword, code
from codemods.emit.names import Names, names_for, written
from codemods.lower import fallback
from codemods.lower.fallback.redirect import written_against
from codemods.lower.fallback.review import estimator_notes
from codemods.plan.two_modes import eager_only
from codemods.project.programs import reach
from codemods.resolve.bindings import bindings
from codemods.resolve.first_use import guess_first_use
from codemods.resolve.reached import reached
from codemods.resolve.references import imported, references
from codemods.resolve.syntax import is_none
from codemods.rules.gpu.options import rewrite_gpu_options
from codemods.rules.old_arrays import keep_old_meanings
from codemods.rules.renames import is_skipped, rewrite_symbols
from codemods.symbols import lookup
from codemods.symbols.estimator_names import (
    ESTIMATORS,
    GRAPH_PACKAGES,
    HEADS,
    REFUSED_KEYWORDS,
    STRATEGIES,
    WITH_ESTIMATORS,
)

_GRAPH_ONLY = (
    "initialized_value",
    "make_initializable_iterator",
    "output_shapes",
    "output_types",
    "is_initialized",
    "create_loss",
)
_EAGER_ONLY = ("optimizers.", "Saver", "summaries.", "Iterator", "estimator.")
_IN_BOTH_MODES = ("estimator.Optimizer", "estimator.CrossShardOptimizer")


@about(Kind.FEATURE)
def migrate(program: Program) -> Rewrite | None:
    """None if the program makes no Estimator. Raises Refusal."""
    if not any(map(_makes_estimator, program.modules)):
        return None
    for module in (module for module in program.modules if module.graph_lines):
        raise eager_only(Site.at(module, min(module.graph_lines)))
    entries = [entry for entry in program.entries if not any(map(_needs_graph_mode, reach([entry])))]
    entries = entries if any(map(_makes_estimator, reach(entries))) else program.entries
    native = Program(reach(entries), entries)
    if written_against(native) == 2:
        raise Refusal(Site.at(entries[0], 1), "this Estimator was written for TensorFlow 2, which has other defaults")
    names, blockers = names_for(native.modules), Blockers()
    starts = [Site(entry, entry.tree) for entry in entries if any(map(_makes_estimator, reach([entry])))]
    first_use = {start.module: guess_first_use(start, reach([start.module])) for start in starts}
    handled, notes = rewrite_gpu_options(native, names, first_use)
    for module, spelled in names.items():
        for node, name in references(module).items():
            with blockers.kept():
                if not is_skipped(module, node, handled) and _rewrite_name(Site(module, node), name, spelled):
                    handled.add(node)
    with blockers.kept():
        notes += rewrite_symbols(names, handled)
    for module, spelled in names.items():
        notes += estimator_notes(module)
        for each in bindings(module).parents:
            with blockers.kept():
                _rewrite_idiom(Site(module, each), spelled)
    blockers.require_none()
    keep_old_meanings(names)
    rest = _keep_on_fallback(program, names)
    return Rewrite(written(names) | rest.texts, notes + rest.notes, rest.on_fallback)


def _new_name(name: str) -> str:
    starts = (name.rsplit(".", depth)[0] for depth in range(2))
    return next((WITH_ESTIMATORS[each] + name[len(each) :] for each in starts if each in WITH_ESTIMATORS), "")


def _makes_estimator(module: Module) -> bool:
    return any(ESTIMATORS.fullmatch(_new_name(name)) for name in references(module).values())


def _needs_graph_mode(module: Module) -> bool:
    packages = (path.partition(".")[0] for path in imported(module).values())
    return any(map(GRAPH_PACKAGES.fullmatch, packages)) or "tf.test.TestCase" in references(module).values()


def _rewrite_name(site: Site, name: str, names: Names) -> bool:
    node, found, new, symbol = site.node, bindings(site.module), _new_name(name), lookup(name)
    call, parent = found.call_of(node), found.parents[node]
    if isinstance(parent, ast.ClassDef) and (new or (symbol and symbol.kind == "optimizer")):
        methods = {each.name for each in parent.body if isinstance(each, ast.FunctionDef)}
        if new != "estimator.Optimizer" or "apply_gradients" not in methods or "_create_slots" in methods:
            raise Refusal(site, f"this class extends the inner workings of `{name}`")
    if name in STRATEGIES and call and not call.args and {word.arg for word in call.keywords} <= {"num_gpus"}:
        count = [Keyword("count", word.value) for word in call.keywords]
        names.editor.replace(call, "{}.device_strategy({})", names.module("tfgpu_keras"), count)
        return True
    if name in HEADS and call:
        _head_arguments(Site(site.module, call), Arguments(call, HEADS[name].split()), name, names)
        new = "estimator.Head"
    if name == "tf.placeholder" and _serves(site):
        new = "estimator.serving_input"
    if not new and symbol and symbol.kind == "structural":
        raise Refusal(site, f"`{name}` builds or runs a graph beside the Estimator's", "Move this into the model_fn.")
    if not new:
        return False
    if new == "estimator.Scaffold" and call and (call.args or any(word.arg != "saver" for word in call.keywords)):
        raise Refusal(site, "this Scaffold sets up a session", "Load weights with tf.train.init_from_checkpoint.")
    first, dot, rest = new.partition(".")
    home = names.tf if first == "tf" else names.member("tfgpu_keras", first) if first == "estimator" else None
    names.editor.replace(node, "{}", home + dot + rest if home else names.runtime(new))
    return True


def _head_arguments(site: Site, arguments: Arguments, name: str, names: Names) -> None:
    for item in arguments.items:
        item.keyword = item.parameter
        if item.parameter not in HEADS[name].replace("thresholds", "").split():
            item.dropped = True
            if not is_none(item.value):
                raise Refusal(site, f"a native head does not take `{item.parameter or ast.unparse(item.value)}`")
    if "n_classes" not in HEADS[name] and "binary" in name:
        arguments.add("n_classes", code("2"))
    if ".contrib." in name and not arguments.get("loss_reduction"):
        arguments.add("loss_reduction", code("{}", names.runtime("losses.Reduction.SUM_OVER_BATCH_SIZE")))
    arguments.apply(names.editor)


def _serves(site: Site) -> bool:
    """Whether the function that it is in makes the inputs of an exported model."""
    found = bindings(site.module)
    near = (name for node, name in references(site.module).items() if found.body_of(node) is found.body_of(site.node))
    return any(name.endswith(("ServingInputReceiver", "raw_serving_input_receiver_fn")) for name in near)


def _rewrite_idiom(site: Site, names: Names) -> None:
    node, editor, found, symbols = site.node, names.editor, bindings(site.module), references(site.module)
    match node:
        case ast.Call(func=ast.Attribute(attr="make_one_shot_iterator", value=dataset), args=[]):
            editor.replace(node, "{}({})", names.runtime("Iterator"), dataset)
        case ast.Attribute(attr="name", value=ast.Attribute(attr="op", value=owner)) if symbols:
            editor.replace(node, "{}({})", names.runtime("weights.name_of"), owner)
        case ast.Attribute(attr="value", value=ast.Name() | ast.Subscript(), ctx=ast.Load()):
            if symbols and not editor.is_replaced(node) and not found.call_of(node) and not _is_listed(site):
                raise Refusal(site, "this may be a dimension, which has no `.value` in TF2", "Write int(dimension).")
        case ast.Attribute(attr=attr, ctx=ast.Load()) if attr in _GRAPH_ONLY and node not in symbols:
            raise Refusal(site, f"`.{attr}` belongs to a TF1 graph")
        case ast.AugAssign(target=ast.Name() as target):
            values = (getattr(found.assigned(binder), "func", None) for binder in found.binders(target))
            if any(symbols.get(value) in ("tf.Variable", "tf.get_variable") for value in values if value):
                raise Refusal(site, "this operator cannot be applied to a TF2 variable", "Write `x = x + y`.")
        case ast.Name(id="eval" | "exec") if symbols and not found.binders(node):
            raise Refusal(site, "this runs text, which may name TF1's symbols")
        case ast.keyword(arg=word) if word in REFUSED_KEYWORDS:
            callee = found.parents[node].func  # type: ignore[attr-defined]
            if _new_name(symbols.get(callee, "")) or getattr(callee, "attr", "") in ("train", "export_saved_model"):
                raise Refusal(site, f"a native Estimator has no `{word}`")
        case ast.Name(id=word) | ast.Attribute(attr=word) if word in ("import_module", "__import__", "load_source"):
            raise Refusal(site, "this loads code by a computed name, which may be no part of this rewrite")
        case ast.Constant(value="TF_CONFIG"):
            raise Refusal(site, "this program may train on a cluster, and a native Estimator uses one machine")
        case ast.alias() if GRAPH_PACKAGES.fullmatch(package := imported(site.module).get(node, "").split(".")[0]):
            raise Refusal(site, f"the package {package} may make variables that a native Estimator would not train")


def _is_listed(site: Site) -> bool:
    """Whether it is used as a protocol buffer's list, which a dimension's value cannot be."""
    parent = bindings(site.module).parents[site.node]
    return site.node is getattr(
        parent, "iter", parent.value if isinstance(parent, ast.Attribute | ast.Subscript) else None
    )


def _keep_on_fallback(program: Program, names: dict[Module, Names]) -> Rewrite:
    """Tests, and scripts that use a graph's library, keep their graph mode. What they share must work there too."""
    if not (staying := [entry for entry in program.entries if entry not in names]):
        return Rewrite({})
    for entry in staying:
        for node, module in reached(entry).nodes.items():
            name = references(module).get(node, "")  # type: ignore[call-overload]
            new = _new_name(name) or getattr(lookup(name), "runtime", "")
            is_dimension = (
                getattr(node, "attr", "") == "value" and module in names and names[module].editor.is_replaced(node)
            )
            if module in names and (is_dimension or (new.startswith(_EAGER_ONLY) and new not in _IN_BOTH_MODES)):
                raise Refusal(Site(module, node), f"{entry.path.name} needs graph mode, and runs this line too")
    rewrite = fallback.migrate(Program([module for module in program.modules if module not in names], staying))
    return replace(rewrite, on_fallback=[module.path for module in program.modules if module not in names])
