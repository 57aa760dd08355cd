"""Migrate programs that build no graph of their own, and only load and run one that TF1 saved.

A `SavedGraph` stands in for each tf.Graph and for the sessions on it, so tensors are still found by name at run time,
and no analysis of them is needed. Each run becomes a named function of that graph.
"""

from codemods.core.notes import Refusal, Rewrite
from codemods.core.program import Program, Site
from codemods.emit.names import names_for, written
from codemods.lower.saved_graphs.beside import loaded_apart
from codemods.lower.saved_graphs.graph_runs import rewrite_runs
from codemods.lower.saved_graphs.graphs import HANDLED, LOADS, Graphs, builds
from codemods.lower.saved_graphs.loading import rewrite_loading
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.usages import Usages, calls_to
from codemods.rules.gpu.options import rewrite_gpu_options
from codemods.rules.old_arrays import keep_old_meanings
from codemods.rules.renames import rewrite_symbols
from codemods.symbols import lookup

__all__ = ["loaded_apart", "migrate"]


def migrate(program: Program) -> Rewrite | None:
    """None if the program loads no graph. Raises Refusal."""
    loads = [Site(module, call) for module in program.modules for call in calls_to(module, *LOADS)]
    if not loads or any(module.graph_lines for module in program.modules):
        return None
    _require_only_loading(program, loads[0])
    names = names_for(program.modules)
    handled, notes = rewrite_gpu_options(program, names, {})
    handled |= {node for module in names for node, name in references(module).items() if name in HANDLED}
    notes += rewrite_symbols(names, handled)
    keep_old_meanings(names)
    graphs = Graphs(Usages(program), names)
    notes += rewrite_loading(graphs)
    rewrite_runs(graphs)
    graphs.finish()
    return Rewrite(written(names), notes)


def _require_only_loading(program: Program, load: Site) -> None:
    """The refusal stands at the load, so that the program's other scripts can be migrated without this one."""
    for module in program.modules:
        for node, name in references(module).items():
            symbol, site = lookup(name), Site(module, node)
            if name in HANDLED:
                if not bindings(module).call_of(node):
                    raise Refusal(site, f"`{name}` is passed on without being called")
            elif symbol and symbol.kind == "unsupported":
                raise Refusal(site, symbol.reason, symbol.advice)
            elif builds(name):
                where = f"`{name}`, {module.path.name}:{site.line}"
                advice = "Load it into a tf.Graph() of its own, and add no ops to that."
                reason = f"this loads a saved graph, and the program also builds or saves one ({where})"
                raise Refusal(load, reason, advice)
