"""A helper that runs a model's tensors, and is handed nothing but those, is handed the model too."""

import ast
from collections.abc import Iterator

from codemods.analysis.code_objects import Frame, Instance
from codemods.analysis.trace import Entered, Facts
from codemods.core.notes import Note
from codemods.core.program import Program, Site
from codemods.emit.code import Keyword
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.plan import paths
from codemods.plan.models.grouping import owner_of
from codemods.plan.passing import calls_directly
from codemods.plan.requests import Request
from codemods.resolve.syntax import inside, unused


def with_models_handed(program: Program, facts: Facts, requests: list[Request], blockers: list[Note]) -> Program | None:
    """Each function between a caller that has the model and a run that is a blocker gets it as a keyword."""
    lines, given = {(note.path, note.line) for note in blockers}, dict[Site, str]()
    for request in (each for each in requests if (each.run.site.module.path, each.run.site.line) in lines):
        for call, text in next(filter(None, (_route(facts, request, each) for each in _unnamed(request))), ()):
            if given.setdefault(call, text) != text:
                return None
    entries = [event for event in facts.events if isinstance(event, Entered) and event.callee.call in given]
    if not entries or not all(map(_takes_keywords, entries)):
        return None
    functions = {Site(each.callee.module, each.callee.code) for each in entries}
    words = (getattr(node, "id", None) or getattr(node, "arg", "") for each in functions for node in inside(each.node))
    name, editors = unused("model", {*words}), editors_for(program.modules)
    for site in functions:
        editors[site.module].items(site.node).added.append(Keyword(name, "None"))
    for site, text in given.items():
        editors[site.module].items(site.node).added.append(Keyword(name, text or name))
    return reparsed(program, editors)


def _unnamed(request: Request) -> Iterator[Instance]:
    """The objects that made what a run needs, and that its line cannot name."""
    run, executions = request.run, {node.execution: None for node in sorted(request.needed, key=lambda n: -n.born)}
    makers = {(*filter(None, (owner_of(each.frame) for each in made.ancestors())),): None for made in executions}
    for owners in makers:
        if not any(paths.find(run.frame, run.time, each) for each in owners):
            yield from owners


def _route(facts: Facts, request: Request, model: Instance) -> list[tuple[Site, str]]:
    """The calls that lead to the run, back to one that can name the model; the others pass their own parameter on."""
    frame: Frame = request.run.frame
    calls: list[tuple[Site, str]] = []
    while frame.call and frame.function:
        caller = facts.events[frame.born].frame
        if path := paths.find(caller, frame.born, model, ["self"]):
            return [*calls, (frame.call, path.text)]
        calls, frame = [*calls, (frame.call, "")], caller
    return []


def _takes_keywords(entered: Entered) -> bool:
    match entered.callee:
        case Frame(code=ast.FunctionDef(), call=Site(node=ast.Call(function))):
            return calls_directly(entered.execution, function, entered.callee)
    return False
