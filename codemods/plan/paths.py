"""Find an expression by which code in one frame can reach a value."""

import ast
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from codemods.analysis.code_objects import Frame, Instance
from codemods.analysis.containers import Container, Entries, Items, Sequence
from codemods.analysis.graph import Node
from codemods.analysis.machine import scope_of
from codemods.analysis.trace import Write
from codemods.analysis.values import NONE, Cell, Const, Value, options, same
from codemods.core.program import Site

MAX_DEPTH = 5


@dataclass(frozen=True)
class Path:
    text: str
    writes: tuple[Write, ...] = ()
    """The bindings that it goes through."""


@dataclass(frozen=True)
class Link:
    """How one place calls a new function that another defines, and what the definition must do for that."""

    owner: str = ""
    """The path to what the caller finds it on; empty if its bare name will do."""
    imported_at: Site | None = None
    paths: tuple[Path, ...] = ()


def _plain(value: Value) -> Value:
    found = [option for option in options(value) if not same(option, NONE)]
    value = found[0] if len(found) == 1 else value
    return (value.twin or value) if isinstance(value, Node) else value


def visible(frame: Frame, time: int, prefer: Collection[str] = ()) -> list[tuple[Path, Value]]:
    cells = (item for outer in frame.chain() for item in outer.cells.items() if scope_of(frame, item[0]) is outer)
    found = [(Path(name, (write,)), write.value) for name, cell in cells if (write := cell.at(time))]
    return sorted(found, key=lambda root: root[0].text not in prefer)


def _steps_from(value: Value, time: int) -> Iterator[tuple[str, Write, Value]]:
    if isinstance(value, Container):
        write = value.contents.at(time)
        if write and isinstance(write.value, Items) and write.value.exact and value.kind in ("list", "tuple"):
            fields = value.record.fields if isinstance(value, Sequence) and value.record else ()
            for index, item in enumerate(write.value.values):
                yield (f".{fields[index]}" if fields else f"[{index}]"), write, item
        elif write and isinstance(write.value, Entries):
            for entry in write.value.by_key.values():
                if isinstance(entry.key, Const):
                    yield f"[{entry.key.value!r}]", write, entry.value
    elif isinstance(value, Instance) or (isinstance(value, Frame) and isinstance(value.code, ast.Module)):
        for name, cell in value.cells.items():
            if (write := cell.at(time)) and not (name.startswith("__") and isinstance(value, Instance)):
                yield f".{name}", write, write.value


def search(
    roots: Iterable[tuple[Path, Value]], time: int, target: Value, usable: Callable[[Write], bool] = lambda _: True
) -> Path | None:
    """The shortest path from one of `roots` to `target`, through the program's state at `time`."""
    pending = deque(root for root in roots if all(map(usable, root[0].writes)))
    seen: set[int] = set()
    while pending:
        path, value = pending.popleft()
        if value is target or _plain(value) is target:
            return path
        value = _plain(value)
        if id(value) not in seen and len(path.writes) < MAX_DEPTH:
            seen.add(id(value))
            for suffix, write, inner in _steps_from(value, time):
                if usable(write):
                    pending.append((Path(path.text + suffix, (*path.writes, write)), inner))
    return None


def find(
    frame: Frame,
    time: int,
    target: Value,
    prefer: Collection[str] = (),
    usable: Callable[[Write], bool] = lambda _: True,
) -> Path | None:
    roots = visible(frame, time, prefer)
    preferred = [root for root in roots if root[0].text in prefer]
    return search(preferred, time, target, usable) or search(roots, time, target, usable)


def follow(frame: Frame, time: int, text: str) -> Value | None:
    """What a path leads to."""
    pending = [(path.text, value) for path, value in visible(frame, time)]
    while pending:
        prefix, value = pending.pop()
        if prefix == text:
            return value
        if text.startswith(prefix):
            pending += [(prefix + suffix, inner) for suffix, _, inner in _steps_from(_plain(value), time)]
    return None


def changes(cell: Cell, start: int, end: int) -> list[Write]:
    """The program's own writes to a cell between two times."""
    writes = {write: None for _, write in cell.history if write and start < write.time < end}
    return [write for write in writes if not write.first and (not write.merged or isinstance(write.target, ast.alias))]
