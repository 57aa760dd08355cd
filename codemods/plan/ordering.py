"""A run read each variable as soon as it could, while a step reads it where the code stands."""

from collections.abc import Iterator, Sequence

from codemods.analysis.collections import may_be_same
from codemods.analysis.graph import Node, may_both_run
from codemods.core.notes import Refusal
from codemods.plan.requests import Request, closure, trains
from codemods.plan.roles import Roles


def require_old_values(pieces: list[list[Node]], request: Request, roles: Roles) -> None:
    """Refuse a step that would read a variable after an assignment which the read did not wait for in TF1."""
    for read, write in late_reads(pieces, request, roles):
        raise race(read, write)


def race(read: Node, write: Node) -> Refusal:
    reason = f"this reads a variable that line {write.site.line} changes in the same run"
    return Refusal(read.site, reason, "Order the two with tf.control_dependencies.")


def late_reads(
    pieces: list[list[Node]], request: Request, roles: Roles, traced: Sequence[Node] = ()
) -> Iterator[tuple[Node, Node]]:
    """Each read that stands after an assignment to its variable, and does not wait for it; with that assignment."""
    averages = {mark.values[0] for mark in roles.facts.marked("average of a tensor")}
    assigned: list[tuple[Node, Node]] = []
    for nodes in pieces:
        for node in (node for node in nodes if node in request.needed):
            if node in averages and not any(each.name == "apply" and each.born < node.born for each in traced or nodes):
                reason = "this reads the moving average of a tensor apart from the code that updates it"
                raise Refusal(node.site, reason, "Keep the average in a variable of your own.")
            targets = _written_by(node)
            read = [source for source in node.inputs if source.kind == "variable" and source not in targets]
            computes = node.role == "tensor" and node.kind != "phi" and not trains(node)
            for write, variable in assigned if computes else ():
                if write not in node.effects and may_both_run(write.branches, node.branches):
                    if any(may_be_same(variable, source) for source in read):
                        yield node, write
            assigned += [(node, target) for target in targets]


def _written_by(node: Node) -> list[Node]:
    found = () if node.kind != "effect" else closure([node]) if trains(node) else node.members
    return [each for each in found if each.kind == "variable"]
