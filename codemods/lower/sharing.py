"""Scripts that share modules need not share a fate: some come out native, and the rest keep their graph."""

import ast
from pathlib import Path

from codemods.core.notes import Note
from codemods.core.program import Module, Program, Site
from codemods.emit.code import code
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.lower.attempts import FALLBACK, NATIVE, Ready, attempt
from codemods.lower.fallback.redirect import PACKAGE
from codemods.plan.two_modes import beside_a_graph
from codemods.project.programs import reach
from codemods.project.source import Source


def native_without(program: Program, staying: list[Module], sources: dict[Path, Source]) -> Ready | list[Note]:
    """A native rewrite whose modules work in a graph too, with the `staying` scripts on the fallback."""
    free = beside_a_graph(program, staying)
    shared = {module.path for module in free.modules}
    own = [module for module in program.modules if module.path not in shared]
    for entry in (entry for entry in staying if entry.path in shared):
        return [Note.at(Site.at(entry, 1), "a native script imports this one, so it cannot turn graph mode on")]
    first = attempt(NATIVE, free, sources)
    if not isinstance(first, Ready):
        return first
    editors = editors_for(own)
    for entry in staying:
        if not any(sources[module.path].uses_tensorflow for module in reach([entry]) if module in own):
            opening = next(each for each in entry.tree.body if not _must_come_first(each))
            editors[entry].insert_before(opening, code(f"import {PACKAGE}.v1"), under_comments=True)
    rest = attempt(FALLBACK, reparsed(Program(own, staying), editors), sources)
    if not isinstance(rest, Ready):
        return rest
    return Ready(first.changes | rest.changes, first.notes + rest.notes, [*first.on_fallback, *(m.path for m in own)])


def _must_come_first(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or getattr(statement, "module", "") == "__future__"
