"""Migrate a TF1 program to native TF2, by whichever lowering suits it."""

from contextlib import suppress

from codemods.analysis.driver import Effort
from codemods.analysis.exports import LOADS
from codemods.analysis.machine import Options
from codemods.core.notes import Blockers, Kind, Note, Refusal, Rewrite
from codemods.core.program import Program
from codemods.emit.names import names_for
from codemods.lower import estimators, saved_graphs
from codemods.lower.graph_code import rewrite_graph_code
from codemods.lower.kept_functions import KeptFunctions
from codemods.normalize import queues
from codemods.normalize.idle_code import idle_functions, is_called_in_a_graph, without_bodies
from codemods.normalize.managed import plain_sessions
from codemods.normalize.shims import without_shims
from codemods.plan.two_modes import require_graph_forms
from codemods.resolve.references import references
from codemods.rules.gpu.options import rewrite_gpu_options
from codemods.rules.renames import rewrite_symbols


def migrate(program: Program) -> Rewrite:
    """Raises Refusal, with every blocker that a script can reach."""
    program, notes, effort, kept = without_shims(program), list[Note](), Effort(), KeptFunctions()
    while True:
        try:
            rewrite = _whole(program, effort)
        except Refusal as refusal:
            idle = idle_functions(program, refusal.notes)
            refusal.notes = [note for note in refusal.notes if note not in idle]
            if refusal.notes:
                raise
        else:
            return kept.restored(Rewrite(rewrite.texts, notes + rewrite.notes, rewrite.on_fallback), program)
        if called := {note: site for note, site in idle.items() if is_called_in_a_graph(site)}:
            program = kept.taken_from(program, called)
            continue
        simpler, more = without_bodies(program, idle)
        if all(old.text == new.text for old, new in zip(program.modules, simpler.modules, strict=True)):
            Blockers(idle).require_none()
        program, notes = simpler, notes + more


def _whole(program: Program, effort: Effort) -> Rewrite:
    """Follow both ways as many of the program's options as can be."""
    require_graph_forms(program)
    if rewrite := estimators.migrate(program):
        return rewrite
    blockers = Blockers()
    with blockers.kept(Kind.SAVED_GRAPH):
        if rewrite := saved_graphs.migrate(program):
            return rewrite
    with blockers.kept(Kind.SAVED_GRAPH):
        if (apart := saved_graphs.loaded_apart(program)) is not program:
            program, blockers = apart, Blockers()
    with blockers.kept():
        return _building(program, effort)
    raise blockers.refusal()


def _building(program: Program, effort: Effort) -> Rewrite:
    blockers, notes = Blockers(), list[Note]()
    rewrite = None
    for kind, simplify in ((Kind.FEATURE, plain_sessions), (Kind.QUEUES, queues.to_datasets)):
        with blockers.kept(kind):
            program, more = simplify(program)
            notes += more
    if not blockers:
        with suppress(Refusal):
            return rewrite_graph_code(program, Options.ALL, notes, effort)
    with blockers.kept(Kind.MIXED):
        rewrite = rewrite_graph_code(program, Options.AS_SET, notes, effort)
    if blockers:  # the rules need no analysis, so they have their say too
        with blockers.kept():
            names = names_for(program.modules)
            loads = {node for module in names for node, name in references(module).items() if name in LOADS}
            rewrite_symbols(names, rewrite_gpu_options(program, names, {})[0] | loads)
    blockers.require_none()
    with suppress(Refusal):
        rewrite = rewrite_graph_code(program, Options.IN_HELPERS, notes, effort)
    assert rewrite
    return rewrite
