"""Training ops wait until a step asks for them. Any other op stays where its author put it."""

import ast

from codemods.analysis.collections import may_be_same
from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Event, Load, Made, Mark, Write
from codemods.core.notes import Note, Refusal
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.models.grouping import Passes
from codemods.plan.ordering import late_reads, race
from codemods.plan.requests import Request, closure, trains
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


def _span(update: Node) -> range:
    spans = (range(start, end) for start, end, _ in update.execution.evaluated.get(update.site.node, ()))
    return next((span for span in spans if update.born in span), range(0))


def _can_wait(passes: Passes, update: Node) -> bool:
    """Whether the call means the same at the end of its pass."""
    build, call, span = passes.at(update.born), update.site.node, _span(update)
    if (
        not build
        or not span
        or not isinstance(call, ast.Call)
        or "super" in {getattr(n, "id", "") for n in inside(call)}
    ):
        return False

    def is_bound_to_its_place(event: Event) -> bool:
        if isinstance(event, Load):
            return event.write.time not in span and bool(paths.changes(event.cell, event.time, build.end))
        if isinstance(event, Write):
            return not event.first and event.cell.holder.born not in span
        if isinstance(event, Made):
            return event.node is not update and (event.node.scoped or event.node in passes.roles.fed)
        return isinstance(event, Mark) and event.kind in ("effect", "placeholder")

    return not any(map(is_bound_to_its_place, passes.facts.events[span.start : span.stop]))


def races_of(passes: Passes, request: Request, deferred: set[Site]) -> list[Note]:
    """A step reads a variable before it writes it. So did TF1, if the write had to wait for much and the read not."""
    nodes = sorted(request.needed, key=lambda node: node.born)
    builds = {passes.at(node.born): None for node in nodes}
    pieces = [[n for n in nodes if passes.at(n.born) is build and n.site not in deferred] for build in builds if build]
    notes = []
    traced = [node for build in builds if build for node in build.nodes]
    for read, write in late_reads(pieces, request, passes.roles, traced):
        above = closure([write]) - (closure([read]) if read.name != "cond" else set()) - {write}
        if not trains(write) and not any(node in passes.roles.dynamic for node in above):
            raise race(read, write)
        text = f"TF1 left it open whether this is read before line {write.site.line} changes it; it now always is"
        notes.append(Note.at(read.site, text))
    updates = {node: _span(node) for node in nodes if node.site in deferred and trains(node)}
    for node in filter(_reads, nodes) if len(updates) > 1 else ():
        others = [update for update, span in updates.items() if node.born not in span]
        if len(others) < len(updates) and any(_may_change(update, node) for update in others):
            raise Refusal(node.site, "this reads variables that the same run updates")
    return notes


def _reads(node: Node) -> bool:
    reads = node.kind == "layer" or any(source.role == "variable" for source in node.inputs)
    return reads and node.role == "tensor" and node.kind not in ("effect", "gradient", "phi")


def _may_change(update: Node, reader: Node) -> bool:
    changed = [node for node in closure([update]) if node.role == "variable" or node.kind == "layer"]
    read = [reader] if reader.kind == "layer" else [node for node in reader.inputs if node.role == "variable"]
    is_plain = all(node.kind == "variable" for node in (*changed, *read))
    overlaps = not is_plain or any(may_be_same(a, b) or may_be_same(b, a) for a in changed for b in read)
    return overlaps and may_both_run(update.branches, reader.branches)
