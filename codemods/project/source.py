"""One file's bytes, the code in them, and the way back from new code to bytes in the same form."""

from __future__ import annotations

import ast
import io
import re
import stat
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from codemods.core.notes import Note
from codemods.core.program import Module
from codemods.project.computed_names import IMPORTERS
from codemods.project.parsing import MAX_CODE_BYTES, Unreadable, code_alone, imports_alone, parse, statements, too_large

if TYPE_CHECKING:
    from codemods.project.notebook import Notebook

MAX_NOTEBOOK_BYTES = 100_000_000

_LINE_END = re.compile(r"\r\n?|\n")
_FRAMEWORKS = {"tensorflow", "keras", "tf_slim", "tf_keras", "tensorflow_core", "tfgpu_keras"}
_GRAPH_CODE = re.compile(r"\b(?:tensorflow|keras|feed_dict)\b|\btf\.|\.(?:run|eval)\(")


@dataclass(eq=False)
class Source:
    module: Module
    """If the file has a `problem`, the tree holds its imports alone."""
    data: bytes = b""
    encoding: str = "utf-8"
    notebook: Notebook | None = None
    problem: Unreadable | None = None
    text: str = ""
    """The code as it is saved. The module's differs once its Python 2 is converted."""
    is_python2: bool = False
    notes: list[Note] = field(default_factory=list)
    """What the conversion has to say."""

    @cached_property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        return [node for node in statements(self.module.tree) if isinstance(node, ast.Import | ast.ImportFrom)]

    @cached_property
    def uses_tensorflow(self) -> bool:
        """It imports TensorFlow or Keras, or it works on the graphs of a file that does."""
        if self.problem:
            return bool(_GRAPH_CODE.search(code_alone(self.module.text)))
        return any(name.partition(".")[0] in _FRAMEWORKS for name in self._imported_names())

    @property
    def uses_runtime(self) -> bool:
        return any(name.startswith("tfgpu_keras.runtime") for name in self._imported_names())

    @cached_property
    def candidates(self) -> set[str]:
        """The names of the files and folders that its absolute imports could start from."""
        return {name.partition(".")[0] + suffix for name in self._imported_names() for suffix in ("", ".py")}

    def _imported_names(self) -> Iterator[str]:
        for node in self.imports:
            yield from [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]

    @cached_property
    def has_main_guard(self) -> bool:
        tests = (node.test for node in self.module.tree.body if isinstance(node, ast.If))
        return any(isinstance(node, ast.Constant) and node.value == "__main__" for t in tests for node in ast.walk(t))

    @property
    def only_defines(self) -> bool:
        """Whether it does no work of its own when it is run."""
        body = self.module.tree.body
        calls = any(isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) for node in body)
        return not (
            calls or self.has_main_guard or any(isinstance(node, ast.For | ast.While | ast.With) for node in body)
        )

    @cached_property
    def imports_by_text(self) -> bool:
        return any(name in self.module.text and name in code_alone(self.module.text) for name in IMPORTERS)

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding and line endings. Raises ValueError if it cannot be saved so."""
        if self.notebook:
            return self.notebook.save(text)
        endings = _LINE_END.findall(self.data.decode(self.encoding))
        if len(set(endings)) > 1:
            return _with_mixed_endings(text, self.text, endings).encode(self.encoding)
        return text.replace("\n", endings[0] if endings else "\n").encode(self.encoding)

    def position(self, line: int) -> tuple[int | None, int]:
        """A line of the module as its owner sees it: the notebook cell, if any, and the line there."""
        line = self._saved_lines.get(line, line)
        return self.notebook.position(line) if self.notebook else (None, line)

    @cached_property
    def _saved_lines(self) -> dict[int, int]:
        if self.text == self.module.text:
            return {}
        return replace(self.module, original=replace(self.module, text=self.text)).owners_lines

    def unlinked(self, text: str | None) -> Source:
        """A copy whose imports are not resolved, perhaps with other code."""
        old = self.module
        copy = replace(self, module=Module(old.path, *parse(text)) if text else Module(old.path, old.text, old.tree))
        copy.uses_tensorflow = self.uses_tensorflow
        return copy


def read(path: Path, data: bytes | None = None) -> Source:
    """Never raises: what is wrong with a file is its `problem`. `data` stands in for the bytes on disk."""
    source = Source(Module(path, "", ast.Module([], [])))
    limit = MAX_NOTEBOOK_BYTES if path.suffix.lower() == ".ipynb" else MAX_CODE_BYTES
    try:
        source.data = _read_bytes(path, limit) if data is None else data
        if len(source.data) > limit:
            raise too_large(limit)
        if path.suffix.lower() == ".ipynb":
            _open_notebook(source)
        else:
            _decode(source)
        source.text = source.module.text
        source.module.text, source.module.tree = parse(source.text)
        source.is_python2 = source.module.text != source.text
    except Unreadable as problem:
        source.problem = problem
        source.module.text = source.module.text or source.data[:MAX_CODE_BYTES].decode(errors="replace")
        source.text, source.module.tree = source.module.text, imports_alone(source.module.text)
    return source


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is not a regular file")
        with path.open("rb") as file:
            return file.read(min(status.st_size, limit) + 1)
    except OSError as error:
        raise Unreadable(f"cannot read it: {error.strerror}") from None


def _decode(source: Source) -> None:
    try:
        source.encoding, _ = tokenize.detect_encoding(io.BytesIO(source.data).readline)
        source.module.text = source.data.decode(source.encoding).replace("\r\n", "\n").replace("\r", "\n")
    except (SyntaxError, UnicodeError, LookupError) as error:
        line = source.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        advice = "Save it as UTF-8, or name its encoding on the first line, as in `# coding: latin-1`."
        raise Unreadable(f"Python cannot decode it: {error}", advice, line) from None


def _open_notebook(source: Source) -> None:
    from codemods.project.notebook import Notebook

    source.notebook = Notebook(source.data)
    source.module.text = source.notebook.text
    if len(source.module.text) > MAX_CODE_BYTES:
        raise too_large(MAX_CODE_BYTES)


def _with_mixed_endings(text: str, old: str, endings: list[str]) -> str:
    """Lines that stay keep their own ending; new ones get the file's commonest."""
    from difflib import SequenceMatcher

    *lines, last = text.split("\n")
    chosen = [max(sorted(set(endings)), key=endings.count)] * len(lines)
    for before, after, size in SequenceMatcher(None, old.split("\n")[:-1], lines).get_matching_blocks():
        chosen[after : after + size] = endings[before : before + size]
    return "".join(line + ending for line, ending in zip(lines, chosen, strict=True)) + last
