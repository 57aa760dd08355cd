"""Planning is optimistic: what it learns when an assumption fails is kept here, and it starts again."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from codemods.analysis.trace import Write
from codemods.core.notes import Refusal
from codemods.core.program import Site

_T = TypeVar("_T")


class Retry(Exception):
    """The hints have grown; plan again."""


@dataclass(frozen=True)
class Hoist:
    """An expression that needs a statement of its own, above the one it is in."""

    site: Site
    expression: ast.expr
    name: str
    lasts: bool = False
    """Its value has state, so it shares its name with no other."""


class Split(Exception):
    """Some expressions need statements of their own, and the program must then be analysed again."""

    def __init__(self, hoists: Sequence[Hoist]) -> None:
        super().__init__(hoists)
        self.hoists = hoists


@dataclass
class Hints:
    opened: set[ast.AST] = field(default_factory=set)
    """Functions and compound statements whose insides are planned statement by statement."""
    whole: set[ast.AST] = field(default_factory=set)
    """`with` blocks and methods that move in one piece."""
    pulled: set[ast.stmt] = field(default_factory=set)
    """Statements that make no op, but must move with those that do."""
    wanted: set[Write] = field(default_factory=set)
    """Bindings that generated code reads where the graph used to be built."""
    passed: set[tuple[ast.AST, str]] = field(default_factory=set)
    """Functions that get a tensor of an outer scope as a new argument."""
    handed: set[Site] = field(default_factory=set)
    """Runs in a helper whose callers each hand it a step, in place of the tensor that they handed it."""
    apart: set[ast.stmt] = field(default_factory=set)
    """Statements that stay in a function of their own, and are not written into a step."""
    inner_iterators: set[Site] = field(default_factory=set)
    """Iterators that are made inside a pass, so that the `if` around them can move whole."""
    opens_builders: bool = False
    """Whether a function that several callers build with gets a pass of its own, where one line runs them all."""
    refusals: list[Refusal] = field(default_factory=list)
    """Why things were opened."""


def learn(known: set[_T], *items: _T) -> None:
    """Start again if any of `items` is news."""
    if not known.issuperset(items):
        known.update(items)
        raise Retry
