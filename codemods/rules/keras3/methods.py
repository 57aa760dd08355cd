"""Methods of models and optimizers, backend calls and log keys that Keras 3 dropped."""

import ast
import re
from collections.abc import Iterator

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Program, Site
from codemods.emit.arguments import Arguments
from codemods.emit.code import Code, Literal, code
from codemods.emit.editor import Editor
from codemods.emit.names import Names
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import origins, outside_bases
from codemods.resolve.references import references, spellings
from codemods.resolve.syntax import literal
from codemods.resolve.usages import Usages, calls_to, is_external, is_receiver
from codemods.rules.keras3.keywords import change_keywords
from codemods.symbols import canonical

_QUEUE = ("max_queue_size", "workers", "use_multiprocessing")
_GENERATORS = {
    "fit_generator": str.split("generator steps_per_epoch epochs verbose callbacks validation_data validation_steps"),
    "evaluate_generator": ["generator", "steps"],
    "predict_generator": ["generator", "steps"],
}
_KEYWORDS = [
    *(f"-{name}" for name in (*_QUEUE, "max_q_size", "nb_worker", "pickle_safe")),
    "nb_epoch>epochs",
    "generator>x",
]
_MAKES_MODEL = r"tf\.keras\.(models\.\w+|Model|Sequential|applications\.(\w+\.)?[A-Z]\w+)"
_ORDERINGS = {"tf": "channels_last", "th": "channels_first"}


def rewrite_methods(program: Program, names: Names, notes: list[Note]) -> set[ast.AST]:
    """Returns the references that it has dealt with."""
    editor, module = names.editor, names.editor.module
    found, done = bindings(module), set()
    own = {n.name for m in program.modules for n in bindings(m).scope_of if isinstance(n, ast.FunctionDef)}
    for call in found.calls:
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        if name := references(module).get(call.func):
            done |= _backend(names, call, name.removeprefix("tf.keras.backend."))
        elif method in _GENERATORS and (method not in own or is_model(program, call, module)):
            _fit(names, call, _GENERATORS[method], notes)
            editor.rename(call.func, method.removesuffix("_generator"))
        elif method in ("fit", "evaluate", "predict") and call.keywords and is_model(program, call, module):
            _fit(names, call, [], notes)
        elif method == "predict_proba" and is_model(program, call, module):
            editor.rename(call.func, "predict")
        elif method == "predict_classes" and (method not in own or is_model(program, call, module)):
            editor.rename(call.func, "predict")
            editor.replace(call, "{}", _classes(program, Site(module, call)))
        elif method == "_make_predict_function" and isinstance(statement := found.parents[call], ast.Expr):
            editor.remove(statement)
        elif method == "compile":
            _accuracy_key(program, editor, call)
        elif method == "next" and not call.args and _is_flow(program, Site(module, call.func.value)):  # type: ignore[attr-defined]
            editor.replace(call, "next({})", call.func.value)  # type: ignore[attr-defined]
        elif output := _closed_over(module, call):
            editor.replace(call, "{}", output)
    for node in found.attributes:
        if (
            node.attr == "lr"
            and getattr(node.value, "attr", "") == "optimizer"
            and is_model(program, node.value, module)
        ):
            editor.rename(node, "learning_rate")
        elif node.attr == "_keras_shape" and isinstance(node.ctx, ast.Load):
            editor.rename(node, "shape")
    _rate_key(program, editor)
    return done


def _is_flow(program: Program, site: Site) -> bool:
    callees = (getattr(value.node, "func", None) for value in Usages(program).values(site))
    return any(getattr(each, "attr", "") in ("flow", "flow_from_dataframe", "flow_from_directory") for each in callees)


def _closed_over(module: Module, call: ast.Call) -> ast.expr | None:
    """In a graph, `Lambda(lambda x: layer.output)(inputs)` was that output."""
    match call.func:
        case ast.Call(func=kind, args=[ast.Lambda(args=taken, body=ast.Attribute(attr="output") as body)], keywords=[]):
            used = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)}
            if references(module).get(kind) == "tf.keras.layers.Lambda" and used.isdisjoint(a.arg for a in taken.args):
                return body
    return None


def _rate_key(program: Program, editor: Editor) -> None:
    """Callbacks log the rate as 'learning_rate' now, unless the program logs 'lr' itself."""
    stores = (node for _, node in _nodes(program) if isinstance(getattr(node, "ctx", None), ast.Store))
    if any(literal(getattr(node, "slice", None)) == "lr" for node in stores):
        return
    for node in bindings(editor.module).parents:
        if isinstance(node, ast.Subscript) and literal(node.slice) == "lr":
            if _is_logs(program, Site(editor.module, node.value), callbacks=False):
                editor.replace(node.slice, "{}", Literal("learning_rate"))


def _nodes(program: Program) -> Iterator[tuple[Module, ast.AST]]:
    return ((module, node) for module in program.modules for node in bindings(module).parents)


def _is_logs(program: Program, site: Site, *, callbacks: bool = True) -> bool:
    """Whether it may be the `history` of a fit, or the logs that Keras hands to a callback's method."""
    for value in Usages(program).values(site):
        node, found = value.node, bindings(value.module)
        function = found.scope_of[node].node if isinstance(node, ast.arg) else None
        is_hook = getattr(function, "name", "").startswith("on_") or isinstance(function, ast.Lambda)
        if getattr(node, "attr", "") == "history" or (callbacks and is_hook):
            return True
        if isinstance(node, ast.BoolOp) and _is_logs(program, Site(value.module, node.values[0]), callbacks=callbacks):
            return True
    return getattr(site.node, "attr", "") == "history"


def is_model(program: Program, member: ast.expr, module: Module) -> bool:
    """Whether a call or an attribute is on something that is compiled, or that Keras makes."""
    receiver = getattr(member.func if isinstance(member, ast.Call) else member, "value", None)
    if receiver is None or is_external(module, receiver):
        return False
    usages = Usages(program)
    values = usages.values(Site(module, receiver))
    for value in values:
        home, node = value.module, value.node
        callee = getattr(node, "func", None)
        if re.fullmatch(_MAKES_MODEL, references(home).get(callee, "")):  # type: ignore[arg-type]
            return True
        own = origins(home, callee) if callee else []
        if isinstance(node, ast.arg) or getattr(node, "attr", "") == "model":  # a model itself, or a callback's
            own = [Site(home, outer) for outer in bindings(home).ancestors(node) if isinstance(outer, ast.ClassDef)]
            own *= is_receiver(home, getattr(node, "value", receiver))
        wanted = r"tf\.keras\.callbacks\..*" if isinstance(node, ast.Attribute) else _MAKES_MODEL
        if any(re.fullmatch(wanted, canonical(base) or "") for each in own for base in outside_bases(each)):
            return True
    compiled = (
        Site(other, call.func.value)
        for other in program.modules
        for call in bindings(other).calls
        if isinstance(call.func, ast.Attribute) and call.func.attr == "compile" and not is_external(other, call.func)
    )
    return any(value in values for site in compiled for value in usages.values(site))


def _fit(names: Names, call: ast.Call, params: list[str], notes: list[Note]) -> None:
    module = names.editor.module
    arguments = Arguments(call, params)
    for item in arguments.items[1:] if params else ():
        if not item.starred and item.parameter is None:
            raise Refusal(Site(module, call), "too many arguments are passed by position", "Pass them by keyword.")
        item.keyword = item.parameter
    if counted := arguments.get("samples_per_epoch", "nb_val_samples", "val_samples"):
        reason = f"`{counted.keyword}` counts samples, and Keras 3 counts batches"
        raise Refusal(Site(module, counted.value), reason, "Pass steps_per_epoch, validation_steps or steps.")
    if (workers := arguments.value("workers")) and literal(workers) not in (0, 1):
        advice = "Give `workers` to the constructor of a keras.utils.PyDataset."
        notes.append(Note(module.path, workers.lineno, "Keras 3 now loads these batches one at a time", advice))
    change_keywords(arguments, _KEYWORDS)
    for item in arguments.items:
        steps = bindings(module).only_value(item.value)
        if item.parameter in ("steps", "steps_per_epoch", "validation_steps") and _is_float(module, steps):
            item.new_value = code(
                "{}.ceil({})", names.module("math"), item.value
            )  # the old loop ran while step < steps
    arguments.apply(names.editor)


def _is_float(module: Module, node: ast.expr) -> bool:
    numpy_rounds = isinstance(node, ast.Call) and spellings(module).get(node.func) in ("numpy.ceil", "numpy.floor")
    return numpy_rounds or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div))


def layer_widths(program: Program) -> Iterator[object]:
    for module in program.modules:
        for call in calls_to(module, "tf.keras.layers.Dense"):
            if width := Arguments(call, ("units",)).value("units", "output_dim"):
                yield literal(bindings(module).only_value(width))


def _classes(program: Program, site: Site) -> Code:
    """What goes around `predict`: old Keras took the argmax of several outputs, and thresholded a single one."""
    words = (getattr(node, "value", None) for _, node in _nodes(program))
    paths = (name.lower() for module in program.modules for name in references(module).values())
    single, softmax = 1 in layer_widths(program), "softmax" in words or any(p.endswith(".softmax") for p in paths)
    if single and not softmax:
        return code("({} > 0.5).astype({})", site.node, Literal("int32"))
    if softmax and not single:
        return code("{}.argmax(axis=-1)", site.node)
    advice = "Write `model.predict(x).argmax(axis=-1)` for several classes, or `model.predict(x) > 0.5` for one output."
    raise Refusal(site, "Keras 3 has no `predict_classes`, and the width of the model's output is not known", advice)


def _accuracy_key(program: Program, editor: Editor, call: ast.Call) -> None:
    """Old Keras logged 'accuracy' as 'acc'. Asking for 'acc' keeps every use of that key right."""
    metrics = Arguments(call, ("optimizer", "loss", "metrics")).value("metrics")
    if metrics and reads_log(program, "acc") and not reads_log(program, "accuracy"):
        for node in ast.walk(bindings(editor.module).only_value(metrics)):
            if isinstance(node, ast.Constant) and node.value == "accuracy":
                editor.replace(node, "{}", Literal("acc"))


def reads_log(program: Program, key: str) -> bool:
    """Whether the program looks up a metric under this key, monitors it, or puts it in a checkpoint's name."""
    for module, node in _nodes(program):
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str) or key not in node.value:
            continue
        match bindings(module).parents[node]:
            case ast.Expr():  # a docstring
                pass
            case _ if re.search(rf"^val_{key}$|{{val_{key}[:}}]", node.value):
                return True
            case ast.keyword(arg="monitor") if node.value == key:
                return True
            case ast.Subscript(value=owner) | ast.Call(func=ast.Attribute(attr="get", value=owner)):
                if node.value == key and _is_logs(program, Site(module, owner)):
                    return True
    return False


def _backend(names: Names, call: ast.Call, name: str) -> set[ast.AST]:
    editor = names.editor
    parent = bindings(editor.module).parents[call]
    if name == "set_value" and len(call.args) == 2 and getattr(call.args[0], "attr", "") == "lr":
        editor.replace(call, "{}.assign({})", *call.args)
        return {call.func}
    if name == "set_image_dim_ordering" and call.args:
        ordering = call.args[0]
    elif name == "image_dim_ordering" and isinstance(parent, ast.Compare) and len(parent.comparators) == 1:
        ordering = parent.comparators[0]
    else:
        return set()
    if not isinstance(ordering, ast.Constant) or ordering.value not in _ORDERINGS:
        return set()
    editor.replace(ordering, "{}", Literal(_ORDERINGS[ordering.value]))
    new = name.replace("dim_ordering", "data_format")
    if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Name):
        editor.rename(call.func, new)
    else:
        editor.replace(call.func, "{}.keras.backend.{}", names.tf, new)
    return {call.func}
