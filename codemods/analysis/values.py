"""The abstract values that stand in for a program's plain data, and the cells that hold them."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from codemods.analysis.trace import Write


class Value:
    born: int = 0
    """Index in the trace at which the value was made; 0 where that is of no interest."""
    field_of: tuple[Value, str] | None = None
    """For a field of one of several objects: those objects, and its name."""


@dataclass(eq=False, slots=True)
class Cell:
    """A place that holds a value: a name, a field, or the contents of a container."""

    name: str
    holder: Value
    write: Write | None = None
    history: list[tuple[int, Write | None]] = field(default_factory=list)

    def at(self, time: int) -> Write | None:
        index = bisect_right(self.history, time, key=lambda change: change[0])
        return self.history[index - 1][1] if index else None


class Holder(Value):
    """Something with named cells."""

    def __init__(self, born: int) -> None:
        self.born = born
        self.cells: dict[str, Cell] = {}

    def cell(self, name: str) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell(name, self)
        return self.cells[name]

    def bound(self, name: str) -> Cell | None:
        cell = self.cells.get(name)
        return cell if cell and cell.write else None


CONTENTS = "[]"


@dataclass(eq=False)
class Const(Value):
    value: Any


NONE = Const(None)


class Unknown(IntEnum):
    """Which sizes of a tensor may be unknown until it is run."""

    NONE = 0
    FIRST = 1
    INNER = 2
    """Any but the last."""
    ANY = 3


Parameter = tuple[Path, int, str]
"""A file, a line of the user's and a name: it stays the same when the program is simplified."""


class UsedAsSession(Exception):
    """A function that nothing calls runs one of its parameters, so the analysis starts again with a session there."""

    def __init__(self, parameter: Parameter) -> None:
        self.parameter = parameter


class Host(Holder):
    """A value that holds no tensor. `kind` marks the few that matter, such as shapes."""

    aliases: frozenset[Cell] = frozenset()
    """Where paths met: the contents of the values that this one may be."""
    fields_of: Holder | None = None
    """The object whose `__dict__` this is."""
    parameter: Parameter | None = None
    """The parameter that it stands for, in a call that the analysis made up."""
    unknown = Unknown.NONE
    """For a shape or a dimension."""

    def __init__(self, kind: str = "") -> None:
        super().__init__(0)
        self.kind = kind

    @property
    def memory(self) -> frozenset[Cell]:
        """The cells that a change in place writes."""
        return self.aliases | {self.cell(CONTENTS)}


@dataclass(eq=False)
class External(Value):
    """A name from a library that the analysis does not read; `builtins.len`, `numpy.random.rand`."""

    name: str


@dataclass(eq=False)
class Symbol(Value):
    """A TensorFlow name, in canonical form."""

    name: str


@dataclass(eq=False)
class Union(Value):
    options: tuple[Value, ...]
    born: int = 0


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Union) else (value,)


def is_pick(value: Value) -> bool:
    """Whether it is one of many objects that the analysis cannot tell apart."""
    return isinstance(value, Union) and len(value.options) == 1


def same(a: Value, b: Value) -> bool:
    if isinstance(a, Const) and isinstance(b, Const):
        return type(a.value) is type(b.value) and bool(a.value == b.value)
    if isinstance(a, External | Symbol) and type(a) is type(b):
        return a.name == b.name
    return a is b


def identity(value: Value) -> object:
    """A key that is equal for values that are `same`."""
    if isinstance(value, Const):
        return type(value.value), value.value
    return (type(value), value.name) if isinstance(value, External | Symbol) else id(value)


def candidates(value: Value) -> list[Value]:
    """What a value may be where it is used as an object, which None cannot be."""
    return [option for option in options(value) if not same(option, NONE)] or [Host()]


def is_doubted(value: Value) -> bool:
    """Whether it stands for the result of code that is a blocker."""
    return any(isinstance(option, Host) and option.kind == "doubted" for option in options(value))
