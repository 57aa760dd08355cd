"""Where each value that step code needs comes from, and so which statements each run takes."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

from codemods.analysis.code_objects import Frame
from codemods.analysis.containers import Container, Entries, Items, Sequence
from codemods.analysis.graph import Node
from codemods.analysis.trace import Load, Write
from codemods.analysis.values import NONE, Cell, Const, Union, Value, is_pick, options, same
from codemods.core.notes import Kind, Refusal, for_each
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.formulas import Formula, Input, examine
from codemods.plan.remedies import open_or_refuse, pull
from codemods.plan.requests import closure, trains
from codemods.plan.roles import Roles

_ALWAYS_RUNS = re.compile(
    "crf|rnn|while|scan|map_fn|fold[lr]|^cond$|^case$|decode|batch_norm|sparse_softmax|sequence_loss|check_numerics"
)
"""Ops with loops, branches or checks in them, which a tf.function runs even if nothing uses their results."""


@dataclass(frozen=True)
class Fed:
    node: Node


@dataclass(frozen=True)
class Unfed:
    node: Node


@dataclass(frozen=True)
class Outside:
    """A variable, an eager tensor or a plain value, which a step reaches by name."""

    value: Value


@dataclass(frozen=True)
class Output:
    formula: Formula
    cell: Cell
    suffix: str = ""


@dataclass(frozen=True)
class Display:
    """A list, tuple, namedtuple or dictionary, written out."""

    container: Container | None
    """None for a bare tuple."""
    keys: tuple[str, ...]
    parts: tuple[Source, ...]


Source = Fed | Unfed | Outside | Output | Display


def leaves(source: Source) -> Iterator[Source]:
    if isinstance(source, Display):
        for part in source.parts:
            yield from leaves(part)
    else:
        yield source


class Flow:
    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self._in_place = {mark.values[0] for mark in roles.facts.marked("updates in place")}
        self.formulas = {each.execution: each for each in for_each(roles.formulas, partial(examine, roles))}
        self._treat_executions_alike()
        self.providers: dict[int, Output] = {}
        self._roots: list[tuple[Output, Value]] = []
        for formula in self.formulas.values():
            for write in self.results(formula):
                self.providers.setdefault(id(write.value), Output(formula, write.cell))
                tensors = [option for option in options(write.value) if isinstance(option, Node)]
                if len(tensors) == 1 and formula.execution.spans(tensors[0].born):
                    self.providers.setdefault(id(tensors[0]), Output(formula, write.cell))
                if not isinstance(write.value, Node) and not is_pick(write.value):
                    self._roots.append((Output(formula, write.cell), write.value))

    def _treat_executions_alike(self) -> None:
        """What one execution of a statement is handed, all are, even where it holds no tensor."""
        handed = {(each.statement, given.load.node): given for each in self.formulas.values() for given in each.inputs}
        for formula in self.formulas.values():
            for load in list(formula.reads):
                like = handed.get((formula.statement, load.node))
                if like and load.node and not like.through and ast.unparse(load.node) == like.slot:
                    if self.roles.formula_at(load.write.time):
                        formula.reads.remove(load)
                        formula.inputs.append(Input(like.slot, load.value, load))

    def results(self, formula: Formula) -> list[Write]:
        """The bindings that a statement leaves behind."""
        execution = formula.execution
        writes = (event for event in self.roles.facts.during(execution) if isinstance(event, Write) and not event.first)
        last = (w for w in writes if w.cell.at(execution.end) is w and not isinstance(w.cell.holder, Container))
        return [w for w in last if not execution.spans(w.cell.holder.born) or w.cell.holder is execution.frame]

    def source(self, value: Value, time: int, fed: Collection[Node]) -> Source | None:
        roles = self.roles
        if isinstance(value, Node):
            value = value.twin or value
            if value in fed:
                return Fed(value)
            if value.kind == "placeholder":
                return Unfed(value)
            if value not in roles.stepwise:
                return Outside(value)
        elif not roles.carries(value, time):
            return Outside(value)
        is_host_container = isinstance(value, Container) and not roles.made_by_step(value)
        if id(value) in self.providers and not is_host_container:
            return self.providers[id(value)]
        if value.field_of and isinstance(owner := self.source(value.field_of[0], time, fed), Output):
            return Output(owner.formula, owner.cell, f"{owner.suffix}.{value.field_of[1]}")
        if isinstance(value, Union):
            found = [option for option in value.options if not same(option, NONE)]
            return self.source(found[0], time, fed) if len(found) == 1 and not is_pick(value) else None
        for output, root in () if is_host_container else self._roots:
            if output.formula.execution.start < time and (path := paths.search([(paths.Path(""), root)], time, value)):
                if all(output.formula.execution.spans(write.time) for write in path.writes):
                    return Output(output.formula, output.cell, path.text)
        return self.display(value, time, fed) if isinstance(value, Container) else None

    def display(self, container: Container, time: int, fed: Collection[Node]) -> Display | None:
        contents = elements(container, time)
        if contents is None:
            return None
        parts = [self.source(value, time, fed) for value in contents.values()]
        found = tuple(part for part in parts if part)
        return Display(container, tuple(contents), found) if len(found) == len(parts) else None

    def resolve(self, formula: Formula, given: Input, fed: Collection[Node]) -> Source:
        found, writer = self.source(given.value, given.load.time, fed), self.roles.formula_at(given.load.write.time)
        if isinstance(found, Outside) and writer and given.value not in self.roles.fed:
            return Output(self.formulas[writer], given.load.cell)
        if found:
            return self.as_bound(found, given.load)
        if isinstance(given.value, Container):
            pull(self.roles, given.value.born)
        pull(self.roles, given.load.write.time)
        reason = f"which tensor `{given.slot}` holds depends on a branch or a loop that also makes placeholders or runs"
        raise Refusal(formula.execution.site, reason)

    def as_bound(self, source: Source, load: Load) -> Source:
        """Where a statement leaves one value under two names, a loop may in truth have left two: use the name read."""
        if isinstance(source, Output) and self.providers.get(id(load.value)) == source:
            if load.write in self.results(source.formula):
                return Output(source.formula, load.cell)
        return source

    def needs(self, formula: Formula, fed: Collection[Node]) -> Iterator[Formula]:
        for given in formula.inputs:
            yield from (leaf.formula for leaf in leaves(self.resolve(formula, given, fed)) if isinstance(leaf, Output))
        yield from (self.formulas[execution] for execution in formula.after)

    def slice(self, roots: Collection[Formula], fed: Collection[Node]) -> list[Formula]:
        found, pending = set(roots), list(roots)
        while pending:
            for other in self.needs(pending.pop(), fed):
                if other not in found:
                    found.add(other)
                    pending.append(other)
        return sorted(found, key=lambda formula: formula.execution.start)

    def require_exact(self, formulas: list[Formula], needed: set[Node], fed: Collection[Node], site: Site) -> None:
        """Executing these statements must do what the run did: the same effects, and every feed in force."""
        roles = self.roles
        covered = {node for formula in formulas for node in formula.nodes}
        for node in needed:
            is_chosen = node.chosen and node not in fed
            if is_chosen and (roles.formula_at(node.born) or not self.source(node, node.born, fed)):
                reason = "which ops this runs is decided while the program runs"
                raise Refusal(site, reason, "Give each choice its own run.", Kind.CHOICE)
            if node in roles.stepwise and node not in covered and node not in fed and node.kind != "phi":
                raise Refusal(site, f"this run needs the op of line {node.site.line}, which the analysis lost track of")
        for_each(formulas, partial(self._require_no_more, needed, covered, fed, site))

    def _require_no_more(
        self, needed: set[Node], covered: set[Node], fed: Collection[Node], site: Site, formula: Formula
    ) -> None:
        roles = self.roles
        sources = (leaf for given in formula.inputs for leaf in leaves(self.resolve(formula, given, fed)))
        handed = {leaf.node for leaf in sources if isinstance(leaf, Fed)}
        updates: list[Node] = []
        for node in formula.nodes:
            where = formula.execution
            if node not in needed and (node in formula.effects or node in self._in_place):
                reason = f"this op has an effect and is built together with others that line {site.line} runs alone"
                open_or_refuse(roles, where, node.site, reason, "Build it in a statement of its own.")
            if node not in needed and _ALWAYS_RUNS.search(node.name) and _is_starved(node, fed):
                reason = f"this op would run without its inputs, which line {site.line} does not feed"
                open_or_refuse(roles, where, node.site, reason)
            if node not in needed or node in fed:
                continue
            if missed := [source for source in node.inputs if source in fed and source in covered - handed]:
                origin = roles.formula_at(missed[0].born) or where
                reason = "this run feeds a tensor from the middle of an expression or a list"
                open_or_refuse(roles, origin, site, reason)
            reads = node.kind == "layer" or any(source.role == "variable" for source in node.inputs)
            updated = any(all(a is b for a, b in zip(u.branches, node.branches, strict=False)) for u in updates)
            if updated and reads and node.role == "tensor" and node.kind != "effect" and not node.after:
                open_or_refuse(roles, where, node.site, "this reads variables that the same run updates")
            if node in formula.effects and trains(node):
                updates.append(node)

    def is_dropped_if_unused(self, node: Node) -> bool:
        """Whether a function that makes this node, and does not use it, does nothing more for that."""
        is_plain = node.kind in ("op", "part", "layer", "variable") and not node.effects and not node.is_op
        always_runs = _ALWAYS_RUNS.search(node.name) or node.name == "argument" or node in self._in_place
        return is_plain and not always_runs


def _is_starved(node: Node, fed: Collection[Node]) -> bool:
    return any(source.kind == "placeholder" and source not in fed for source in closure([node], set(fed)))


def elements(container: Container, time: int) -> dict[str, Value] | None:
    """A container's values by index or by key, as source text; None unless they are known exactly."""
    write = container.contents.at(time)
    contents = write.value if write else None
    if isinstance(contents, Items) and contents.exact and container.kind in ("list", "tuple"):
        record = container.record if isinstance(container, Sequence) else None
        keys = record.fields if record else map(str, range(len(contents.values)))
        return dict(zip(keys, contents.values, strict=True))
    if isinstance(contents, Entries):
        entries = contents.by_key.values()
        if all(isinstance(entry.key, Const) and not entry.optional for entry in entries):
            return {repr(entry.key.value): entry.value for entry in entries}  # type: ignore[attr-defined]
    return None


def is_name(cell: Cell) -> bool:
    return isinstance(cell.holder, Frame) and not isinstance(cell.holder.code, ast.ClassDef)
