"""A line that stands for several runs becomes one line for each, in the arms of an `if`."""

import ast
from collections.abc import Iterator, Sequence

from codemods.analysis.code_objects import Instance
from codemods.analysis.graph import Node
from codemods.analysis.trace import Facts, Load, Run
from codemods.analysis.values import Const
from codemods.core.notes import Note
from codemods.core.program import Program, Site
from codemods.emit.code import Block, Code, Comments, Literal, Moved, Statement, code
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.plan import paths
from codemods.plan.fetched_parameters import fetched_parameter
from codemods.plan.requests import Request, trains
from codemods.resolve.bindings import bindings, parameters
from codemods.resolve.syntax import calls_in, inside, loaded_names, root_of, unused
from codemods.resolve.usages import function_of, identifiers

MAX_CHOICES = 8
_ADDING = ("append", "extend", "insert", "update")
_Piece = ast.stmt | Moved


def one_run_a_choice(program: Program, facts: Facts, blockers: list[Note]) -> Program | None:
    """A program in which the runs that are blockers are written out, if any can be."""
    editors, lines = editors_for(program.modules), {(note.path, note.line) for note in blockers}
    runs = {run.site: run for run in facts.runs if (run.site.module.path, run.site.line) in lines}
    for site, run in runs.items():
        editor, statement = editors[site.module], run.execution.statement
        choosing = _choosing(run)
        if any(each in editor.surroundings for each in choosing) or not 1 < _count(choosing) <= MAX_CHOICES:
            continue
        if not hasattr(statement, "body") and _can_move(facts, choosing, run):
            comments = [Comments(each) for each in choosing if isinstance(each, ast.If)]
            editor.insert_before(statement, *comments, *_written_out([*choosing, Moved(statement)]))
            for each in (*choosing, statement):
                editor.take(each)
    return reparsed(program, editors) if any(editor.touched() for editor in editors.values()) else None


def one_run_a_setting(program: Program, requests: list[Request], blockers: list[Note]) -> Program | None:
    """The same, for a helper that is handed now one model and now another, with a switch such as `is_training`."""
    editors, lines = editors_for(program.modules), {(note.path, note.line) for note in blockers}
    sites: dict[Site, list[Request]] = {}
    for each in (each for each in requests if (each.run.site.module.path, each.run.site.line) in lines):
        sites.setdefault(each.run.execution.site, []).append(each)
    for site, found in sites.items():
        if not hasattr(site.node, "body") and isinstance(site.node, ast.stmt) and (test := _switch(found)):
            both = [Block([Moved(site.node)])] * 2
            editors[site.module].insert_before(site.node, code("if {}:\n    {}\nelse:\n    {}\n", test, *both))
            editors[site.module].take(site.node)
    return reparsed(program, editors) if any(editor.touched() for editor in editors.values()) else None


def one_run_a_caller(program: Program, facts: Facts, blockers: list[Note]) -> Program | None:
    """A helper that only runs the tensor that it is handed is handed the run instead."""
    editors, lines = editors_for(program.modules), {(note.path, note.line) for note in blockers}
    for site in dict.fromkeys(run.site for run in facts.runs if (run.site.module.path, run.site.line) in lines):
        runs, callers = [run for run in facts.runs if run.site == site], dict[Site, str]()
        for run in runs:
            handed = fetched_parameter(facts, run) if isinstance(run.fetch_node, ast.Name) else None
            session = handed and run.session and paths.find(handed.caller, run.frame.born, run.session)
            if not handed or not session or callers.setdefault(handed.argument, session.text) != session.text:
                break
        else:
            feed = [runs[0].feed_node] if runs[0].feed_node else []
            editors[site.module].replace(site.node, "{}({})", runs[0].fetch_node, feed)
            for argument, owner in callers.items():
                name = [unused("feed", identifiers(argument.module))] * len(feed)
                form = "lambda" + " " * len(name) + "{}: {}.run({})"
                editors[argument.module].replace(argument.node, form, name, owner, [argument.node, *name])
    return reparsed(program, editors) if any(editor.touched() for editor in editors.values()) else None


def _switch(requests: list[Request]) -> Code | None:
    """A test of a parameter that tells the kinds of run apart, and is the same for all of one kind."""
    kinds = [(any(map(trains, each.needed)), frozenset(each.fed or each.fetched)) for each in requests]
    function = requests[0].run.frame.code
    for name in [each.arg for each in parameters(function.args)] if isinstance(function, ast.FunctionDef) else ():
        values = [getattr(each.run.frame.cell(name).at(each.run.time), "value", None) for each in requests]
        constants = [each.value if isinstance(each, Const) else ... for each in values]
        tests: list[tuple[Code, list[object]]] = []
        if all(isinstance(each, bool) for each in constants):
            tests.append((code("{}", name), constants))
        elif all(isinstance(each, str) for each in constants):
            tests.append((code("{} == {}", name, Literal(constants[0])), [each == constants[0] for each in constants]))
        elif all(isinstance(each, Const | Instance | Node) for each in values):
            tests.append((code("{} is not None", name), [each is None for each in constants]))
        for test, answers in tests:
            if len({*answers}) > 1 and len({*zip(kinds, answers, strict=True)}) == len({*kinds}):
                return test
    return None


def _choosing(run: Run) -> list[ast.stmt]:
    """The statements above a run that do nothing but set the variables of its fetches and its feed's keys."""
    module, statement = run.site.module, run.execution.statement
    found, function = bindings(module), function_of(module, statement)
    parts = [*getattr(run.fetch_node, "elts", [run.fetch_node]), *getattr(run.feed_node, "keys", ())]
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    own = inside(function) - {function}
    around = [each for each in reversed(found.ancestors(statement)) if each in own]
    suites = (found.suite_of(each)[: found.suite_of(each).index(each)] for each in around if isinstance(each, ast.stmt))
    above = [each for suite in suites for each in suite if not names.isdisjoint(loaded_names([each]))]
    chosen = [each for each in above if _only_sets(each, names)]
    names &= loaded_names(each for each in chosen if _count([each]) > 1)
    chosen = [each for each in chosen if names & loaded_names([each])]
    others = inside(function).difference(inside(run.site.node), *map(inside, chosen))
    return [] if names & {getattr(node, "id", getattr(node, "arg", "")) for node in others} else chosen


def _only_sets(statement: ast.stmt, names: set[str]) -> bool:
    match statement:
        case ast.If(_, body, orelse):
            return all(_only_sets(each, names) for each in (*body, *orelse))
        case ast.Assign([target], value) | ast.AugAssign(target, _, value):
            targets = [target.value] if isinstance(target, ast.Subscript) else getattr(target, "elts", [target])
            return all(getattr(each, "id", "") in names for each in targets) and _only_names(value)
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method), given, [])):
            return name in names and method in _ADDING and all(map(_only_names, given))
    return False


def _only_names(value: ast.expr) -> bool:
    """Whether it builds no op, and calls nothing."""
    if isinstance(value, ast.IfExp):
        return _only_names(value.body) and _only_names(value.orelse)
    if isinstance(value, ast.List | ast.Tuple | ast.Dict):
        return all(map(_only_names, value.values if isinstance(value, ast.Dict) else value.elts))
    return bool(root_of(value)) or isinstance(value, ast.Constant)


def _count(statements: Sequence[ast.stmt]) -> int:
    total = 1
    for each in statements:
        is_choice = isinstance(each, ast.Assign) and isinstance(each.value, ast.IfExp)
        total *= _count(each.body) + _count(each.orelse) if isinstance(each, ast.If) else 1 + is_choice
    return total


def _can_move(facts: Facts, choosing: list[ast.stmt], run: Run) -> bool:
    """Whether they mean just above the run what they meant where they stood: nothing that they read has changed."""
    suite, statement = bindings(run.site.module).suite_of(choosing[0]), run.execution.statement
    if suite[suite.index(choosing[0]) :][: len(choosing) + 1] == [*choosing, statement]:
        return True
    for execution in (execution for each in choosing for execution in facts.executions.get(each, ())):
        following = [each for each in facts.executions[choosing[0]] if each.start > execution.start]
        ends = [each.end for each in facts.executions[statement] if not following or each.end <= following[0].start]
        loads = [event for event in facts.during(execution) if isinstance(event, Load)]
        cells = {cell for load in loads for cell in (load.cell, *getattr(load.value, "memory", ()))}
        writes = (write for cell in cells for write in paths.changes(cell, execution.end - 1, max(ends, default=0)))
        if any(not any(write.execution.statement in inside(each) for each in choosing) for write in writes):
            return False
    tests = (node.test for each in choosing for node in inside(each) if isinstance(node, ast.If | ast.IfExp))
    return not any(map(calls_in, tests))


def _written_out(pieces: Sequence[_Piece]) -> Iterator[Statement]:
    """The pieces in order, with all that follows a choice inside each of its arms."""
    for at, piece in enumerate(pieces):
        arms: list[Sequence[_Piece]]
        if isinstance(piece, ast.If):
            test, arms = piece.test, [piece.body, piece.orelse]
        elif isinstance(piece, ast.Assign) and isinstance(choice := piece.value, ast.IfExp):
            test, arms = choice.test, [[Moved(piece, {choice: arm})] for arm in (choice.body, choice.orelse)]
        else:
            yield piece if isinstance(piece, Moved) else Moved(piece)
            continue
        blocks = [Block([*_written_out([*arm, *pieces[at + 1 :]])]) for arm in arms]
        yield code("if {}:\n    {}\nelse:\n    {}\n", test, *blocks)
        return
