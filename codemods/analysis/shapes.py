"""Static shapes. A TF1 `Dimension` is a plain integer in TF2, or None, and None behaves in other ways than it did."""

import ast
import re
from collections.abc import Iterable

from codemods.analysis.containers import Sequence
from codemods.analysis.graph import Node
from codemods.analysis.state import State
from codemods.analysis.values import NONE, Const, Host, Unknown, Value, options, same
from codemods.core.notes import Kind

_MOVES_AXES = re.compile(
    "reshape|transpose|tile|slice|mask|where|gather|stack|expand_dims|squeeze|split|pad|resize|rnn|unique|scan|map_fn"
)


def declared(m: State, shape: Value | None) -> Unknown:
    """Which sizes a list such as `[None, 28, 28]` leaves open."""
    if not isinstance(shape, Sequence):
        return Unknown.ANY if shape is None or same(shape, NONE) else Unknown.FIRST
    items = m.items_of(shape)
    is_open = [any(map(_is_open, options(size))) for size in items.values]
    if not any(is_open):
        return Unknown.NONE
    if items.exact and is_open[-1]:
        return Unknown.ANY
    return Unknown.INNER if items.exact and any(is_open[1:]) else Unknown.FIRST


def _is_open(size: Value) -> bool:
    return isinstance(size, Node) or (isinstance(size, Const) and size.value in (None, -1))


def infer(m: State, node: Node, shape: Value | None) -> None:
    """Refine what an op took over from its inputs."""
    if node.name == "reshape" and node.unknown and isinstance(shape, Sequence):
        node.unknown = declared(m, shape)
    elif (node.unknown is Unknown.FIRST and _MOVES_AXES.search(node.name)) or (
        node.unknown is Unknown.ANY and (node.kind == "layer" or node.name in ("matmul", "embedding_lookup"))
    ):
        node.unknown = Unknown.INNER


def of(tensor: Node) -> Host:
    return _host("shape", tensor.unknown)


def item(m: State, shape: Host, index: Value) -> Host:
    if isinstance(index, Sequence):
        start = m.items_of(index).values[0]
        skips_first = isinstance(start, Const) and start.value and shape.unknown is Unknown.FIRST
        return _host("shape", Unknown.NONE if skips_first else shape.unknown)
    axis = index.value if isinstance(index, Const) else None
    if axis == 0:
        return _host("dimension", Unknown.FIRST if shape.unknown else Unknown.NONE)
    least = Unknown.FIRST if axis is None else Unknown.ANY if axis == -1 else Unknown.INNER
    return _host("dimension", Unknown.INNER if shape.unknown >= least else Unknown.NONE)


def _host(kind: str, unknown: Unknown) -> Host:
    made = Host(kind)
    made.unknown = unknown
    return made


def among(values: Iterable[Value]) -> list[Host]:
    found = (option for value in values for option in options(value))
    return [value for value in found if isinstance(value, Host) and value.kind in ("shape", "dimension")]


def computed(m: State, operands: Iterable[Value], node: ast.AST) -> Host | None:
    """The result of arithmetic on dimensions. With None it raises, so only a size that is surely open is refused."""
    if not (found := among(operands)):
        return None
    if any(value.kind == "dimension" and value.unknown is Unknown.FIRST for value in found):
        reason = "this computes with a size that may be unknown, which is None in TF2"
        raise m.refuse(node, reason, _ADVICE, Kind.MEANING)
    is_shape = isinstance(node, ast.BinOp) and any(value.kind == "shape" for value in found)
    return _host("shape" if is_shape else "dimension", min(max(value.unknown for value in found), Unknown.INNER))


def is_compared_with_a_number(m: State, operands: list[Value], node: ast.Compare) -> bool:
    """`size == 3` is false for an unknown size in both versions. `size != 3` was false too, so it is rewritten."""
    size, other = operands[:2]
    is_plain = (
        isinstance(other, Const | Host) and not same(other, NONE) and not any(each.unknown for each in among([other]))
    )
    is_size = isinstance(size, Host) and size.kind == "dimension" and size.unknown
    if len(operands) > 2 or not (is_size and is_plain) or m.site(node).is_also_in_a_graph:
        return False
    if isinstance(node.ops[0], ast.NotEq):
        m.mark("unequal size", node)
    return isinstance(node.ops[0], ast.Eq | ast.NotEq)


def require_known(m: State, operands: Iterable[Value], node: ast.AST) -> None:
    """An unknown `Dimension` was true, was not None, and was neither equal nor unequal to anything."""
    asserted = isinstance(statement := m.execution.statement, ast.Assert) and node in _conjuncts(statement.test)
    if not asserted and any(value.unknown for value in among(operands)):
        reason = "this tests a size that may be unknown, and TF2 gives other answers for those"
        raise m.refuse(node, reason, _ADVICE, Kind.MEANING)


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


_ADVICE = "Take the sizes from `.shape.as_list()`."
