"""What a program must keep to, for its queues to stay."""

from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Facts, Run
from codemods.core.notes import Kind, Refusal, about
from codemods.plan.requests import Request

_ROLES = ("queue", "reader")


def has_queues(facts: Facts) -> bool:
    """Only a forward pass makes a queue once, and lets a step leave out the ops that threads run."""
    return any(node.role in _ROLES for node in facts.nodes)


@about(Kind.QUEUES)
def require_one_session(facts: Facts, requests: list[Request]) -> None:
    """Each session had queues and readers of its own."""
    first: dict[Node, Run] = {}
    for request in requests:
        run = request.run
        if run.session and not any(execution.spans(run.time) for execution in facts.unreached):
            for node in (node for node in request.needed if node.role in _ROLES):
                other = first.setdefault(node, run)
                if other.session is not run.session and may_both_run(other.branches, run.branches):
                    raise Refusal(run.site, f"a {node.role} starts again in a second session", "Use one session.")
