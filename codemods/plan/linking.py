"""Name the steps, and make each reachable from its runs."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.core.notes import Note, Refusal
from codemods.core.program import Site
from codemods.plan.fetched_parameters import FetchedParameter, fetched_parameter
from codemods.plan.fetches import TracedRun
from codemods.plan.hints import learn
from codemods.plan.naming import Namer
from codemods.plan.paths import Link
from codemods.plan.requests import closure, trains
from codemods.plan.signatures import Signatures
from codemods.plan.steps import Composer, can_inline
from codemods.plan.terms import Step


@dataclass(frozen=True)
class StepCall:
    """What takes the place of a run."""

    traced: TracedRun
    step: Step
    link: Link
    parameter: FetchedParameter | None


SEVERAL_MEANINGS = "this line runs or feeds different tensors on different calls"


def several_meanings(site: Site) -> Refusal:
    return Refusal(site, SEVERAL_MEANINGS, "Give each its own line.")


def name_and_link(namer: Namer, signatures: Signatures, composers: list[Composer]) -> tuple[list[StepCall], list[Note]]:
    composed = [composer.compose() for composer in composers]
    _hand_over_where_needed(composers, composed)
    for subgraph in signatures.subgraphs.all:
        subgraph.inlined = can_inline(signatures, subgraph)
        subgraph.name = "" if subgraph.inlined else namer.subgraph(subgraph)
    steps: dict[object, Step] = {}
    by_site: dict[Site, Step] = {}
    calls: list[StepCall] = []
    notes: list[Note] = []
    for composer, (made, link) in zip(composers, composed, strict=True):
        found: TracedRun = composer.traced
        step = steps.setdefault(made.identity, made)
        if not step.name:
            # One line may call the steps of graphs that are built in turn.
            other = None if composer.parameter else by_site.get(found.run.site)
            step.name = other.name if other and step.scope is other.scope else namer.step(found)
            notes += _repeats(signatures, step, found)
        notes += _races(found)
        by_site.setdefault(found.run.site, step)
        step.exports.append(link)
        for subgraph, used in composer.links:
            subgraph.exports.append(used)
        calls.append(StepCall(found, step, link, composer.parameter))
    for composer, call in zip(composers, calls, strict=True):
        _require_last_defined(composer, call.step, list(steps.values()))
    return calls, notes


def _hand_over_where_needed(composers: list[Composer], composed: list[tuple[Step, Link]]) -> None:
    """A helper that runs different tensors for different callers takes the step as its argument."""
    calls: dict[Site, list[tuple[Composer, Step]]] = {}
    for composer, (step, _) in zip(composers, composed, strict=True):
        calls.setdefault(composer.traced.run.site, []).append((composer, step))
    for site, found in calls.items():
        differ = len({step.identity for _, step in found}) > 1
        if differ and all(fetched_parameter(composer.roles.facts, composer.traced.run) for composer, _ in found):
            learn(found[0][0].roles.hints.handed, site)


def _require_last_defined(composer: Composer, step: Step, steps: list[Step]) -> None:
    """Where steps share a name, the one that a run needs must be the one last defined."""
    run = composer.traced.run
    for other in steps:
        if other is not step and other.name == step.name:
            assert isinstance(other.site.node, ast.stmt)
            for execution in composer.roles.facts.executions[other.site.node]:
                if composer.place.time <= execution.end < run.time:
                    raise several_meanings(run.site)


def _races(found: TracedRun) -> Iterator[Note]:
    updates = [node for node in found.request.needed if trains(node)]
    trained = closure(updates)
    for node in found.request.needed - trained if updates else ():
        targets = [v for v in node.members if v.role == "variable" and (v in trained or v.kind != "variable")]
        writes_weights = node.kind == "effect" and (node.name == "apply" or targets)
        if writes_weights and not node.effects.intersection(updates):
            text = f"in TF1 the op of line {node.site.line} raced with the optimizer, which now comes last"
            yield Note.at(found.run.site, text)


def _repeats(signatures: Signatures, step: Step, found: TracedRun) -> Iterator[Note]:
    """A step that is defined anew for each run is not worth tracing, where it can do without."""
    facts = signatures.roles.facts
    assert isinstance(step.site.node, ast.stmt)
    loops = [e for e in found.run.execution.ancestors() if isinstance(e.statement, ast.For | ast.While)]
    if loops and any(loops[0].spans(execution.start) for execution in facts.executions[step.site.node]):
        needed = found.request.needed
        simple = all(n.kind in ("op", "part", "variable", "phi") or n.name.startswith("assign") for n in needed)
        if simple and not step.parameters:
            step.is_traced = False
        else:
            text = "this run builds new ops on every turn of its loop, so its function is traced on every turn"
            advice = f"Move `{step.name}` out of the loop, and pass what changes as an argument."
            yield Note.at(found.run.site, text, advice)
