"""Lower the code that builds and runs a graph: analyse it, simplify it, plan, and carry the plan out."""

from codemods.analysis.driver import Effort, analyse
from codemods.analysis.machine import Options
from codemods.core.notes import Note, Refusal, Rewrite
from codemods.core.program import Program, Site
from codemods.emit.names import names_for, written
from codemods.lower.functions.lowering import lower
from codemods.normalize.choices import one_run_a_choice
from codemods.normalize.respelling import respelled
from codemods.normalize.temporaries import with_temporaries
from codemods.plan.hints import Split
from codemods.plan.operands import constant_labels, float_operands
from codemods.plan.planner import Plan, first_uses, plan
from codemods.rules.gpu.options import rewrite_gpu_options
from codemods.rules.old_arrays import keep_old_meanings
from codemods.rules.renames import rewrite_symbols
from codemods.verify.check import rewritten
from codemods.verify.reread import reread

MAX_SPLITS = 12


def rewrite_graph_code(program: Program, options: Options, earlier: list[Note], effort: Effort) -> Rewrite:
    """Simplify the program and analyse it again, until it can be lowered."""
    site = Site(program.entries[0], program.entries[0].tree)
    for _ in range(MAX_SPLITS):
        facts = None  # a trace is large: let go of the last before the next is made
        facts = analyse(program, options, effort)
        if not facts.blockers and (simpler := respelled(program, facts)):
            program = simpler
            continue
        try:
            return _lowered(program, plan(program, facts), earlier)
        except Split as split:
            site, program = split.hoists[0].site, with_temporaries(program, split.hoists)
        except Refusal as refusal:
            if facts.blockers or not (simpler := one_run_a_choice(program, facts, refusal.notes)):
                raise
            program = simpler
    advice = "Build them in a statement of their own."
    raise Refusal(site, "graph ops are built here amid code that must run only once", advice)


def _lowered(program: Program, made: Plan, earlier: list[Note]) -> Rewrite:
    names, facts = names_for(program.modules), made.roles.facts
    handled, notes = rewrite_gpu_options(program, names, first_uses(facts))
    notes += rewrite_symbols(names, handled, constant=constant_labels(facts), floats=float_operands(facts))
    keep_old_meanings(names)
    notes += lower(program, made, names)
    rewrite = Rewrite(written(names), earlier + notes)
    reread(program, facts, rewritten(program, rewrite))
    return rewrite
