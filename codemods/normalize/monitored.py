"""A MonitoredTrainingSession becomes a Supervisor's session, and its hooks become options of the native Supervisor."""

import ast
from collections.abc import Iterator

from codemods.core.notes import Note, Refusal
from codemods.core.program import Site
from codemods.emit.code import Keyword, code
from codemods.emit.editor import Editor
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references, tf_name
from codemods.resolve.syntax import is_none, literal, start, unused
from codemods.resolve.usages import Usages, arguments_of, identifiers, method_call, parent, value_of

MONITORED = "tf.train.MonitoredTrainingSession"
OPTIONS = ("last_step", "num_steps", "save_model_steps", "saves_at_end")
"""Those that the native Supervisor has, and TF1's had not."""

_IDLE = ("save_summaries_steps", "save_summaries_secs", "log_step_count_steps", "stop_grace_period_secs")
_KEPT = ("checkpoint_dir", "hooks", "config", "save_checkpoint_secs", "save_checkpoint_steps")
_ADVICE = "Write the loop with a plain tf.Session and a Saver, then migrate again."


def as_supervised(site: Site, editor: Editor, usages: Usages) -> Iterator[Note]:
    """Raises Refusal."""
    module, call, item = site.module, site.node, parent(site)
    assert isinstance(call, ast.Call)
    if not isinstance(item, ast.withitem) or not isinstance(item.optional_vars, ast.Name):
        raise Refusal(site, "this monitored session is not opened by `with ... as`", _ADVICE)
    given, statement = arguments_of(module, call), bindings(module).statement_of(call)
    for name, value in given.items():
        if name not in (*_IDLE, *_KEPT) and (name, literal(value)) not in (("master", ""), ("is_chief", True)):
            raise Refusal(site, f"the `{name}` of a monitored session has no native form", _ADVICE)
    uses = sorted(usages.uses(Site(module, item.optional_vars)), key=lambda use: start(use.node))
    asking = [use for use in uses if method_call(use.module, use.node, "should_stop")]
    options = [*_saving(call, given), *_stopping(site, given.get("hooks"), editor, usages)]
    counts = any(word.name in ("last_step", "num_steps", "save_model_steps") for word in options)
    if getattr(statement, "items", [])[:1] != [item] or (counts and not (asking and asking[0] == uses[0])):
        reason = "this monitored session counts steps in a loop that does not begin with `should_stop()`"
        raise Refusal(site, reason if counts else "this monitored session is opened amid other code", _ADVICE)
    name, config = unused("supervisor", identifiers(module)), given.get("config")
    editor.insert_before(statement, code("{} = {}.train.Supervisor({})", name, tf_name(site), options))
    editor.replace(call, "{}.managed_session({})", name, [Keyword("config", config)] if config else [])
    for use in asking:
        editor.replace(use.node, "{}", name)
    if "checkpoint_dir" in given:
        advice = "Fetch them in the loop, and pass them to the Supervisor's `summary_computed`."
        yield Note.at(site, "summaries and the rate of steps are no longer written by themselves", advice)


def _saving(call: ast.Call, given: dict[str, ast.expr]) -> Iterator[Keyword]:
    if "checkpoint_dir" not in given:
        return
    yield from (Keyword("logdir", given["checkpoint_dir"]), Keyword("summary_op", "None"))
    is_set = any(word.arg in ("save_checkpoint_secs", "save_checkpoint_steps") for word in call.keywords)
    if is_set:
        yield Keyword("save_model_secs", given.get("save_checkpoint_secs", "0"))
    if "save_checkpoint_steps" in given:
        yield Keyword("save_model_steps", given["save_checkpoint_steps"])
    yield Keyword("saves_at_end", "True")


def _stopping(site: Site, hooks: ast.expr | None, editor: Editor, usages: Usages) -> Iterator[Keyword]:
    module = site.module
    listed = value_of(module, hooks) if hooks else ast.List([])
    if not isinstance(listed, ast.List):
        raise Refusal(site, "the hooks of this session cannot be read without running the program", _ADVICE)
    if hooks and listed is not hooks:
        assignment = bindings(module).statement_of(listed)
        suite = bindings(module).suite_of(statement := bindings(module).statement_of(site.node))
        is_above = suite[: suite.index(statement)][-1:] == [assignment] and isinstance(assignment, ast.Assign)
        if not is_above or len(usages.uses(Site(module, getattr(assignment, "targets")[0]))) > 1:  # noqa: B009
            raise Refusal(site, "the hooks of this session are listed apart from it", "List them in the call.")
        editor.remove(assignment)
    kinds = [references(module).get(getattr(hook, "func", hook), "") for hook in listed.elts]
    for hook, kind in zip(listed.elts, kinds, strict=True):
        if isinstance(hook, ast.Call) and kind == "tf.train.StopAtStepHook" and kinds.count(kind) == 1:
            found = arguments_of(module, hook).items()
            yield from (Keyword(name, value) for name, value in found if not is_none(value))
        elif kind != "tf.train.StepCounterHook":
            raise Refusal(Site(module, hook), "this hook has no native form outside an Estimator", _ADVICE)
