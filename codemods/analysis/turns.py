"""How many turns of an open loop are followed. Two turns of each would double the trace at every level of nesting."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from codemods.analysis.containers import UNKNOWN_KEY, Entries, Items, children
from codemods.analysis.graph import Graph, Node, Session
from codemods.analysis.state import State
from codemods.analysis.trace import Event, Load, Made, Mark, Run, Write
from codemods.analysis.values import Host, Value, options

_T = TypeVar("_T")
_OF_PLAIN_CODE = ("effect", "pinned")


def taken(m: State, turns: Sequence[_T], *, exact: bool) -> Iterator[_T]:
    """Each turn. One that stands for any number of them comes again, unless it would only repeat itself."""
    start = m.now
    yield from turns
    if not exact and len(turns) == 1 and not _is_settled(m, start):
        yield from turns


def _is_settled(m: State, start: int) -> bool:
    """Whether the events since `start` dealt with plain data alone, and left nothing new for another turn to read."""
    events = m.facts.events
    for time in range(start, m.now):
        event = events[time]
        if isinstance(event, Load):
            if any(isinstance(option, Node | Session | Graph) for option in options(event.value)):
                return False
            if (last := event.cell.write) and event.write.time < start <= last.time and time + 1 < m.now:
                if not _is_alike(event.value, last.value) and not _only_adds(event, events[time + 1]):
                    return False
        elif isinstance(event, Made | Run) or (isinstance(event, Mark) and event.kind not in _OF_PLAIN_CODE):
            return False
    return True


def _only_adds(load: Load, following: Event) -> bool:
    """Whether the old value is read only to be put back with more, as by `append` or where paths meet."""
    if load.node or not isinstance(following, Write) or following.cell is not load.cell:
        return False
    is_contents = isinstance(load.value, Items | Entries)
    return bool(following.merged) or (is_contents and len(children(following.value)) >= len(children(load.value)))


def _is_alike(old: Value, new: Value) -> bool:
    if isinstance(old, Host) and isinstance(new, Host):
        return (old.kind, old.unknown) == (new.kind, new.unknown)
    if isinstance(old, Items) and isinstance(new, Items):
        has_any_length = not old.exact
    elif isinstance(old, Entries) and isinstance(new, Entries):
        has_any_length = old.by_key.keys() == new.by_key.keys() == {UNKNOWN_KEY}
    else:
        return False
    before, after = children(old), children(new)
    same_count = has_any_length and len(before) == len(after)
    return same_count and all(a is b or _is_alike(a, b) for a, b in zip(before, after, strict=True))
