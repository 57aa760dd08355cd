"""What became of each program."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from codemods.core.notes import Note


class Status(Enum):
    NATIVE = "native"
    FALLBACK = "fallback"
    UNTOUCHED = "untouched"
    ERROR = "error"
    """Bad input, or a file that could not be written."""


@dataclass(frozen=True)
class Verification:
    """The result of running a script beside its rewrite."""

    verdict: str
    """One of "verified", "mismatch" and "not verified"."""
    reference: str
    """What the original ran on."""
    steps: int
    detail: Note


@dataclass
class Outcome:
    status: Status
    entries: list[Path]
    files: list[Path]
    """The files that change, or that were left although they hold TF1."""
    reasons: list[Note] = field(default_factory=list)
    """Why it is not native."""
    notes: list[Note] = field(default_factory=list)
    """Known changes in behaviour."""
    changes: dict[Path, bytes] = field(default_factory=dict, repr=False)
    needs: list[Path] = field(default_factory=list)
    """Files that were not given, and that must change with these."""
    failures: dict[Path, list[Note]] = field(default_factory=dict)
    """For each script that will still fail, where and why."""
    failing_files: list[Path] = field(default_factory=list)
    """The files that only those scripts use."""
    on_fallback: list[Path] = field(default_factory=list)
    waits_for: list[Path] = field(default_factory=list)
    """Scripts that cannot be migrated, under which its modules would change."""
    backups: list[Path] = field(default_factory=list)
    verification: Verification | None = None

    @property
    def failure_notes(self) -> list[Note]:
        return list(dict.fromkeys(note for notes in self.failures.values() for note in notes))

    def withdraw(self, status: Status, *reasons: Note) -> None:
        """Give up a rewrite that was ready to be written."""
        self.status, self.reasons, self.notes, self.changes, self.failures = status, [*reasons], [], {}, {}

    def parts(self) -> list[Outcome]:
        """The native scripts, those on the fallback and those that will fail, apart. They are written together."""
        if self.status is Status.NATIVE and self.on_fallback:
            rest, kept = self._split(self.on_fallback, self.on_fallback)
            text = "tests, and users of a graph's library, keep their graph and call the shared modules from there"
            kept.status, kept.reasons = Status.FALLBACK, self.reasons or [Note(kept.entries[0], 1, text)]
            rest.reasons, rest.on_fallback = [], []
            return [*rest.parts(), kept]
        is_mixed = self.failures and not self.failures.keys() >= {*self.entries}
        return self._split([*self.failures], self.failing_files) if is_mixed else [self]

    def _split(self, scripts: list[Path], files: list[Path]) -> list[Outcome]:
        return [
            replace(
                self,
                entries=[path for path in self.entries if (path in scripts) == taken],
                failures={path: notes for path, notes in self.failures.items() if (path in scripts) == taken},
                files=[path for path in self.files if (path in files) == taken],
                notes=[note for note in self.notes if (note.path in files) == taken],
                changes={path: data for path, data in self.changes.items() if (path in files) == taken},
                backups=[] if taken else self.backups,
                verification=None if taken else self.verification,
            )
            for taken in (False, True)
        ]
