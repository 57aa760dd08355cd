"""The interpreter's memory: cells, containers, and the forking and joining of paths."""

import ast
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TypeGuard, TypeVar, cast

from codemods.analysis.code_objects import Frame, Instance
from codemods.analysis.containers import (
    UNKNOWN_KEY,
    Container,
    Entries,
    Entry,
    Items,
    Mapping,
    Sequence,
    children,
    key_of,
)
from codemods.analysis.graph import Arm, Graph, Node, Scope, Session, may_both_run
from codemods.analysis.trace import Event, Execution, Facts, Gap, Load, Made, Mark, Write
from codemods.analysis.values import NONE, Cell, Const, Host, Union, Unknown, Value, identity, options, same
from codemods.core.notes import Kind, Refusal
from codemods.core.program import Site

MAX_EVENTS = 350_000
"""For all of a program's scripts together. It keeps the analysis under 500 MB."""
MAX_EXACT_ITEMS = 64
_ABSENCE = re.compile("(Attribute|Name|UnboundLocal)Error")

_E = TypeVar("_E", bound=Event)
Snapshot = dict[Cell, Write | None]


class Dead(Exception):
    """This path has returned, raised or jumped."""


class TooLarge(Refusal):
    """The one doubt that the analysis does not go on from."""


@dataclass
class Exit:
    """Where the paths that leave a function or a loop are collected."""

    mark: int
    born: int
    states: list[Snapshot] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    spans: list[range] = field(default_factory=list)
    """When each path was followed: what another path made meanwhile does not exist on it."""
    resumed: int = 0
    left_at: tuple[int, int] = (0, 0)


class State:
    execution: Execution
    frame: Frame

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.journal: list[tuple[Cell, Write | None]] = []
        self.scopes: list[Scope] = []
        self.library_items = Host()
        self.library_names: set[str] = set()
        """The attributes of libraries that have been read."""
        self.default_graph = self.new_graph(None)
        self.default_session: Session | None = None
        self.branches: list[Arm] = []
        self._parted = 0
        """When the last fork began from which some path did not come back, as after an early `return`."""
        self._arriving = False
        self._twins: dict[Node, list[Node]] = {}
        self.inert = 0
        """Above zero inside a dataset's function, whose ops run only when the dataset is read."""

    @property
    def now(self) -> int:
        return len(self.facts.events)

    def site(self, node: ast.AST) -> Site:
        return Site(self.frame.module, node)

    def refuse(self, node: ast.AST, reason: str, advice: str = "", kind: Kind = Kind.OPAQUE) -> Refusal:
        return Refusal(self.site(node), reason, advice, kind)

    def lacks(self, node: ast.AST, reason: str, advice: str = "") -> Refusal:
        return self.refuse(node, reason, advice, Kind.FEATURE)

    def emit(self, event: _E) -> _E:
        event.time, event.execution, event.frame = len(self.facts.events), self.execution, self.frame
        if event.time > MAX_EVENTS:
            raise TooLarge(self.execution.site, "the program is too large to follow", "Split it into smaller scripts.")
        self.facts.events.append(event)
        return event

    def mark(self, kind: str, node: ast.AST, *values: Value) -> None:
        self.facts.marks.setdefault(kind, []).append(
            self.emit(Mark(kind, self.site(node), values, tuple(self.branches)))
        )

    # Graphs and nodes

    def new_graph(self, site: Site | None) -> Graph:
        self.facts.graphs.append(Graph(site))
        return self.facts.graphs[-1]

    @property
    def graph(self) -> Graph:
        graphs = (scope.subject for scope in reversed(self.scopes) if isinstance(scope.subject, Graph))
        return next(graphs, self.default_graph)

    def make(self, kind: str, at: ast.AST, inputs: Iterable[Value] = (), name: str = "", role: str = "tensor") -> Node:
        nodes = self.nodes_in(*inputs)
        if self.inert and role == "tensor":
            kind = "op"
        node = Node(kind, self.site(at), self.execution, self.now, nodes, role=role, name=name)
        node.after = [source.shaped_by for source in nodes if source.shaped_by]
        if role in ("tensor", "update") and kind not in ("phi", "part", "placeholder"):
            for scope in self.scopes:
                if scope.kind == "control":
                    node.after += self.nodes_in(scope.subject)
        node.branches, node.scopes = tuple(self.branches), tuple(self.scopes)
        if role != "variable":
            node.unknown = max((source.unknown for source in nodes), default=Unknown.NONE)
            node.effects = frozenset([node] * (kind == "effect")).union(*(n.effects for n in (*nodes, *node.after)))
        self.facts.nodes.append(node)
        self.emit(Made(node))
        return node

    def nodes_in(self, *values: Value) -> list[Node]:
        return [value for value in self.leaves(*values) if isinstance(value, Node)]

    def leaves(self, *values: Value) -> list[Value]:
        """Everything in these values that is not a container; the containers count as read."""
        found: dict[int, Value] = {}
        seen: set[int] = set()
        pending = list(reversed(values))
        while pending:
            value = pending.pop()
            if isinstance(value, Union):
                pending += reversed(value.options)
            elif isinstance(value, Container):
                if id(value) not in seen:
                    seen.add(id(value))
                    pending += reversed(children(self.load(value.contents, None)))
            else:
                found[id(value)] = (value.twin or value) if isinstance(value, Node) else value
        return list(found.values())

    # Cells

    def load(self, cell: Cell, node: ast.AST | None, key: Value | None = None) -> Value:
        assert cell.write
        load = self.emit(Load(cell, cell.write, node, key))
        if (gap := self.facts.gaps.get(cell)) and cell.write in gap.writes:
            self._read_across(gap, load)
        value = load.value
        return (value.twin or value) if isinstance(value, Node) else value

    def _read_across(self, gap: Gap, load: Load) -> None:
        began = max(self._parted, cast(Exit, self.branches[-1].fork).born if self.branches else 0)
        handlers = (each for outer in self.execution.ancestors() for each in getattr(outer.statement, "handlers", ()))
        gap.is_caught |= any(_ABSENCE.search(ast.unparse(each.type)) for each in handlers if each.type)
        if load.node is None or isinstance(load.node, ast.Call) or gap.is_caught:  # a merge, `hasattr` or a `try`
            gap.reads[load] = load.time
        elif began >= gap.time or gap.branches[: len(self.branches)] != tuple(self.branches):
            gap.reads[load] = began
        else:  # the program itself would fail here if it were not bound
            del self.facts.gaps[load.cell]

    def store(self, cell: Cell, value: Value, target: ast.AST | None, merged: tuple[Write, ...] = ()) -> None:
        self.journal.append((cell, cell.write))
        self._set(cell, self.emit(Write(cell, value, target, merged)))

    def settle(self, cell: Cell, value: Value, target: ast.AST | None = None) -> None:
        """Give a cell its first value, which no other path can have seen."""
        self._set(cell, self.emit(Write(cell, value, target, first=True)))

    def _set(self, cell: Cell, write: Write | None) -> None:
        cell.write = write
        cell.history.append((self.now, write))

    # Containers

    def sequence(self, kind: str, values: Iterable[Value], at: ast.AST, exact: bool = True) -> Sequence:
        made = Sequence(kind, self.now, self.site(at))
        self.settle(made.contents, self.items(values, exact))
        return made

    def mapping(self, entries: dict[Hashable, Entry], at: ast.AST) -> Mapping:
        made = Mapping("dict", self.now, self.site(at))
        self.settle(made.contents, Entries(entries))
        return made

    def items(self, values: Iterable[Value], exact: bool) -> Items:
        found = tuple(values)
        if exact and len(found) <= MAX_EXACT_ITEMS:
            return Items(found)
        flat = self._merge_rows([option for value in found for option in options(value)])
        plain = [value for value in flat if isinstance(value, Const | Host)]
        rest = {id(value): value for value in flat if not isinstance(value, Const | Host)}
        return Items((*rest.values(), *([self._join_plain(plain)] if plain else [])), exact=False)

    def _merge_rows(self, values: list[Value]) -> list[Value]:
        """One tuple stands for all the rows of plain data that an expression made, which loaders would multiply."""
        rows: dict[tuple[ast.AST, Hashable], dict[Sequence, tuple[Value, ...]]] = {}
        for value in values:
            if isinstance(value, Sequence) and value.kind == "tuple" and not value.record and value.contents.write:
                items = cast(Items, value.contents.write.value)
                if items.exact and all(isinstance(item, Const | Host) for item in items.values):
                    texts = [item.value if isinstance(item, Const) else None for item in items.values]
                    names = tuple(text if isinstance(text, str) else None for text in texts)
                    rows.setdefault((value.site.node, names), {})[value] = items.values
        merged: dict[Value, Value] = {}
        for (node, _), alike in rows.items():
            if len(alike) > 1:
                row = self.sequence("tuple", map(self.join, zip(*alike.values(), strict=True)), node)
                row.site = next(iter(alike)).site
                merged |= dict.fromkeys(alike, row)
        return [merged.get(value, value) for value in values] if merged else values

    def items_of(self, sequence: Sequence, key: Value | None = None) -> Items:
        contents = self.load(sequence.contents, None, key)
        assert isinstance(contents, Items)
        return contents

    def entries_of(self, mapping: Mapping, key: Value | None = None) -> dict[Hashable, Entry]:
        contents = self.load(mapping.contents, None, key)
        assert isinstance(contents, Entries)
        return contents.by_key

    def put(self, entries: dict[Hashable, Entry], entry: Entry) -> None:
        key = key_of(entry.key)
        old = entries.get(key)
        if old and (entry.optional or key is UNKNOWN_KEY):
            entry = Entry(entry.key, self.join([old.value, entry.value]), old.optional)
        entries[key] = entry

    # Paths

    def exit(self) -> Exit:
        return Exit(len(self.journal), self.now)

    def leave(self, exit: Exit, value: Value = NONE) -> None:
        exit.states.append({cell: cell.write for cell, _ in self.journal[exit.mark :]})
        exit.values.append(value)
        exit.spans.append(range(exit.resumed, self.now))
        exit.left_at = self.now, len(self.journal)

    def rewind(self, exit: Exit) -> None:
        self.emit(Event())  # so that the state at the end of the path can still be looked up by time
        for cell, write in dict(reversed(self.journal[exit.mark :])).items():
            self._set(cell, write)
        del self.journal[exit.mark :]
        exit.resumed = self.now

    def arrive(self, exit: Exit) -> Value:
        """Continue from the union of the paths that left through `exit`."""
        if not exit.states:
            raise Dead
        if len(exit.states) == 1 and exit.left_at == (self.now, len(self.journal)):
            return exit.values[0]
        self.rewind(exit)
        self._arriving = True
        try:
            return self._merge(exit)
        finally:
            self._arriving = False

    def _merge(self, exit: Exit) -> Value:
        for cell in {cell: None for state in exit.states for cell in state}:
            born = cell.holder.born
            paths = zip(exit.states, exit.spans, strict=True)
            states = [state for state, span in paths if cell in state or born < exit.born or born in span]
            held = dict.fromkeys(state.get(cell, cell.write) for state in states)
            writes = [write for write in held if write]
            if len(writes) == 1:
                self.journal.append((cell, cell.write))
                self._set(cell, writes[0])
            elif writes:
                if cell.write in writes:
                    self.load(cell, None)
                self.store(cell, self.join(write.value for write in writes), None, tuple(writes))
            if cell.write and writes and None in held:
                self.facts.gaps[cell] = Gap(self.now, tuple(self.branches), {cell.write})
            elif cell.write and (gap := self.facts.gaps.get(cell)) and not gap.writes.isdisjoint(writes):
                gap.writes.add(cell.write)
        return self.join(exit.values)

    def fork(self, *paths: Callable[[], Value | None]) -> Value:
        """Take each path from the present state, then join those that come back."""
        if len(paths) == 1:
            return paths[0]() or NONE
        exit = self.exit()
        for path in paths:
            self.rewind(exit)
            self.branches.append(Arm(exit))
            try:
                self.leave(exit, path() or NONE)
            except Dead:
                self._parted = exit.born
            finally:
                self.branches.pop()
        return self.arrive(exit)

    def _pair_placeholders(self, nodes: list[Node]) -> Node | None:
        """Placeholders that meet in one name, and of which only one is ever made, are one input."""
        if not all(node.kind == "placeholder" for node in nodes):
            return None
        alike = [each for node in nodes for each in self._twins.get(node, [node])]
        if any(may_both_run(first.branches, second.branches) for first, second in combinations(alike, 2)):
            return None
        first, *rest = self._twins[alike[0]] = alike
        first.unknown = max(node.unknown for node in alike)
        for node in rest:
            node.twin = first
        return first

    def rename_twins(self) -> None:
        """A feed may have been written before its placeholder met its twin."""
        for event in self.facts.events if self._twins else ():
            if isinstance(event, Write) and isinstance(event.value, Entries):
                entries = event.value.by_key.items()
                twins: dict[Hashable, Node] = {
                    key: key.twin for key, _ in entries if isinstance(key, Node) and key.twin
                }
                event.value.by_key = {
                    twins.get(k, k): replace(e, key=twins[k]) if k in twins else e for k, e in entries
                }

    def join(self, values: Iterable[Value]) -> Value:
        values = list(values)
        if not values:
            return Host()
        first = values[0]
        if all(same(first, value) for value in values[1:]):
            return first
        if isinstance(first, Items):
            return self._join_items([value for value in values if isinstance(value, Items)])
        if isinstance(first, Entries):
            return self._join_entries([value.by_key for value in values if isinstance(value, Entries)])
        known: dict[object, Value] = {}
        for option in self._merge_rows([option for value in values for option in options(value)]):
            option = (option.twin or option) if isinstance(option, Node) else option
            known.setdefault(identity(option), option)
        distinct = [*known.values()]
        plain = [*filter(_is_plain, distinct)]
        nodes = [value for value in distinct if isinstance(value, Node)]
        sessions = [value for value in distinct if isinstance(value, Session)]
        joined = [v for v in distinct if not (_is_plain(v) or isinstance(v, Node | Session))]
        if isinstance(self.execution.statement, ast.For | ast.While):
            mappings = sorted((v for v in joined if isinstance(v, Mapping)), key=lambda v: v.born)
            feeds = {(v.site.node, keys): v for v in mappings if (keys := _fed_by(v))}
            joined = [v for v in joined if not (isinstance(v, Mapping) and _fed_by(v)) or v in feeds.values()]
        joined += sessions[-1:] + ([self._join_plain(plain)] if plain else [])
        read = {"variable": "tensor"} if any(node.role == "tensor" for node in nodes) else {}
        for role in dict.fromkeys(read.get(node.role, node.role) for node in nodes):
            joined.append(self._join_nodes([node for node in nodes if read.get(node.role, node.role) == role], role))
        if len(joined) > MAX_EXACT_ITEMS:
            raise Refusal(self.execution.site, "a name here can hold too many different objects to follow")
        return joined[0] if len(joined) == 1 else Union(tuple(joined), self.now)

    def one_of(self, values: Iterable[Value]) -> Value:
        """Some element of a collection. It is a new value, since no two such picks are known to be the same."""
        started = self.now
        joined = self.join(values)
        picks = tuple(option if option.born >= started else self._pick(option) for option in options(joined))
        if len(picks) == 1 and not isinstance(picks[0], Instance):
            return picks[0]
        return Union(picks, self.now)

    def _pick(self, value: Value) -> Value:
        if isinstance(value, Sequence) and value.kind == "tuple" and (items := self.items_of(value)).exact:
            copy = self.sequence(
                "tuple", [v if isinstance(v, Instance) else self.one_of([v]) for v in items.values], value.site.node
            )
            copy.record = value.record
            return copy
        if not isinstance(value, Node) or value.role not in ("tensor", "variable"):
            return value
        picked = self._phi([value], value.role)
        picked.chosen = value.is_op or value.kind == "effect"
        return picked

    def _join_plain(self, values: list[Const | Host]) -> Value:
        if all(same(values[0], value) for value in values[1:]):
            return values[0]
        hosts = [value for value in values if isinstance(value, Host)]
        joined = Host(next((host.kind for host in hosts if host.kind), ""))
        joined.unknown = max((host.unknown for host in hosts), default=Unknown.NONE)
        joined.aliases = joined.aliases.union(*(host.memory for host in hosts))
        return joined

    def _join_nodes(self, nodes: list[Node], role: str) -> Node:
        if isinstance(self.execution.statement, ast.For | ast.While):
            # A later turn of a loop replaces what an earlier turn made at the same place.
            nodes = list({_origin(node): node for node in sorted(nodes, key=lambda node: node.born)}.values())
        return nodes[0] if len(nodes) == 1 else self._pair_placeholders(nodes) or self._phi(nodes, role)

    def _phi(self, nodes: list[Node], role: str) -> Node:
        phi = self.make("phi", self.execution.statement, nodes, role=role, name=nodes[0].name)
        phi.chosen = self._chooses([node.effects for node in nodes])
        phi.is_op = any(node.is_op for node in nodes)
        phi.maybe_none = any(node.maybe_none for node in nodes)
        phi.members = [member for node in nodes for member in node.members]
        return phi

    def _chooses(self, alternatives: list[frozenset[Node]]) -> bool:
        """Whether some alternative has an effect that is built even where another alternative is taken."""
        shared = frozenset.intersection(*alternatives)
        every = {effect.branches for effects in alternatives for effect in effects - shared}
        here = tuple(self.branches)
        return bool(every) and (not self._arriving or any(here[: len(branches)] == branches for branches in every))

    def _join_items(self, versions: list[Items]) -> Items:
        if all(items.exact and len(items.values) == len(versions[0].values) for items in versions):
            return Items(tuple(map(self.join, zip(*(items.values for items in versions), strict=True))))
        values = [value for items in versions for value in items.values]
        for node in dict.fromkeys(value for value in values if isinstance(value, Node)):
            if (node.is_op or node.kind == "effect") and not all(node in items.values for items in versions):
                if self._chooses([node.effects & {node}, frozenset()]):
                    maybe = self._phi([node], node.role)
                    maybe.chosen, values = True, [maybe if value is node else value for value in values]
        return self.items(values, exact=False)

    def _join_entries(self, versions: list[dict[Hashable, Entry]]) -> Entries:
        joined = {}
        for key in {key: None for version in versions for key in version}:
            found = [version[key] for version in versions if key in version]
            optional = len(found) < len(versions) or any(entry.optional for entry in found)
            joined[key] = replace(found[0], value=self.join(entry.value for entry in found), optional=optional)
        return Entries(joined)


def _is_plain(value: Value) -> TypeGuard[Const | Host]:
    return isinstance(value, Host) or (isinstance(value, Const) and value.value is not None)


def _fed_by(mapping: Mapping) -> frozenset[Node]:
    """The keys of a feed dictionary; the one that a loop's last turn made stands for those before it."""
    contents = mapping.contents.write and mapping.contents.write.value
    return frozenset(key for key in getattr(contents, "by_key", ()) if isinstance(key, Node))


def _origin(node: Node) -> tuple[ast.AST, ...]:
    return (node.site.node, *(execution.statement for execution in node.execution.ancestors()))
