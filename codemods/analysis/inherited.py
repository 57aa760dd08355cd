"""The methods that a program's own cells, helpers and optimizers inherit from TensorFlow's."""

import re
from dataclasses import replace

from codemods.analysis import collections, tensors
from codemods.analysis.code_objects import Instance, Method, has_method
from codemods.analysis.graph import Node
from codemods.analysis.machine import Call, Machine, escape
from codemods.analysis.nodes import BASE, apply, base_of
from codemods.analysis.values import NONE, Const, Host, Value

_TAKEN = re.compile(
    r"_(resource_)?apply_\w+|_(create_slots|prepare|finish|update|scalars|begin_slices|move|advance|state|rates)"
)
"""What TF1's optimizers and the runtime's use for their inner workings."""
_SLOTS = ("_zeros_slot", "_get_or_make_slot", "_get_or_make_slot_with_initializer", "get_slot")
_SINGLES = ("_create_non_slot_variable", "_get_non_slot_variable")


def call(m: Machine, receiver: Value, name: str, made: Call) -> Value:
    assert isinstance(receiver, Instance)
    base = base_of(receiver)
    if base and base.kind == "optimizer":
        m.mark("built whole", made.node)
        return _of_optimizer(m, receiver, base.name, name, made)
    if base and ".seq2seq." in base.name:
        m.mark("built whole", made.node)
        if name == "__init__" and made.values:
            m.store(receiver.cell(BASE), apply(m, "layer", made, name), None)
            return NONE
        return apply(m, "layer", replace(made, args=[*_base(m, receiver), *made.args]), name)
    if base and base.kind == "host":
        escape(m, m.nodes_in(*made.values), made.node, f"`.{name}()`")
        m.mark("effect", made.node)
        return Host()
    return m.make("layer" if name != "__init__" else "op", made.node, made.values, name)


def _base(m: Machine, receiver: Instance) -> list[Value]:
    return [m.load(cell, None)] if (cell := receiver.bound(BASE)) else []


def _of_optimizer(m: Machine, receiver: Instance, base: str, name: str, made: Call) -> Value:
    is_bare = base == "tf.train.Optimizer"
    own = (field for holder in (receiver, *receiver.cls.order) for field, cell in holder.cells.items() if cell.write)
    if not is_bare and any(map(_TAKEN.fullmatch, own)):
        raise m.lacks(made.node, f"this class extends the inner workings of `{base}`", "Extend tf.train.Optimizer.")
    if name == "__init__":
        m.store(receiver.cell(BASE), m.make("object", made.node, made.values, base[9:], role="optimizer"), None)
        return NONE
    if name == "minimize":
        given = {"var_list": made.get(2, "var_list") or NONE}
        pairs = _call(m, receiver, "compute_gradients", Call(made.node, [made.get(0, "loss") or NONE], given))
        step = {"global_step": made.get(1, "global_step") or NONE, "name": NONE}
        return _call(m, receiver, "apply_gradients", Call(made.node, [pairs], step))
    if name in (*_SLOTS, *_SINGLES):
        variable = collections.some_variable(m, made.node, named=False)
        variable.maybe_none = name == "_get_non_slot_variable"
        return variable
    if name == "_call_if_callable" and made.args:
        return made.args[0]
    if name == "apply_gradients" and is_bare:
        made = replace(made, kwargs=made.kwargs | {"rule": _rule(m, receiver, made)})
    inner = next(iter(_base(m, receiver)), None)
    optimizer = inner if isinstance(inner, Node) else m.make("object", made.node, name=base[9:], role="optimizer")
    return tensors.method(m, optimizer, name, made)


def _call(m: Machine, receiver: Instance, name: str, made: Call) -> Value:
    return m.call(
        m.attribute(receiver, name, made.node) if has_method(receiver, name) else Method(receiver, name), made
    )


def _rule(m: Machine, receiver: Instance, made: Call) -> Value:
    """Follow the methods that `apply_gradients` calls. All their ops are parts of that one update."""
    m.mark("named", made.node)
    variable, gradient = collections.some_variable(m, made.node, named=False), m.make("op", made.node, made.values)
    listed = [m.sequence("list", [each], made.node, exact=False) for each in (variable, gradient)]
    dense = "_apply_dense" if has_method(receiver, "_apply_dense") else "_resource_apply_dense"
    hooks: dict[str, list[Value]] = {
        "_create_slots": [listed[0]],
        "_prepare": [],
        dense: [gradient, variable],
        "_apply_sparse": [gradient, variable],
        "_apply_sparse_duplicate_indices": [gradient, variable],
        "_finish": [listed[1], Const("update")],
    }
    results: list[Value] = [Host()]
    m.inert += 1
    try:
        for name in (name for name in hooks if has_method(receiver, name)):
            results.append(m.fork(lambda: m.invoke(receiver, name, hooks[name], made.node), lambda: None))  # noqa: B023
    finally:
        m.inert -= 1
    return m.sequence("list", results, made.node)
