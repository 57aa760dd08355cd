"""Evaluate expressions abstractly. Constants are folded only as far as names and keys need."""

import ast
import operator
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from codemods.analysis import calls, library, mutation, objects, reflection, shapes
from codemods.analysis.code_objects import Frame
from codemods.analysis.containers import UNKNOWN_KEY, Container, Entry, Items, Mapping, Sequence, key_of
from codemods.analysis.graph import Node
from codemods.analysis.machine import Machine
from codemods.analysis.state import Dead
from codemods.analysis.trace import Load
from codemods.analysis.turns import taken
from codemods.analysis.values import NONE, Const, External, Host, Symbol, Value, options, same
from codemods.core.notes import Kind
from codemods.resolve.bindings import COMPREHENSIONS

_FOLDED: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mod: operator.mod,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def evaluate(m: Machine, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return Const(value)
        case ast.Name():
            return m.look_up(node)
        case ast.Attribute(value, name):
            return objects.attribute(m, m.evaluate(value), name, node)
        case ast.Subscript(value, index):
            owner, position = m.evaluate(value), m.evaluate(index)
            if isinstance(owner, Host) and isinstance(owner.fields_of, Frame):
                return reflection.any_member(m, owner.fields_of, node, index)
            return objects.subscript(m, owner, position, node)
        case ast.Call():
            return calls.evaluate(m, node)
        case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
            items = objects.spread(m, elements)
            if isinstance(node, ast.Set):
                objects.hashed(m, items.values, node)
            return m.sequence(type(node).__name__.lower(), items.values, node, items.exact)
        case ast.Slice(lower, upper, step):
            bounds = [m.evaluate(part) if part else NONE for part in (lower, upper, step)]
            return m.sequence("slice", bounds, node)
        case ast.Dict():
            return _dict(m, node)
        case ast.BinOp(left, op, right):
            return operate(m, op, [m.evaluate(left), m.evaluate(right)], node)
        case ast.UnaryOp(ast.Not(), operand):
            known = test(m, operand)
            return Host() if known is None else Const(not known)
        case ast.UnaryOp(op, operand):
            return operate(m, op, [m.evaluate(operand)], node)
        case ast.BoolOp(op, values):
            return _short_circuit(m, values, isinstance(op, ast.Or), node in m.assumed.forced)
        case ast.Compare():
            return _compare(m, node)
        case ast.IfExp(condition, body, orelse):
            known = test(m, condition)
            arms = (body, orelse) if known is None or node in m.assumed.forced else (body if known else orelse,)
            return m.fork(*(partial(m.evaluate, arm) for arm in arms))
        case ast.Lambda():
            return calls.function(m, node)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(m, node)
        case ast.JoinedStr(values):
            parts = [m.evaluate(part) for part in values]
            texts = [str(part.value) for part in parts if isinstance(part, Const)]
            return Const("".join(texts)) if len(texts) == len(parts) else Host()
        case ast.FormattedValue(value, conversion, spec):
            result = m.evaluate(value)
            library.shown(m, result, value)
            return result if isinstance(result, Const) and conversion == -1 and not spec else Host()
        case ast.NamedExpr(target, value):
            if isinstance(m.frame.code, COMPREHENSIONS):
                raise m.refuse(node, "`:=` binds a name from inside a comprehension", "Write a loop.")
            result = m.evaluate(value)
            objects.assign(m, target, result)
            return result
        case ast.Yield(value):
            m.frame.yields.append(m.evaluate(value) if value else NONE)
            if any(scope.site.module is m.frame.module and _within(scope.site.node, m.frame) for scope in m.scopes):
                m.mark("yields scope", node, *(scope for scope in m.scopes if _within(scope.site.node, m.frame)))
        case ast.YieldFrom(value):
            m.frame.yields += objects.iterate(m, m.evaluate(value), value).values
        case ast.Await(value) | ast.Starred(value):
            return m.evaluate(value)
    return Host()


def _within(node: ast.AST, frame: Frame) -> bool:
    return any(inner is node for inner in ast.walk(frame.code))


def _dict(m: Machine, node: ast.Dict) -> Mapping:
    entries: dict[Hashable, Entry] = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if key:
            m.put(entries, Entry(objects.key(m, m.evaluate(key), key), m.evaluate(value)))
        else:
            objects.merge(m, entries, m.evaluate(value), value)
    return m.mapping(entries, node)


def truth(m: Machine, value: Value) -> bool | None:
    found = set()
    for option in options(value):
        if isinstance(option, Const):
            found.add(bool(option.value))
        elif isinstance(option, Sequence):
            items = m.items_of(option)
            found |= {bool(items.values)} if items.exact else {True, False}
        elif isinstance(option, Host | External | Symbol | Mapping | Node):
            return None
        else:
            found.add(True)
    return found.pop() if len(found) == 1 else None


def test(m: Machine, node: ast.expr) -> bool | None:
    start = m.now
    value = m.evaluate(node)
    shapes.require_known(m, [value], node)
    known = truth(m, value)
    if m.assumed.follows_switches and any(map(_is_switch, m.facts.events[start:])):
        return None
    return known


def _is_switch(event: object) -> bool:
    """A module's or a class's constant that its owner may well edit, so both of its branches should work."""
    if not isinstance(event, Load) or not isinstance(event.cell.holder, Frame) or not isinstance(event.value, Const):
        return False
    return isinstance(event.cell.holder.code, ast.Module | ast.ClassDef) and isinstance(event.value.value, bool | str)


def _short_circuit(m: Machine, operands: list[ast.expr], stop_at: bool, is_forced: bool) -> Value:
    value = m.evaluate(operands[0])
    shapes.require_known(m, [value] * (len(operands) > 1), operands[0])
    known = truth(m, value)
    known = None if is_forced and known is stop_at else known
    if len(operands) == 1 or known is stop_at:
        return value
    rest = partial(_short_circuit, m, operands[1:], stop_at, is_forced)
    kept = [option for option in options(value) if not (stop_at and same(option, NONE))]
    return m.fork(rest, lambda: m.join(kept)) if known is None else rest()


def operate(m: Machine, op: ast.AST, operands: list[Value], node: ast.AST) -> Value:
    flat = [option for operand in operands for option in options(operand)]
    if isinstance(op, ast.Mod) and isinstance(operands[0], Const) and isinstance(operands[0].value, str):
        if isinstance(node, ast.BinOp):
            library.shown(m, operands[1], node.right)
        return library.fold(operator.mod, operands)
    if any(isinstance(value, Node) for value in flat):
        return m.make("op", node, operands, type(op).__name__)
    sequences = [value for value in flat if isinstance(value, Sequence)]
    if any(each.kind == "variables" for each in sequences):
        if not isinstance(op, ast.Sub) or not isinstance(node, ast.BinOp):
            objects.hashed(m, sequences, node)
        m.mark("set difference", node)
    if sequences and isinstance(op, ast.Add | ast.Mult | ast.Sub | ast.BitOr | ast.BitAnd):
        parts = [m.items_of(value) if isinstance(value, Sequence) else Items((Host(),), False) for value in flat]
        if isinstance(op, ast.Mult):
            parts = [m.items_of(value) for value in sequences]
        exact = isinstance(op, ast.Add) and len(flat) == 2 and all(part.exact for part in parts)
        return m.sequence(sequences[0].kind, [value for part in parts for value in part.values], node, exact)
    mutation.read_state(m, operands, node)
    if size := shapes.computed(m, flat, node):
        return size
    return library.fold(_FOLDED[type(op)], operands) if type(op) in _FOLDED else Host()


def augment(m: Machine, node: ast.AugAssign) -> None:
    old = evaluate(m, node.target)
    change = m.evaluate(node.value)
    if isinstance(old, Sequence) and old.kind == "list" and isinstance(node.op, ast.Add):
        before, added = m.items_of(old), objects.iterate(m, change, node.value)
        m.store(old.contents, m.items(before.values + added.values, before.exact and added.exact), node)
        return
    if isinstance(old, Mapping):
        m.invoke(old, "update", [change], node)
        return
    if isinstance(old, Sequence) and old.kind == "list":
        mutation.change(m, old, node)
    if any(isinstance(option, Node) and option.role == "variable" for option in options(old)):
        m.mark("variable operator", node)
    result = operate(m, node.op, [old, change], node)
    if isinstance(old, Host) and not isinstance(result, Node):
        mutation.change(m, old, node)  # an array changes in place
    objects.assign(m, node.target, result)


def _compare(m: Machine, node: ast.Compare) -> Value:
    operands = [m.evaluate(operand) for operand in (node.left, *node.comparators)]
    tensors = [any(isinstance(option, Node) for option in options(operand)) for operand in operands]
    if not shapes.is_compared_with_a_number(m, operands, node):
        shapes.require_known(m, operands, node)
    if len(operands) > 2:
        if any(tensors):
            raise m.refuse(node, "a chained comparison has a tensor in it")
        return Host()
    op, (left, right) = node.ops[0], operands
    if isinstance(op, ast.Is | ast.IsNot):
        known = _identical(left, right)
        return Host() if known is None else Const(known == isinstance(op, ast.Is))
    if isinstance(op, ast.In | ast.NotIn):
        known = _contains(m, node, left, right, tensors[0])
        return Host() if known is None else Const(known == isinstance(op, ast.In))
    if isinstance(op, ast.Eq | ast.NotEq):
        if any(tensors):
            m.mark("identity", node, left, right)
            if {type(left), type(right)} == {Node, Const}:
                return Const(isinstance(op, ast.NotEq))
        elif any(isinstance(operand, Container) for operand in operands) and all(map(m.nodes_in, operands)):
            reason = "containers of tensors are compared, and == on tensors has changed its meaning"
            raise m.refuse(node, reason, "Compare with `is`.", Kind.MEANING)
        return library.fold(_FOLDED[type(op)], operands)
    return m.make("op", node, operands, type(op).__name__) if any(tensors) else Host()


def _identical(left: Value, right: Value) -> bool | None:
    if not isinstance(right, Const) or not isinstance(right.value, bool | None):
        return None
    found = set()
    for option in options(left):
        if isinstance(option, Host | External) or (isinstance(option, Node) and option.maybe_none):
            return None
        found.add(same(option, right))
    return found.pop() if len(found) == 1 else None


def _contains(m: Machine, node: ast.Compare, item: Value, container: Value, is_tensor: bool) -> bool | None:
    if isinstance(container, Mapping):
        entries = m.entries_of(container, item)
        key = key_of(objects.key(m, item, node.left))
        if key is UNKNOWN_KEY or UNKNOWN_KEY in entries or (key in entries and entries[key].optional):
            return None
        return key in entries
    if is_tensor:
        m.mark("membership", node)
    return None


def _comprehension(m: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    results: list[tuple[Value, Value]] = []
    exact = True

    def clause(index: int) -> None:
        nonlocal exact
        if index == len(node.generators):
            if isinstance(node, ast.DictComp):
                results.append((objects.key(m, m.evaluate(node.key), node.key), m.evaluate(node.value)))
            else:
                results.append((NONE, m.evaluate(node.elt)))
            return
        generator = node.generators[index]
        items = first if index == 0 else objects.iterate(m, m.evaluate(generator.iter), generator.iter)
        unrolled = objects.unrolls(items)
        exact &= unrolled
        for value in taken(m, items.values, exact=unrolled):
            objects.assign(m, generator.target, objects.turn_value(m, items, value))
            known = [test(m, condition) for condition in generator.ifs]
            exact &= None not in known
            for op in m.nodes_in(value) if None in known else ():
                op.chosen |= op.is_op or op.kind == "effect"
            if False not in known:
                with suppress(Dead):
                    clause(index + 1)

    first = objects.iterate(m, m.evaluate(node.generators[0].iter), node.generators[0].iter)
    with m.inside(Frame(m.frame.module, node, m.frame, m.now)):
        clause(0)
    if isinstance(node, ast.DictComp):
        entries: dict[Hashable, Entry] = {}
        for key, value in results:
            m.put(entries, Entry(key, value, optional=not exact))
        return m.mapping(entries, node)
    made = [value for _, value in results if isinstance(value, Node) and value.kind == "placeholder"]
    if isinstance(node, ast.ListComp) and not exact and made and made[0].site.node is node.elt:
        return made[0]  # a list of placeholders of unknown length is one input, with a structure
    if isinstance(node, ast.SetComp):
        objects.hashed(m, [value for _, value in results], node)
    collected = m.sequence("list", [value for _, value in results], node, exact)
    collected.single_use = isinstance(node, ast.GeneratorExp)
    return collected
