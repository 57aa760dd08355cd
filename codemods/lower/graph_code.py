"""Lower the code that builds and runs a graph: analyse it, simplify it, plan, and carry the plan out."""

from collections.abc import Callable
from functools import partial

from codemods.analysis.code_objects import Instance
from codemods.analysis.driver import Effort, analyse
from codemods.analysis.graph import Node
from codemods.analysis.machine import Options
from codemods.analysis.trace import Facts, Write
from codemods.core.notes import Note, Refusal, Rewrite
from codemods.core.program import Module, Program, Site
from codemods.emit.names import Names, names_for, written
from codemods.lower.functions.lowering import lower
from codemods.lower.whole.model_lowering import lower_models
from codemods.normalize.choices import one_run_a_caller, one_run_a_choice, one_run_a_setting
from codemods.normalize.handing import with_models_handed
from codemods.normalize.idle_code import idle_branches, without_bodies
from codemods.normalize.respelling import respelled
from codemods.normalize.temporaries import with_temporaries
from codemods.plan.hints import Split
from codemods.plan.models.grouping import owner_of
from codemods.plan.models.model_planner import plan_models
from codemods.plan.operands import constant_labels, float_operands
from codemods.plan.planner import first_uses, plan
from codemods.plan.queue_limits import has_queues, require_one_session
from codemods.plan.requests import Request, requests_of
from codemods.plan.two_modes import require_both_modes
from codemods.rules.gpu.options import rewrite_gpu_options
from codemods.rules.old_arrays import keep_old_meanings
from codemods.rules.renames import rewrite_symbols
from codemods.verify.check import rewritten
from codemods.verify.reread import reread

MAX_SPLITS = 12
MAX_FUNCTIONS = 4
"""A graph that would be cut into more functions than this reads better as one pass."""


class _Scattered(Refusal):
    pass


Lowering = Callable[[Program, Facts, list[Request], list[Note]], Rewrite]


def rewrite_graph_code(program: Program, options: Options, earlier: list[Note], effort: Effort) -> Rewrite:
    """By the first lowering that can. If none can, the refusal is that of the one which suits the program."""
    facts = _analysed(program, options, effort)
    program, requests, refusals = facts[0], requests_of(facts[1]), []
    require_one_session(facts[1], requests)
    if is_shared := any(module.graph_lines for module in program.modules):
        require_both_modes(facts[1])
    lowerings = [_as_models] if is_shared else _lowerings(facts[1])
    for lowering in lowerings:
        try:
            return _simplifying(lowering, *facts, requests, earlier, lambda p: _analysed(p, options, effort))
        except _Scattered:
            lowerings.append(_as_functions)
        except Refusal as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _lowerings(facts: Facts) -> list[Lowering]:
    """A model class is lowered whole. The graph code of a flat script becomes plain functions."""
    if facts.marked("built whole", "export") or has_queues(facts):  # only a pass builds every op
        return [_as_models]
    fields = (event for event in facts.events if isinstance(event, Write) and isinstance(event.cell.holder, Instance))
    has_models = any(isinstance(each.value, Node) and each.value.role == "tensor" for each in fields)
    has_models |= any(owner_of(event.frame) for event in (*facts.marked("placeholder"), *facts.runs))
    return [_as_models] if has_models else [_as_few_functions, _as_models]


def _analysed(program: Program, options: Options, effort: Effort) -> tuple[Program, Facts]:
    for _ in range(MAX_SPLITS):
        facts = None  # a trace is large: let go of the last before the next is made
        facts = analyse(program, options, effort)
        if facts.blockers or not (simpler := respelled(program, facts)):
            return program, facts
        program = simpler
    raise Refusal(Site.at(program.entries[0], 1), "the program is too intricate to plan")


def _simplifying(
    lowering: Lowering,
    program: Program,
    facts: Facts,
    requests: list[Request],
    earlier: list[Note],
    analysed: Callable[[Program], tuple[Program, Facts]],
) -> Rewrite:
    """Simplify the program and analyse it again, until it can be lowered."""
    site, spare = Site(program.entries[0], program.entries[0].tree), list[Program]()
    for _ in range(MAX_SPLITS):
        try:
            return lowering(program, facts, requests, earlier)
        except Split as split:
            site, simpler = split.hoists[0].site, with_temporaries(program, split.hoists)
        except Refusal as refusal:
            chosen: Program | None
            if (idle := idle_branches(program, facts, refusal.notes)) and idle.keys() == {*refusal.notes}:
                chosen, notes = without_bodies(program, idle)
                earlier = earlier + notes
            elif lowering is _as_models:
                if not (chosen := one_run_a_setting(program, requests, refusal.notes)):
                    spare += filter(None, [one_run_a_caller(program, facts, refusal.notes)])
                    chosen = with_models_handed(program, facts, requests, refusal.notes)
            else:
                chosen = one_run_a_choice(program, facts, refusal.notes)
            if not chosen and not spare:
                raise
            simpler = chosen or spare.pop()
        program, facts = analysed(simpler)
        requests = requests_of(facts)
    advice = "Build them in a statement of their own."
    raise Refusal(site, "graph ops are built here amid code that must run only once", advice)


def _as_few_functions(program: Program, facts: Facts, requests: list[Request], earlier: list[Note]) -> Rewrite:
    made = plan(program, facts, requests)
    if sum(not subgraph.inlined for subgraph in made.subgraphs.all) > MAX_FUNCTIONS:
        raise _Scattered(Site.at(program.entries[0], 1), "the graph would be cut into many functions")
    return _lowered(program, facts, earlier, partial(lower, program, made))


def _as_functions(program: Program, facts: Facts, requests: list[Request], earlier: list[Note]) -> Rewrite:
    return _lowered(program, facts, earlier, partial(lower, program, plan(program, facts, requests)))


def _as_models(program: Program, facts: Facts, requests: list[Request], earlier: list[Note]) -> Rewrite:
    return _lowered(program, facts, earlier, partial(lower_models, program, plan_models(program, facts, requests)))


def _lowered(
    program: Program, facts: Facts, earlier: list[Note], carry_out: Callable[[dict[Module, Names]], list[Note]]
) -> Rewrite:
    names = names_for(program.modules)
    handled, notes = rewrite_gpu_options(program, names, first_uses(facts))
    notes += rewrite_symbols(names, handled, constant=constant_labels(facts), floats=float_operands(facts))
    keep_old_meanings(names)
    notes += carry_out(names)
    rewrite = Rewrite(written(names), earlier + notes)
    reread(program, facts, rewritten(program, rewrite))
    return rewrite
