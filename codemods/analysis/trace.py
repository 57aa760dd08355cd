"""What the analysis gives: one list of events, and the statement executions that span it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from codemods.analysis.code_objects import Frame
from codemods.analysis.graph import Arm, Graph, Node, Session
from codemods.analysis.values import Cell, Value
from codemods.core.notes import Blockers
from codemods.core.program import Module, Site
from codemods.resolve.syntax import inside


@dataclass(eq=False, repr=False, slots=True)
class Execution:
    """One execution of a statement. Its events, those of its callees included, are `start` to `end`."""

    statement: ast.stmt
    frame: Frame
    parent: Execution | None
    start: int
    end: int = 0
    children: list[Execution] = field(default_factory=list)
    evaluated: dict[ast.AST, list[tuple[int, int, Value]]] = field(default_factory=dict)
    """Start, end and result of each evaluation of its expressions."""
    uncertain: bool = False
    """It has a body that may run any number of times."""
    lambdas: tuple[Site, ...] = ()
    """Those of other modules that it calls. What they evaluate counts as its own."""

    @property
    def site(self) -> Site:
        return Site(self.frame.module, self.statement)

    def site_of(self, node: ast.AST) -> Site:
        return Site(next((each.module for each in self.lambdas if node in inside(each.node)), self.frame.module), node)

    def ancestors(self) -> Iterator[Execution]:
        execution: Execution | None = self
        while execution:
            yield execution
            execution = execution.parent

    def spans(self, time: int) -> bool:
        return self.start <= time < self.end


@dataclass(eq=False, repr=False, slots=True)
class Event:
    time: int = field(init=False)
    execution: Execution = field(init=False)
    frame: Frame = field(init=False)


@dataclass(eq=False, repr=False, slots=True)
class Write(Event):
    cell: Cell
    value: Value
    target: ast.AST | None
    merged: tuple[Write, ...] = ()
    """Where paths meet: the writes that may have reached here."""
    first: bool = False
    """It gives a new object's, a parameter's or an unknown object's own value, and changes nothing."""


@dataclass(eq=False, repr=False, slots=True)
class Load(Event):
    cell: Cell
    write: Write
    node: ast.AST | None
    key: Value | None = None
    """For a container, the subscript, where only that element was read."""

    @property
    def value(self) -> Value:
        return self.write.value


@dataclass(eq=False, repr=False, slots=True)
class Made(Event):
    node: Node


@dataclass(eq=False, repr=False, slots=True)
class Entered(Event):
    callee: Frame


@dataclass(eq=False, repr=False, slots=True)
class Mark(Event):
    """A construct that the plan must treat on its own; `kind` says which."""

    kind: str
    site: Site
    values: tuple[Value, ...]
    branches: tuple[Arm, ...]


@dataclass(eq=False, repr=False, slots=True)
class Run(Event):
    site: Site
    session: Session | None
    fetches: Value
    fetch_node: ast.expr
    feeds: Value
    feed_node: ast.expr | None
    started: int
    """When the evaluation of the whole call began."""
    graph: Graph
    result: Value
    branches: tuple[Arm, ...]


@dataclass
class Gap:
    """From `time` on, a cell is bound on some paths only, and the program reads it only under some condition."""

    time: int
    branches: tuple[Arm, ...]
    writes: set[Write]
    """What the cell holds, for as long as that is so."""
    reads: dict[Load, int] = field(default_factory=dict)
    """Each read, and when its innermost condition began."""
    is_caught: bool = False
    """The program catches the error of its absence."""

    def is_open(self, write: Write, time: int) -> bool:
        """Whether new code that read the cell at this time could find it unbound."""
        is_guarded = any(began < time <= load.time for load, began in self.reads.items())
        return write in self.writes and self.time <= time and not is_guarded


@dataclass
class Facts:
    events: list[Event] = field(default_factory=list)
    roots: dict[Module, list[Execution]] = field(default_factory=dict)
    """Each entry's top-level executions."""
    unreached: list[Execution] = field(default_factory=list)
    """Calls that the analysis made up, of functions that no entry calls."""
    executions: dict[ast.stmt, list[Execution]] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    graphs: list[Graph] = field(default_factory=list)
    gaps: dict[Cell, Gap] = field(default_factory=dict)
    is_seeded: bool = False
    blockers: Blockers = field(default_factory=Blockers)
    """What the analysis went on from, with a doubted value. No plan is made if there are any."""

    def marked(self, *kinds: str) -> list[Mark]:
        return [mark for kind in kinds for mark in self.marks.get(kind, ())]

    def during(self, execution: Execution) -> list[Event]:
        return self.events[execution.start : execution.end]
