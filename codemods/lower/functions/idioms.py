"""Syntax that meant one thing on TF1's objects and means another, or nothing, on TF2's."""

import ast
from collections.abc import Callable
from functools import partial

from codemods.analysis.code_objects import Frame
from codemods.analysis.graph import Node, Scope
from codemods.analysis.trace import Load, Mark
from codemods.analysis.unreached import held_by
from codemods.analysis.values import Host, options
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Site
from codemods.emit.arguments import passed_on
from codemods.emit.code import Code, code
from codemods.emit.names import Names
from codemods.lower.functions.output import Output
from codemods.plan import paths
from codemods.plan.roles import Roles
from codemods.resolve.references import references
from codemods.resolve.syntax import argument, inside, is_literal
from codemods.resolve.usages import parent

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.FloorDiv: "//", ast.Mod: "%"}


@about(Kind.MEANING)
def rewrite_idioms(roles: Roles, out: Output) -> None:
    for kind, rule in _RULES.items():
        for mark in roles.facts.marked(kind):
            if new := rule(roles, mark, out.names(mark.site)):
                site = Site(mark.site.module, parent(mark.site)) if kind == "op" else mark.site
                out.replace(site, new.template, *new.holes)
    for mark in roles.facts.marked("eval"):
        out.note(mark.site, "this option is taken to hold data: text that names TensorFlow or a tensor is not migrated")
    for mark in roles.facts.marked("own ops"):
        out.note(
            mark.site, "these ops were compiled for TensorFlow 1", "Compile them again, with tf.sysconfig's flags."
        )
    for mark in roles.facts.marked("shown"):
        if not roles.formula_at(mark.time):
            names = out.names(mark.site)
            out.wrap(mark.site, "{}({}.identity).build({})", names.runtime("shared"), names.tf, mark.site.node)
    for mark in roles.facts.marked("view"):
        if not roles.formula_at(mark.time) and _is_changed_later(roles, mark):
            out.wrap(mark.site, "{}.convert_to_tensor({})", out.names(mark.site).tf, mark.site.node)
    for mark in roles.facts.marked("load", "initialized_value"):
        assert isinstance(mark.site.node, ast.Call) and isinstance(mark.site.node.func, ast.Attribute)
        out.editor(mark.site).rename(mark.site.node.func, "assign" if mark.kind == "load" else "read_value")


def _is_changed_later(roles: Roles, mark: Mark) -> bool:
    (array,) = mark.values
    assert isinstance(array, Host)
    is_plain = not isinstance(mark.site.node, ast.Starred)
    return is_plain and any(paths.changes(cell, mark.time, len(roles.facts.events)) for cell in array.memory)


def _receiver(mark: Mark) -> ast.expr:
    node = mark.site.node.func if isinstance(mark.site.node, ast.Call) else mark.site.node
    if not isinstance(node, ast.Attribute):
        raise Refusal(mark.site, "a TensorFlow method is called under another name")
    return node.value


def _identity(roles: Roles, mark: Mark, names: Names) -> Code | None:
    """TF1's `==` on tensors compared identity."""
    compare = mark.site.node
    assert isinstance(compare, ast.Compare)
    left, right, equal = compare.left, compare.comparators[0], isinstance(compare.ops[0], ast.Eq)
    alike = [other for other in roles.facts.marked("identity") if other.site == mark.site]
    if all(isinstance(other.values[0], Node) for other in alike) and not is_literal(right):
        return code("{} is {}" if equal else "{} is not {}", left, right)
    tensor = left if any(isinstance(option, Node) for option in options(mark.values[0])) else right
    other = mark.values[1] if tensor is left else mark.values[0]
    if any(isinstance(node, ast.Call) for node in inside(tensor)) and not is_literal(right):
        raise Refusal(mark.site, "== on a tensor compared identity in TF1", "Use `is`, or tf.equal.")
    if any(isinstance(option, Node) for option in options(other)):
        raise Refusal(mark.site, "== on tensors compared identity in TF1", "Use `is`, or tf.equal.")
    return code("(not {}.is_tensor({}) and {})" if equal else "({}.is_tensor({}) or {})", names.tf, tensor, compare)


def _membership(roles: Roles, mark: Mark, names: Names) -> Code | None:
    compare = mark.site.node
    assert isinstance(compare, ast.Compare)
    operator = "in" if isinstance(compare.ops[0], ast.In) else "not in"
    return code(f"id({{}}) {operator} map(id, {{}})", compare.left, compare.comparators[0])


def _unequal_size(roles: Roles, mark: Mark, names: Names) -> Code | None:
    compare = mark.site.node
    assert isinstance(compare, ast.Compare)
    return code("{} not in (None, {})", compare.left, compare.comparators[0])


def _index(roles: Roles, mark: Mark, names: Names) -> Code | None:
    return code("list(map(id, {})).index(id({}))", _receiver(mark), argument(mark.site.node, 0, "") or "")


def _variable_operator(roles: Roles, mark: Mark, names: Names) -> Code | None:
    statement = mark.site.node
    assert isinstance(statement, ast.AugAssign)
    if type(statement.op) not in _OPERATORS:
        raise Refusal(mark.site, "this operator cannot be applied to a TF2 variable")
    return code(f"{{0}} = {{0}} {_OPERATORS[type(statement.op)]} {{1}}", statement.target, statement.value)


def _op(roles: Roles, mark: Mark, names: Names) -> Code | None:
    owner, outer = mark.values[0], parent(mark.site)
    if isinstance(owner, Node) and owner.role == "variable" and getattr(outer, "attr", "") == "name":
        return code("{}({})", names.runtime("weights.name_of"), _receiver(mark))
    if owner not in roles.stepwise:
        raise Refusal(mark.site, "an eager tensor has no `.op`")
    return None


def _name(roles: Roles, mark: Mark, names: Names) -> Code | None:
    owner = mark.values[0]
    is_eager = owner not in roles.stepwise and not roles.formula_at(mark.time)
    if isinstance(owner, Node) and owner.role == "tensor" and is_eager:
        raise Refusal(mark.site, "the program reads a tensor's name, and eager tensors have none")
    return None


def _lazy_runs(roles: Roles, mark: Mark, names: Names) -> Code | None:
    """A generator is followed where it is made, but runs when it is read."""
    start = mark.values[0].born
    for load in roles.facts.events[start : mark.time]:
        if isinstance(load, Load) and isinstance(load.value, Node) and load.write.time < start:
            later = paths.changes(load.cell, mark.time, len(roles.facts.events))
            if any(write.target is not load.write.target for write in later):
                raise Refusal(mark.site, f"this generator runs `{load.cell.name}`, which is bound again later")
    return None


def _namespace(roles: Roles, mark: Mark, names: Names) -> Code | None:
    (frame,) = mark.values
    assert isinstance(frame, Frame)
    is_plain = frame.closure and not any(frame.born <= node.born < frame.ended for node in roles.facts.nodes)
    is_plain = is_plain and not any(map(held_by, frame.cells.values()))
    if not is_plain and not isinstance(parent(mark.site), ast.Compare | ast.BinOp | ast.keyword):
        raise Refusal(mark.site, "names are reached through globals() or locals()")
    return None


def _yields_scope(roles: Roles, mark: Mark, names: Names) -> Code | None:
    """What a generator holds open is open for its reader too, which the analysis does not see."""
    kinds = {scope.kind for scope in mark.values if isinstance(scope, Scope)}
    entry = next(roots for roots in roles.facts.roots.values() if roots and mark.time < roots[-1].end)
    later = (node for node in roles.facts.nodes if mark.frame.ended <= node.born < entry[-1].end and node.kind != "phi")
    bare = any(not any(scope.kind == "graph" for scope in node.scopes) for node in later)
    if "control" in kinds or (kinds & {"graph", "session"} and bare):
        raise Refusal(mark.site, "a generator holds a session, a graph or control dependencies open")
    return None


def _outside_a_run(roles: Roles, mark: Mark, names: Names) -> Code | None:
    if any(isinstance(value, Node) and roles.is_input(value) and value.role != "variable" for value in mark.values):
        raise Refusal(mark.site, "this call is given a tensor that only a run can compute")
    return None


def _global_step(roles: Roles, mark: Mark, names: Names) -> Code | None:
    step = argument(mark.site.node, 1, "global_step_tensor")
    return code("int({}.numpy())", step) if step else None


def _iterator(roles: Roles, mark: Mark, names: Names) -> Code | None:
    call = mark.site.node
    assert isinstance(call, ast.Call)
    if call.func not in references(mark.site.module):
        return code("{}({})", names.runtime("Iterator"), _receiver(mark))
    if (maker := references(mark.site.module)[call.func].rpartition(".")[2]).startswith("from_"):
        return code("{}.{}({})", names.runtime("Iterator"), maker, passed_on(call))
    return code("{}({})", names.runtime("Iterator"), argument(call, 0, "dataset") or "")


def _from_runtime(name: str, roles: Roles, mark: Mark, names: Names) -> Code | None:
    assert isinstance(mark.site.node, ast.Call)
    return code("{}({})", names.runtime(name), passed_on(mark.site.node))


def _override(roles: Roles, mark: Mark, names: Names) -> Code | None:
    if not roles.formula_at(mark.time):
        raise Refusal(mark.site, "placeholders or runs are made where gradients are overridden", "Move them out.")
    return code("{}({})", names.runtime("ops.override_gradients"), argument(mark.site.node, 1, "op_type_map") or "")


def _restart(roles: Roles, mark: Mark, names: Names) -> Code | None:
    at_once = mark.values[0] in roles.stepwise
    if isinstance(mark.site.node, ast.Attribute):
        return code("{}.initialize()" if at_once else "{}.initialize", _receiver(mark))
    dataset = argument(mark.site.node, 0, "dataset") or ""
    if at_once:
        return code("{}.initialize({})", _receiver(mark), dataset)
    return code("{}({}.initialize, {})", names.member("functools", "partial"), _receiver(mark), dataset)


def _structure(roles: Roles, mark: Mark, names: Names) -> Code | None:
    field = "shape" if "shape" in ast.unparse(mark.site.node).rpartition(".")[2] else "dtype"
    return code("{}.nest.map_structure(lambda spec: spec.{}, {}.element_spec)", names.tf, field, _receiver(mark))


def _dimension(roles: Roles, mark: Mark, names: Names) -> Code | None:
    if names.editor.is_replaced(mark.site.node):
        return None
    if mark.site.is_also_in_a_graph:
        return code("{}.compat.dimension_value({})", names.tf, _receiver(mark))
    return code("{}", _receiver(mark))


def _tensor_test(roles: Roles, mark: Mark, names: Names) -> None:
    if not roles.formula_at(mark.time) and any(isinstance(each, Node) and roles.is_spec(each) for each in mark.values):
        raise Refusal(mark.site, "this asks whether a placeholder is a tensor, and here it would be a spec")


_RULES: dict[str, Callable[[Roles, Mark, Names], Code | None]] = {
    "structure": _structure,
    "tensor test": _tensor_test,
    "get_shape": lambda roles, mark, names: code("{}.shape", _receiver(mark)),
    "dimension": _dimension,
    "identity": _identity,
    "membership": _membership,
    "unequal size": _unequal_size,
    "index": _index,
    "variable operator": _variable_operator,
    "op": _op,
    "name": _name,
    "namespace": _namespace,
    "lazy runs": _lazy_runs,
    "yields scope": _yields_scope,
    "checkpoint": _outside_a_run,
    "touch": _outside_a_run,
    "global step": _global_step,
    "iterator": _iterator,
    "restart": _restart,
    "Supervisor": partial(_from_runtime, "Supervisor"),
    "gradient_override_map": _override,
}
