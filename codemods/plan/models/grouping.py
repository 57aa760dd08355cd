"""Decide which statements make up each forward pass."""

import ast
from collections.abc import Iterator
from functools import cached_property

from codemods.analysis.code_objects import Frame, Instance, reachable
from codemods.analysis.graph import Node
from codemods.analysis.trace import Entered, Event, Execution, Load, Made, Mark, Write
from codemods.analysis.values import Value
from codemods.core.notes import Refusal
from codemods.plan.hints import learn
from codemods.plan.models.passes import Build, Pass
from codemods.plan.requests import closure
from codemods.plan.roles import Roles
from codemods.resolve.bindings import bindings, parameters
from codemods.resolve.syntax import inside, root_of

_HARMLESS = {"placeholder", "with default", "session", "needless", "key", "takes session", "shown", "stream", "effect"}
_STAYING = ("dataset", "iterator", "init", "writer", "restart")


class PassRoles(Roles):
    """A placeholder pins nothing here, and a choice among tensors is step code only if an op reads it."""

    PINNED = tuple(kind for kind in Roles.PINNED if kind != "placeholder")

    def _pins(self) -> list[int]:
        self.open_code.update(execution.statement for execution in self.facts.unreached)
        return super()._pins()

    def _is_open(self, execution: Execution) -> bool:
        return self._must_open(execution)

    def is_spec(self, node: Node) -> bool:
        return node.kind == "placeholder" or node in self._defaults

    def _is_idle(self, node: Node, live: set[Node]) -> bool:
        return node in self._unread

    @cached_property
    def _defaults(self) -> set[Node]:
        """A line is written one way, for all the objects that it serves."""
        fed = {node.site for node in self.fed if node.name == "with_default"}
        nodes = [node for node in self.facts.nodes if node.name == "with_default" and node.site in fed]
        computed = {node.site for node in nodes if any(each.kind != "op" for each in closure([node]))}
        return {node for node in nodes if node.site not in computed}

    @cached_property
    def _unread(self) -> set[Node]:
        """Choices among tensors, and the parts of a structure that a run names, that no op reads."""
        named = {part for run in self.facts.runs for part in inside(run.fetch_node) if root_of(part)}
        unread, read, keys = set[Node](), set[Node](), set(self.fed)
        for node in reversed(self.facts.nodes):
            is_name = node.kind == "phi" or (node.kind == "part" and (node.site.node in named or node in keys))
            if is_name and (node not in read or node.role == "variable"):
                unread.add(node)
                keys.update(node.inputs if node in keys else ())
            else:
                read.update(node.inputs, node.after)
        return unread

    def misplaced(self) -> list[Node]:
        return [node for node in super().misplaced() if node not in self._unread]

    def is_input(self, value: Value) -> bool:
        return isinstance(value, Node) and (value in self.stepwise or self.is_spec(value))

    def holds_input(self, value: Value, time: int) -> bool:
        return any(map(self.is_input, reachable(value, time)))


class Passes:
    """All the passes of a program."""

    def __init__(self, roles: PassRoles, *, favours_methods: bool) -> None:
        self.roles, self.facts = roles, roles.facts
        self._executions: dict[ast.stmt, list[Execution]] = {}
        for execution in roles.visited:
            self._executions.setdefault(execution.statement, []).append(execution)
        fed = (node for node in roles.fed if not roles.is_input(node) and node.role == "tensor")
        self.pull(*(node.born for node in fed))
        self.all = list(self._grouped())
        learn(roles.hints.pulled, *(each for code in self.all for each in code.statements if each not in roles.steps))
        self.builds = sorted((build for code in self.all for build in self._builds(code)), key=lambda each: each.start)
        self._by_execution = {execution: build for build in self.builds for execution in build.executions}
        if favours_methods:
            learn(roles.hints.opened, *{*self._better_opened()} - roles.hints.whole)

    def at(self, time: int) -> Build | None:
        return self._by_execution.get(self.roles.place[time]) if time else None

    def owned_by(self, owner: Value) -> list[Build]:
        return self._owned.get(id(owner), [])

    @cached_property
    def _owned(self) -> dict[int, list[Build]]:
        found: dict[int, list[Build]] = {}
        for build in self.builds:
            if build.owner:
                found.setdefault(id(build.owner), []).append(build)
        return found

    @cached_property
    def host_loads(self) -> list[Load]:
        return [event for event in self.facts.events if isinstance(event, Load) and not self.at(event.time)]

    def pull(self, *times: int) -> None:
        """Plan again, with the statements at these times in a pass, if that is news and can be."""
        places = [self.roles.place[time].statement for time in times if time]
        imports = ast.Import | ast.ImportFrom | ast.ClassDef
        learn(self.roles.hints.pulled, *(s for s in places if s not in self.roles.open and not isinstance(s, imports)))

    def open_method(self, event: Event, owner: Value) -> None:
        """Plan again, with a pass of its own for the outermost method of `owner` that led to an event."""
        if not self.roles.hints.whole.issuperset(found := self._methods_of(event, owner)):
            learn(self.roles.hints.opened, *found)

    def open_builder(self, groups: list[list[Node]]) -> None:
        """Plan again, with a pass of its own for the outermost function that has made some node of each group."""
        makers = [[e.frame.code for n in each for e in n.execution.ancestors() if e.frame.function] for each in groups]
        closed = (code for code in makers[0] if code not in self.roles.open_code and code not in self.roles.hints.whole)
        learn(self.roles.hints.opened, *[code for code in closed if all(code in each for each in makers)][-1:])

    def close(self, *builds: Build) -> None:
        """Plan again with these methods inside their callers' passes, if only taste gave them their own."""
        frames = [each.frame.code for build in builds for each in build.executions[0].ancestors()]
        if opened := self.roles.hints.opened.intersection(frames[:1]) or self.roles.hints.opened.intersection(frames):
            self.roles.hints.opened -= opened
            learn(self.roles.hints.whole, *opened)

    def _methods_of(self, event: Event, owner: Value) -> list[ast.AST]:
        frames = [each.frame for each in event.execution.ancestors() if owner_of(each.frame) is owner]
        return [frame.code for frame in frames if frame.code not in self.roles.open_code][-1:]

    def _grouped(self) -> Iterator[Pass]:
        firsts = {execution.statement: execution.frame.module for execution in self.roles.formulas}
        suites = {id(suite): (module, suite) for s, module in firsts.items() if (suite := bindings(module).suite_of(s))}
        for module, suite in suites.values():
            moved: list[ast.stmt] = []
            certain = 0
            for statement in (each for each in suite if each in self._executions):
                if statement in firsts:
                    if self._repeats_an_input(statement, moved[:certain]):
                        yield Pass(module, moved[:certain])
                        moved = []
                    moved.append(statement)
                    certain = len(moved)
                elif moved and not self._may_stay(statement, moved):
                    if self._may_move(statement):
                        moved.append(statement)
                    else:
                        yield Pass(module, moved[:certain])
                        moved, certain = [], 0
            if moved:
                yield Pass(module, moved[:certain])

    def _events(self, statements: list[ast.stmt]) -> list[Event]:
        return [event for each in statements for run in self._executions[each] for event in self.facts.during(run)]

    def _specs(self, statements: list[ast.stmt]) -> set[ast.AST]:
        made = (event.node for event in self._events(statements) if isinstance(event, Made))
        return {node.site.node for node in made if self.roles.is_spec(node)}

    def _repeats_an_input(self, statement: ast.stmt, moved: list[ast.stmt]) -> bool:
        """A builder that is called twice gets a pass for each call, since its inputs have the same names."""
        return bool(own := self._specs([statement])) and not own.isdisjoint(self._specs(moved))

    def _may_move(self, statement: ast.stmt) -> bool:
        made = (event.node for event in self._events([statement]) if isinstance(event, Made))
        is_import = any(isinstance(node, ast.Import | ast.ImportFrom) for node in inside(statement))
        stays = statement in self.roles.open or is_import or any(node.role in _STAYING for node in made)
        return not stays and self.roles.open_code.isdisjoint(inside(statement))

    def _may_stay(self, statement: ast.stmt, moved: list[ast.stmt]) -> bool:
        """Whether it is best left behind, and means the same if it comes before the statements above it."""
        own = self._events([statement])
        nodes = [event.node for event in own if isinstance(event, Made)]
        marks = {event.kind for event in own if isinstance(event, Mark)}
        if self._may_move(statement) and "effect" not in marks and not any(map(self.roles.is_spec, nodes)):
            return False
        if not all(self.roles.is_spec(n) or n.role in _STAYING or n.kind in ("op", "phi") for n in nodes):
            return False
        allowed = _HARMLESS | ({"pinned", "iterator", "restart"} if nodes else set())
        if isinstance(statement, ast.With):
            headers = {ast.dump(node) for each in moved for node in inside(each) if isinstance(node, ast.withitem)}
            allowed |= {"scope", "named"} if headers.isdisjoint(map(ast.dump, statement.items)) else set()
        runs = {type(event) for event in own} - {Event, Entered, Load, Made, Mark, Write}
        if runs or not marks <= allowed:
            return False
        for execution in self._executions[statement]:
            above = [each for s in moved for each in self._executions[s] if each.frame is execution.frame]
            earlier = [event for each in above for event in self.facts.during(each)]
            if not _commute(earlier, self.facts.during(execution)):
                return False
        return True

    def _builds(self, code: Pass) -> list[Build]:
        executions = sorted((e for s in code.statements for e in self._executions[s]), key=lambda each: each.start)
        latest: dict[Frame, Build] = {}
        for execution in executions:
            if execution.statement is code.statements[0]:
                latest[execution.frame] = Build(code, [])
                code.builds.append(latest[execution.frame])
            if isinstance(execution.frame.code, ast.ClassDef) or isinstance(execution.statement, ast.ClassDef):
                raise Refusal(execution.site, "a class body builds graph ops")
            latest[execution.frame].executions.append(execution)
            latest[execution.frame].events += self.facts.during(execution)
        if all(owner_of(build.frame) for build in code.builds):
            code.receiver = parameters(getattr(code.builds[0].frame.code, "args"))[0].arg  # noqa: B009
        return code.builds

    def _better_opened(self) -> Iterator[ast.AST]:
        """A model's pass belongs in its own class, and next to its placeholders."""
        for build in self.builds:
            specs = [self.facts.events[node.born] for node in build.nodes if self.roles.is_spec(node)]
            statement, *others = build.code.statements
            if specs and not others and isinstance(statement, ast.With):
                if not any(scope.kind == "control" for node in build.nodes for scope in node.scopes):
                    yield statement
            elif specs and not others and build.owner and isinstance(statement, ast.Expr):
                yield from self._methods_of(specs[0], build.owner)
        for load in self.host_loads:
            holder, writer = load.cell.holder, self.at(load.write.time)
            if writer and isinstance(holder, Instance) and holder is not writer.owner:
                is_part = writer.owner and writer.spans(holder.born)
                if not is_part and self.roles.holds_input(load.value, load.time):
                    writes = (write for _, write in load.cell.history if write and self.at(write.time))
                    yield from (code for write in writes for code in self._methods_of(write, holder))


def owner_of(frame: Frame) -> Instance | None:
    """The object whose method this is, if the method calls it by one name throughout."""
    function, receiver = frame.function, frame.receiver
    if not function or not function.owner or function.flavour or not isinstance(receiver, Instance):
        return None
    first = parameters(function.code.args)[:1]
    is_plain = first and len(frame.scope.bound[first[0].arg]) == 1 and function.code in function.owner.code.body
    return receiver if is_plain and function.owner in receiver.cls.order else None


def _commute(first: list[Event], second: list[Event]) -> bool:
    touched, written, shows = [], [], []
    for events in (first, second):
        written.append({event.cell for event in events if isinstance(event, Write) and not event.first})
        touched.append({event.cell for event in events if isinstance(event, Load)} | written[-1])
        shows.append(any(isinstance(event, Mark) and event.kind == "effect" for event in events))
    return written[0].isdisjoint(touched[1]) and written[1].isdisjoint(touched[0]) and not all(shows)
