"""Replace each run: by a call of its step, or by plain eager code where it needs none."""

import ast
from collections.abc import Collection

from codemods.analysis.graph import Node
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Site
from codemods.emit.code import Expression, Keyword, Literal
from codemods.lower.functions.definitions import reached_by
from codemods.lower.functions.output import Output
from codemods.plan.fetches import TracedRun, key_node
from codemods.plan.planner import Plan
from codemods.plan.requests import Request
from codemods.plan.roles import Roles
from codemods.resolve.syntax import calls_in
from codemods.resolve.usages import parent


@about(Kind.CHOICE)
def replace_runs(plan: Plan, out: Output) -> None:
    replace_eager_runs(plan.roles, (), out)
    replace_keys(plan.roles, plan.keywords, out)
    for call in plan.calls:
        site, function = call.traced.run.site, reached_by(call.link.owner, call.step.name)
        if call.parameter:
            out.agree(call.parameter.argument, "{}", function)
        callee = call.parameter.parameter if call.parameter else function
        out.agree(site, "{}({})", callee, _arguments(call.traced, plan.keywords))
        if call.traced.kept is not None and isinstance(assignment := parent(site), ast.Assign):
            drop_targets(site, assignment, call.traced.kept, out)


def replace_eager_runs(roles: Roles, traced: Collection[Site], out: Output) -> None:
    """Except on the lines in `traced`, whose step serves these runs too."""
    eager: dict[Site, list[Request]] = {}
    for request in (each for each in roles.requests if each in roles.eager and each.run.site not in traced):
        if not any(node.role == "init" for node in request.fetched):
            eager.setdefault(request.run.site, []).append(request)
    for site, requests in eager.items():
        _replace_eager(site, requests, out)


def _replace_eager(site: Site, requests: list[Request], out: Output) -> None:
    fetched = [node for request in requests for node in request.fetched]
    is_unused = isinstance(parent(site), ast.Expr)
    for request in requests:
        fetch = request.run.fetch_node
        if any(node.role == "restart" for node in request.fetched):
            if not isinstance(request.run.fetches, Node) or request.fed:
                raise Refusal(site, "an iterator is initialized together with other fetches or feeds")
            out.agree(site, "{}()", fetch)
        elif is_unused and all(node.kind == "effect" for node in fetched):
            out.agree(site, "{}", fetch)
        else:
            out.agree(site, "{}({})", out.names(site).runtime("to_numpy"), fetch)


def _arguments(traced: TracedRun, keywords: dict[Node, str]) -> list[Expression | Keyword]:
    literal, feed = traced.request.literal_feed, traced.run.feed_node
    if not literal:
        return [Keyword("**", feed)] if feed and (traced.parameters or calls_in(feed)) else []
    given = {key_node(traced.request, key): value for key, value in zip(literal.keys, literal.values, strict=True)}
    order = [node for node in given if node in traced.parameters]
    if sum(bool(calls_in(value)) for value in given.values()) <= 1:
        order = traced.parameters
    arguments: list[Expression | Keyword] = []
    positional = True
    for node, parameter in zip(order, traced.parameters, strict=True):
        positional &= node is parameter and not isinstance(given[node], ast.Constant)
        arguments.append(given[node] if positional else Keyword(keywords[node], given[node]))
    return arguments


def drop_targets(run: Site, assignment: ast.Assign, kept: list[int], out: Output) -> None:
    target = assignment.targets[0]
    assert isinstance(target, ast.Tuple | ast.List)
    if not kept:
        out.agree(Site(run.module, assignment), "{}", run.node)
    elif len(kept) < len(target.elts) or len(kept) == 1:
        out.agree(Site(run.module, target), "{}", [target.elts[index] for index in kept])


def replace_keys(roles: Roles, keywords: dict[Node, str], out: Output) -> None:
    """A feed dictionary becomes a dictionary of keyword arguments; other tensor keys need `.ref()`."""
    inline = {key for request in roles.requests if request.literal_feed for key in request.literal_feed.keys}
    for mark in roles.facts.marked("key"):
        node = mark.values[0]
        assert isinstance(node, Node)
        if mark.site.node in inline or ((node.twin or node) in roles.fed - keywords.keys()):
            continue
        if (node := node.twin or node) in keywords:
            out.agree(mark.site, "{}", Literal(keywords[node]))
        else:
            out.agree(mark.site, "{}.ref()", mark.site.node)
