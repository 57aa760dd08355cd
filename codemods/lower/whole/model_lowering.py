"""Turn each run into a call of its step, and mark in the passes' code what a replay must treat apart."""

import ast

from codemods.core.notes import Kind, Note, about
from codemods.core.program import Module, Program
from codemods.emit.code import Expression, Keyword, Literal, code
from codemods.emit.names import Names
from codemods.lower.functions import run_calls
from codemods.lower.functions.lowering import lower_the_rest
from codemods.lower.functions.output import Output
from codemods.lower.functions.placeholders import replace_placeholders
from codemods.lower.whole.members import spelled, tapped, write_members
from codemods.plan.models.composing import StepUse
from codemods.plan.models.fetching import Chosen, picked_name
from codemods.plan.models.model_planner import ModelPlan
from codemods.plan.models.passes import Pass
from codemods.plan.two_modes import eager_only
from codemods.resolve.syntax import argument, calls_in
from codemods.resolve.usages import parent

_LIBRARY = (
    "nothing here runs this model, so it has a `step` for any caller",
    'Write `model.step(["loss", "train_op"], x=batch)` for `sess.run([model.loss, model.train_op], {model.x: batch})`.',
)


@about(Kind.STATE)
def lower_models(program: Program, plan: ModelPlan, names: dict[Module, Names]) -> list[Note]:
    out = Output(names)
    replace_placeholders(plan.roles, {}, out)
    with about(Kind.CHOICE):
        run_calls.replace_eager_runs(plan.roles, {use.wiring.run.site for use in plan.uses}, out)
        run_calls.replace_keys(plan.roles, plan.keywords, out)
        for use in plan.uses:
            _call_step(plan, use, out)
        _name_choices(plan, out)
    lower_the_rest(program, plan.roles, out)
    _mark_inputs(plan, out)
    for site in plan.deferred:
        out.wrap(site, "{}(lambda: {})", out.names(site).runtime("deferred"), site.node)
    for site in plan.kept.copied:
        copy = out.names(site).member("copy", "deepcopy")
        out.wrap(site, "{}(lambda: {}({}))", out.names(site).runtime("once"), copy, site.node)
    for site in plan.kept.once.keys() - plan.kept.copied.keys():
        out.wrap(site, "{}(lambda: {})", out.names(site).runtime("once"), site.node)
    for each in plan.passes if plan.steps and not plan.uses else ():
        out.note(each.site, *_LIBRARY)
    out.notes += plan.notes
    write_members(plan, out)
    out.finish()
    return out.notes


def _mark_inputs(plan: ModelPlan, out: Output) -> None:
    defaults = {mark.site: mark.values[0] for mark in plan.roles.facts.marked("with default")}
    for site, node in defaults.items():
        if plan.roles.is_spec(node):  # type: ignore[arg-type]
            given = [argument(site.node, 0, "input") or "None", argument(site.node, 1, "shape") or "None"]
            out.replace(site, "{}({})", out.names(site).runtime("with_default"), given)
    for tap, name in plan.taps.items():
        site, feedable = tap.site, out.names(tap.site).runtime("feedable")
        if tap.target:
            if not any(site.node in each.statements for each in plan.passes):  # those move, and take it along
                out.insert(site, tapped(tap, plan, out.names(site)), after=True)
        elif site in defaults and not plan.roles.is_spec(defaults[site]):  # type: ignore[arg-type]
            shape = argument(site.node, 1, "shape") or "None"
            out.wrap(site, "{}({})", feedable, [site.node, Literal(name), shape])
        else:
            out.wrap(site, "{}({})", feedable, [site.node, *[Literal(name)] * bool(name)])


def _name_choices(plan: ModelPlan, out: Output) -> None:
    for choice in plan.choices:
        site, name = choice.site, Literal(choice.output.path)
        if site.is_also_in_a_graph:
            raise eager_only(site)
        if isinstance(site.node, ast.Call):
            out.agree(site, "{}", picked_name(choice) or name)
        elif choice.is_structure:
            out.agree(site, "{}({}, {})", out.names(site).runtime("names_in"), ast.unparse(site.node), name)
        else:
            out.agree(site, "{}", name)


def _call_step(plan: ModelPlan, use: StepUse, out: Output) -> None:
    run, home = use.wiring.run, next(iter(use.step.bodies))
    callee = spelled(use.step.name, home.module, run.site, out) if isinstance(home, Pass) else ""
    callee = callee or f"{use.model}.{use.step.name}"
    given: list[Expression | Keyword] = [*use.choices, *[run.fetch_node] * isinstance(use.wiring.asked, Chosen)]
    out.agree(run.site, "{}({})", callee, given + _inputs(use))
    if use.kept is not None and isinstance(assignment := parent(run.site), ast.Assign):
        run_calls.drop_targets(run.site, assignment, use.kept, out)


def _inputs(use: StepUse) -> list[Expression | Keyword]:
    request, names = use.wiring.request, [name for name, _ in use.step.inputs]
    literal, feed = request.literal_feed, request.run.feed_node
    if not literal:
        if not feed or isinstance(feed, ast.Constant):
            return []
        return [Keyword("**", code("{} or {{}}", feed) if use.may_lack_feed else feed)]
    given = {use.keys[key]: value for key, value in zip(literal.keys, literal.values, strict=True) if key}
    if all(body.passes_all_on for body in use.step.bodies.values()):
        return [Keyword(name, value) for name, value in given.items()]
    order = [name for name in given if name in names]
    if sum(bool(calls_in(value)) for value in given.values()) <= 1:
        order = [name for name in names if name in given]
    arguments: list[Expression | Keyword] = []
    positional = True
    for name, parameter in zip(order, names, strict=False):
        positional &= name == parameter and not isinstance(given[name], ast.Constant)
        arguments.append(given[name] if positional else Keyword(name, given[name]))
    return arguments
