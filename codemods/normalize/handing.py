"""A helper that runs tensors, and is handed nothing but those, is handed their model too, or the run itself."""

import ast
from collections.abc import Iterator

from codemods.analysis.code_objects import Frame, Instance
from codemods.analysis.trace import Entered, Facts
from codemods.core.notes import Note
from codemods.core.program import Program, Site
from codemods.emit.code import Code, Keyword, Literal, code
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.plan import paths
from codemods.plan.models.grouping import owner_of
from codemods.plan.passing import calls_directly
from codemods.plan.requests import Request
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import identifier, inside, literal, root_of, unused
from codemods.resolve.usages import Usages, arguments_of, identifiers, method_call, parent, taker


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


def with_runs_handed(program: Program, sessions: list[Site]) -> Program | None:
    """For `sess.run(y, {"x:0": batch})` on two parameters: `y(batch)`, with a lambda from the caller that has both."""
    usages, editors = Usages(program), editors_for(program.modules)
    for site in dict.fromkeys(sessions):
        call = method_call(site.module, site.node, "run")
        given = arguments_of(site.module, call, "fetches", "feed_dict") if call else {}
        fetch, feed = given.pop("fetches", None), given.pop("feed_dict", ast.Dict([], []))
        keys = [literal(key) for key in feed.keys] if isinstance(feed, ast.Dict) else [None]
        pair = _parameters(usages, site, Site(site.module, fetch), [call]) if call and fetch and not given else None
        if not call or not fetch or not pair or not all(isinstance(key, str) for key in keys):
            return None
        editors[site.module].replace(call, "{}({})", fetch, getattr(feed, "values", []))
        pending = [pair]
        for session, tensor in pending:
            editors[session.module].items(bindings(session.module).scope_of[session.node].node).going.add(session.node)
            for owner, fetched in zip(usages.arguments(session), usages.arguments(tensor), strict=True):
                if not (root_of(owner.node) and root_of(fetched.node) and (passing := taker(owner))):
                    return None
                editors[owner.module].items(passing).going |= {owner.node, parent(owner)}
                calls = [taker(each) for each in usages.arguments(session)]
                if outer := _parameters(usages, owner, fetched, calls):
                    pending += [outer] * (outer not in pending)
                else:
                    editors[owner.module].replace(fetched.node, "{}", _run_of(owner, fetched, [*map(str, keys)]))
    return reparsed(program, editors)


def _parameters(usages: Usages, first: Site, second: Site, calls: list[ast.Call | None]) -> tuple[Site, Site] | None:
    """The parameters that two names stand for, if nothing but these calls uses them."""
    found = []
    for site in (first, second):
        binders = bindings(site.module).binders(site.node) if isinstance(site.node, ast.Name) else []
        if len(binders) != 1 or not isinstance(binders[0], ast.arg):
            return None
        found.append(Site(site.module, binders[0]))
        if not all(any(call and use.node in inside(call) for call in calls) for use in usages.uses(found[-1])):
            return None
    return found[0], found[1]


def _run_of(session: Site, fetched: Site, keys: list[str]) -> Code:
    names: list[str] = []
    for key in keys:
        word = identifier(key.partition(":")[0].rpartition("/")[2])
        names.append(unused(f"{word}_value", {*names, *identifiers(session.module)}))
    items = [each for key, name in zip(keys, names, strict=True) for each in (Literal(key), name)]
    feed = code("{{" + ", ".join(["{}: {}"] * len(keys)) + "}}", *items)
    header = f"lambda {', '.join(names)}".strip()
    return code(header + ": {}.run({})", ast.unparse(session.node), [ast.unparse(fetched.node), *[feed] * bool(keys)])
