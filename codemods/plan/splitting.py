"""Find the expressions that must get a statement of their own before statements can be given roles."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from codemods.analysis.graph import Node
from codemods.analysis.trace import Execution, Load, Made, Mark, Write
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan.hints import Hoist, Split, learn
from codemods.plan.roles import Roles
from codemods.resolve.bindings import COMPREHENSIONS, bindings, bound_by
from codemods.resolve.syntax import argument, identifier, inside, is_compound, loaded_names

_DISPLAYS = (ast.List, ast.Tuple, ast.Dict, ast.Starred)
_NOUNS = {
    "argmax": "prediction",
    "reduce_mean": "mean",
    "reduce_sum": "total",
    "minimize": "train_op",
    "apply_gradients": "train_op",
    "assign": "update",
    "assign_add": "update",
    "assign_sub": "update",
    "softmax": "probabilities",
    "sigmoid": "probability",
    "round": "rounded",
    "merge_all": "merged_summary",
    "placeholder": "inputs",
    "run": "result",
    "eval": "result",
}


def split(roles: Roles, *, tapes: bool = True) -> None:
    """Raise `Split` if any statement mixes step code with code that must stay."""
    hoists: list[Hoist] = []
    for place in {roles.place[node.born]: None for node in roles.misplaced()}:
        roots = _own_expressions(place.statement)
        found = [hoist(place, part) for root in roots for part in _parts(roles, place, root)]
        if not found:
            if not tapes and not is_compound(place.statement):  # it calls one of several methods, and another is open
                learn(roles.hints.opened, *roles.can_open(place))
            culprit = next(node for node in roles.misplaced() if roles.place[node.born] is place)
            if roles.hints.refusals:
                raise roles.hints.refusals[0]
            raise Refusal(culprit.site, "graph ops are built here amid code that must run only once", _ADVICE)
        _require_same_order(roles, place, found)
        hoists += found
    for formula in roles.formulas if tapes else ():
        hoists += _around_minimize(roles, formula)
    if hoists:
        raise Split(list({hoist.expression: hoist for hoist in hoists}.values()))


_ADVICE = "Build them in a statement of their own."


def _require_same_order(roles: Roles, place: Execution, hoists: list[Hoist]) -> None:
    """What moves above its statement must not depend on what the statement did before it."""
    spans = [range(start, end) for each in hoists for start, end, _ in place.evaluated.get(each.expression, ())]
    stayed = [e for e in roles.facts.during(place) if not any(e.time in span for span in spans)]
    for span in spans:
        moved, passed = roles.facts.events[span.start : span.stop], [e for e in stayed if e.time < span.start]
        read = {event.cell for event in moved if isinstance(event, Load)}
        writes = (event for event in passed if isinstance(event, Write) and not event.first)
        written = {write.cell for write in writes if not place.spans(write.cell.holder.born)}
        shows = [{e.kind for e in events if isinstance(e, Mark)} & {"effect", "named"} for events in (moved, passed)]
        if (read & written or shows[0] & shows[1]) and not is_compound(place.statement):
            raise Refusal(place.site, "graph ops are built here amid code that must run before them", _ADVICE)


def _own_expressions(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            yield child
        elif not isinstance(child, ast.stmt):
            yield from _own_expressions(child)


def _parts(roles: Roles, place: Execution, node: ast.expr) -> Iterator[ast.expr]:
    spans = place.evaluated.get(node, [])
    events = (event for start, end, _ in spans for event in roles.facts.events[start:end])
    made = [e.node for e in events if isinstance(e, Made) and e.node in roles.stepwise and roles.place[e.time] is place]
    if spans and all(found.kind == "phi" for found in made):
        return
    children = list(_own_expressions(node))
    is_pinned = any(roles.pinned(start, end) for start, end, _ in spans)
    is_method = (
        isinstance(node, ast.Attribute) and getattr(bindings(place.frame.module).parents[node], "func", None) is node
    )
    if not spans or is_method or isinstance(node, _DISPLAYS):
        for child in children:
            yield from _parts(roles, place, child)
    elif not is_pinned:
        if not _is_whole_value(place.statement, node) or not _pinned_here(roles, place):
            yield node
    elif any(found.site.node is node for found in made):
        yield from _pinned_parts(roles, place, children)
    else:
        for child in children:
            yield from _parts(roles, place, child)


def _is_whole_value(statement: ast.stmt, node: ast.expr) -> bool:
    return isinstance(statement, ast.Assign | ast.Expr | ast.AnnAssign) and statement.value is node


def _pinned_here(roles: Roles, place: Execution) -> bool:
    return isinstance(place.statement, ast.Expr) or all(
        isinstance(target, ast.Name) for target in getattr(place.statement, "targets", ())
    )


def _pinned_parts(roles: Roles, place: Execution, children: list[ast.expr]) -> Iterator[ast.expr]:
    for child in children:
        if any(roles.pinned(start, end) for start, end, _ in place.evaluated.get(child, [])):
            if isinstance(child, (*_DISPLAYS, ast.Attribute)):
                yield from _pinned_parts(roles, place, list(_own_expressions(child)))
            else:
                yield child


def minimize_call(roles: Roles, formula: Execution) -> ast.Call | None:
    """The call, if the statement is nothing but `optimizer.minimize(...)`."""
    call = getattr(formula.statement, "value", None) if isinstance(formula.statement, ast.Assign | ast.Expr) else None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr == "minimize":
        result = formula.evaluated[call][0][2] if call in formula.evaluated else None
        if isinstance(result, Node) and result.site.node is call:
            return call
    return None


def _around_minimize(roles: Roles, formula: Execution) -> Iterator[Hoist]:
    """An optimizer is made once, and a loss is computed under the tape, so neither stays inside the call."""
    call = getattr(formula.statement, "value", None)
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return
    if call.func.attr in ("minimize", "apply_gradients") and isinstance(call.func.value, ast.Call):
        made = formula.evaluated[call.func.value][0][2]
        if isinstance(made, Node) and made.role == "optimizer":
            yield replace(hoist(formula, call.func.value, _optimizer_name(formula.statement, made)), lasts=True)
    if minimize_call(roles, formula):
        for value in _own_expressions(call):
            spans = formula.evaluated.get(value, []) if value is not call.func else []
            events = [event for start, end, _ in spans for event in roles.facts.events[start:end]]
            if any(isinstance(event, Made) and event.node.role != "variable" for event in events):
                yield hoist(formula, value, "total_loss" if value is argument(call, 0, "loss") else "")
            elif any(isinstance(event, Mark) and event.kind in ("named", "variable") for event in events):
                yield hoist(formula, value, "trained" if value is argument(call, 2, "var_list") else "")


def _optimizer_name(statement: ast.stmt, made: Node) -> str:
    targets = getattr(statement, "targets", None)
    target = identifier(ast.unparse(targets[0])) if targets else ""
    if "optim" in target.lower():
        return {"GradientDescentOptimizer": "sgd"}.get(made.name, made.name.removesuffix("Optimizer").lower())
    own = [word for word in target.split("_") if word.lower() not in ("train", "training", "op", "step", "opt", "")]
    return "_".join([*filter(str.isidentifier, own[:1]), "optimizer"])


def hoist(place: Execution, node: ast.expr, name: str = "") -> Hoist:
    module, statement = place.frame.module, place.statement
    outer: ast.AST = node
    while outer is not statement:
        outer = bindings(module).parents[outer]
        if isinstance(outer, (*COMPREHENSIONS, ast.Lambda)):
            own = {bound_by(inner) for inner in inside(outer) - inside(node)}
            if isinstance(outer, ast.Lambda) or own & loaded_names([node]):
                raise Refusal(Site(module, node), "graph ops are built and run inside one expression", _ADVICE)
        elif isinstance(outer, ast.IfExp | ast.BoolOp | ast.While):
            raise Refusal(Site(module, node), "graph ops are built under a condition, amid other code", _ADVICE)
    return Hoist(place.site, node, name or _name_for(bindings(module).parents[node], node))


def _name_for(parent: ast.AST, node: ast.expr) -> str:
    if isinstance(parent, ast.keyword) and parent.arg and parent.arg != "fetches":
        return parent.arg
    if isinstance(node, ast.Call):
        word = re.sub(r"^(get|build|create|make|compute)_", "", identifier(ast.unparse(node.func)))
        return _NOUNS.get(word, f"{word}_output")
    return identifier(ast.unparse(node)) if isinstance(node, ast.Attribute) else "output"
