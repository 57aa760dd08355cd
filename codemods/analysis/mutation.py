"""Changes in place to data that holds no tensor. A graph kept the value from before the change; a step must too."""

import ast

from codemods.analysis.code_objects import Class, Frame, Instance, reachable
from codemods.analysis.containers import Container, Sequence
from codemods.analysis.machine import Call, Machine
from codemods.analysis.values import CONTENTS, NONE, Cell, Const, External, Holder, Host, Union, Value, options

METHODS = frozenset(
    "append appendleft extend extendleft insert pop popleft popitem remove discard clear sort reverse rotate "  # noqa: SIM905
    "fill update setdefault resize put itemset setdiag".split()
)
VIEWS = frozenset(
    "T flat values data loc iloc at iat reshape ravel view transpose swapaxes squeeze expand_dims asarray asanyarray "  # noqa: SIM905
    "atleast_1d atleast_2d atleast_3d".split()
)
"""Attributes, methods and NumPy functions whose result may share its memory with their operand."""
_ABSENT = " (unset)"
_LEARNING = ("fit", "fit_transform", "partial_fit", "fit_on_texts", "set_params")
_FUNCTIONS = (
    *("shuffle", "numpy.copyto", "numpy.put", "numpy.place", "numpy.putmask", "numpy.put_along_axis"),
    *("numpy.fill_diagonal", ".at", "operator.setitem", "bisect.insort", "bisect.insort_left", "bisect.insort_right"),
    *("heapq.heapify", "heapq.heappush", "heapq.heappop", "heapq.heappushpop", "heapq.heapreplace"),
)


def view(owner: Value, kind: str = "") -> Host:
    """A part of `owner`, such that a change to either is a change to both."""
    part = Host(kind)
    if isinstance(owner, Host):
        part.cells[CONTENTS] = owner.cell(CONTENTS)
        part.aliases = owner.aliases
    return part


def change(m: Machine, value: Value, node: ast.AST) -> None:
    for option in options(value):
        if isinstance(option, Host) and option.fields_of:
            change_any_field(m, option.fields_of, node)
        elif isinstance(option, Host):
            for cell in option.memory:
                m.store(cell, Host(), node)
        elif isinstance(option, Instance):
            change_any_field(m, option, node)
        elif isinstance(option, Sequence):
            m.store(option.contents, m.items((*m.items_of(option).values, Host()), exact=False), node)


def read_state(m: Machine, values: list[Value], node: ast.AST) -> None:
    """Code that is not followed, such as an operator or a base class from a library, may read any plain field."""
    for owner in (value for value in values if isinstance(value, Instance)):
        note_absence(m, owner, "its contents", node)
        for cell in list(owner.cells.values()):
            if cell.write and is_plain(m, cell.write.value):
                m.load(cell, node)


def is_plain(m: Machine, value: Value) -> bool:
    """Whether it is data alone."""
    return all(isinstance(inner, Const | Host | Container | Union) for inner in reachable(value, m.now))


def fields(owner: Instance | Host | Frame) -> Host:
    if isinstance(owner, Instance):
        owner.is_open = True
    table = Host()
    table.fields_of = owner
    return table


def change_any_field(m: Machine, owner: Holder, node: ast.AST) -> None:
    """After a write under a computed name, no plain field is known, nor any default that the class gives."""
    classes = owner.cls.order if isinstance(owner, Instance) else []
    if isinstance(owner, Instance | Class):
        owner.is_open = True
    cells = {name: cell for holder in (*reversed(classes), owner) for name, cell in holder.cells.items()}
    for name, cell in cells.items():
        if cell.write and isinstance(cell.write.value, Const | Host):
            m.store(owner.cell(name), Host(), node)


def change_arguments(m: Machine, name: str, made: Call, receiver: Value | None = None) -> None:
    """Note what a library call writes into: an `out` array, or its first operand."""
    if "out" in made.kwargs:
        change(m, made.kwargs["out"], made.node)
    switches = (made.kwargs.get("inplace"), True), (made.kwargs.get("copy"), False)
    is_switched = any(isinstance(given, Const) and given.value is wanted for given, wanted in switches)
    if receiver and (is_switched or name in _LEARNING):
        change(m, receiver, made.node)
    if made.args and (is_switched or name.endswith((*_FUNCTIONS, "python2.idiv"))):
        change(m, made.args[0], made.node)


def note_absence(m: Machine, owner: Instance, name: str, node: ast.AST) -> None:
    """Code saw that an object has no such field of its own, which a later assignment would change."""
    cell = owner.cell(f"{name}{_ABSENT}")
    if not cell.write:
        m.settle(cell, NONE)
    m.load(cell, node)


def end_absence(m: Machine, owner: Holder, name: str, node: ast.AST) -> None:
    if not owner.bound(name) and (cell := owner.bound(f"{name}{_ABSENT}")):
        m.store(cell, Host(), node)


def library_item(m: Machine, owner: External, index: Value) -> Cell:
    """An item of a library's own table, such as `os.environ["RATE"]`."""
    cell = m.library_items.cell(f"{owner.name}[{index.value if isinstance(index, Const) else ''}]")
    if not cell.write:
        m.settle(cell, Host())
    return cell
