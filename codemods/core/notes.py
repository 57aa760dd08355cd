"""What a stage gives: notes, blockers or a rewrite."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import TypeVar

from codemods.core.program import Site

_T = TypeVar("_T")
_R = TypeVar("_R")


class Kind(Enum):
    """What a blocker is about: a heading, and the advice for a blocker that has none of its own."""

    FEATURE = "TF1 features with no native form", "Write this part with TF2's own API, or do without it."
    CHOICE = "Fetches and feeds that are not plain", "Write out each run's fetches and feeds, one run for each choice."
    OPAQUE = "Code that cannot be followed", "Use plain names, fields, lists and direct calls for this."
    MIXED = "Graph code amid other code", "Build the graph in statements that do nothing else, before any run."
    MEANING = "Python that means something else in TF2", "Take what this needs from a run's result or a plain value."
    STATE = "Sessions and initializers", "Use one graph and one session, and initialize once, before the first run."
    QUEUES = "Queue runners", "Read the input with tf.data."
    SAVED_GRAPH = "Saved graphs", "Load the graph in a script of its own, into a named tf.Graph(), with one session."
    GPU_OPTIONS = "GPU options", "Build the ConfigProto where the session is made, from values that are known by then."
    KERAS = "Keras 2 that Keras 3 would reject or change", "It keeps running on Keras 2. To move on, port this by hand."
    FAULT = "Faults in tfgpu-migrate", "This is a fault in tfgpu-migrate: please report it."


@dataclass(frozen=True)
class Note:
    """Something that the owner should know about a line: a change in behaviour, or a blocker."""

    path: Path
    line: int
    text: str
    advice: str = ""
    kind: Kind | None = None

    @classmethod
    def at(cls, site: Site, text: str, advice: str = "") -> Note:
        return cls(site.module.path, site.line, text, advice)

    def of_kind(self, kind: Kind | None) -> Note:
        return replace(self, kind=kind, advice=self.advice or kind.value[1]) if kind and not self.kind else self


class Refusal(Exception):
    """A rewrite cannot be shown to keep the program's results, for one reason or for several."""

    def __init__(self, site: Site, reason: str, advice: str = "", kind: Kind | None = None) -> None:
        self.notes = [Note.at(site, reason, advice).of_kind(kind)]

    @property
    def note(self) -> Note:
        return self.notes[0]

    def __str__(self) -> str:
        return "\n".join(f"{note.path}:{note.line}: {note.text}" for note in self.notes)


@contextmanager
def about(kind: Kind | None) -> Iterator[None]:
    """Gives a kind to the refusals of a block, or of a function that it decorates, unless they have one."""
    try:
        yield
    except Refusal as refusal:
        refusal.notes = [note.of_kind(kind) for note in refusal.notes]
        raise


class Blockers(list[Note]):
    """Collects refusals, so that the work can go on and find the rest. A line blocks once for each kind."""

    @contextmanager
    def kept(self, kind: Kind | None = None) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self += [note.of_kind(kind) for note in refusal.notes]

    def require_none(self) -> None:
        if self:
            raise self.refusal()

    def refusal(self) -> Refusal:
        refusal = Refusal.__new__(Refusal)
        spots = [(note.path, note.line, note.kind) for note in self]
        refusal.notes = [self[spots.index(spot)] for spot in dict.fromkeys(spots)]
        return refusal


def for_each(items: Iterable[_T], work: Callable[[_T], _R]) -> list[_R]:
    """Like `map`, but the items after one that is refused are tried too, and all are refused together."""
    blockers, results = Blockers(), []
    for item in items:
        with blockers.kept():
            results.append(work(item))
    blockers.require_none()
    return results


@dataclass
class Rewrite:
    """The new text of each file that changes."""

    texts: dict[Path, str]
    notes: list[Note] = field(default_factory=list)
    on_fallback: list[Path] = field(default_factory=list)
    """The files of a native rewrite that keep their graph all the same."""
