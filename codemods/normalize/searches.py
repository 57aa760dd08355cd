"""SciPy's optimizer runs the session itself. Its runs are written out, so that they become a step like any other."""

import ast
from collections.abc import Iterator

from codemods.analysis.trace import Facts
from codemods.core.notes import Kind, Refusal
from codemods.core.program import Site
from codemods.emit.arguments import Arguments
from codemods.emit.code import Block, Keyword, code
from codemods.normalize.feeds import Respelling
from codemods.resolve.references import tf_name
from codemods.resolve.syntax import is_none
from codemods.resolve.usages import parent

_PARAMETERS = ("session", "feed_dict", "fetches", "step_callback", "loss_callback")


def with_plain_runs(facts: Facts) -> Iterator[Respelling]:
    for mark in facts.marked("search"):
        call, made = mark.site.node, mark.values[0].site  # type: ignore[attr-defined]
        assert isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
        arguments, statement = Arguments(call, _PARAMETERS), parent(made)
        session, feed, fetches = (_given(arguments, name) for name in _PARAMETERS[:3])
        parts = [part for part in (call.func.value, session, feed, fetches) if part]
        if arguments.is_open or any(item.parameter not in _PARAMETERS for item in arguments.items):
            raise Refusal(mark.site, "this search passes options to its runs", kind=Kind.FEATURE)
        if any(isinstance(node, ast.Call) for part in parts for node in ast.walk(part)):
            reason = "a call among these arguments would be made for each of SciPy's trials"
            raise Refusal(mark.site, reason, "Keep its result in a variable.", Kind.FEATURE)
        if not (isinstance(statement, ast.Assign) and _last_name(statement.targets[0]) == _last_name(call.func.value)):
            raise Refusal(mark.site, "SciPy's optimizer is used under another name than it was made with")
        target = ast.unparse(statement.targets[0])
        kept = code("{} = {}.objective", f"{target}_objective", target)
        yield Site(made.module, statement), code("{}", Block([code("{} = {}", target, statement.value), kept]))
        objective = f"{ast.unparse(call.func.value)}_objective"
        listed = [objective, *getattr(fetches, "elts", [code("*{}", fetches)] if fetches else [])]
        runner = session or code("{}.get_default_session()", tf_name(mark.site))
        run = code("lambda: {}.run({})", runner, [code("[{}]", listed), *filter(None, [feed])])
        callbacks = [Keyword(name, value) for name in _PARAMETERS[3:] if (value := _given(arguments, name))]
        yield mark.site, code("{}({})", call.func, [run, *callbacks])


def _given(arguments: Arguments, name: str) -> ast.expr | None:
    value = arguments.value(name)
    return None if value is None or is_none(value) else value


def _last_name(node: ast.expr) -> object:
    return getattr(node, "attr", getattr(node, "id", node))
