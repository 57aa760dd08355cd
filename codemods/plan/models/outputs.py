"""Where, in the results of the passes, a step finds a tensor."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace

from codemods.analysis.code_objects import Frame, Instance, reachable
from codemods.analysis.containers import Container, Entries, Items
from codemods.analysis.graph import Node
from codemods.analysis.machine import scope_of
from codemods.analysis.trace import Execution, Load, Write
from codemods.analysis.values import Const, Value, options
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.models.grouping import Passes
from codemods.plan.models.passes import Build, origins
from codemods.plan.models.slots import Slots
from codemods.resolve.syntax import stored_names


@dataclass(frozen=True)
class Output:
    """A path into the result of the last of `builds`, such as `losses[0]`."""

    builds: tuple[Build, ...]
    path: str
    write: Write
    is_parameter: bool = False
    """It is an input of a function, which gives it back only if a step needs that."""

    def further(self, suffix: str) -> Output:
        return replace(self, path=self.path + suffix)


@dataclass(frozen=True)
class Models:
    """An object with passes of its own, or one of several."""

    owners: tuple[Instance, ...]


@dataclass(frozen=True)
class Parts:
    """Some of the items of a container, by the text of their keys."""

    keys: tuple[str, ...]
    wires: tuple[Wire, ...]


Wire = Node | Output | Models | Parts
"""What a step hands to a pass. A node is one of the step's own inputs."""


class Outputs:
    def __init__(self, passes: Passes, slots: Slots) -> None:
        self.passes, self.roles, self.slots = passes, passes.roles, slots
        self._read = {load.write for load in passes.host_loads}
        self._results: dict[Build, list[tuple[paths.Path, Value]]] = {}
        self.wires: dict[Build, dict[str, Wire]] = {build: self._wires(build) for build in passes.builds}

    def of_write(self, write: Write) -> Output | None:
        """For a name or a field that passes have set, and nothing else."""
        found = [(each, self.passes.at(each.time)) for each in origins(write)]
        builds = sorted({b for b in (self.passes.at(write.time), *dict(found).values()) if b}, key=lambda b: b.start)
        others = (each for each, build in found if not build and not self.passes.at(write.time))
        if not builds or any(self.roles.holds_input(each.value, each.time + 1) for each in others):
            return None
        holder, name = write.cell.holder, write.cell.name
        if all(holder is build.owner for build in builds):
            return Output(tuple(builds), name, write)
        if isinstance(holder, Frame) and len({build.code for build in builds}) == 1:
            exported = builds[-1].code.exports.get(name) if scope_of(builds[-1].frame, name) is holder else None
            return Output((builds[-1],), exported, write) if exported else None
        whole = self.of_value(holder, builds[-1].end) if isinstance(holder, Instance) else None
        return whole and replace(whole.further(f".{name}"), builds=(*builds, *whole.builds))

    def of_load(self, load: Load) -> Output | None:
        """Also for a name or a field that holds specs, and that a pass takes."""
        if (output := self.of_write(load.write)) or not self.roles.holds_input(load.value, load.time):
            return output
        for build in self.passes.builds:
            for slot in (slot for slot, write in build.inputs.items() if write is load.write):
                if not slot.isidentifier():
                    return Output((build,), load.cell.name, load.write)
                if not build.owner and slot not in stored_names(build.code.statements):
                    return Output((build,), slot, load.write, is_parameter=True)
        return None

    def of_value(self, value: Value, time: int) -> Output | None:
        first = self.passes.at(value.born)
        for build in (each for each in self.passes.builds if first and first.start <= each.start < each.end <= time):
            if path := paths.search(
                self._fields(build), build.end, value, lambda write: bool(self.passes.at(write.time))
            ):
                return Output((build,), path.text, path.writes[0])
        return None

    def _fields(self, build: Build) -> list[tuple[paths.Path, Value]]:
        """Those of a build's result, with the ones that the program reads first."""
        if build not in self._results:
            homes = [build.owner, *build.frame.chain()]
            own = [w for w in build.writes if w.cell.holder in homes and w.cell.at(build.end) is w]
            named = ((write, self.of_write(write)) for write in sorted(own, key=lambda each: each not in self._read))
            self._results[build] = [(paths.Path(each.path, (write,)), write.value) for write, each in named if each]
        return self._results[build]

    def _wires(self, build: Build) -> dict[str, Wire]:
        found: dict[str, Wire] = {}
        for slot, write in build.inputs.items():
            if self.slots.is_handed(build, write.value, build.end):
                wire = self.of_write(write) or self._wire(build, write.value)
                if not wire:
                    self.passes.pull(write.time, write.value.born)
                    self._keep_whole(write.value, build)
                    raise Refusal(build.code.site, f"the analysis cannot tell which tensors `{slot}` holds here")
                found[build.code.slots[slot]] = wire
                build.needs |= self._builds_of(wire, build.start)
        return found

    def _keep_whole(self, value: Value, build: Build) -> None:
        owners = (each for each in reachable(value, build.end) if id(each) in build.handed)
        self.passes.close(*(other for owner in owners for other in self.passes.owned_by(owner)))

    def _wire(self, build: Build, value: Value) -> Wire | None:
        found = [each for each in options(value) if self.slots.is_handed(build, each, build.end)]
        owners = tuple(each for each in found if isinstance(each, Instance) and self.passes.owned_by(each))
        if len(owners) == len(found):
            return Models(owners)
        if len(found) > 1:
            return None
        value = getattr(found[0], "twin", None) or found[0]
        if self.passes.at(value.born):
            return self.of_value(value, build.start)
        if isinstance(value, Node):
            return value if self.roles.is_spec(value) else None
        write = build.before(value.contents) if isinstance(value, Container) else None
        items = _items(write.value) if write else None
        if items is None:
            return None
        handed = {key: item for key, item in items.items() if self.slots.is_handed(build, item, build.end)}
        wires = [wire for item in handed.values() if (wire := self._wire(build, item))]
        return Parts(tuple(handed), tuple(wires)) if len(wires) == len(handed) else None

    def _builds_of(self, wire: Wire, time: int) -> set[Build]:
        match wire:
            case Output(builds):
                return set(builds)
            case Parts(_, wires):
                return {build for each in wires for build in self._builds_of(each, time)}
            case Models(owners):
                return {b for each in owners for b in [b for b in self.passes.owned_by(each) if b.end <= time][-1:]}
        return set()

    def sources(
        self, start: int, end: int, wanted: set[Node], where: Execution
    ) -> tuple[list[tuple[Load, Output]], set[Write]]:
        """Follow some tensors back from the code at these times: where they left a pass, and what held them since."""
        events, found, held = self.roles.facts.events, [], set[Write]()
        pending = [(start, end, where)]
        for begin, stop, execution in pending:
            for load in events[begin:stop]:
                if not isinstance(load, Load) or self.passes.at(load.time):
                    continue
                gives = load.frame is not execution.frame and _gives(load.execution.statement)
                if (load.execution is execution or gives) and _holds(load, wanted, end):
                    if output := self.of_load(load):
                        found.append((load, output))
                        continue
                    inner = (each for each in reachable(load.value, end) if isinstance(each, Container))
                    writes = [load.write, *filter(None, (each.contents.at(end) for each in inner))]
                    new = {
                        e for write in writes for e in origins(write) if e not in held and not self.passes.at(e.time)
                    }
                    held.update(new, [load.write])
                    pending += [
                        (each.execution.start, each.time, each.execution)
                        for each in sorted(new, key=lambda each: each.time)
                    ]
        return found, held


def _gives(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Return) or isinstance(getattr(statement, "value", None), ast.Yield | ast.YieldFrom)


def _holds(load: Load, wanted: set[Node], time: int) -> bool:
    value = load.value
    parts = value.values if isinstance(value, Items) else [value]
    parts = [entry.value for entry in value.by_key.values()] if isinstance(value, Entries) else parts
    return any(each in wanted for part in parts for at in (load.time, time) for each in reachable(part, at))


def _items(contents: Value) -> dict[str, Value] | None:
    if isinstance(contents, Items):
        return {str(at): item for at, item in enumerate(contents.values)} if contents.exact else None
    entries = contents.by_key.values() if isinstance(contents, Entries) else ()
    named = {repr(entry.key.value): entry.value for entry in entries if isinstance(entry.key, Const)}
    return named if len(named) == len(entries) else None


def site_of(load: Load) -> Site:
    return Site(load.frame.module, load.node or load.execution.statement)
