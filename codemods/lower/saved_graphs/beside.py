"""A program that builds a model may also load a graph into a `tf.Graph()` of its own. That part is rewritten first."""

import ast
from collections.abc import Iterator

from codemods.core.notes import Refusal
from codemods.core.program import Program, Site
from codemods.emit.editor import editors_for
from codemods.emit.names import Names
from codemods.emit.render import reparsed
from codemods.lower.saved_graphs.graph_runs import rewrite_runs
from codemods.lower.saved_graphs.graphs import GRAPH_DEFS, HANDLED, LOADS, SWITCHES, Graphs, builds
from codemods.lower.saved_graphs.loading import rewrite_loading
from codemods.normalize.handing import with_runs_handed
from codemods.resolve.bindings import bindings
from codemods.resolve.handles import SESSIONS, holders
from codemods.resolve.references import references
from codemods.resolve.syntax import inside
from codemods.resolve.usages import Usages, calls_to, method_call, parent, precedes, taker


def loaded_apart(program: Program) -> Program:
    """The program with a `SavedGraph`, which the analysis takes for a library's, for each. Raises Refusal."""
    if not (graphs := _graphs(program)):
        return program
    if shared := [*_shared_uses(graphs)]:
        simpler = with_runs_handed(program, [each for each in holders(graphs.usages, *shared) if not taker(each)])
        if not simpler or not (graphs := _graphs(simpler)) or [*_shared_uses(graphs)]:
            raise Refusal(shared[0], "this session is now one on a saved graph, and now the model's own")
        program = simpler
    rewrite_loading(graphs)
    rewrite_runs(graphs)
    for use in graphs.default_uses:
        raise Refusal(use, "this uses the default graph amid code that loads another")
    for names in graphs.names.values():
        names.finish()
    return reparsed(program, graphs.editors)


def _graphs(program: Program) -> Graphs | None:
    usages, within = Usages(program), set[ast.AST]()
    for module in (module for module in program.modules if not module.graph_lines):
        for load in (Site(module, call) for call in calls_to(module, *LOADS)):
            made = [Site(module, each) for each in calls_to(module, "tf.Graph") if precedes(Site(module, each), load)]
            nodes = {node for each in made[-1:] for site in _stretch(usages, each) for node in inside(site.node)}
            within |= nodes if load.node in nodes else set()
    if not within:
        return None
    names = {module: Names(editor, moves_to_tf2=False) for module, editor in editors_for(program.modules).items()}
    within -= {call for module in names for call in calls_to(module, *GRAPH_DEFS)}
    return Graphs(usages, names, within)


def _stretch(usages: Usages, made: Site) -> list[Site]:
    """The statements from a graph's birth until one builds ops, and those that open a session on it elsewhere."""
    first = bindings(made.module).statement_of(made.node)
    suite, found = bindings(made.module).suite_of(first), list[Site]()
    for statement in suite[suite.index(first) :]:
        if _builds(usages, Site(made.module, statement), set()):
            break
        found.append(Site(made.module, statement))
    for use in (use for use in holders(usages, made) if all(use.node not in inside(each.node) for each in found)):
        if taker(use) in calls_to(use.module, *SESSIONS) or method_call(use.module, use.node, "as_default"):
            found.append(Site(use.module, bindings(use.module).statement_of(use.node)))
            if _builds(usages, found[-1], set()):
                return []
    return found


def _builds(usages: Usages, code: Site, called: set[Site]) -> bool:
    """Whether it adds to a graph or resets one, or calls a function that has to do with any graph."""
    own = HANDLED.difference(SWITCHES) if not called else {*GRAPH_DEFS}
    names = (references(code.module).get(node) for node in inside(code.node) if isinstance(node, ast.expr))
    if any(name and name not in own and builds(name) for name in names):
        return True
    calls = (node for node in inside(code.node) if isinstance(node, ast.Call))
    new = {each for call in calls for each in usages.definitions(Site(code.module, call.func))} - called
    called |= new
    return any(_builds(usages, each, called) for each in new)


def _shared_uses(graphs: Graphs) -> Iterator[Site]:
    """The uses of a session in helpers that are given now one on a loaded graph, and now another."""
    for site in graphs.sessions.values():
        if (parameter := graphs.usages.parameter(site)) and (arguments := graphs.usages.arguments(parameter)):
            if any(each.node not in graphs.sessions for each in arguments):
                yield from graphs.usages.uses(parameter)
        elif isinstance(outer := parent(site), ast.Assign) and isinstance(field := outer.targets[0], ast.Attribute):
            if len([*graphs.usages.fields(field.attr, ast.Store)]) > 1:  # fields are told apart by name alone
                yield site
