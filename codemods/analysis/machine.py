"""What every part of the interpreter may ask of the whole: to run code, to call, and to find a name."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from codemods.analysis.code_objects import Class, Frame, Function, Instance, Partial
from codemods.analysis.graph import Graph, Node, Session
from codemods.analysis.state import Exit, State
from codemods.analysis.trace import Entered, Execution, Facts
from codemods.analysis.values import NONE, Cell, Const, External, Host, Parameter, Symbol, Value
from codemods.core.program import Module
from codemods.resolve.references import references
from codemods.resolve.syntax import argument


class Options(Enum):
    """Which of a program's options are followed both ways, although its scripts set them one way."""

    ALL = auto()
    IN_HELPERS = auto()
    AS_SET = auto()


@dataclass
class Assumptions:
    options: Options
    forced: set[ast.AST] = field(default_factory=set)
    """Branches and loops whose bodies are entered even where they look dead."""
    sessions: set[Parameter] = field(default_factory=set)
    """Parameters, of functions that nothing calls, that turned out to be used as sessions."""
    is_migrated: bool = False
    """The program is our own output, in which TensorFlow is a library like any other."""

    @property
    def goes_on(self) -> bool:
        """Whether the analysis looks for every blocker. The bolder attempts end at the first."""
        return self.options is Options.AS_SET and not self.is_migrated

    @property
    def follows_switches(self) -> bool:
        """Whether a module's `USE_DROPOUT = True` is followed both ways, as its owner may well edit it."""
        return self.options is Options.ALL


@dataclass
class Call:
    node: ast.AST
    args: list[Value]
    kwargs: dict[str, Value] = field(default_factory=dict)
    rest: Value | None = None
    """What any further argument may be, after a `*` or `**` of unknown size."""
    started: int = 0

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *([self.rest] if self.rest else [])]

    def get(self, position: int, name: str) -> Value | None:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name)

    def syntax(self, position: int, name: str) -> ast.expr | None:
        return argument(self.node, position, name)


class Machine(State, ABC):
    def __init__(self, facts: Facts, entry: Module, assumed: Assumptions) -> None:
        super().__init__(facts)
        self.entry, self.assumed, self.started = entry, assumed, self.now
        self.frame = Frame(entry, entry.tree, None, self.now)
        self.modules = {entry: self.frame}
        self.callee: ast.AST | None = None
        self.flags = Host()
        self.stack: list[Frame] = []
        self.returns: list[Exit] = []
        self.loops: list[tuple[Exit, Exit]] = []
        self.definitions: list[Function | Class] = []
        self.instances: list[Instance] = []
        self.execution = self.root = Execution(ast.Pass(), self.frame, None, self.now)
        facts.roots[entry] = self.root.children

    @abstractmethod
    def block(self, body: list[ast.stmt]) -> None: ...

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def call(self, callee: Value, made: Call) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str, node: ast.AST) -> Value: ...

    def invoke(self, receiver: Value, name: str, args: list[Value], node: ast.AST) -> Value:
        return self.call(self.attribute(receiver, name, node), Call(node, args))

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        self.emit(Entered(frame))
        outer, self.frame = self.frame, frame
        self.stack.append(frame)
        try:
            yield
        finally:
            self.frame, frame.ended = outer, self.now
            self.stack.pop()

    def cell_for(self, name: str) -> Cell:
        return scope_of(self.frame, name).cell(name)

    def look_up(self, node: ast.Name) -> Value:
        frame = scope_of(self.frame, node.id)
        if isinstance(frame.code, ast.ClassDef) and not frame.bound(node.id):
            frame = frame.globals
        if cell := frame.bound(node.id):
            return self.load(cell, node)
        if node.id == "__name__":
            return Const("__main__" if frame.module is self.entry else frame.module.path.stem)
        if frame.star_imports and not self.assumed.is_migrated and (name := references(self.frame.module).get(node)):
            return Symbol(name)
        if not frame.closure and (hasattr(builtins, node.id) or node.id == "xrange"):
            builtin = External(f"builtins.{node.id}")
            if node.id not in frame.scope.bound:
                return builtin
            self.settle(frame.cell(node.id), builtin)  # The module hides it later, as in `sum = sess.run(...)`.
            return self.load(frame.cell(node.id), node)
        return Host()


def scope_of(frame: Frame, name: str) -> Frame:
    """The frame in which code running in `frame` finds `name`."""
    for outer in frame.chain():
        if not outer.closure or outer.scope.outer.get(name):
            break
        if name in outer.scope.bound and (outer is frame or not isinstance(outer.code, ast.ClassDef)):
            return outer
    return frame.globals


def run_main(m: Machine, made: Call) -> Value:
    """`app.run`, which calls the script's `main` unless it is given another function."""
    main = made.get(0, "main")
    if not main or isinstance(main, Const):
        cell = m.modules[m.entry].bound("main")
        main = m.load(cell, None) if cell else Host()
    return m.call(main, Call(made.node, [Host()]))


def escape(m: Machine, values: Iterable[Value], node: ast.AST, where: str) -> None:
    """Values leave for unknown code: refuse tensors, and assume that functions are called there."""
    for leaf in m.leaves(*values):
        if isinstance(leaf, Node | Session | Graph):
            what = leaf.role if isinstance(leaf, Node) else type(leaf).__name__
            raise m.refuse(node, f"a TensorFlow {what} is handed to {where}")
        if isinstance(leaf, Instance):
            leaf.is_open = True
        if isinstance(leaf, Function | Partial):
            started = len(m.facts.runs)
            for _ in range(2):
                m.fork(partial(_call_blindly, m, leaf, node), lambda: None)
            if len(m.facts.runs) > started and any(word in where for word in ("thread", "multiprocessing", "futures")):
                reason = "the session is run from another process, or from a thread that the analysis cannot follow"
                raise m.refuse(node, reason, "Use `threading.Thread`, with its arguments written out.")


def _call_blindly(m: Machine, callee: Value, node: ast.AST) -> Value:
    result = m.call(callee, Call(node, [], rest=Host()))
    if m.nodes_in(result):
        raise m.refuse(node, "a function that gives tensors is handed to code that the analysis cannot follow")
    return NONE
