"""Training ops wait until a step asks for them. Any other op stays where its author put it."""

import ast

from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Load
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.models.grouping import Passes
from codemods.plan.ordering import require_old_values
from codemods.plan.requests import Request, trains
from codemods.resolve.syntax import inside


def deferrable(passes: Passes) -> set[Site]:
    """The calls that make a training op which no other op waits for."""
    read: set[Node] = set()
    for node in reversed(passes.facts.nodes):
        if node.kind != "phi" or node in read:
            read.update(node.inputs, node.after)
    updates = [node for node in passes.facts.nodes if node.kind == "effect" and trains(node)]
    stay = {node.site for node in updates if node in read or not node.is_op or not _can_wait(passes, node)}
    return {node.site for node in updates} - stay


def _can_wait(passes: Passes, update: Node) -> bool:
    """Whether the call means the same at the end of its pass."""
    build, call = passes.at(update.born), update.site.node
    spans = [
        range(start, end) for start, end, _ in update.execution.evaluated.get(call, ()) if start <= update.born < end
    ]
    if not build or not spans or any(getattr(node, "id", "") == "super" for node in inside(call)):
        return False
    for event in passes.facts.events[spans[0].start : spans[0].stop]:
        if isinstance(event, Load) and event.write.time < spans[0].start:
            if paths.changes(event.cell, event.time, build.end):
                return False
        elif (
            getattr(event, "kind", "") == "effect"
            or (getattr(event, "target", None)
            and event.cell.holder.born < spans[0].start)
        ):  # type: ignore[attr-defined]
            return False
    made = (node for node in build.nodes if node.born in spans[0] and node is not update)
    return isinstance(call, ast.Call) and not any(_reads(node) or node.scoped for node in made)


def _reads(node: Node) -> bool:
    reads = node.kind == "layer" or any(source.role == "variable" for source in node.inputs)
    return reads and node.role == "tensor" and node.kind not in ("effect", "gradient", "phi")


def require_no_race(passes: Passes, request: Request, deferred: set[Site]) -> None:
    """A step reads a variable where the code stands, and TF1 read it as soon as it could."""
    nodes = sorted((node for node in request.needed if node.site not in deferred), key=lambda node: node.born)
    by_build = {passes.at(node.born): [] for node in nodes}  # type: ignore[var-annotated]
    for node in nodes:
        by_build[passes.at(node.born)].append(node)
    require_old_values([each for build, each in by_build.items() if build], request, passes.roles)
    updates: list[Node] = []
    for node in nodes:
        earlier = (each for each in updates if each not in node.effects and may_both_run(each.branches, node.branches))
        if _reads(node) and any(earlier):
            raise Refusal(node.site, "this reads variables that the same run updates")
        if node.kind == "effect" and trains(node):
            updates.append(node)
