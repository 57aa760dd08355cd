"""Group step statements into functions. Statements share one if exactly the same steps need them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from codemods.analysis.code_objects import Frame
from codemods.analysis.graph import Node, Scope
from codemods.analysis.trace import Execution, Load, Mark, Run, Write
from codemods.analysis.values import Cell, Host
from codemods.core.program import Module, Site
from codemods.plan.fetches import TracedRun
from codemods.plan.flow import Flow
from codemods.plan.formulas import SCOPED_MARKS, Formula
from codemods.plan.hints import learn
from codemods.plan.paths import Link
from codemods.plan.requests import trains
from codemods.plan.roles import scope_kinds
from codemods.plan.splitting import minimize_call
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import jumps_out

MAX_SIGNATURES = 12
"""With more sets of steps than this, a function for each would make the code grow with their square."""
_MOVABLE_SCOPES = {"name", "variable", "device", "arg"}


@dataclass(eq=False)
class Subgraph:
    """Statements that become one function, defined where the last of them stood."""

    module: Module
    signature: frozenset[Hashable]
    statements: list[ast.stmt] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    has_effect: bool = False
    scoped: bool = False
    minimize: ast.Call | None = None
    built: bool = False
    """It runs once, symbolically, where it is defined."""
    name: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    """Slot, and the parameter that stands for it."""
    arguments: dict[str, str] = field(default_factory=dict)
    """What the build is given for a slot, where that is spelled otherwise."""
    local: dict[str, str] = field(default_factory=dict)
    """Fields and elements that become local names."""
    frozen: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Parameters whose defaults keep a value that changes later: its slot, and the function that copies it, if any."""
    outputs: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    """Outputs that its statements bind on some paths only. They are None on the others."""
    bound: set[str] = field(default_factory=set)
    """Outputs of the build that other code reads."""
    devices: dict[ast.stmt, list[ast.expr]] = field(default_factory=dict)
    inlined: bool = False
    exports: list[Link] = field(default_factory=list)

    @property
    def site(self) -> Site:
        return Site(self.module, self.statements[-1])

    @property
    def formulas(self) -> Iterator[Formula]:
        return (formula for instance in self.instances for formula in instance.formulas)


@dataclass(eq=False)
class Instance:
    """One execution of a subgraph's definition."""

    subgraph: Subgraph
    formulas: list[Formula]
    last_needed: int = 0

    @property
    def frame(self) -> Frame:
        return self.formulas[0].execution.frame

    @property
    def last(self) -> Execution:
        return self.formulas[-1].execution


class Subgraphs:
    def __init__(self, flow: Flow, traced_runs: list[TracedRun]) -> None:
        self.flow, self.roles = flow, flow.roles
        self.formulas: dict[ast.stmt, list[Formula]] = {}
        for formula in flow.formulas.values():
            self.formulas.setdefault(formula.statement, []).append(formula)
        signatures: dict[ast.stmt, set[Hashable]] = {statement: set() for statement in self.formulas}
        for traced in traced_runs:
            for formula in traced.formulas:
                signatures[formula.statement].add(traced.key)
        self.signatures = {statement: frozenset(keys) for statement, keys in signatures.items()}
        if len(set(self.signatures.values())) > MAX_SIGNATURES:
            self._coarsen()
        self.slots_matter = bool(self.roles.facts.marked("all variables"))
        self._move_blocks_whole()
        self.all: list[Subgraph] = []
        self._members: dict[Subgraph, set[ast.stmt]] = defaultdict(set)
        self._touched: dict[Subgraph, set[Cell]] = defaultdict(set)
        for module, suite in self._suites():
            self._group(module, suite)
        self.of = {formula: each for made in self.all for each in self._instances(made) for formula in each.formulas}
        for traced in traced_runs:
            for formula in traced.formulas:
                self.of[formula].last_needed = max(self.of[formula].last_needed, traced.run.time)

    def _coarsen(self) -> None:
        """Pure statements that take the same feeds share a function. A step's graph drops what it does not need."""
        feeds: dict[Node, frozenset[Node]] = {}
        for node in self.roles.facts.nodes:
            own = [node] if node.kind == "placeholder" or node in self.roles.fed else []
            feeds[node] = frozenset(own).union(*(feeds.get(source, ()) for source in (*node.inputs, *node.after)))
        groups: dict[frozenset[Node], list[ast.stmt]] = {}
        for statement, formulas in self.formulas.items():
            nodes = [node for formula in formulas for node in formula.nodes]
            if self.signatures[statement] and all(map(self.flow.is_dropped_if_unused, nodes)):
                groups.setdefault(frozenset().union(*(feeds[node] for node in nodes)), []).append(statement)
        for statements in groups.values():
            self.signatures |= dict.fromkeys(statements, frozenset().union(*(self.signatures[s] for s in statements)))

    def _has_effect(self, statement: ast.stmt) -> bool:
        return any(formula.effects for formula in self.formulas[statement])

    def _awaited(self, statement: ast.stmt) -> set[Node]:
        """The updates that come before it. What waits for none must be computed before they happen."""
        effects = {effect for formula in self.formulas[statement] for node in formula.nodes for effect in node.effects}
        return {effect for effect in effects if trains(effect) or any(m.role == "variable" for m in effect.members)}

    def _is_fed(self, statement: ast.stmt) -> bool:
        return any(node in self.roles.fed for formula in self.formulas[statement] for node in formula.nodes)

    def makes_slots(self, formula: Formula) -> bool:
        """Whether a saver or a list of all variables must find this statement's optimizer slots."""
        optimizers = [node.inputs[0] for node in formula.nodes if trains(node) and not node.scoped]
        return self.slots_matter and any(o.kind == "phi" or o.name != "GradientDescentOptimizer" for o in optimizers)

    def _is_scoped(self, statement: ast.stmt) -> bool:
        formulas = self.formulas[statement]
        return any(f.scoped or f.once or self.makes_slots(f) or self.takes_name(f.execution) for f in formulas)

    def takes_name(self, execution: Execution) -> bool:
        """Whether it enters a name scope that later ones of the same name are numbered after."""
        facts = self.roles.facts
        if not facts.marked("named"):
            return False
        scopes = [(mark, scope) for mark in facts.marked("scope") for scope in mark.values if isinstance(scope, Scope)]
        named = [(mark, getattr(s.subject, "value", None)) for mark, s in scopes if s.kind in ("name", "variable")]
        inner = [(mark, own) for mark, own in named if execution.spans(mark.time)]
        return any(other.time > mark.time and own == theirs for mark, own in inner for other, theirs in named)

    def _move_blocks_whole(self) -> None:
        whole = []
        for execution in self.roles.visited:
            block = execution.statement
            if not isinstance(block, ast.With) or block not in self.roles.open or block in self.roles.hints.opened:
                continue
            if all(inner in self.formulas for inner in block.body) and set(scope_kinds(execution)) <= _MOVABLE_SCOPES:
                alike = len({self.signatures[inner] for inner in block.body}) == 1
                if alike and not any(self._has_effect(inner) or self._is_fed(inner) for inner in block.body):
                    whole.append(block)
        learn(self.roles.hints.whole, *whole)

    def _suites(self) -> Iterator[tuple[Module, list[ast.stmt]]]:
        seen = set()
        for statement, formulas in self.formulas.items():
            module, outer = formulas[0].execution.frame.module, statement
            while isinstance(parent := bindings(module).parents[outer], ast.With):
                outer = parent
            suite = bindings(module).suite_of(outer)
            if id(suite) not in seen:
                seen.add(id(suite))
                yield module, suite

    def _group(self, module: Module, suite: list[ast.stmt]) -> None:
        growing: list[Subgraph] = []

        def visit(statements: list[ast.stmt], devices: list[ast.expr]) -> None:
            for statement in statements:
                executions = self.roles.facts.executions.get(statement, [])
                if statement in self.formulas:
                    self._add(module, statement, devices, growing)
                elif isinstance(statement, ast.With) and executions:
                    kinds = scope_kinds(executions[0])
                    plain = set(kinds) <= _MOVABLE_SCOPES
                    header = [(e.start, e.children[0].start if e.children else e.end) for e in executions]
                    growing[:] = [s for s in growing if plain and not s.scoped and not self._disturbs(header, s)]
                    items = zip(statement.items, kinds, strict=True)
                    own = [item.context_expr for item, kind in items if kind == "device"]
                    visit(statement.body, devices + own)
                    growing[:] = [subgraph for subgraph in growing if plain and not subgraph.scoped]
                else:
                    spans = [(execution.start, execution.end) for execution in executions]
                    growing[:] = [s for s in growing if not jumps_out(statement) and not self._disturbs(spans, s)]

        visit(suite, [])

    def _add(self, module: Module, statement: ast.stmt, devices: list[ast.expr], growing: list[Subgraph]) -> None:
        signature, effect, scoped = self.signatures[statement], self._has_effect(statement), self._is_scoped(statement)
        spans = [(formula.execution.start, formula.execution.end) for formula in self.formulas[statement]]
        awaited = self._awaited(statement)
        alike = (s for s in growing if s.signature == signature and self._awaited(s.statements[0]) == awaited)
        home = None if effect else next(alike, None)
        growing[:] = [
            s for s in growing if s is home or not ((scoped and s.scoped) or self._disturbs(spans, s, statement))
        ]
        if not home:
            home = Subgraph(module, signature, has_effect=effect)
            home.minimize = minimize_call(self.roles, self.formulas[statement][0].execution)
            self.all.append(home)
            growing.append(home)
        home.statements.append(statement)
        self._members[home].add(statement)
        for event in (event for start, end in spans for event in self.roles.facts.events[start:end]):
            if isinstance(event, Load | Write):
                self._touched[home] |= {event.cell, *(event.value.memory if isinstance(event.value, Host) else ())}
        home.scoped |= scoped
        if devices:
            home.devices[statement] = devices
        if effect or self._is_fed(statement):
            growing.remove(home)

    def _disturbs(self, spans: list[tuple[int, int]], subgraph: Subgraph, step: ast.stmt | None = None) -> bool:
        """Whether the code of these stretches must come after the subgraph, so that nothing more can join it."""
        members, touched = self._members[subgraph], self._touched[subgraph]
        if step and any(other.statement in members for formula in self.formulas[step] for other in formula.after):
            return True
        for event in (event for start, end in spans for event in self.roles.facts.events[start:end]):
            if isinstance(event, Load) and self.roles.place[event.write.time].statement in members:
                return True
            if isinstance(event, Run) or (isinstance(event, Write) and not event.first and event.cell in touched):
                return True
            kind = event.kind if isinstance(event, Mark) else ""
            if subgraph.scoped and kind in (*SCOPED_MARKS, "effect", "scope", "pinned", "reset"):
                return True
        return False

    def _instances(self, subgraph: Subgraph) -> list[Instance]:
        order = {statement: index for index, statement in enumerate(subgraph.statements)}
        latest: dict[Frame, Instance] = {}
        formulas = (formula for statement in subgraph.statements for formula in self.formulas[statement])
        for formula in sorted(formulas, key=lambda formula: formula.execution.start):
            current = latest.get(formula.execution.frame)
            if current and order[formula.statement] > order[current.last.statement]:
                current.formulas.append(formula)
            else:
                latest[formula.execution.frame] = Instance(subgraph, [formula])
                subgraph.instances.append(latest[formula.execution.frame])
        return subgraph.instances
