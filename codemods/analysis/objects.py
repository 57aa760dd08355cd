"""Attributes, subscripts, iteration and assignment."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial

from codemods.analysis import importing, mutation, shapes, tensors
from codemods.analysis.code_objects import Class, Frame, Function, Instance, Method, Partial, Super, has_method
from codemods.analysis.containers import (
    UNKNOWN_KEY,
    Container,
    Entries,
    Entry,
    Items,
    Mapping,
    Record,
    Sequence,
    key_of,
)
from codemods.analysis.graph import Graph, Node, Scope, Session
from codemods.analysis.machine import Call, Machine, escape
from codemods.analysis.nodes import part
from codemods.analysis.state import Dead
from codemods.analysis.values import (
    NONE,
    Const,
    External,
    Holder,
    Host,
    Symbol,
    Union,
    UsedAsSession,
    Value,
    candidates,
    options,
    same,
)
from codemods.core.notes import Kind
from codemods.symbols import lookup

MAX_UNROLLED = 12
_OF_TENSORS = ("get_shape", "set_shape", "shape", "dtype", "name", "op", "eval")


def attribute(m: Machine, owner: Value, name: str, node: ast.AST) -> Value:
    if isinstance(owner, Union):
        found = candidates(owner)
        found = [each for each in found if not (node is m.callee and tensors.lacks(each, name))] or found
        if any(isinstance(option, Node) for option in found):  # a sum that started at 0 is a tensor by now
            found = [option for option in found if not isinstance(option, Const | Host)]
        found = [option for option in found if not _lacks(option, name)] or found
        started = m.now
        result = m.fork(*(partial(attribute, m, option, name, node) for option in found))
        if len(owner.options) == 1 and isinstance(result, Node) and result.born < started:
            result = m.one_of([result])
        if isinstance(result, Node | Union) and result.born >= started and node is not m.callee:
            result.field_of = owner, name
        return result
    if name == "graph" and isinstance(owner, Host) and owner.parameter:
        raise UsedAsSession(owner.parameter)
    if isinstance(owner, Holder) and (cell := owner.bound(name)):
        value = m.load(cell, node)
        return _bind(m, value, None, owner, node) if isinstance(owner, Class) else value
    match owner:
        case External() | Symbol():
            m.library_names.add(f"{owner.name}.{name}")
            return importing.member(m, owner, name)
        case Node():
            return tensors.attribute(m, owner, name, node)
        case Session() if name in ("graph", "graph_def"):
            return owner.graph
        case Instance():
            return _inherited(m, owner.cls.order, owner, owner.cls, name, node)
        case Class():
            return _inherited(m, owner.order, None, owner, name, node)
        case Super(receiver, after):
            cls = receiver.cls if isinstance(receiver, Instance) else after
            rest = cls.order[cls.order.index(after) + 1 :] if after in cls.order else []
            return _inherited(m, rest, receiver, cls, name, node)
        case Sequence() if owner.record and name in owner.record.fields:
            return subscript(m, owner, Const(owner.record.fields.index(name)), node)
        case Host() if name == "__dict__":
            return mutation.fields(owner)
        case Host() if owner.kind == "dimension" and name == "value":
            m.mark("dimension", node)
            return Host()
        case Host() if owner.kind == "shape":
            return Method(owner, name) if node is m.callee else Host()
        case Function() if name == "__name__" and not isinstance(owner.code, ast.Lambda):
            return Const(owner.code.name)
        case Frame():
            return Host()
        case Container() if _lacks(owner, name) and m.branches:
            raise Dead
    if isinstance(owner, Session | Graph) and node is not m.callee:
        raise m.lacks(node, f"the program reads `.{name}` of its {type(owner).__name__}")
    if isinstance(owner, Host | Scope) and node is not m.callee:
        if isinstance(owner, Host):
            field = mutation.view(owner) if name in mutation.VIEWS else Host("config" if owner.kind == "config" else "")
            m.settle(owner.cell(name), field)
            return m.load(owner.cell(name), node)
        return Host()
    return Method(owner, name)


def _lacks(owner: Value, name: str) -> bool:
    """Whether asking for the attribute would raise."""
    if isinstance(owner, Container) and not (isinstance(owner, Sequence) and owner.record):
        return name in _OF_TENSORS
    if isinstance(owner, Frame):
        return not (owner.bound(name) or owner.star_imports or name.startswith("__"))
    return isinstance(owner, Instance) and owner.lacks(name)


def is_code(value: Value) -> bool:
    return isinstance(value, Function | Partial | Class)


def _inherited(m: Machine, order: list[Class], receiver: Value | None, cls: Class, name: str, node: ast.AST) -> Value:
    if isinstance(receiver, Instance) and node is not m.callee:
        mutation.note_absence(m, receiver, name, node)
    for base in order:
        if cell := base.bound(name):
            return _bind(m, m.load(cell, node), receiver, cls, node)
    if name == "__class__":
        return cls
    if name == "__name__":
        return Const(cls.code.name)
    if name == "__dict__" and isinstance(receiver, Instance):
        if m.nodes_in(*(cell.write.value for cell in receiver.cells.values() if cell.write)):
            raise m.refuse(node, "tensors are reached through __dict__")
        return mutation.fields(receiver)
    if any(base.bound("__getattr__") for base in order) and receiver and name != "__getattr__":
        return m.call(attribute(m, receiver, "__getattr__", node), Call(node, [Const(name)]))
    if receiver and node is m.callee:
        return Method(receiver, name)
    return Host("missing" if receiver and _lacks(receiver, name) else "")


def _bind(m: Machine, value: Value, receiver: Value | None, cls: Class, node: ast.AST) -> Value:
    if not isinstance(value, Function) or value.flavour == "staticmethod":
        return value
    if value.flavour == "classmethod":
        return Partial(value, [cls])
    if receiver and value.flavour == "property":
        return m.call(value, Call(node, [receiver]))
    return Partial(value, [receiver]) if receiver else value


def key(m: Machine, value: Value, node: ast.AST) -> Value:
    """Note a tensor that is used as a dictionary key, as in a feed."""
    if m.nodes_in(value):
        found = candidates(value)
        nodes = [option for option in found if isinstance(option, Node)]
        if len(nodes) != 1:
            raise m.refuse(node, "a dictionary key holds several tensors")
        m.mark("key", node, nodes[0])
        return nodes[0]
    return value


def hashed(m: Machine, values: Iterable[Value], node: ast.AST) -> None:
    if m.nodes_in(*values):
        reason = "tensors or variables are put in a set, and TF2's are not hashable"
        raise m.refuse(node, reason, "Use a list.", Kind.MEANING)


def subscript(m: Machine, owner: Value, index: Value, node: ast.AST) -> Value:
    match owner:
        case Union():
            return m.fork(*(partial(subscript, m, option, index, node) for option in candidates(owner)))
        case Node():
            return part(m, owner, node, index)
        case Sequence():
            return _element(m, owner, index, node)
        case Mapping():
            at = node.slice if isinstance(node, ast.Subscript) else node
            found = look_up(m, owner, key(m, index, at))
            if not found and owner.default:
                found = [m.call(owner.default, Call(node, []))]
                _set_item(m, owner, index, found[0], node)
            return m.one_of(found) if UNKNOWN_KEY in (key_of(index), *m.entries_of(owner, index)) else m.join(found)
        case Instance() if has_method(owner, "__getitem__"):
            return m.invoke(owner, "__getitem__", [index], node)
        case External():
            return m.load(mutation.library_item(m, owner, index), node)
    mutation.read_state(m, [owner], node)
    return _part(m, owner, index)


def _part(m: Machine, owner: Value, index: Value) -> Host:
    return shapes.item(m, owner, index) if isinstance(owner, Host) and owner.kind == "shape" else mutation.view(owner)


def look_up(m: Machine, mapping: Mapping, index: Value) -> list[Value]:
    entries, wanted = m.entries_of(mapping, index), key_of(index)
    return [entry.value for key, entry in entries.items() if UNKNOWN_KEY in (wanted, key) or key == wanted]


def _element(m: Machine, owner: Sequence, index: Value, node: ast.AST) -> Value:
    if isinstance(index, Sequence) and index.kind == "slice":
        items = m.items_of(owner)
        bounds = [bound.value for bound in m.items_of(index).values if isinstance(bound, Const)]
        if items.exact and len(bounds) == 3 and all(isinstance(bound, int | None) for bound in bounds):
            return m.sequence(owner.kind, items.values[slice(*bounds)], node)
        return m.sequence(owner.kind, items.values, node, exact=False)
    items = m.items_of(owner, index)
    if items.exact and (found := element_at(items, index)):
        return found
    return m.one_of(items.values)


def element_at(items: Items, index: Value) -> Value | None:
    at = index.value if isinstance(index, Const) else None
    return items.values[at] if isinstance(at, int) and -len(items.values) <= at < len(items.values) else None


def iterate(m: Machine, value: Value, node: ast.AST) -> Items:
    match value:
        case Union():
            found = [option for option in candidates(value) if not _is_not_iterable(m, option)] or candidates(value)
            return m.items([item for option in found for item in iterate(m, option, node).values], False)
        case Sequence():
            return m.items_of(value)
        case Mapping():
            return entries(m, value, node, "keys")
        case Node():
            return Items((part(m, value, node),), exact=False)
        case Instance() if has_method(value, "__iter__"):
            iterator = m.invoke(value, "__iter__", [], node)
            if has_method(iterator, "__next__"):
                return Items((m.invoke(iterator, "__next__", [], node),), exact=False)
            return Items((Host(),), False) if isinstance(iterator, Instance) else iterate(m, iterator, node)
        case Host() if value.kind == "stream":
            m.mark("stream", node)
        case Symbol() | Const() if _is_not_iterable(m, value):
            raise Dead
    mutation.read_state(m, [value], node)
    return Items((_part(m, value, Host()),), exact=False)


def _is_not_iterable(m: Machine, value: Value) -> bool:
    is_op = isinstance(value, Symbol) and getattr(lookup(value.name), "kind", "") in ("op", "layer")
    return is_op or (same(value, NONE) and not m.assumed.forced)  # under another setting, it may be something


def turn_value(m: Machine, items: Items, value: Value) -> Value:
    """What a loop's variable holds in the turn for `value`. Objects stay themselves, each with its own tensors."""
    return value if items.exact or isinstance(value, Instance) else m.one_of([value])


def entries(m: Machine, mapping: Mapping, node: ast.AST, view: str) -> Items:
    found = m.entries_of(mapping)
    if view != "values" and any(isinstance(entry.key, Node) for entry in found.values()):
        raise m.refuse(node, "the program loops over a dictionary whose keys are tensors")
    exact = UNKNOWN_KEY not in found and not any(entry.optional for entry in found.values())
    if view == "items":
        return m.items([m.sequence("tuple", [entry.key, entry.value], node) for entry in found.values()], exact)
    return m.items([entry.key if view == "keys" else entry.value for entry in found.values()], exact)


def merge(m: Machine, into: dict[Hashable, Entry], source: Value, node: ast.AST) -> None:
    """Add the entries of a mapping, or of a sequence of pairs."""
    choices = candidates(source)
    for option in choices:
        if isinstance(option, Mapping):
            for entry in m.entries_of(option).values():
                m.put(into, replace(entry, optional=entry.optional or len(choices) > 1))
            continue
        pairs = iterate(m, option, node)
        for pair in pairs.values:
            first, second = unpack(m, pair, 2, node)
            if m.nodes_in(first):
                m.mark("zipped feed", node, *m.nodes_in(first))
            m.put(into, Entry(first, second, optional=not pairs.exact))


def unpack(m: Machine, value: Value, count: int, node: ast.AST) -> list[Value]:
    if isinstance(value, Union):
        fitting = [option for option in candidates(value) if _length(m, option) in (None, count)]
        versions = [unpack(m, option, count, node) for option in fitting or candidates(value)]
        return [m.join(column) for column in zip(*versions, strict=True)]
    if isinstance(value, Node):
        return [part(m, value, node) for _ in range(count)]
    if isinstance(value, Host) and value.kind == "shape":
        return [shapes.item(m, value, Const(axis if axis < count - 1 else -1)) for axis in range(count)]
    items = iterate(m, value, node)
    if items.exact and len(items.values) == count:
        return list(items.values)
    picks = [m.one_of(items.values) for _ in range(count)]
    return [Host(pick.kind) if isinstance(pick, Host) and not pick.unknown else pick for pick in picks]


def _length(m: Machine, value: Value) -> int | None:
    items = m.items_of(value) if isinstance(value, Sequence) and value.kind == "tuple" else None
    return len(items.values) if items and items.exact else None


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            m.store(m.cell_for(name), value, target)
        case ast.Attribute(owner, name):
            set_attribute(m, m.evaluate(owner), name, value, target)
        case ast.Subscript(owner, index):
            container, position = m.evaluate(owner), m.evaluate(index)
            m.fork(*(partial(_set_item, m, option, position, value, target) for option in candidates(container)))
        case ast.Tuple(targets) | ast.List(targets) if any(isinstance(t, ast.Starred) for t in targets):
            items = iterate(m, value, target)
            for inner in targets:
                if isinstance(inner, ast.Starred):
                    assign(m, inner.value, m.sequence("list", items.values, inner, exact=False))
                else:
                    assign(m, inner, m.one_of(items.values))
        case ast.Tuple(targets) | ast.List(targets):
            for inner, element in zip(targets, unpack(m, value, len(targets), target), strict=True):
                assign(m, inner, element)


def set_attribute(m: Machine, owner: Value, name: str, value: Value, node: ast.AST) -> None:
    if isinstance(owner, Union):
        m.fork(*(partial(set_attribute, m, option, name, value, node) for option in candidates(owner)))
    elif isinstance(owner, Holder) and not isinstance(owner, Container):
        if isinstance(owner, Host) and owner.kind != "namespace":
            escape(m, [value], node, "an object that the analysis cannot follow")
        mutation.end_absence(m, owner, name, node)
        if isinstance(owner, Instance) and not owner.bound(name):  # the class's value stays on the other paths
            default = next((cell.write for base in owner.cls.order if (cell := base.bound(name))), None)
            if default and not isinstance(default.value, Function):
                m.settle(owner.cell(name), default.value)
        m.store(owner.cell(name), value, node)
    elif isinstance(owner, Node | Record) or m.nodes_in(value):
        raise m.refuse(node, f"the program sets `.{name}` on an object that the analysis cannot follow")
    elif isinstance(owner, External) and isinstance(value, Const | Host) and owner.name != "sys":
        if m.facts.nodes and f"{owner.name}.{name}" in m.library_names:
            raise m.refuse(node, f"`{owner.name}.{name}` changes after the graph may have read it")


def _set_item(m: Machine, owner: Value, index: Value, value: Value, node: ast.AST) -> None:
    if isinstance(owner, Mapping):
        found = dict(m.entries_of(owner, index))
        m.put(found, Entry(key(m, index, node.slice if isinstance(node, ast.Subscript) else node), value))
        m.store(owner.contents, Entries(found), node)
    elif isinstance(owner, Sequence):
        items = m.items_of(owner, index)
        if items.exact and isinstance(index, Const) and element_at(items, index):
            values = list(items.values)
            values[index.value] = value
            m.store(owner.contents, Items(tuple(values)), node)
        else:
            added = iterate(m, value, node).values if isinstance(index, Sequence) else (value,)
            m.store(owner.contents, m.items(items.values + added, exact=False), node)
    elif has_method(owner, "__setitem__"):
        m.invoke(owner, "__setitem__", [index, value], node)
    else:
        escape(m, [index, value], node, "a container that the analysis cannot follow")
        if isinstance(owner, External):
            m.store(mutation.library_item(m, owner, index), Host(), node)
        mutation.change(m, owner, node)


def delete(m: Machine, target: ast.expr) -> None:
    if isinstance(target, ast.Subscript):
        m.call(Method(m.evaluate(target.value), "pop"), Call(target, [m.evaluate(target.slice)]))
    elif isinstance(target, ast.Tuple | ast.List):
        for inner in target.elts:
            delete(m, inner)
    else:
        value = m.evaluate(target)
        m.mark("deleted", target, value)
        for _, _, owner in m.execution.evaluated.get(getattr(target, "value", target), ()):
            for each in options(owner) if isinstance(target, ast.Attribute) else ():
                if isinstance(each, Instance):
                    each.is_open = True
        if isinstance(target, ast.Name) and mutation.is_plain(m, value):
            m.store(m.cell_for(target.id), Host(), target)


def unrolls(items: Items) -> bool:
    """Plain data is never unrolled, so that no branch on a counter is taken for dead."""
    plain = all(isinstance(value, Const | Host) for value in items.values)
    return items.exact and len(items.values) <= (MAX_UNROLLED if plain else len(items.values))


def spread(m: Machine, elements: list[ast.expr]) -> Items:
    values: list[Value] = []
    exact = True
    for element in elements:
        if isinstance(element, ast.Starred):
            items = iterate(m, m.evaluate(element.value), element.value)
            values += items.values
            exact &= items.exact
        else:
            values.append(m.evaluate(element))
    return Items(tuple(values), exact)
