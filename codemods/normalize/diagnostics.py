"""Code that only debugs or profiles a session goes, with what uses its results. TF2 has other tools for that."""

import ast
import re
from collections.abc import Iterator

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Site
from codemods.emit.editor import Editor
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.syntax import calls_in, inside, loaded_names, stored_names

_TOOLS = re.compile(r"tf\.python\.(debug|client\.timeline)\..+")
_ADVICE = "See tf.debugging.enable_check_numerics and https://www.tensorflow.org/guide/profiler"


def remove_diagnostics(module: Module, editor: Editor) -> Iterator[Note]:
    """Raises Refusal."""
    found = bindings(module)
    for node in (node for node, name in references(module).items() if _TOOLS.fullmatch(name)):
        first, site = found.statement_of(node), Site(module, node)
        suite, going = found.suite_of(first), [first]
        reads = {each.id for each in inside(first) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
        results = stored_names(going) - reads  # `sess = wrapped(sess)` leaves the session
        for later in suite[suite.index(first) + 1 :]:
            if not results.isdisjoint(loaded_names([later])):
                going.append(later)
                results |= stored_names([later])
        own = {inner for statement in going for inner in inside(statement)}
        runs = any(getattr(call.func, "attr", "") in ("run", "eval") for each in going for call in calls_in(each))
        readers = (use for use in found.loads if use.id in results and use not in own)
        is_read = any(own.issuperset(found.binders(use)) for use in readers if found.binders(use))
        is_plain = isinstance(first, ast.Expr) or all(
            isinstance(t, ast.Name) for t in getattr(first, "targets", [first])
        )
        if runs or is_read or not is_plain:
            raise Refusal(site, "the program relies on a session's debugger or timeline", _ADVICE)
        for statement in going:
            editor.remove(statement)
        yield Note.at(site, "this debugged or profiled a session, and is gone", _ADVICE)
