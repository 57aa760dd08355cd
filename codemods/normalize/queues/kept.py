"""Where no dataset can stand for a pipeline, its queues stay, under the runtime's names."""

import ast

from codemods.core.notes import Blockers, Kind, Note
from codemods.core.program import Program, Site
from codemods.emit.names import Names
from codemods.emit.render import reparsed
from codemods.normalize.queues.producers import glob_patterns
from codemods.normalize.queues.work import Work, refuse
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.usages import arguments_of
from codemods.symbols.queue_names import RUNNER, kept_name

_LOST = {"cancel_op", "close_op", "queue_closed_exception_types", "queue_runner_def", "import_scope"}
_KEPT = "this input stays on queues and threads"
_ADVICE = "It works as it did, but tf.data is faster: https://www.tensorflow.org/guide/data"


def keep_queues(program: Program, why: Note | None) -> tuple[Program, list[Note]]:
    """Raises Refusal."""
    work, blockers, sites = Work(program), Blockers(), list[Site]()
    for module, editor in work.editors.items():
        names = Names(editor, moves_to_tf2=False)
        glob_patterns(work, module)
        for node, name in references(module).items():
            if kept_name(name):
                sites.append(Site(module, node))
                with blockers.kept(Kind.QUEUES):
                    _respell(sites[-1], name, names)
        work.add_imports(module)
        names.finish()
    blockers.require_none()
    note = Note(why.path, why.line, f"{_KEPT}, as {why.text}", _ADVICE) if why else Note.at(sites[0], _KEPT, _ADVICE)
    return reparsed(program, work.editors), [note]


def _respell(site: Site, name: str, names: Names) -> None:
    assert isinstance(site.node, ast.expr)
    outer = bindings(site.module).parents[site.node]
    if isinstance(outer, ast.ClassDef):
        raise refuse(site, f"a class derives from `{name}`")
    if call := bindings(site.module).call_of(site.node):
        lost = _LOST.intersection(word.arg for word in call.keywords)
        for option in lost or (arguments_of(site.module, call).keys() & _LOST if name == RUNNER else ()):
            raise refuse(site, f"the `{option}` of this queue runner has no rewrite")
    names.editor.replace(site.node, "{}", names.runtime(f"queues.{kept_name(name)}"))
