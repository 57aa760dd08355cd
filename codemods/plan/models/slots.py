"""What each pass is handed, and which of its local names later code needs."""

import ast
import sys
from collections.abc import Iterator
from typing import TypeGuard

from codemods.analysis.code_objects import Frame, Function, Instance, Partial, reachable
from codemods.analysis.containers import Container
from codemods.analysis.graph import Node
from codemods.analysis.machine import scope_of
from codemods.analysis.mutation import METHODS
from codemods.analysis.trace import Load, Write
from codemods.analysis.values import Cell, Host, Value, candidates
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.models.grouping import Passes
from codemods.plan.models.passes import Build, Pass, origins
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.syntax import identifier, inside, loaded_names, root_of, start, stored_names, unused
from codemods.symbols import lookup

_SET_IT = "Set it to None on the other paths."
_OF_THE_RUNTIME = ("deferred", "feedable", "once", "weights")
"""Names that the code of any pass may come to use, and that no parameter may hide."""


class Slots:
    def __init__(self, passes: Passes) -> None:
        self.passes, self.roles, self.facts = passes, passes.roles, passes.facts
        self._evaluated = {event.node for event in self.facts.events if isinstance(event, Load)}
        self._exported: dict[int, set[str]] = {}
        self._wanted: dict[Pass, dict[str, None]] = {code: {} for code in passes.all}
        for build in passes.builds:
            self._find_handed(build)
            self._hand_tensors(build)

    def finish(self) -> None:
        """Once it is known which passes stay in the scope of their local names."""
        for code in self.passes.all:
            self._export(code)
        for build in self.passes.builds:
            self._hand_locals(build)
        for code in self.passes.all:
            self._name(code)

    def is_handed(self, build: Build, value: Value, time: int) -> bool:
        return any(self.roles.is_input(each) or id(each) in build.handed for each in reachable(value, time))

    def _from_outside(self, build: Build) -> list[Load]:
        found = (load for load in build.loads if not build.spans(load.write.time))
        return [load for load in found if load.node or self._shows_through(load)]

    def _shows_through(self, load: Load) -> bool:
        """A load that no syntax makes: of a container, or where paths meet and the old value may be read later."""
        return isinstance(load.cell.holder, Container) or load.write in self.roles.carried_over

    def _find_handed(self, build: Build) -> None:
        made_earlier = (write.cell.holder for write in build.writes if not isinstance(write.cell.holder, Frame | Host))
        build.handed = {id(each) for each in made_earlier if self.passes.at(each.born) not in (None, build)}
        loads = [load for load in self._from_outside(build) if isinstance(load.cell.holder, Instance)]
        count = -1
        while count < (count := len(build.handed)):
            build.handed |= {id(load.cell.holder) for load in loads if self.is_handed(build, load.value, load.time)}
            build.handed.discard(id(build.owner))

    def _hand_tensors(self, build: Build) -> None:
        wanted, owner, receiver = self._wanted[build.code], build.owner, build.code.receiver
        for cell in owner.cells.values() if owner else ():
            write = build.before(cell)
            if write and self._is_new(build, write) and self._holds_spec(write, build.end):
                wanted[f"{receiver}.{cell.name}"] = None
        for load in self._from_outside(build):
            holder, name = load.cell.holder, load.cell.name
            if isinstance(holder, Frame):
                self._from_a_frame(build, load)
            elif not isinstance(holder, Container):
                self._require_no_way_back(build, load)
                if self.is_handed(build, load.value, load.time):
                    if not isinstance(holder, Instance):
                        raise Refusal(load.execution.site, f"the tensor `{name}` is kept outside any object")
                    if holder is owner and self._is_new(build, load.write):
                        wanted[f"{receiver}.{name}"] = None
                    else:
                        self._from_an_object(build, load, holder)
        for node in build.nodes:
            sources = (each for each in (*node.inputs, *node.after) if self.roles.is_input(each))
            build.needs |= {other for each in sources if (other := self.passes.at(each.born)) not in (None, build)}

    def _holds_spec(self, write: Write, time: int) -> bool:
        return any(isinstance(each, Node) and self.roles.is_spec(each) for each in reachable(write.value, time))

    def _suppliers(self, owner: Value, write: Write, time: int) -> list[Build]:
        """The passes of an object, so far, that leave a field's value on its copy."""
        earlier = [build for build in self.passes.owned_by(owner) if build.end <= time]
        slots = {each: f"{each.code.receiver}.{write.cell.name}" in self._wanted[each.code] for each in earlier}
        writers = [self.passes.at(each.time) for each in (write, *origins(write))]
        return [each for each in earlier if each in writers or (slots[each] and each.before(write.cell) is write)]

    def _is_new(self, build: Build, write: Write) -> bool:
        """Whether a field of the pass's own object has tensors that no earlier pass of it is sure to leave there."""
        found = self._suppliers(write.cell.holder, write, build.start)
        is_theirs = any(self.passes.at(each.time) in found for each in origins(write))
        if is_theirs:
            others = (each for each in origins(write) if self.passes.at(each.time) not in found)
            return any(self.is_handed(build, each.value, build.end) for each in others)
        return not any(each.comes_with(build.branches) for each in found)

    def _from_an_object(self, build: Build, load: Load, holder: Instance) -> None:
        if made := self.passes.at(holder.born):
            writers = {self.passes.at(each.time) for each in origins(load.write)}
            if None in writers:
                self.passes.pull(*(each.time for each in origins(load.write)))
                raise Refusal(load.execution.site, "this reads a part of the model that other code has changed")
            build.needs |= {each for each in (made, *writers) if each and each is not build}
            return
        earlier = [each for each in self.passes.owned_by(holder) if each.end <= build.start]
        if not self._suppliers(holder, load.write, build.start):
            if not earlier or earlier[-1].before(load.cell) is not load.write:
                self.passes.pull(load.write.time if earlier else holder.born)
                self.passes.open_method(load, holder)
                self.passes.pull(load.write.time)
                raise Refusal(load.execution.site, f"the tensor `{load.cell.name}` cannot be handed to this code")
            self._wanted[earlier[-1].code][f"{earlier[-1].code.receiver}.{load.cell.name}"] = None
            if not self.roles.holds_input(load.value, load.time):  # it holds a model in its turn
                earlier[-1].handed |= build.handed - {id(holder)}
        build.needs.update(self._suppliers(holder, load.write, build.start))

    def _from_a_frame(self, build: Build, load: Load) -> None:
        is_direct = load.node is None or (isinstance(load.node, ast.Name) and load.node in build.code.syntax)
        if is_direct and scope_of(build.frame, load.cell.name) is load.cell.holder:
            if load.cell.name != build.code.receiver and self.is_handed(build, load.value, load.time):
                self._wanted[build.code][load.cell.name] = None
        elif self.is_handed(build, load.value, load.time) or (build.owner and load.value is build.owner):
            self._bring_along(build, load)

    def _bring_along(self, build: Build, load: Load) -> None:
        """A function that was defined outside the pass reads what the pass now has to itself."""
        functions = [frame.function for frame in load.frame.chain() if frame.function]
        self.passes.pull(*(each.born for each in functions if each.closure.closure or each.closure is build.frame))
        raise Refusal(load.execution.site, f"`{load.cell.name}` reaches this code by a way that cannot be passed on")

    def _require_no_way_back(self, build: Build, load: Load) -> None:
        """A step has a copy of the object, which its parts know nothing of."""
        is_method = load.cell.holder is build.owner and all(isinstance(e, Partial) for e in candidates(load.value))
        if build.owner and not is_method and any(each is build.owner for each in reachable(load.value, load.time)):
            self.passes.pull(load.cell.holder.born)
            raise Refusal(load.execution.site, "the model's code reaches the model through one of its parts")

    def _export(self, code: Pass) -> None:
        found, stored = bindings(code.module), stored_names(code.statements)
        homes = {name: scope_of(code.builds[0].frame, name) for name in stored}
        unfollowed = {
            use.id
            for use in found.loads
            if use.id in stored and use not in self._evaluated and use not in code.syntax
            if found.binders(use) is homes[use.id].scope.bound.get(use.id)
            if found.body_of(use) is not homes[use.id].code or start(use) > start(code.statements[0])
        }
        read = {load.cell.name for load in self.later_loads(code)}
        for name in sorted(read | unfollowed, key=lambda name: _first_store(code, name)):
            code.exports[name] = name
        code.bound |= unfollowed

    def later_loads(self, code: Pass) -> Iterator[Load]:
        """The reads, by other code, of what a pass's local names hold."""
        stored = stored_names(code.statements)
        cells = {scope_of(build.frame, name).cell(name) for build in code.builds for name in stored}
        for load in self.facts.events[code.builds[0].start :]:
            if isinstance(load, Load) and load.cell in cells and (load.node or self._shows_through(load)):
                here = self.passes.at(load.time)
                writers = {self.passes.at(each.time) for each in (load.write, *origins(load.write))}
                if here in writers and here and here.code is code and load.node not in {None, *code.syntax}:
                    self._bring_along(here, load)
                if any(each and each.code is code and each is not here for each in writers):
                    if load.node and not (load.frame is load.cell.holder or load.node in code.syntax or not here):
                        if self.roles.holds_input(load.value, load.time):
                            self._bring_along(here, load)
                    yield load

    def _hand_locals(self, build: Build) -> None:
        code, stored = build.code, stored_names(build.code.statements)
        names = [node for node in code.syntax if isinstance(node, ast.Name) and node.id != code.receiver]
        scopes = bindings(code.module).scope_of
        read = {load.cell for load in self._from_outside(build) if load.node is None or load.node in code.syntax}
        last = self.facts.runs[-1].time if self.facts.runs else len(self.facts.events)
        for node in sorted(names, key=start):
            home = scope_of(build.frame, node.id)
            cell, is_own = home.cell(node.id), home is build.frame and bool(home.closure)
            is_outer = bindings(code.module).binders(node) is home.scope.bound.get(node.id) or not scopes[node].parent
            is_read = cell in read or (node not in self._evaluated and isinstance(node.ctx, ast.Load))
            if is_outer and is_read and build.before(cell):
                is_hidden = home.closure and not code.is_nested and (is_own or not code.receiver)
                if is_hidden or node.id in stored or paths.changes(cell, build.end - 1, last):
                    self._wanted[code][node.id] = None

    def _name(self, code: Pass) -> None:
        wanted, local = self._wanted[code], loaded_names(code.statements) | {code.receiver}
        first, named = code.builds[0], references(code.module)
        symbols = filter(None, (lookup(named[node]) for node in code.syntax if node in named))
        local |= {*_OF_THE_RUNTIME, *(symbol.runtime.partition(".")[0] for symbol in symbols)}
        for slot in sorted(wanted, key=lambda slot: self._rank(first, slot)):
            code.slots[slot] = slot if slot.isidentifier() else unused(identifier(slot), {*local, *code.slots.values()})
            for build in code.builds:
                self._fill(build, slot)
        owners = [holder for build in code.builds if build.owner for holder in (build.owner, *build.owner.cls.order)]
        fields = {name for holder in owners for name in (*holder.cells, *self._exported.get(id(holder), ()))}
        for name in code.exports:
            code.exports[name] = unused(name, fields)
            cells = [scope_of(build.frame, name).cell(name) for build in code.builds]
            if any(getattr(self.facts.gaps.get(cell), "is_caught", False) for cell in cells):
                raise Refusal(code.site, f"the program asks whether `{name}` exists", _SET_IT)
            if name not in code.slots and not all(map(self._is_set, code.builds, cells)):
                code.unset.add(name)
        for build in code.builds:
            self._exported.setdefault(id(build.owner), set()).update(code.exports.values())

    def _cell(self, build: Build, slot: str) -> Cell:
        return build.owner.cell(slot.partition(".")[2]) if build.owner and "." in slot else self._local(build, slot)

    @staticmethod
    def _local(build: Build, name: str) -> Cell:
        return scope_of(build.frame, name).cell(name)

    def _rank(self, build: Build, slot: str) -> tuple[bool, int]:
        write = build.before(self._cell(build, slot))
        is_plain = slot.isidentifier() and not (write and self.is_handed(build, write.value, build.end))
        return is_plain, write.time if write else build.end

    def _is_set(self, build: Build, cell: Cell) -> bool:
        write = cell.at(build.end)
        return bool(write and build.spans(write.time) and not self._may_lack(write, build.end))

    def _may_lack(self, write: Write, time: int) -> bool:
        gap = self.facts.gaps.get(write.cell)
        return bool(gap and gap.is_open(write, time))

    def _fill(self, build: Build, slot: str) -> None:
        cell = self._cell(build, slot)
        if write := build.before(cell):
            build.inputs[slot] = write
        if write and not self._may_lack(write, build.end if write.time > build.start else build.start):
            return
        if slot.isidentifier():
            if write and not self.passes.at(write.time):
                self.passes.pull(write.time, *(each.time for each in origins(write)))
            if not (write and self.passes.at(write.time)):
                raise Refusal(build.code.site, f"`{slot}` exists on some paths only", _SET_IT)
            return
        build.code.doubtful.add(slot)
        asked = (load for load in self.facts.events if isinstance(load, Load) and isinstance(load.node, ast.Call))
        if any(load.cell.name.partition(" ")[0] == cell.name for load in asked):
            raise Refusal(build.code.site, f"the program asks whether `{cell.name}` exists", _SET_IT)


def require_complete(passes: Passes, build: Build) -> None:
    """No tensor may reach a pass by a way that was not followed, such as a default argument or an open scope."""
    roots = [write.value for write in build.inputs.values()] + ([build.owner] if build.owner else [])
    known = {
        id(getattr(each, "twin", None) or each)
        for root in roots
        for time in (build.start, build.end)
        for each in reachable(root, time, fields=True)
    }
    known |= {id(getattr(e, "twin", None) or e) for load in build.loads for e in _held(load)}
    for node in build.nodes:
        outer = [scope for scope in node.scopes if scope.kind == "control" and scope.site.node not in build.code.syntax]
        if any(not _within(build, scope.site) for scope in outer):
            raise Refusal(node.site, "placeholders or runs are made under control dependencies", "Move them out.")
        for source in node.inputs if node.role != "variable" or node.kind == "variable" else ():
            if (
                passes.roles.is_input(source)
                and not build.spans(source.born)
                and id(source.twin or source) not in known
            ):
                raise Refusal(node.site, "a tensor reaches this op by a way that cannot be passed on")


def _held(load: Load) -> Iterator[Value]:
    """What a read of an object's field gave; all such reads have been looked at."""
    return reachable(load.value, load.time) if isinstance(load.cell.holder, Instance) else iter(())


def _within(build: Build, site: Site) -> bool:
    return any(getattr(event, "site", None) == site for event in build.events)


def _first_store(code: Pass, name: str) -> tuple[int, int]:
    return min(start(node) for node in code.syntax if getattr(node, "id", getattr(node, "name", "")) == name)


def closes_over(value: Value, build: Build) -> bool:
    """Whether a function that runs later may see, in a step, a copy of something that does not stay the same."""
    if isinstance(value, Partial):
        return any(each is build.owner or build.spans(each.born) for each in value.args if isinstance(each, Instance))
    if not isinstance(value, Function) or not build.spans(value.born):
        return False
    own = bindings(value.closure.module).scopes[value.code].bound
    cells = [scope_of(value.closure, name).cell(name) for name in loaded_names([value.code]) - own.keys()]
    copies = [cell for cell in cells if getattr(cell.holder, "closure", None) or cell.name in build.code.slots]
    held = [each for cell in copies if (write := cell.at(build.end)) for each in reachable(write.value, build.end)]
    copies += [each.contents for each in held if isinstance(each, Container)]
    changed = (root_of(node.value) for node in inside(value.code) if _changes_its_owner(node))
    return (
        any(each is build.owner or (isinstance(each, Instance) and build.spans(each.born)) for each in held)
        or any(paths.changes(cell, build.end, sys.maxsize) for cell in copies)
        or any(isinstance(node, ast.Nonlocal) for node in inside(value.code))
        or not {name.id for name in changed if name}.isdisjoint(cell.name for cell in copies)
    )


def _changes_its_owner(node: ast.AST) -> TypeGuard[ast.Attribute | ast.Subscript]:
    is_set = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    return is_set or getattr(node, "attr", "") in METHODS
