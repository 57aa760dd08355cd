"""A function that no script can reach blocks nothing: its body becomes a comment, and a call of it raises."""

import ast

from codemods.core.notes import Note
from codemods.core.program import Program, Site
from codemods.emit.code import Literal, Remark, code
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import is_reached
from codemods.resolve.references import references

_RAISE = code("raise NotImplementedError({})", Literal("This function was not migrated to TensorFlow 2."))
_ADVICE = "To rely on it, restore the original, add a script that uses it, and migrate again."


def idle_functions(program: Program, blockers: list[Note]) -> dict[Note, Site]:
    """The function around each blocker that no script reaches. A library, which opens no session, has none."""
    sessions = (node for m in program.modules for node, name in references(m).items() if name.endswith("Session"))
    if not any(is_reached(program.entries, node) for node in sessions):
        return {}
    found: dict[Note, Site] = {}
    for module in program.modules:
        for node in bindings(module).scopes:
            if isinstance(node, ast.FunctionDef) and not is_reached(program.entries, node.body[0]):
                lines = range(Site(module, node.body[0]).line, Site.at(module, node.end_lineno or 0).line + 1)
                if not module.graph_lines.isdisjoint(lines):
                    continue
                inner = (note for note in blockers if note.path == module.path and note.line in lines)
                found = dict.fromkeys(inner if node.body[0].lineno > node.lineno else (), Site(module, node)) | found
    return found


def without_bodies(program: Program, idle: dict[Note, Site]) -> tuple[Program, list[Note]]:
    editors, notes = editors_for(program.modules), []
    for site, blocker in {site: note for note, site in reversed(idle.items())}.items():
        function, editor = site.node, editors[site.module]
        assert isinstance(function, ast.FunctionDef)
        body, rows = function.body[ast.get_docstring(function) is not None :], site.module.text.split("\n")
        first = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
        while rows[first - 1].lstrip().startswith("#"):
            first -= 1
        indent = rows[body[0].lineno - 1][: body[0].col_offset]
        remarks = [Remark(row.removeprefix(indent)) for row in rows[first : function.end_lineno]]
        editor.insert_before(body[0], *remarks, _RAISE)
        for statement in body:
            editor.take(statement)
        text = f"no script calls `{function.name}`, so it is commented out and raises: {blocker.text}"
        notes.append(Note.at(site, text, _ADVICE))
    return reparsed(program, editors), notes
