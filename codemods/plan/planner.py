"""Make the whole plan for a program, starting again whenever a part of it learns something."""

from dataclasses import dataclass

from codemods.analysis.graph import Node
from codemods.analysis.trace import Facts
from codemods.core.notes import Kind, Note, Refusal, about, for_each
from codemods.core.program import Module, Program, Site
from codemods.plan import fetches, splitting
from codemods.plan.builds import Builds
from codemods.plan.flow import Flow
from codemods.plan.hints import Hints, Retry
from codemods.plan.linking import StepCall, name_and_link
from codemods.plan.naming import Namer
from codemods.plan.passing import Passing, pass_outer_tensors
from codemods.plan.paths import Path
from codemods.plan.requests import Request, require_plain_feeds
from codemods.plan.roles import Roles
from codemods.plan.signatures import Signatures
from codemods.plan.specs import spec_names
from codemods.plan.steps import Composer, spelled
from codemods.plan.subgraphs import Subgraphs
from codemods.plan.terms import Step

MAX_ROUNDS = 200


@dataclass
class Plan:
    """Every decision about a program's new structure."""

    roles: Roles
    subgraphs: Subgraphs
    calls: list[StepCall]
    keywords: dict[Node, str]
    """What each fed tensor is called as a parameter."""
    specs: dict[Site, str]
    passing: Passing
    dropped: list[Site]
    """Statements that only passed a step's tensors along."""
    notes: list[Note]

    @property
    def steps(self) -> list[Step]:
        return list(dict.fromkeys(call.step for call in self.calls))


@about(Kind.MIXED)
def plan(program: Program, facts: Facts, requests: list[Request]) -> Plan:
    hints = Hints()
    with about(Kind.CHOICE):
        for mark in facts.marked("zipped feed"):
            raise Refusal(
                mark.site, "tensors become dictionary keys through pairs", "Write the feed as a {...} display."
            )
        for_each(requests, require_plain_feeds)
    if not requests and (found := facts.marked("placeholder")):
        advice = "Give tfgpu-migrate the whole project, with the scripts that run this graph."
        reason = "nothing here runs this graph, so the analysis cannot tell what it is used for"
        raise Refusal(found[0].site, reason, advice)
    for _ in range(MAX_ROUNDS):
        try:
            return _attempt(program, facts, requests, hints)
        except Retry:
            continue
    raise Refusal(facts.runs[0].site, "the program is too intricate to plan")


def _attempt(program: Program, facts: Facts, requests: list[Request], hints: Hints) -> Plan:
    roles = Roles(facts, requests, hints)
    splitting.split(roles)
    flow = Flow(roles)
    traced_runs = fetches.traced_runs(flow, [found for found in requests if found not in roles.eager])
    subgraphs = Subgraphs(flow, traced_runs)
    builds = Builds(subgraphs, traced_runs)
    signatures = Signatures(builds, traced_runs)

    keywords, specs = fetches.keyword_names(facts, roles.fed), spec_names(roles)
    renamed = {site.node: name for site, name in specs.items()}
    composers = for_each(traced_runs, lambda found: Composer(signatures, found, keywords, renamed))
    calls, notes = name_and_link(Namer(program, builds, traced_runs), signatures, composers)
    passing = pass_outer_tensors(flow)
    for subgraph in subgraphs.all:
        for given in (given for formula in subgraph.formulas for given in signatures.outer_inputs(formula)):
            if given.slot.isidentifier():
                subgraph.arguments[given.slot] = spelled(Path(given.slot, (given.load.write,)), renamed)
    dropped = [facts.executions[statement][0].site for statement in builds.dropped]
    return Plan(roles, subgraphs, calls, keywords, specs, passing, dropped, notes)


def first_uses(facts: Facts) -> dict[Module, list[Site]]:
    """For each entry, the statements down to the first that touches a device."""
    found = {}
    for entry, roots in facts.roots.items():
        span = range(roots[0].start, roots[-1].end) if roots else ()
        made = (node for node in facts.nodes if node.kind != "placeholder" and node.born in span)
        first = next(made, None)
        found[entry] = [execution.site for execution in first.execution.ancestors()][::-1] if first else []
    return found
