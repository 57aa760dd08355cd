"""Files, programs, and places in them."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

ANCHOR = "#@@"
"""Starts a comment that no stage may move, copy or drop: a notebook's cell boundary or magic."""


@dataclass(eq=False)
class Module:
    """One file's Python code, decoded and with "\\n" line endings."""

    path: Path
    text: str
    tree: ast.Module
    imports: dict[tuple[int, str], Module] = field(default_factory=dict, repr=False)
    """Local modules by (relative level, dotted name): `import a.b` gives (0, "a") and (0, "a.b"), and
    `from . import c` gives (1, "") and, if c is a module, (1, "c"). A folder with no __init__.py is an empty Module."""
    original: Module | None = field(default=None, repr=False)
    """The file as its owner has it, if this is a simpler form of that."""
    readers: list[Module] = field(default_factory=list, repr=False)
    """For a script: the files of the scripts, itself or beside it, that may load a .meta file which it saves."""
    graph_lines: frozenset[int] = field(default=frozenset(), repr=False)
    """The owner's lines that a script on the fallback runs too."""

    @cached_property
    def owners_lines(self) -> dict[int, int]:
        """The one line map: where the lines of a simpler form came from."""
        old, new = ([line.strip() for line in each.text.split("\n")] for each in (self.original or self, self))
        blocks = SequenceMatcher(None, old, new).get_opcodes() if self.original else ()
        return {
            line: max(min(first + line - begin, last if tag != "insert" else last + 1), 1)
            for tag, first, last, begin, end in blocks
            for line in range(begin + 1, end + 1)
        }


@dataclass(eq=False)
class Program:
    """Files that must change together, and those among them that are run as scripts."""

    modules: list[Module]
    entries: list[Module]

    def with_texts(self, texts: Mapping[Module, tuple[str, ast.Module]]) -> dict[Module, Module]:
        """A copy of each module, with a new text and tree for some."""
        copies = {old: Module(old.path, old.text, old.tree, original=old.original) for old in self.modules}
        copies |= {old: Module(old.path, *new, original=old.original or old) for old, new in texts.items()}
        for old, new in copies.items():
            new.readers, new.graph_lines = old.readers, old.graph_lines
            new.imports = {key: copies.get(target, target) for key, target in old.imports.items()}
        return copies


@dataclass(frozen=True)
class Site:
    """A piece of syntax and the file it is in."""

    module: Module
    node: ast.AST

    @classmethod
    def at(cls, module: Module, row: int) -> Site:
        return cls(module, ast.Pass(lineno=row, col_offset=0))

    @property
    def row(self) -> int:
        return getattr(self.node, "lineno", 1)

    @property
    def line(self) -> int:
        """Its row in the file that the user has."""
        return self.module.owners_lines.get(self.row, self.row) if self.module.original else self.row

    @property
    def is_also_in_a_graph(self) -> bool:
        return bool(self.module.graph_lines) and self.line in self.module.graph_lines
