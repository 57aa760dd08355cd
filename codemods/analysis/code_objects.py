"""The abstract values that stand in for frames, functions, classes and their instances."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from codemods.analysis.containers import Container, children
from codemods.analysis.values import Holder, Symbol, Union, Value
from codemods.core.program import Module, Site
from codemods.resolve import bindings


class Frame(Holder):
    """One activation of a module, class body, function, lambda or comprehension."""

    def __init__(self, module: Module, code: ast.AST, closure: Frame | None, born: int) -> None:
        super().__init__(born)
        self.module, self.code, self.closure = module, code, closure
        self.ended = born
        self.function: Function | None = None
        self.call: Site | None = None
        self.receiver: Value | None = None
        self.yields: list[Value] = []
        self.star_imports: list[Value] = []
        self.globals: Frame = closure.globals if closure else self

    @cached_property
    def scope(self) -> bindings.Scope:
        return bindings.bindings(self.module).scopes[self.code]

    def chain(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.closure


class Function(Holder):
    def __init__(self, code: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, closure: Frame, born: int) -> None:
        super().__init__(born)
        self.code, self.closure = code, closure
        self.defaults: dict[str, Value] = {}
        self.flavour = ""
        """staticmethod, classmethod, property or contextmanager."""
        self.owner: Class | None = None
        self.decorators: list[str] = []
        """The names of those that come from libraries; empty text for one that is unknown."""


class Class(Holder):
    is_open = False

    def __init__(self, code: ast.ClassDef, bases: list[Value], born: int) -> None:
        super().__init__(born)
        self.code, self.bases = code, bases
        order = [self, *(cls for base in bases if isinstance(base, Class) for cls in base.order)]
        self.order: list[Class] = [cls for index, cls in enumerate(order) if cls not in order[index + 1 :]]

    @property
    def foreign_bases(self) -> list[Value]:
        return [base for cls in self.order for base in cls.bases if not isinstance(base, Class)]

    @property
    def is_foreign(self) -> bool:
        """Whether some of its behaviour is a library's."""
        names = {getattr(base, "name", "") for base in self.foreign_bases}
        is_made = any(cls.code.decorator_list or cls.code.keywords for cls in self.order)
        return is_made or not names <= {"builtins.object", "abc.ABC"}


class Instance(Holder):
    is_open = False
    """Its fields may have changed in ways that the analysis did not follow."""

    def __init__(self, cls: Class, born: int) -> None:
        super().__init__(born)
        self.cls = cls

    def lacks(self, name: str) -> bool:
        """Whether it surely has no such attribute."""
        holders: list[Instance | Class] = [self, *self.cls.order]
        is_there = any(each.is_open or each.bound(name) or each.bound("__getattr__") for each in holders)
        return not (is_there or self.cls.is_foreign or (name.startswith("_") and "__" in name))


@dataclass(eq=False)
class Method(Value):
    """An attribute of a value whose behaviour is modelled, about to be called."""

    receiver: Value
    name: str


@dataclass(eq=False)
class Partial(Value):
    """A callable with leading arguments; a bound method is one."""

    function: Value
    args: list[Value]
    kwargs: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Super(Value):
    receiver: Value
    after: Class


def reachable(value: Value, time: int, *, fields: bool = False) -> Iterator[Value]:
    """A value and all that its containers (and with `fields`, its objects) hold at `time`."""
    seen, pending = {id(value)}, [value]
    while pending:
        current = pending.pop()
        yield current
        inner: list[Value] = []
        if isinstance(current, Union):
            inner += current.options
        elif isinstance(current, Partial):
            inner += [current.function, *current.args, *current.kwargs.values()]
        elif isinstance(current, Method):
            inner.append(current.receiver)
        elif isinstance(current, Container):
            write = current.contents.at(time)
            inner += children(write.value) if write else ()
        elif fields and isinstance(current, Instance):
            inner += [write.value for cell in current.cells.values() if (write := cell.at(time))]
        elif fields and isinstance(current, Function) and current.closure.closure:
            inner += [write.value for cell in current.closure.cells.values() if (write := cell.at(time))]
        for item in reversed(inner):
            if id(item) not in seen:
                seen.add(id(item))
                pending.append(item)


def has_method(value: Value, name: str) -> bool:
    return isinstance(value, Instance) and any(cls.bound(name) for cls in value.cls.order)


def is_cell(value: Value) -> bool:
    return isinstance(value, Instance) and any(isinstance(base, Symbol) for base in value.cls.foreign_bases)
