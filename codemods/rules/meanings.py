"""Calls whose TF2 namesake means something else. Each rule sees a call with all its arguments written out."""

import ast
import math
from collections.abc import Callable, Iterator
from decimal import Decimal

from codemods.emit.arguments import Arguments
from codemods.emit.code import Literal, code
from codemods.resolve.references import references
from codemods.resolve.syntax import is_none, literal
from codemods.rules.uses import Use

Rule = Callable[[Use], None]
RULES: dict[str, Rule] = {}

_COMPARISONS = frozenset(
    f"tf.{name}"
    for name in str.split("""equal not_equal greater greater_equal less less_equal is_nan is_inf is_finite logical_and
        logical_or logical_not abs square""")
)
_SAME_SHAPE = frozenset(
    f"tf.{name}" for name in str.split("zeros_like ones_like abs square sqrt exp log negative sign")
)
_FLOAT_TYPES = ("tf.float16", "tf.float32", "tf.float64")


def _rule(*names: str) -> Callable[[Callable[[Use, Arguments], None]], None]:
    def register(rule: Callable[[Use, Arguments], None]) -> None:
        def apply(use: Use) -> None:
            assert use.arguments
            rule(use, use.arguments)

        RULES.update({f"tf.{name}": apply for name in names})

    return register


def _callee(use: Use, node: ast.AST | None) -> str:
    return references(use.editor.module).get(node.func, "") if isinstance(node, ast.Call) else ""


@_rule("nn.dropout")
def _dropout(use: Use, arguments: Arguments) -> None:
    kept = arguments.get("keep_prob")
    if kept and not is_none(kept.value):
        if arguments.value("rate"):  # only one of the two is set, and only a run can tell which
            return use.to_runtime()
        value, share = kept.value, literal(kept.value)
        if isinstance(share, int | float):
            kept.new_value = Literal(float(1 - Decimal(repr(share))))
        elif isinstance(value, ast.BinOp) and isinstance(value.op, ast.Sub) and literal(value.left) == 1:
            kept.new_value = value.right
        else:
            kept.new_value = code("1 - {}", value)
        # A bare number in this place reads as the share kept, so the keyword is always written.
        for item in arguments.items[arguments.items.index(kept) :]:
            item.keyword = item.keyword or item.parameter
    return use.to_tf2()


@_rule("nn.softmax_cross_entropy_with_logits")
def _cross_entropy(use: Use, arguments: Arguments) -> None:
    labels = arguments.get("labels")
    if labels and labels.value not in use.context.constant and not _has_no_gradient(use, labels.value):
        labels.new_value = code("{}.stop_gradient({})", use.names.tf, labels.value)
    use.to_tf2()


def _has_no_gradient(use: Use, node: ast.expr) -> bool:
    value = use.bindings.only_value(node)
    return literal(value) is not None or _callee(use, value) in ("tf.one_hot", "tf.stop_gradient", "tf.constant")


@_rule("div")
def _div(use: Use, arguments: Arguments) -> None:
    x, y = arguments.value("x"), arguments.value("y")
    if not x or not y:
        use.to_runtime()
    elif (_is_float_tensor(use, x) or _is_float_tensor(use, y)) and len(arguments.items) == 2:
        use.replace_call("{} / {}", x, y)
    elif arguments.call in use.context.floats or any(
        isinstance(literal(node), float) or _is_float_tensor(use, node) for node in (x, y)
    ):
        use.to_tf2()
    else:
        use.to_runtime()


def _is_float_tensor(use: Use, node: ast.expr) -> bool:
    if node in use.context.floats or _callee(use, node) in ("tf.to_float", "tf.to_double"):
        return True
    if isinstance(node, ast.Call) and _callee(use, node) == "tf.cast":
        dtype = Arguments(node, ("x", "dtype")).value("dtype")
        return dtype is not None and references(use.editor.module).get(dtype) in _FLOAT_TYPES
    return False


@_rule("where")
def _where(use: Use, arguments: Arguments) -> None:
    """A vector condition picked rows in TF1, so TF2's will do only if the condition has the branches' rank."""
    condition, branches = arguments.value("condition"), [arguments.value("x"), arguments.value("y")]
    shapes = {_shape_giver(use, branch) for branch in branches if branch}
    if not shapes or (condition and shapes & set(_compared(use, condition))):
        use.to_tf2()
    else:
        use.to_runtime()


def _shape_giver(use: Use, node: ast.expr) -> str:
    """The expression whose shape the node is sure to have."""
    if isinstance(node, ast.UnaryOp):
        return _shape_giver(use, node.operand)
    if isinstance(node, ast.Call) and node.args and _callee(use, node) in _SAME_SHAPE:
        return _shape_giver(use, node.args[0])
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.MatMult):
        for number, other in ((node.left, node.right), (node.right, node.left)):
            if isinstance(literal(number), int | float):
                return _shape_giver(use, other)
    return ast.dump(node)


def _compared(use: Use, node: ast.expr) -> Iterator[str]:
    """Expressions of no higher rank than the node."""
    yield _shape_giver(use, node)
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        operands = [node.left, *node.comparators]
    else:
        operands = node.args if isinstance(node, ast.Call) and _callee(use, node) in _COMPARISONS else []
    for operand in operands:
        yield from _compared(use, operand)


@_rule("cond")
def _cond(use: Use, arguments: Arguments) -> None:
    """TF1 unpacked a result that was a list of one."""
    branches = [arguments.value("true_fn", "fn1"), arguments.value("false_fn", "fn2")]
    strict = literal(arguments.value("strict"), ... if arguments.value("strict") else False)
    if strict is True or (strict is False and any(branch and _never_one_item(use, branch) for branch in branches)):
        use.to_tf2()
    else:
        use.to_runtime()


def _never_one_item(use: Use, function: ast.expr) -> bool:
    binders = use.bindings.binders(function) if isinstance(function, ast.Name) else []
    definition = binders[0] if len(binders) == 1 else function
    if isinstance(definition, ast.Lambda):
        results: list[ast.expr | None] = [definition.body]
    elif isinstance(definition, ast.FunctionDef):
        results = [node.value for node in ast.walk(definition) if isinstance(node, ast.Return)]
    else:
        return False
    return all(result and _is_not_one_item(use, use.bindings.only_value(result)) for result in results)


def _is_not_one_item(use: Use, node: ast.expr) -> bool:
    if isinstance(node, ast.List | ast.Tuple):
        return sum(not isinstance(item, ast.Starred) for item in node.elts) > 1
    if isinstance(node, ast.BinOp):
        return not any(isinstance(side, ast.List | ast.Tuple | ast.ListComp) for side in (node.left, node.right))
    callee = _callee(use, node)
    lists = ("tf.split", "tf.unstack", "tf.gradients", "tf.tuple", "tf.py_func", "tf.identity_n", "tf.get_collection")
    return isinstance(node, ast.Constant | ast.UnaryOp) or (bool(callee) and callee not in lists)


@_rule("while_loop")
def _while_loop(use: Use, arguments: Arguments) -> None:
    """TF1 unpacked a single loop variable."""
    variables = arguments.value("loop_vars")
    if isinstance(variables, ast.List | ast.Tuple) and _is_not_one_item(use, variables):
        use.to_tf2()
    else:
        use.to_runtime()


@_rule("case")
def _case(use: Use, arguments: Arguments) -> None:
    pairs = arguments.value("pred_fn_pairs")
    if pairs and isinstance(use.bindings.only_value(pairs), ast.Dict | ast.DictComp):
        raise use.refusal("`tf.case` is given a dict, and TF2's tensors cannot be keys", "Pass a list of pairs.")
    use.to_tf2()


@_rule("device")
def _device(use: Use, arguments: Arguments) -> None:
    device = arguments.value("device_name_or_function")
    binders = use.bindings.binders(device) if isinstance(device, ast.Name) else []
    if isinstance(device, ast.Lambda) or any(isinstance(binder, ast.FunctionDef) for binder in binders):
        raise use.refusal("`tf.device` is given a function, which TensorFlow 2 does not take", "Name the device.")
    use.to_tf2()


@_rule("constant")
def _constant(use: Use, arguments: Arguments) -> None:
    values, shape = literal(arguments.value("value")), literal(arguments.value("shape"))
    if isinstance(values, list) and isinstance(shape, list | tuple) and 1 < _count(values) < math.prod(shape):
        reason = "`tf.constant` is given fewer values than its shape holds: TF1 repeated the last, and TF2 raises"
        raise use.refusal(reason, "Write all the values out.")
    use.to_tf2()


def _count(values: object) -> int:
    return sum(map(_count, values)) if isinstance(values, list | tuple) else 1


@_rule("nn.embedding_lookup", "nn.embedding_lookup_sparse", "nn.nce_loss", "nn.sampled_softmax_loss")
def _lookup(use: Use, arguments: Arguments) -> None:
    table = arguments.value("params", "weights")
    table = table and use.bindings.only_value(table)
    in_shards = isinstance(table, ast.ListComp) or (isinstance(table, ast.List | ast.Tuple) and len(table.elts) != 1)
    if in_shards and literal(arguments.value("partition_strategy")) != "div":
        raise use.refusal(f"`{use.symbol.name}` reads a sharded table by the 'mod' strategy, which TF2 dropped")
    use.to_tf2()


@_rule("image.per_image_standardization")
def _standardization(use: Use, arguments: Arguments) -> None:
    image = arguments.value("image")
    if not image or not _is_float_tensor(use, use.bindings.only_value(image)):
        use.note("for an integer image this now gives floats, where TF 1.15 cast the result back to integers")
    use.to_tf2()


@_rule(*(f"{name}_initializer" for name in ("constant", "ones", "random_normal", "random_uniform", "zeros")))
def _initializer(use: Use, arguments: Arguments) -> None:
    """TF2's take no dtype, treat a seed otherwise, and do not pad a short list."""
    dtype = arguments.get("dtype")
    padded = isinstance(arguments.value("value"), ast.List | ast.Tuple)
    integers = use.symbol.name == "tf.random_uniform_initializer" and not arguments.value("maxval")
    if padded or integers or arguments.value("seed") or (dtype and not use.is_default(dtype)):
        use.to_runtime()
    else:
        use.to_tf2()


def note_randomness(use: Use) -> None:
    if use.symbol.name == "tf.set_random_seed":
        reason = "the seed keeps the program repeatable, but TensorFlow 2 draws other numbers from it than TF1 did"
        use.note(reason)
    elif use.symbol.kind in ("random", "host") and use.arguments and use.arguments.value("seed"):
        if not use.symbol.name.startswith(("tf.examples", "tf.keras")):
            use.note("this seeded draw stays repeatable, but may give other numbers than it did in TF1")
    elif use.symbol.name in ("tf.__version__", "tf.VERSION", "tf.version.VERSION"):
        statement = use.bindings.statement_of(use.node)
        if not isinstance(statement, ast.Expr):
            use.note("TensorFlow's version is now 2.x", "Check what this code does with it.")


def require_traced(use: Use) -> None:
    """TF1 was never eager. That still holds in the methods that TensorFlow calls as it builds a graph."""
    if use.context.has_graph and use.symbol.name.endswith((".executing_eagerly", ".in_graph_mode")):
        classes = (outer for outer in use.bindings.ancestors(use.node) if isinstance(outer, ast.ClassDef))
        if not any(base in references(use.editor.module) for outer in classes for base in outer.bases):
            raise use.refusal(f"`{use.symbol.name}` gives another answer in TensorFlow 2")
