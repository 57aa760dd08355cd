"""A forward pass is a run of statements in one suite. Each time that the program went through it is a build."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property

from codemods.analysis.code_objects import Frame, Instance
from codemods.analysis.graph import Arm, Node
from codemods.analysis.trace import Event, Execution, Load, Made, Write
from codemods.analysis.values import Cell
from codemods.core.program import Module, Site
from codemods.resolve.syntax import inside


@dataclass(eq=False)
class Pass:
    module: Module
    statements: list[ast.stmt]
    builds: list[Build] = field(default_factory=list)
    receiver: str = ""
    """The name of `self`, if the pass becomes a method."""
    is_nested: bool = False
    """A function that is defined where its statements stood. Any other goes above the code that holds them."""
    name: str = ""
    slots: dict[str, str] = field(default_factory=dict)
    """The parameter for each local name or `self.field` that it is handed."""
    doubtful: set[str] = field(default_factory=set)
    """Slots of fields that some of the objects lack."""
    exports: dict[str, str] = field(default_factory=dict)
    """The field of its result for each local name that later code needs."""
    unset: set[str] = field(default_factory=set)
    """Exported names that some path does not bind."""
    bound: set[str] = field(default_factory=set)
    """Exported names that are still read where the statements stood."""

    @property
    def site(self) -> Site:
        return Site(self.module, self.statements[0])

    @cached_property
    def syntax(self) -> set[ast.AST]:
        return {node for statement in self.statements for node in inside(statement)}


@dataclass(eq=False)
class Build:
    code: Pass
    executions: list[Execution]
    events: list[Event] = field(default_factory=list)
    inputs: dict[str, Write] = field(default_factory=dict)
    """What each slot held."""
    taps: dict[Node, str] = field(default_factory=dict)
    """The inputs that it takes in the middle of its code, by name."""
    needs: set[Build] = field(default_factory=set)
    handed: set[int] = field(default_factory=set)
    """The ids of the objects that it must be given afresh, as it takes tensors from them."""

    @property
    def frame(self) -> Frame:
        return self.executions[0].frame

    @property
    def owner(self) -> Instance | None:
        receiver = self.frame.receiver
        return receiver if self.code.receiver and isinstance(receiver, Instance) else None

    @property
    def start(self) -> int:
        return self.executions[0].start

    @property
    def end(self) -> int:
        return self.executions[-1].end

    @cached_property
    def nodes(self) -> list[Node]:
        return [event.node for event in self.events if isinstance(event, Made)]

    @cached_property
    def loads(self) -> list[Load]:
        return [event for event in self.events if isinstance(event, Load)]

    @cached_property
    def writes(self) -> list[Write]:
        return [event for event in self.events if isinstance(event, Write) and not event.first]

    @cached_property
    def branches(self) -> tuple[Arm, ...]:
        """The branches that it is in."""
        arms = self.nodes[0].branches if self.nodes else ()
        return tuple(arm for arm in arms if getattr(arm.fork, "born", 0) < self.start)

    def spans(self, time: int) -> bool:
        return self.start <= time < self.end and any(each.spans(time) for each in self.executions)

    def before(self, cell: Cell) -> Write | None:
        """What a cell holds when the build begins, which is after the statements in its midst that stay behind."""
        held = (write for time, write in reversed(cell.history) if time <= self.end)
        return next((write for write in held if not write or not self.spans(write.time)), None)

    def comes_with(self, branches: tuple[Arm, ...]) -> bool:
        """Whether it surely took place, for later code in these branches."""
        return branches[: len(self.branches)] == self.branches


def origins(write: Write) -> list[Write]:
    """The program's own writes that a load may see."""
    found, pending = {write: None}, [write]
    for each in pending:
        new = [source for source in each.merged if source not in found]
        found |= dict.fromkeys(new)
        pending += new
    return [each for each in found if not each.merged]
