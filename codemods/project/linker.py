"""Find the local modules that files import, as Python would, and fill in `Module.imports`."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from codemods.core.notes import Kind, Note
from codemods.core.program import Module
from codemods.core.shell import shown
from codemods.project.computed_names import BY_TEXT, computed_imports
from codemods.project.parsing import PastLimit, code_alone, has_future
from codemods.project.search_path import path_edits
from codemods.project.source import Source, read
from codemods.project.walk import real

Key = tuple[int, str]
SearchPath = tuple[Path, ...]

_NEVER_LOCAL = {"tensorflow", "tfgpu_keras", *sys.builtin_module_names}
_INSTALLED = {"keras", "numpy", *sys.stdlib_module_names}


class Linker:
    def __init__(self, roots: list[Path]) -> None:
        self.sources: dict[Path, Source] = {}
        self.ambiguous: dict[Module, Note] = {}
        """Modules with an import that means different files for different scripts."""
        self.unreadable: dict[ast.AST, Note] = {}
        """The imports of local modules that hold no TensorFlow, and that Python 3 cannot read."""
        self.implicit: set[ast.alias] = set()
        """The imports that mean a module beside the importing one in a package, where only Python 2 looked."""
        self._roots = roots
        self._listings: dict[Path, frozenset[str]] = {}
        self._children: dict[tuple[Path, str], Path | None] = {}
        self._edits: dict[Module, tuple[list[Path], list[Path]]] = {}
        self._resolved: dict[tuple[Source, SearchPath], list[tuple[Key, Path, ast.stmt | ast.expr]]] = {}
        self._linked: set[tuple[Module, SearchPath]] = set()

    def source(self, path: Path) -> Source:
        if path not in self.sources:
            is_folder = os.path.isdir(path)
            self.sources[path] = Source(Module(path, "", ast.Module([], []))) if is_folder else read(path)
        return self.sources[path]

    def package_root(self, folder: Path) -> Path:
        """The nearest folder, from this one up, that is not a package."""
        while self.is_package(folder) and folder != folder.parent:
            folder = folder.parent
        return folder

    def is_package(self, folder: Path) -> bool:
        return "__init__.py" in self._listing(folder)

    def imported_by(self, source: Source) -> set[Path]:
        """The files that this one would import directly if it were run as a script."""
        search = self._extended(self._script_path(source.module.path), source.module)
        return {path for _, path, _ in self._imports(source, search)}

    def link(self, script: Source, *, strict: bool = True) -> None:
        """Resolve the imports of a script and of all that it reaches. Unless `strict`, earlier answers stand."""
        search = self._script_path(script.module.path)
        pending = [script]
        while pending:
            source = pending.pop()
            module = source.module
            search = self._extended(search, module)
            if (module, search) in self._linked:
                continue
            self._linked.add((module, search))
            for key, path, node in self._imports(source, search):
                target = self.source(path)
                if target.problem and not target.uses_tensorflow:
                    if not isinstance(target.problem, PastLimit):
                        reason = f"Python 3 cannot import {path.name}: {target.problem.reason}"
                        self.unreadable[node] = Note(module.path, node.lineno, reason, target.problem.advice)
                    continue  # as opaque as an installed library
                known = module.imports.setdefault(key, target.module)
                if known is target.module:
                    pending.append(target)
                elif strict:  # Both belong to the program, the second under a key that no import spells.
                    module.imports[key[0], f"{key[1]} {path}"] = target.module
                    pending.append(target)
                    reason = f"`{key[1]}` is {shown(known.path)} for one script and {shown(path)} for another"
                    self.ambiguous[module] = Note(
                        module.path, node.lineno, reason, "Give them different names.", Kind.OPAQUE
                    )

    def _script_path(self, script: Path) -> SearchPath:
        roots = [root for root in self._roots if script.is_relative_to(root)]
        beneath = [root / "src" for root in roots if "src" in self._listing(root)]
        return tuple(dict.fromkeys([script.parent, self.package_root(script.parent), *roots, *beneath]))

    def _extended(self, search: SearchPath, module: Module) -> SearchPath:
        if module not in self._edits:
            self._edits[module] = path_edits(module)
        front, back = self._edits[module]
        # The folders after the script's own are guesses at PYTHONPATH, so an explicit edit outranks them.
        return tuple(dict.fromkeys([*front, search[0], *back, *search[1:]])) if front or back else search

    def _imports(self, source: Source, search: SearchPath) -> list[tuple[Key, Path, ast.stmt | ast.expr]]:
        # Scripts in many folders share a module, but few of those folders hold anything that it imports.
        if not source.imports_by_text:
            search = tuple(folder for folder in search if not source.candidates.isdisjoint(self._listing(folder)))
        if (source, search) not in self._resolved:
            self._resolved[source, search] = [*self._resolve(source, search), *self._by_text(source, search)]
        return self._resolved[source, search]

    def _by_text(self, source: Source, search: SearchPath) -> Iterator[tuple[Key, Path, ast.stmt | ast.expr]]:
        """The modules that have all that the file takes from one that it imports by a computed name."""
        here, tree = source.module.path, source.module.tree
        for wanted in computed_imports(tree) if source.imports_by_text else ():
            texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
            packages = {each[1] for text in texts if (each := re.match(r"([\w.]*?\w)\.(?:\w+$|$|%|\{)", str(text)))}
            packages |= {*re.findall(r"(\w+)\\\.", wanted.pattern)}
            for parts in self._modules(search, sorted(packages)):
                chain = self._absolute(parts, search, here) if re.fullmatch(wanted.pattern, ".".join(parts)) else []
                if len(chain) == len(parts) and chain[-1].suffix == ".py" and chain[-1] != here:
                    if wanted.may_mean(".".join(parts), self.source(chain[-1]).module.tree):
                        for depth, path in enumerate(chain, 1):
                            yield (BY_TEXT, ".".join(parts[:depth])), path, wanted.call

    def _modules(self, search: SearchPath, packages: list[str]) -> Iterator[list[str]]:
        for parts in ([], *(package.split(".") for package in packages)):
            names = {name.removesuffix(".py") for folder in search for name in self._listing(folder.joinpath(*parts))}
            yield from ([*parts, name] for name in sorted(names) if name.isidentifier() and name[:2] != "__")

    def _resolve(self, source: Source, search: SearchPath) -> Iterator[tuple[Key, Path, ast.stmt]]:
        here = source.module.path
        for node in source.imports:
            level, names = 0, [alias.name for alias in node.names]
            if isinstance(node, ast.ImportFrom):
                level, names = node.level, [f"{node.module}.{name}" if node.module else name for name in names]
                if level > len(here.parents):
                    continue
                if not node.module:
                    yield (level, ""), self._package(here.parents[level - 1]), node
            for alias, name in zip(node.names, names, strict=True):
                parts = name.split(".")
                chain = self._descend(here.parents[level - 1], parts) if level else self._absolute(parts, search, here)
                if not level and here.parent not in search and (beside := self._beside(source, parts, bool(chain))):
                    chain = beside
                    self.implicit.add(alias)
                for depth, path in enumerate(chain, 1):
                    yield (level, ".".join(parts[:depth])), path, node

    def _beside(self, source: Source, parts: list[str], is_elsewhere: bool) -> list[Path]:
        """Unless the importer is plainly Python 2, the neighbour must have all that is asked of it: else it only
        shares its name with an installed package."""
        here, name = source.module.path, parts[0]
        chain = self._descend(here.parent, parts) if self.is_package(here.parent) and name not in _NEVER_LOCAL else []
        if (
            not chain
            or chain[0] == here
            or chain[0].suffix != ".py"
            or has_future(source.module.tree, "absolute_import")
        ):
            return []
        if source.is_python2:
            return chain
        asked = {*parts[len(chain) :], *re.findall(rf"(?<![\w.]){name}\.(\w+)", code_alone(source.module.text))}
        has = {*re.findall(r"\w+", self.source(chain[-1]).module.text), *parts[: len(chain)], "*"}
        return chain if asked <= has and not is_elsewhere and name not in _INSTALLED else []

    def _absolute(self, parts: list[str], search: SearchPath, importer: Path) -> list[Path]:
        namespace: list[Path] = []
        for folder in () if parts[0] in _NEVER_LOCAL else search:
            chain = self._descend(folder, parts)
            # A file in a package is seldom run as a script, and only then would its siblings hide a library.
            if not chain or chain == [importer] or (parts[0] in _INSTALLED and self.is_package(folder)):
                continue
            if chain[0].suffix == ".py":
                return chain
            if not namespace and chain[-1].suffix == ".py":  # else a data folder, named like some installed package
                namespace = chain
        return namespace

    def _descend(self, folder: Path, parts: list[str]) -> list[Path]:
        """The file, or else bare folder, of each leading part of a dotted name that is a module."""
        chain = []
        for part in parts:
            if (folder, part) not in self._children:
                self._children[folder, part] = self._child(folder, part)
            if not (path := self._children[folder, part]):
                break
            chain.append(path)
            if path.suffix == ".py" and path.name != "__init__.py":
                break
            folder = path.parent if path.suffix == ".py" else path
        return chain

    def _child(self, folder: Path, name: str) -> Path | None:
        listing = self._listing(folder)
        if f"{name}.py" in listing and not (name in listing and self.is_package(folder / name)):
            return real(folder / f"{name}.py")
        return self._package(folder / name) if name in listing and self._listing(folder / name) else None

    def _package(self, folder: Path) -> Path:
        return real(folder / "__init__.py" if self.is_package(folder) else folder)

    def _listing(self, folder: Path) -> frozenset[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(os.listdir(folder))
            except OSError:
                self._listings[folder] = frozenset()
        return self._listings[folder]
