"""Turn the paths that the user gave into programs: scripts, with the local modules that they import."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from codemods.core.program import Module, Program
from codemods.core.shell import argument, command, exclusion
from codemods.project.linker import Linker
from codemods.project.parsing import Unreadable
from codemods.project.source import MAX_NOTEBOOK_BYTES, Source, read
from codemods.project.walk import SUFFIXES, files_under, is_excluded, real

_PROJECT_MARKS = (".git", ".hg", "pyproject.toml", "setup.py")
_MAX_NEIGHBOURS = 5000


def load(paths: Iterable[str | Path]) -> list[Program]:
    """The programs under `paths` that use TensorFlow, less the scripts that cannot be read."""
    project = Project(paths)
    return project.group([entry for entry in project.entries if not project.unreadable(entry)])


def reach(entries: Iterable[Module]) -> list[Module]:
    """The entries and all that they import, each module after those that it imports."""
    order: list[Module] = []
    seen: set[Module] = set()
    stack: list[tuple[Module | None, Iterator[Module]]] = [(None, iter(entries))]
    while stack:
        module = next((module for module in stack[-1][1] if module not in seen), None)
        if module:
            seen.add(module)
            stack.append((module, iter(module.imports.values())))
        elif done := stack.pop()[0]:
            order.append(done)
    return order


class Project:
    """The given files, what they import, and the files nearby that import the same TensorFlow code."""

    def __init__(
        self,
        paths: Iterable[str | Path],
        exclude: Sequence[str] = (),
        *,
        overlay: dict[Path, bytes] | None = None,
        progress: Callable[[Path], None] = lambda _: None,
    ) -> None:
        """`overlay` holds bytes that stand in for those on disk."""
        given = [real(path) for path in paths]
        self.given, self._exclude, self._progress = given, exclude, progress
        self._folders = [path for path in given if os.path.isdir(path)]
        self._roots = [*self._folders, *filter(None, map(project_root, given)), Path.cwd()]
        self._load({path: read(path, data) for path, data in (overlay or {}).items()})

    def respell(self, texts: Mapping[Module, str]) -> None:
        """From now on every stage sees these texts, and a program that is written takes them along."""
        self._load({path: source.unlinked(texts.get(source.module)) for path, source in self.sources.items()})

    def _load(self, known: dict[Path, Source]) -> None:
        self._linker = Linker(self._roots)
        self.sources = self._linker.sources
        self.sources.update(known)
        self.implicit_imports = self._linker.implicit
        self.ambiguous, self.unreadable_imports = self._linker.ambiguous, self._linker.unreadable
        self.selected: dict[Path, Source] = {}
        """The files that may be written."""
        files = list(dict.fromkeys(source for path in self.given for source in self._select(path)))
        self.entries = self._link(files)
        while importers := self._importers():
            files += importers
            self.entries = self._link(files)
        self._find_readers()

    def _find_readers(self) -> None:
        used = {entry: reach([entry]) for entry in self.entries}
        loaders = {module for module in reach(self.entries) if "import_meta_graph(" in module.text}
        for loader, modules in used.items():
            shared = {module for module in modules if self.sources[module.path].uses_tensorflow}
            for entry in self.entries if loaders.intersection(modules) else ():
                if entry.path.parent == loader.path.parent or not shared.isdisjoint(used[entry]):
                    entry.readers = [*dict.fromkeys([*entry.readers, *modules])]

    def unreadable(self, entry: Module) -> list[Source]:
        """The files that a script needs and that cannot be read."""
        return [source for module in reach([entry]) if (source := self.sources[module.path]).problem]

    def group(self, entries: Iterable[Module], joining: Collection[Module] = ()) -> list[Program]:
        """One program for each set of entries that share TensorFlow code, or one of the `joining` modules."""
        groups: list[tuple[list[Module], set[Module]]] = []
        for entry in entries:
            members = [entry]
            shared = {m for m in reach(members) if m in joining or self.sources[m.path].uses_tensorflow}
            if not shared:
                continue
            for other in [other for other in groups if not shared.isdisjoint(other[1])]:
                groups.remove(other)
                members += other[0]
                shared |= other[1]
            groups.append((sorted(members, key=lambda module: module.path), shared))
        return [Program(reach(members), members) for members, _ in sorted(groups, key=lambda g: g[0][0].path)]

    def only_for(self, scripts: list[Module]) -> list[Module]:
        """The scripts, and the modules that would be taken for scripts without them."""
        others = self._imported([entry for entry in self.entries if entry not in scripts])
        return sorted(self._imported(scripts) - others | {*scripts}, key=lambda module: module.path)

    def _imported(self, scripts: list[Module]) -> set[Module]:
        """As `reach`, but through files that cannot be read too."""
        found, pending = {*scripts}, [*scripts]
        for module in pending:
            direct = (self._linker.source(path).module for path in self._linker.imported_by(self.sources[module.path]))
            new = {*module.imports.values(), *(each for each in direct if self.sources[each.path].problem)} - found
            found |= new
            pending += new
        return found

    def command(self, more: Iterable[Path] = (), without: Iterable[Path] = ()) -> str:
        """The user's own paths and exclusions, with others added, as a command to paste."""
        words = ["tfgpu-migrate", *map(argument, dict.fromkeys([*self.given, *more]))]
        for pattern in self._exclude:
            words += [f"--exclude={pattern}"] if pattern.startswith("-") else ["--exclude", pattern]
        return command([*words, *(word for path in without for word in exclusion(path))])

    def _select(self, given: Path) -> Iterator[Source]:
        def cannot_list(error: OSError) -> None:
            source = self.selected[Path(error.filename)] = self._linker.source(Path(error.filename))
            source.problem = Unreadable(f"cannot list it: {error.strerror}")

        for path in files_under(given, cannot_list) if given in self._folders else [given]:
            target = real(path) if path.is_symlink() else path
            if is_excluded(path, self._exclude) or is_excluded(target, self._exclude):
                continue
            self._progress(path)
            source = self._linker.source(target)
            if target == path or any(map(target.is_relative_to, self._folders)):
                self.selected[target] = source  # a link out of the given folders is read, but not written through
            yield source

    def _link(self, files: list[Source]) -> list[Module]:
        """Resolve all imports, and return the scripts: files that nobody imports, or with a `__main__` guard."""
        imported = {path for file in files for path in self._linker.imported_by(file) - {file.module.path}}
        scripts = [file for file in files if file.module.path not in imported]
        for script in scripts:
            self._linker.link(script)
        reached = set(reach(script.module for script in scripts))
        for file in sorted(files, key=lambda file: not file.has_main_guard):
            if file.module.path in imported and (file.has_main_guard or file.module not in reached):
                self._linker.link(file, strict=False)
                reached.update(reach([file.module]))
                scripts.append(file)
        inner = {target for module in reached for target in module.imports.values() if target is not module}
        guarded = [self.sources[module.path] for module in inner if self.sources[module.path].has_main_guard]
        libraries = {script for script in scripts if script.module in inner and script.module.path not in imported}
        return sorted({script.module for script in {*scripts} - libraries | {*guarded}}, key=lambda m: m.path)

    def _importers(self) -> list[Source]:
        """Files that were not given, and that could break if the given files, or TensorFlow code, changed."""
        known = reach(self.entries)
        graph_code = {module for module in known if self.sources[module.path].uses_tensorflow}
        for module in known:
            if not graph_code.isdisjoint(module.imports.values()):
                graph_code.add(module)
        graph_code.update(module for module in reach(graph_code) if module.path in self.selected)
        paths = {module.path for module in graph_code if module.path.suffix.lower() != ".ipynb"}
        names = {path.parent.name if path.name == "__init__.py" else path.stem for path in paths}
        if not (names := {name for name in names if name.isidentifier()}):
            return []
        candidates = self._neighbours(paths) - {module.path for module in known}
        if not candidates:
            return []
        choice = "|".join(sorted(names))
        mention = re.compile(rf"\b(?:import|from)\b[^\n(]{{0,500}}?(?:\([^()]{{0,2000}}?)?\b(?:{choice})\b".encode())
        sources = [self._linker.source(path) for path in sorted(candidates) if mention.search(_contents(path))]
        return [source for source in sources if not paths.isdisjoint(self._linker.imported_by(source))]

    def _neighbours(self, paths: set[Path]) -> set[Path]:
        """The files of the same project; where nothing marks one, those in the same folder or package."""
        found: set[Path] = set()
        trees: dict[Path, bool] = {}
        for folder in {path.parent for path in paths}:
            root = project_root(folder)
            trees[root or self._linker.package_root(folder)] = bool(root)
            trees.setdefault(folder, False)
        for top, whole in trees.items():
            files = files_under(top, descend=None if whole else self._linker.is_package)
            found.update(path for path, _ in zip(files, range(_MAX_NEIGHBOURS), strict=False))
        found = {path for path in found - self.selected.keys() if not is_excluded(path, self._exclude)}
        targets = (path for path in map(real, found) if path.suffix.lower() in SUFFIXES)
        return {path for path in targets if not is_excluded(path, self._exclude)}


def project_root(path: Path) -> Path | None:
    for folder in (path, *path.parents):
        if folder == Path.home() or folder == folder.parent:
            break
        if any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS):
            return folder
    return None


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_NOTEBOOK_BYTES else b""
    except OSError:
        return b""
