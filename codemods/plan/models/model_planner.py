"""Make the plan that lowers each model whole, starting again whenever a part of it learns something."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from codemods.analysis.code_objects import Class
from codemods.analysis.graph import Node
from codemods.analysis.trace import Facts, Mark
from codemods.core.notes import Kind, Note, Refusal, about, for_each
from codemods.core.program import Program, Site
from codemods.plan import splitting
from codemods.plan.fetches import keyword_names
from codemods.plan.hints import Hints, Retry
from codemods.plan.linking import SEVERAL_MEANINGS
from codemods.plan.models import fetching
from codemods.plan.models.composing import Body, Composer, Line, ModelStep, StepUse
from codemods.plan.models.fetching import Choice, Chosen, Fetch
from codemods.plan.models.grouping import Passes, PassRoles
from codemods.plan.models.outputs import Outputs
from codemods.plan.models.passes import Pass
from codemods.plan.models.replays import Kept, Replay
from codemods.plan.models.slots import Slots, require_complete
from codemods.plan.models.taps import Tap, Taps
from codemods.plan.models.titles import Titles
from codemods.plan.models.updates import deferrable, races_of
from codemods.plan.models.wiring import Wiring
from codemods.plan.requests import Request
from codemods.resolve.syntax import inside

MAX_ROUNDS = 60


@dataclass
class ModelPlan:
    roles: PassRoles
    passes: list[Pass]
    steps: list[ModelStep]
    uses: list[StepUse]
    choices: list[Choice]
    taps: dict[Tap, str]
    keywords: dict[Node, str]
    deferred: set[Site]
    kept: Kept
    notes: list[Note]


@about(Kind.MIXED)
def plan_models(program: Program, facts: Facts, requests: list[Request]) -> ModelPlan:
    """Each model gets passes of its own if it can, and else is built inside the pass of the code that makes it."""
    try:
        return _settled(program, facts, requests, Hints(), favours_methods=True)
    except Refusal as refusal:
        inner, is_shared = _chosen_iterators(facts), any(note.text == SEVERAL_MEANINGS for note in refusal.notes)
        if inner or is_shared:
            with suppress(Refusal):
                hints = Hints(inner_iterators=inner, opens_builders=is_shared)
                return _settled(program, facts, requests, hints, favours_methods=True)
        with suppress(Refusal):
            return _settled(program, facts, requests, Hints(), favours_methods=False)
        raise


def _chosen_iterators(facts: Facts) -> set[Site]:
    """Those that only some paths make, and that nothing but `get_next` uses."""
    iterators = [node for node in facts.nodes if node.role == "iterator" and node.kind != "phi"]
    used = {source.site for node in facts.nodes for source in node.inputs if node.kind != "phi"}
    return {node.site for node in iterators if node.branches} - used


def _settled(
    program: Program, facts: Facts, requests: list[Request], hints: Hints, *, favours_methods: bool
) -> ModelPlan:
    requests = [replace(each) for each in requests]
    for _ in range(MAX_ROUNDS):
        with suppress(Retry):
            return _attempt(program, PassRoles(facts, requests, hints), favours_methods=favours_methods)
    raise Refusal(Site.at(program.entries[0], 1), "the program is too intricate to plan")


def _attempt(program: Program, roles: PassRoles, *, favours_methods: bool) -> ModelPlan:
    splitting.split(roles, tapes=False)
    passes = Passes(roles, favours_methods=favours_methods)
    slots = Slots(passes)
    lines = _traced(roles)
    _nest(passes, [request for requests in lines.values() for request in requests])
    slots.finish()
    for_each(passes.builds, lambda build: require_complete(passes, build))
    taps, deferred = Taps(passes), deferrable(passes)
    keywords = keyword_names(
        roles.facts, roles.fed.union(*(each.keys.values() for each in roles.requests)), taps.unnamed
    )
    tap_names = taps.named(keywords)
    outputs, titles = Outputs(passes, slots), Titles(program, passes)
    with about(Kind.CHOICE):
        keys = fetching.chosen_keys(outputs, taps.unnamed)
        uses = for_each(lines.values(), lambda requests: _use(outputs, requests, keywords, deferred, keys))
        chosen = [each.asked for _, wirings in uses for each in wirings if isinstance(each.asked, Chosen)]
        chosen += keys.values()
        fetching.require_only_fetched(outputs, chosen)
    wirings = [wiring for _, found in uses for wiring in found]
    last_use, kept = {build: each.run.time for each in sorted(wirings, key=_time) for build in each.builds}, Kept()
    for_each(passes.builds, lambda b: Replay(passes, b, last_use.get(b, len(roles.place)), kept).require_faithful())
    races = for_each(wirings, lambda each: races_of(passes, each.request, deferred))
    notes = [*dict.fromkeys(note for found in (*races, _rebuilt(wirings)) for note in found)]
    steps: dict[object, ModelStep] = {}
    for use, _ in uses:
        use.step = steps.setdefault(use.step.identity, use.step)
    every = [*steps.values()] or ([] if roles.facts.marked("export") else _for_other_callers(passes))
    titles.name_steps(every)
    choices = [choice for each in chosen for choice in each.choices]
    _bind_what_is_still_read(slots, wirings, choices, keywords)
    return ModelPlan(
        roles, passes.all, every, [use for use, _ in uses], choices, tap_names, keywords, deferred, kept, notes
    )


def _time(wiring: Wiring) -> int:
    return wiring.run.time


def _traced(roles: PassRoles) -> dict[Site, list[Request]]:
    """The runs, line by line, that need a step."""
    lines: dict[Site, list[Request]] = {each.run.site: [] for each in roles.requests if each not in roles.eager}
    for request in roles.requests:
        lines.get(request.run.site, []).append(request)
        if request.run.site in lines and any(n.role not in ("tensor", "variable", "update") for n in request.fetched):
            raise Refusal(request.run.site, "this run mixes an initializer with other fetches")
        if any(node.role == "variable" and node in request.needed for node in request.fed):
            raise Refusal(request.run.site, "this run feeds a variable", kind=Kind.CHOICE)
    return lines


def _nest(passes: Passes, requests: list[Request]) -> None:
    """A pass that is a function stays in the function that built it, if every run that needs it is there too."""
    outside: set[Pass] = set()
    for request in requests:
        pending = list({build for node in request.needed if (build := passes.at(node.born))})
        for build in pending:
            pending += build.needs.difference(pending)
            if build.frame.closure and build.frame not in request.run.frame.chain():
                outside.add(build.code)
    for code in passes.all:
        code.is_nested = not code.receiver and code not in outside


def _use(
    outputs: Outputs, requests: list[Request], keywords: dict[Node, str], deferred: set[Site], keys: dict[Mark, Chosen]
) -> tuple[StepUse, list[Wiring]]:
    def own_keys(request: Request) -> list[Choice]:
        marks = (mark for mark in keys if mark.time < request.run.time)
        fed = (
            mark for mark in marks if any((getattr(each, "twin", None) or each) in request.fed for each in mark.values)
        )
        return [choice for mark in fed for choice in keys[mark].choices]

    def composed(asked: list[list[Fetch] | Chosen]) -> tuple[StepUse, list[Wiring]]:
        wirings = [Wiring(outputs, *each, keywords, own_keys(each[0])) for each in zip(requests, asked, strict=True)]
        return Composer(wirings, keywords).compose(), wirings

    chooses_keys = any(map(own_keys, requests))
    for request in requests:
        request.chooses_keys = chooses_keys
        if not own_keys(request) and any(request.keys.get(node, node) not in keywords for node in request.fed):
            raise Refusal(request.run.site, "which tensor this run feeds is decided while the program runs")
    known = [fetching.known(outputs, each.run, deferred) for each in requests]
    if None not in known:
        with suppress(Refusal):
            return composed([each or [] for each in known])
    return composed([fetching.chosen(outputs, each) for each in requests])


def _rebuilt(wirings: list[Wiring]) -> Iterator[Note]:
    """Passes that add a few ops to a model on each turn of a loop."""
    for build in {build: None for wiring in wirings for build in wiring.builds}:
        loops = [e for e in build.executions[0].ancestors() if isinstance(e.statement, ast.For | ast.While)]
        is_light = not any(node.kind in ("layer", "variable") for node in build.nodes)
        if loops and is_light and any(not loops[0].spans(each.start) for each in build.needs):
            text = "these ops are built anew on each turn of a loop, and the model is traced again if they differ"
            yield Note.at(build.code.site, text, "Build them once, before the loop.")


def _for_other_callers(passes: Passes) -> list[ModelStep]:
    """A library's model gets the step that any caller can use."""
    found: dict[ast.AST, ModelStep] = {}
    for build in passes.builds:
        others = passes.owned_by(build.owner) if build.owner else []
        if not build.owner or build.needs or len({each.code for each in others}) > 1:
            advice = "Give tfgpu-migrate the whole project, with the scripts that run this graph."
            reason = "nothing here runs this graph, so the analysis cannot tell what it is used for"
            raise Refusal(build.code.site, reason, advice)
        home = build.frame.function and build.frame.function.owner
        assert isinstance(home, Class)
        body = Body((Line("net", "self", build.code.name, (), ()),), picks_from=("net",), passes_all_on=True)
        found.setdefault(home.code, ModelStep({home: body}, ("outputs",), (), takes_names=True))
    return [*found.values()]


def _bind_what_is_still_read(
    slots: Slots, wirings: list[Wiring], choices: list[Choice], keywords: dict[Node, str]
) -> None:
    gone = {mark.site.node for mark in slots.facts.marked("key") if mark.values[0] in keywords}
    gone |= {choice.site.node for choice in choices if not choice.is_structure}
    gone |= {f.node for each in wirings if isinstance(each.asked, list) for f in each.asked if f.outputs}
    gone = {node for each in gone for node in inside(each)}
    for code in slots.passes.all:
        code.bound |= {load.cell.name for load in slots.later_loads(code) if load.node not in gone}
