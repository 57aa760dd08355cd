"""Lines that a script on the fallback runs too. Their rewrite must build TF1's ops when it is called in graph mode."""

import ast
import re
from collections.abc import Iterable, Iterator

from codemods.analysis.graph import Graph, Node, Session
from codemods.analysis.trace import Facts, Load, Write
from codemods.analysis.values import Value, options
from codemods.core.notes import Blockers, Kind, Refusal
from codemods.core.program import Module, Program, Site
from codemods.project.programs import reach
from codemods.resolve.bindings import DEFINITIONS, bindings
from codemods.resolve.reached import reached
from codemods.resolve.references import references
from codemods.symbols import lookup
from codemods.symbols.queue_names import kept_name

_EAGER_ONLY = re.compile(
    r"""optimizers\.(LazyAdam|Nadam|Optimizer|Scipy) | summaries\.FileWriter
    | (estimator|exports|lookup|queues)\..+""",
    re.VERBOSE,
)
_SESSION_CODE = str.split("""session pinned graph reset needless enter touch checkpoint key iterator restart load shown
    structure gradient_override_map""")


def beside_a_graph(program: Program, staying: list[Module]) -> Program:
    """The program less the scripts that are `staying` on the fallback. Its modules know which lines those run."""
    entries = [entry for entry in program.entries if entry not in staying]
    copies = Program(reach(entries), entries).with_texts({})
    for entry in staying:
        for node, module in reached(entry).nodes.items():
            if module in copies and hasattr(node, "lineno") and not isinstance(node, DEFINITIONS):
                copies[module].graph_lines |= {Site(module, node).line}
    return Program([*copies.values()], [copies[entry] for entry in entries])


def require_graph_forms(program: Program) -> None:
    """Some of the runtime works only in eager mode."""
    named = ((Site(m, node), name) for m in program.modules if m.graph_lines for node, name in references(m).items())
    _refuse_shared(site for site, name in named if _is_eager_only(site, name))


def _is_eager_only(site: Site, name: str) -> bool:
    runtime = getattr(lookup(name), "runtime", "")
    is_base = isinstance(bindings(site.module).parents[site.node], ast.ClassDef)
    is_input = kept_name(name) or "sparse_placeholder" in name
    return bool(is_input or _EAGER_ONLY.fullmatch(runtime)) or (is_base and runtime.startswith("optimizers."))


def eager_only(site: Site) -> Refusal:
    return Refusal(site, "a script that needs graph mode runs this line too", kind=Kind.MIXED)


def require_both_modes(facts: Facts) -> None:
    _refuse_shared(_session_code(facts))


def _refuse_shared(sites: Iterable[Site]) -> None:
    shared = (site for site in dict.fromkeys(sites) if site.is_also_in_a_graph)
    Blockers(note for site in shared for note in eager_only(site).notes).require_none()


def _session_code(facts: Facts) -> Iterator[Site]:
    savers = {mark.site for mark in facts.marked("Saver")}
    yield from (mark.site for mark in facts.marked(*_SESSION_CODE, "zipped feed") if mark.site not in savers)
    yield from (run.site for run in facts.runs)
    for event in facts.events:
        if isinstance(event, Load | Write) and any(map(_is_plumbing, options(event.value))):
            is_parameter = isinstance(event, Write) and isinstance(event.target, ast.arg)
            body = event.frame.code.body if is_parameter and isinstance(event.frame.code, ast.FunctionDef) else []
            yield Site(event.frame.module, body[0]) if body else event.execution.site
    for node in facts.nodes:  # the script may import the module before it turns graph mode on
        outers = (each for each in node.execution.ancestors() if not each.frame.closure)
        yield from [each.site for each in outers if not isinstance(each.statement, ast.If)][:1]


def _is_plumbing(value: Value) -> bool:
    return isinstance(value, Session | Graph) or (isinstance(value, Node) and value.role == "init")
