"""A function or a branch that no script can reach blocks nothing: it becomes a comment, and raises."""

import ast

from codemods.analysis.trace import Facts
from codemods.analysis.unreached import dead_arms
from codemods.core.notes import Note
from codemods.core.program import Program, Site
from codemods.emit.code import Literal, Remark, code
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import is_reached
from codemods.resolve.references import references
from codemods.resolve.syntax import is_elif
from codemods.resolve.usages import parent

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
                inner = (note for note in blockers if note.path == module.path and note.line in lines)
                found = dict.fromkeys(inner if node.body[0].lineno > node.lineno else (), Site(module, node)) | found
    return found


def is_called_in_a_graph(function: Site) -> bool:
    return any(Site(function.module, each).is_also_in_a_graph for each in getattr(function.node, "body", ()))


def idle_branches(program: Program, facts: Facts, blockers: list[Note]) -> dict[Note, Site]:
    """The first statement of the arm around each blocker that the scripts' settings switch off."""
    arms = [arm.site for arm in dead_arms(facts) if isinstance(arm.switch, ast.If) and not arm.site.is_also_in_a_graph]
    found: dict[Note, Site] = {}
    for site in (site for site in arms if isinstance(parent(site), ast.If)):
        assert isinstance(site.node, ast.stmt)
        suite = bindings(site.module).suite_of(site.node)
        lines = range(site.line, Site.at(site.module, suite[-1].end_lineno or 0).line + 1)
        if (
            suite[0] is site.node
            and site.row > Site(site.module, parent(site)).row
            and not is_elif(site.module, suite[0])
        ):
            found |= {note: site for note in blockers if note.path == site.module.path and note.line in lines}
    return found


def without_bodies(program: Program, idle: dict[Note, Site]) -> tuple[Program, list[Note]]:
    editors, notes = editors_for(program.modules), []
    for site, blocker in {site: note for note, site in reversed(idle.items())}.items():
        node, editor, rows = site.node, editors[site.module], site.module.text.split("\n")
        assert isinstance(node, ast.stmt)
        if isinstance(node, ast.FunctionDef):
            body, kind, why = node.body[ast.get_docstring(node) is not None :], "function", f"calls `{node.name}`"
        else:
            body, kind, why = bindings(site.module).suite_of(node), "branch", "takes this branch"
        first = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
        while rows[first - 1].lstrip().startswith("#"):
            first -= 1
        indent = rows[body[0].lineno - 1][: body[0].col_offset]
        remarks = [Remark(row.removeprefix(indent)) for row in rows[first : body[-1].end_lineno]]
        message = Literal(f"This {kind} was not migrated to TensorFlow 2.")
        editor.insert_before(body[0], *remarks, code("raise NotImplementedError({})", message))
        for statement in body:
            editor.take(statement)
        text = f"no script {why}, so it is commented out and raises: {blocker.text}"
        notes.append(Note.at(site, text, _ADVICE))
    return reparsed(program, editors), notes
