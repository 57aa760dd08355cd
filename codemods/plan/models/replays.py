"""A pass runs again whenever a step is traced. It must then see what its build saw, and change nothing twice."""

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeGuard

from codemods.analysis.code_objects import Frame, Instance, has_method, reachable
from codemods.analysis.containers import Container, Entries, Sequence, children, key_of
from codemods.analysis.graph import Node
from codemods.analysis.mutation import VIEWS
from codemods.analysis.nodes import RUN_LATER
from codemods.analysis.trace import Event, Load, Made, Mark, Write
from codemods.analysis.values import CONTENTS, Cell, Const, Host, Value, options, same
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.models.grouping import Passes
from codemods.plan.models.passes import Build
from codemods.plan.models.slots import closes_over
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import inside

_UNCOPIED = ("__del__", "__slots__", "__setattr__", "__getattribute__")
_PLAIN_BASES = ("builtins.object", "abc.", "sklearn.base.", "threading.Thread", "typing.", "six.")


@dataclass
class Kept:
    """Expressions whose first result later calls get."""

    once: dict[Site, None] = field(default_factory=dict)
    copied: dict[Site, None] = field(default_factory=dict)
    """Those of which a copy is kept, since the program goes on to change the value in place."""


class Replay:
    def __init__(self, passes: Passes, build: Build, last_use: int, kept: Kept) -> None:
        self.passes, self.build, self.last_use, self.kept = passes, build, last_use, kept
        self._skipped: list[range] = []
        self._results: set[int] = set()
        self._last_reads = {load.cell: load.time for load in build.loads}
        given = [write.value for write in build.inputs.values()]
        fields = build.owner.cells.values() if build.owner else ()
        given += [write.value for cell in fields if (write := build.before(cell))]
        times = build.start, build.end
        self._copies = {id(each) for value in given for time in times for each in reachable(value, time)}
        shared = (load for load in build.loads if load.node and not self._is_snapshot(load))
        self._copies -= {id(each) for load in shared for each in reachable(load.value, load.time)}

    def require_faithful(self) -> None:
        self._require_copyable()
        events = self.build.events
        for event in events:
            if isinstance(event, Mark) and event.kind == "stream":
                self._skip(event)
        for event in events:
            if isinstance(event, Mark) and event.kind == "namespace" and event.frame is self.build.frame:
                raise Refusal(event.site, "this call would mean something else inside a function of its own")
            if isinstance(event, Mark) and event.kind == "effect" and not self._skip(event):
                raise Refusal(event.site, "this call has an effect, and gives tensors or changes the model")
        for write in self.build.writes:
            if not write.merged and not self._is_own(write.cell.holder) and not self._is_skipped(write):
                self._foreign_write(write)
        for event in (event for event in events if not self._is_skipped(event)):
            if isinstance(event, Mark) and event.kind == "stream":
                raise Refusal(event.site, "this reads a file or a stream, which would be empty the next time")
            if isinstance(event, Load):
                self._load(event)
            elif isinstance(event, Made) and event.node.name in RUN_LATER:
                self._require_own_callback(event.node)

    def _require_copyable(self) -> None:
        if owner := self.build.owner:
            bases = [getattr(base, "name", "") for base in owner.cls.foreign_bases]
            if any(has_method(owner, name) for name in _UNCOPIED) or not all(b.startswith(_PLAIN_BASES) for b in bases):
                raise Refusal(self.build.code.site, "a step needs a copy of this model, and its class allows none")

    def _require_own_callback(self, node: Node) -> None:
        given = [value for spans in node.execution.evaluated.values() for _, _, value in spans]
        if any(closes_over(each, self.build) for value in given for each in options(value)):
            raise Refusal(node.site, "this calls back into the model's own Python while a step runs")

    def _is_snapshot(self, load: Load) -> bool:
        """Whether a replay finds here what the build found."""
        holder, build = load.cell.holder, self.build
        if isinstance(holder, Frame) and not build.spans(holder.born):
            is_parameter = load.cell.name in build.code.slots and load.node in {None} | build.code.syntax
            return is_parameter or build.spans(load.write.time) or load.cell.name == build.code.receiver
        return holder is build.owner or build.spans(holder.born) or isinstance(holder, Container)

    @cached_property
    def _outer_memory(self) -> set[Cell]:
        """The contents of the arrays that the build read from outside."""
        build = self.build
        outer = (load for load in build.loads if not build.spans(load.write.time) or load.write.first)
        seen = {each for load in outer if not build.spans(load.cell.holder.born) for each in options(load.value)}
        return {cell for each in seen for cell in getattr(each, "memory", ())}

    def _is_own(self, holder: Value) -> bool:
        """Whether each replay has its own."""
        build = self.build
        if isinstance(holder, Host):
            return id(memory := holder.cell(CONTENTS)) not in self._results and memory not in self._outer_memory
        if any(holder.born in span for span in self._skipped):
            return False
        if isinstance(holder, Container) and id(holder) in self._copies:
            return build.spans(holder.born) or not self._is_rebuilt(holder)
        return (
            holder is build.owner
            or build.spans(holder.born)
            or (id(holder) in build.handed and bool(self.passes.at(holder.born)))
        )

    def _is_rebuilt(self, container: Container) -> bool:
        """The build itself gets a copy of an argument that holds specs, so the program would not see a change."""
        local = (write.value for slot, write in self.build.inputs.items() if slot.isidentifier())
        is_given = any(each is container for value in local for each in reachable(value, self.build.start))
        specs = (each for each in reachable(container, self.build.start) if isinstance(each, Node))
        return is_given and any(map(self.passes.roles.is_input, specs))

    def _is_skipped(self, event: Event) -> bool:
        return any(event.time in span for span in self._skipped)

    def _skip(self, event: Event) -> bool:
        """Leave to the build alone a call around an event: the innermost that a replay can do without."""
        if self._is_skipped(event):
            return True
        for execution in event.execution.ancestors():
            if not self.build.spans(execution.start):
                break
            calls = [(node, span) for node, spans in execution.evaluated.items() for span in spans]
            around = [(n, s) for n, s in calls if isinstance(n, ast.Call) and s[0] <= event.time < s[1]]
            for call, (start, end, result) in sorted(around, key=lambda each: each[1][1] - each[1][0]):
                if self._can_skip(call, range(start, end), result):
                    self.kept.once[Site(execution.frame.module, call)] = None
                    self._skipped.append(range(start, end))
                    parts = (each for each in reachable(result, end) if isinstance(each, Host))
                    self._results.update(id(each.cell(CONTENTS)) for each in parts)
                    return True
        return False

    def _can_skip(self, call: ast.Call, span: range, result: Value) -> bool:
        events = self.passes.facts.events[span.start : span.stop]
        writes = (event for event in events if isinstance(event, Write) and not event.first and not event.merged)
        outer = [write for write in writes if write.cell.holder.born not in span]
        if any(self._is_read_back(write) for write in outer):
            return False
        made = (event.node for event in events if isinstance(event, Made))
        is_scoped = any(
            isinstance(n, ast.Yield | ast.NamedExpr) or getattr(n, "id", "") == "super" for n in inside(call)
        )
        return not (
            is_scoped
            or getattr(result, "kind", "") == "stream"
            or any(map(self.passes.roles.is_input, reachable(result, span.stop, fields=True)))
            or any(node.kind not in ("op", "part", "phi", "variables") for node in made)
            or any(self._is_own(each.cell.holder) and not isinstance(each.cell.holder, Host) for each in outer)
            or any(self._is_own(each.cell.holder) for each in events if _changes_an_argument(each, call))
        )

    def _is_read_back(self, write: Write) -> bool:
        """Whether the pass goes on to read a change that a replay would not find: in a copy, or of stale tensors."""
        parts = children(write.value) or (write.value,)
        has_tensors = any(self.passes.roles.holds_input(part, write.time + 1) for part in parts)
        is_read = self._last_reads.get(write.cell, 0) > write.time
        return is_read and (has_tensors or id(write.cell.holder) in self._copies)

    def _foreign_write(self, write: Write) -> None:
        holder, cell, build = write.cell.holder, write.cell, self.build
        site = Site(write.frame.module, write.target or write.execution.statement)
        if isinstance(holder, Frame) and write.target in build.code.syntax:
            if write.frame is build.frame:
                return
        elif cell.name == CONTENTS and isinstance(write.target, ast.AugAssign) and isinstance(holder, Host):
            if holder.kind != "array":
                return
        elif not cell.name.endswith(" (unset)") and self._is_settled(write):
            return
        if self._skip(write):
            return
        if isinstance(holder, Instance):
            self.passes.open_method(write, holder)
        if not isinstance(holder, Frame):
            self.passes.pull(holder.born)
        what = "an array or a list" if cell.name == CONTENTS else f"`{cell.name.partition(' ')[0]}`"
        raise Refusal(site, f"the model's code changes {what} each time it runs")

    def _is_settled(self, write: Write) -> bool:
        """Whether doing it again changes nothing that any code sees."""
        cell, build, events = write.cell, self.build, self.passes.facts.events
        if cell.name == CONTENTS:
            return False
        if any(load.cell is cell and not build.spans(load.write.time) and load.node for load in build.loads):
            return False
        if self.passes.roles.holds_input(write.value, write.time + 1):
            later = (
                load for load in events[write.time :] if isinstance(load, Load) and load.cell is cell and load.node
            )
            return all(
                self.passes.at(load.time) and self.passes.at(load.time) is self.passes.at(load.write.time)
                for load in later
            )
        others = [each for each in paths.changes(cell, write.time, len(events)) if not build.spans(each.time)]
        return all(same(each.value, write.value) for each in others)

    def _load(self, load: Load) -> None:
        holder, build = load.cell.holder, self.build
        if build.spans(holder.born) or (build.spans(load.write.time) and not load.write.first):
            return
        if isinstance(holder, Container):
            if isinstance(holder, Sequence) and holder.single_use:
                self.passes.pull(holder.born)
                raise Refusal(load.execution.site, "this reads an iterator, which would be empty the next time")
            return
        if load.node is None:
            return
        is_rebound = not self._is_snapshot(load) and self._changes(load)
        is_changed = any(self._changes_in_place(load, each) for each in reachable(load.value, load.time))
        if is_rebound or is_changed:
            site, outer = Site(load.frame.module, load.node), bindings(load.frame.module).parents[load.node]
            is_read = isinstance(getattr(load.node, "ctx", None), ast.Load) and isinstance(
                load.node, ast.Name | ast.Attribute
            )
            is_data = all(isinstance(each, Const | Host | Container) for each in options(load.value))
            if not is_read or isinstance(outer, ast.Delete) or (is_changed and not is_data) or self._has_tensors(load):
                raise Refusal(site, f"`{load.cell.name}` changes after the graph has read it")
            (self.kept.copied if is_changed else self.kept.once)[site] = None

    def _has_tensors(self, load: Load) -> bool:
        return self.passes.roles.holds_input(load.value, load.time) or id(load.value) in self.build.handed

    def _changes(self, load: Load) -> bool:
        later = paths.changes(load.cell, load.time, self.last_use)
        if id(load.cell.holder) in self.build.handed:  # it is a copy, or it is made anew
            return False
        return any(not same(write.value, load.value) for write in later)

    def _changes_in_place(self, load: Load, part: Value) -> bool:
        """Whether a list or an array that the read gave is no longer the same by the time of a trace."""
        build, found = self.build, bindings(load.frame.module)
        if isinstance(part, Container):
            if id(part) in self._copies or self.passes.at(part.born) or self._has_tensors(load):
                return False
            reads = [each for each in build.loads if each.cell is part.contents]
            later = paths.changes(part.contents, build.end - 1, self.last_use)
            return any(not _keeps(read, write) for read in reads for write in later)
        outer = found.parents.get(load.node) if load.node else None
        is_passing = isinstance(outer, ast.Attribute) and outer.attr not in VIEWS and not found.call_of(outer)
        if not isinstance(part, Host) or (is_passing and part is load.value):
            return False
        return any(paths.changes(cell, build.end - 1, self.last_use) for cell in part.memory)


def _keeps(read: Load, write: Write) -> bool:
    """Whether a change to a dictionary leaves alone the one item that was read."""
    if not (isinstance(read.key, Const) and isinstance(read.value, Entries) and isinstance(write.value, Entries)):
        return False
    old, new = (each.by_key.get(key_of(read.key)) for each in (read.value, write.value))
    return old is new and not any(not isinstance(entry.key, Const) for entry in write.value.by_key.values())


def _changes_an_argument(event: Event, call: ast.Call) -> TypeGuard[Write]:
    return isinstance(event, Write) and event.target is call and not event.first
