"""A function that only scripts on the fallback call may stay TF1 in a native module, with an import of its own."""

import ast
import re
import textwrap
from dataclasses import replace

from codemods.core.notes import Note, Refusal, Rewrite
from codemods.core.program import Module, Program, Site
from codemods.lower import fallback
from codemods.lower.fallback.redirect import PACKAGE
from codemods.project.parsing import quiet_parse
from codemods.resolve.bindings import bindings, bound_by
from codemods.resolve.references import references
from codemods.resolve.syntax import inside, loaded_names, root_of

_MARK = "raise NotImplementedError('tfgpu-migrate keeps body {}')"


class KeptFunctions:
    """Their bodies are taken out while the rest is migrated, and then put back."""

    def __init__(self) -> None:
        self._bodies: list[tuple[Module, str]] = []
        self._notes: list[Note] = []

    def taken_from(self, program: Program, blocked: dict[Note, Site]) -> Program:
        on_fallback, texts = fallback.migrate(program).texts, dict[Module, list[str]]()
        functions = {site: note for note, site in reversed(blocked.items())}
        for site in sorted(functions, key=lambda site: -site.row):
            module, body = site.module, _body(site.node)
            twin = Module(module.path, text := on_fallback.get(module.path, module.text), quiet_parse(text))
            rows = texts.setdefault(module, module.text.split("\n"))
            indent = rows[body[0].lineno - 1][: body[0].col_offset]
            kept = _with_imports(site, twin, indent, functions[site])
            rows[body[0].lineno - 1 : body[-1].end_lineno] = [indent + _MARK.format(len(self._bodies))]
            self._bodies.append((module, kept))
            text = f"only scripts on the fallback call this function, so it stays TF1: {functions[site].text}"
            self._notes.append(Note.at(site, text))
        copies = program.with_texts({m: (text := "\n".join(rows), quiet_parse(text)) for m, rows in texts.items()})
        return Program([*copies.values()], [copies[entry] for entry in program.entries])

    def restored(self, rewrite: Rewrite, program: Program) -> Rewrite:
        texts = {module.path: module.text for module in program.modules} | rewrite.texts
        for number, (module, body) in enumerate(self._bodies):
            before, after = re.split(rf"(?m)^[ \t]*{re.escape(_MARK.format(number))}$", texts[module.path])
            texts[module.path] = before + body + after
        paths = [*dict.fromkeys(module.path for module, _ in self._bodies)]
        texts = rewrite.texts | {path: texts[path] for path in paths}
        return replace(rewrite, texts=texts, notes=rewrite.notes + self._notes, on_fallback=rewrite.on_fallback + paths)


def _body(function: ast.AST) -> list[ast.stmt]:
    assert isinstance(function, ast.FunctionDef)
    return function.body[ast.get_docstring(function) is not None :] or function.body


def _with_imports(function: Site, twin: Module, indent: str, blocker: Note) -> str:
    """The body as the fallback has it, under the statements that give it TF1's names."""
    module, named = function.module, references(function.module)
    own, others = ([n for n in ast.walk(each.tree) if isinstance(n, ast.FunctionDef)] for each in (module, twin))
    body = _body(others[own.index(function.node)])  # type: ignore[arg-type]
    aliases = {ast.unparse(each) for each in module.tree.body if getattr(each, "value", None) in named}
    wanted, above = loaded_names(body), list[ast.stmt]()
    for statement in reversed(twin.tree.body):
        is_ours = isinstance(statement, ast.Import | ast.ImportFrom) and PACKAGE in ast.unparse(statement)
        if (is_ours or ast.unparse(statement) in aliases) and not wanted.isdisjoint(_bound(statement)):
            above, wanted = [statement, *above], wanted | loaded_names([statement])
    roots = {root.id for node in inside(function.node) if node in named and (root := root_of(node))}
    given = {name for statement in above for name in _bound(statement)}
    is_nested = any(not isinstance(e, ast.ClassDef | ast.Module) for e in bindings(module).ancestors(function.node)[1:])
    if is_nested or not roots & loaded_names(body) <= given or "*" in given or hasattr(body[0], "decorator_list"):
        raise Refusal(Site.at(module.original or module, blocker.line), blocker.text, blocker.advice, blocker.kind)
    lines = [textwrap.indent(ast.unparse(each), indent) for each in above]
    return "\n".join([*lines, *[""] * bool(lines), *twin.text.split("\n")[body[0].lineno - 1 : body[-1].end_lineno]])


def _bound(statement: ast.stmt) -> set[str]:
    return {name for node in inside(statement) if (name := bound_by(node))}
