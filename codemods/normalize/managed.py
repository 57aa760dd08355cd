"""A Supervisor's session becomes a plain one, and runs lose their tracing. This needs no analysis."""

import ast
from collections.abc import Iterator

from codemods.core.notes import Blockers, Kind, Note, Refusal
from codemods.core.program import Program, Site
from codemods.emit.code import Block, Keyword, Moved, code
from codemods.emit.editor import Editor, editors_for
from codemods.emit.render import reparsed
from codemods.normalize.diagnostics import remove_diagnostics
from codemods.normalize.monitored import MONITORED, OPTIONS, as_supervised
from codemods.resolve.bindings import bindings
from codemods.resolve.handles import holders
from codemods.resolve.references import references, tf_name
from codemods.resolve.syntax import is_none, literal, unused
from codemods.resolve.usages import Usages, arguments_of, calls_to, function_of, method_call, parent, taker, value_of

_KEPT = ("logdir", "saver", "global_step", "save_model_secs", "checkpoint_basename", "summary_writer")
_DROPPED = ("graph", "summary_op", "save_summaries_secs", "recovery_wait_secs", "stop_grace_secs", "init_feed_dict")
_AS_USUAL = (("is_chief", True), ("ready_for_local_init_op", None), ("ready_op", None), ("init_fn", None))
_TRACING = {"trace_level", "report_tensor_allocations_upon_oom"}
_WARM_START = "tf.contrib.framework.assign_from_checkpoint"
_INITIALIZE = "{0}.run({1}.global_variables_initializer())\n{0}.run({1}.local_variables_initializer())"


def plain_sessions(program: Program) -> tuple[Program, list[Note]]:
    """Raises Refusal."""
    editors, usages, blockers = editors_for(program.modules), Usages(program), Blockers()
    notes: list[Note] = []
    if monitored := [Site(module, call) for module in program.modules for call in calls_to(module, MONITORED)]:
        notes += [note for site in monitored for note in as_supervised(site, editors[site.module], usages)]
        program, more = plain_sessions(reparsed(program, editors))
        return program, notes + more
    for module in program.modules:
        with blockers.kept(Kind.FEATURE):
            notes += remove_diagnostics(module, editors[module])
        for call in calls_to(module, _WARM_START):
            _as_a_function(Site(module, call), usages, editors[module])
        for call in calls_to(module, "tf.train.Supervisor", "tf.RunOptions", "tf.RunMetadata"):
            site = Site(module, call)
            with blockers.kept(Kind.FEATURE):
                is_tracing = references(module)[call.func] != "tf.train.Supervisor"
                notes += (_tracing if is_tracing else _supervisor)(site, call, editors[module])
                for use in holders(usages, site):
                    (_untrace if is_tracing else _open_session)(use, editors[use.module])
                    if not is_tracing and getattr(parent(use), "attr", "") == "summary_op":
                        _name_summaries(site, call, use, editors[module])
    blockers.require_none()
    return reparsed(program, editors) if any(each.touched() for each in editors.values()) else program, notes


def _supervisor(site: Site, call: ast.Call, editor: Editor) -> Iterator[Note]:
    given, statement = arguments_of(site.module, call), bindings(site.module).statement_of(call)
    for word in call.keywords:
        maker = references(site.module).get(getattr(value_of(site.module, word.value), "func", call), "")
        is_usual = word.arg in ("init_op", "local_init_op") and maker.endswith("_variables_initializer")
        if word.arg in _DROPPED or is_usual or (word.arg, literal(word.value, ...)) in _AS_USUAL:
            editor.items(call).going.add(word)
        elif word.arg not in (*_KEPT, *OPTIONS):
            raise Refusal(site, f"a native Supervisor has no `{word.arg}`")
    if len(call.args) > 1:
        raise Refusal(site, "this Supervisor takes its options by position", "Pass them by keyword.")
    if "graph" in given:
        editor.items(call).going.update(call.args)
        editor.insert_before(
            statement, code("with {}.as_default():\n    {}\n", given["graph"], Block([Moved(statement)]))
        )
        editor.take(statement)
    is_off = any(word.arg == "summary_op" and is_none(word.value) for word in call.keywords)
    if "logdir" in given and not is_off and literal(given.get("save_summaries_secs"), 1):
        advice = "Fetch them in the loop, and pass them to `summary_computed`."
        yield Note.at(site, "the Supervisor no longer computes summaries on a timer", advice)


def _name_summaries(site: Site, call: ast.Call, use: Site, editor: Editor) -> None:
    """`supervisor.summary_op` is what the Supervisor was given, or else all the summaries made before it."""
    module, given = site.module, arguments_of(site.module, call)
    if use.module is not module or function_of(module, use.node) is not function_of(module, call) or "graph" in given:
        raise Refusal(use, "the Supervisor's summaries are used far from it", "Keep them in a variable of their own.")
    name = unused("summary_op", {node.id for node in ast.walk(module.tree) if isinstance(node, ast.Name)})
    merged = given.get("summary_op") or code("{}.summary.merge_all()", tf_name(site))
    if not any(map(editor.is_replaced, (node for node in bindings(module).attributes if node.attr == "summary_op"))):
        editor.insert_before(bindings(module).statement_of(call), code("{} = {}", name, merged))
    editor.replace(parent(use), "{}", name)


def _open_session(use: Site, editor: Editor) -> None:
    if not (call := method_call(use.module, use.node, "managed_session", "prepare_or_wait_for_session")):
        return
    given, statement = arguments_of(use.module, call, "master", "config"), bindings(use.module).statement_of(call)
    if given.keys() - {"master", "config"} or literal(given.get("master"), "master" in given):
        raise Refusal(use, "this Supervisor's session takes more than a config")
    tf, options = tf_name(use), [Keyword("config", given["config"])] if "config" in given else []
    session = code("{}.Session({})", tf, [Keyword("graph", code("{}.graph", use.node)), *options])
    match statement:
        case ast.With([ast.withitem(context, ast.expr() as target)]) if context is call:
            opening, body = Block([code(_INITIALIZE, ast.unparse(target), tf)]), Block([*map(Moved, statement.body)])
            template = "with {} as {}:\n    {}\n    with {}.managed():\n        {}\n"
            editor.replace(statement, template, session, ast.unparse(target), opening, use.node, body)
        case ast.Assign([target], value) if value is call and getattr(call.func, "attr", "") != "managed_session":
            editor.replace(call, "{}", session)
            opening = Block([code(_INITIALIZE, ast.unparse(target), tf), code("{}.start()", use.node)])
            template = "with {}.graph.as_default(), {}.as_default():\n    {}\n"
            editor.insert_after(statement, code(template, use.node, ast.unparse(target), opening))
        case _:
            raise Refusal(use, "this Supervisor's session is opened amid other code", "Give it a statement of its own.")


def _as_a_function(site: Site, usages: Usages, editor: Editor) -> None:
    """`op, feed = assign_from_checkpoint(...)`, which are only ever run together."""
    match parent(site):
        case ast.Assign([ast.Tuple([ast.Name() as op, ast.Name() as feed]) as pair], ast.Call(ast.Attribute() as func)):
            runs, fed = ([taker(use) for use in usages.uses(Site(site.module, each))] for each in (op, feed))
            own = (run in bindings(site.module).calls and run and _is_run_of(run, op.id) for run in runs)
            if runs == fed and all(own):
                editor.rename(func, "assign_from_checkpoint_fn")
                editor.replace(pair, "{}", op.id)
                for run in filter(None, runs):
                    editor.replace(run, "{}({})", op.id, getattr(run.func, "value"))  # noqa: B009


def _is_run_of(call: ast.Call, name: str) -> bool:
    return getattr(call.func, "attr", "") == "run" and [getattr(each, "id", "") for each in call.args[:1]] == [name]


def _tracing(site: Site, call: ast.Call, editor: Editor) -> Iterator[Note]:
    if call.args or {word.arg for word in call.keywords} - _TRACING:
        raise Refusal(site, "these run options do more than trace")
    editor.replace(call, "None")
    yield Note.at(site, "runs are no longer traced", "See https://www.tensorflow.org/guide/profiler")


def _untrace(use: Site, editor: Editor) -> None:
    outer, call = parent(use), taker(use)
    method = getattr(call.func, "attr", "") if call else ""
    if call and method == "run" and isinstance(outer, ast.keyword):
        editor.items(call).going.add(outer)
    elif call and method == "add_run_metadata":
        editor.remove(bindings(use.module).statement_of(call))
    elif not isinstance(outer, ast.Assign) and not editor.is_removed(bindings(use.module).statement_of(use.node)):
        raise Refusal(use, "the program reads the trace of a run", "See https://www.tensorflow.org/guide/profiler")
