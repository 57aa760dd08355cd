"""What each run asks for: its fetches, its feeds, and the nodes between them."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from codemods.analysis.code_objects import reachable
from codemods.analysis.collections import may_be_among
from codemods.analysis.containers import Container, Entries, Mapping
from codemods.analysis.graph import Node
from codemods.analysis.trace import Facts, Run
from codemods.analysis.values import NONE, Const, Value, is_doubted, options, same
from codemods.core.notes import Blockers, Kind, Refusal, about, for_each

_UNKNOWN_FEED = "the analysis cannot tell what this run feeds"
_CHOSEN_FEED = "which tensor this run feeds is decided while the program runs"


@dataclass(eq=False)
class Request:
    run: Run
    fetched: list[Node]
    fed: list[Node]
    optional: set[Node]
    """Fed on some paths only."""
    needed: set[Node] = field(default_factory=set)
    keys: dict[Node, Node] = field(default_factory=dict)
    """Where a key is a field of one of several objects: that key, for each node that it may be."""
    chooses_keys: bool = False
    """Some keys of this line's feeds become names that the program computes."""

    @property
    def literal_feed(self) -> ast.Dict | None:
        node = self.run.feed_node
        return node if isinstance(node, ast.Dict) and None not in node.keys and not self.chooses_keys else None


def has_doubts(run: Run) -> bool:
    """Whether its fetches or feeds come from code that is a blocker itself."""
    keys = (key for feeds in options(run.feeds) if isinstance(feeds, Mapping) for key in _keys(feeds, run.time))
    return any(map(is_doubted, (*reachable(run.fetches, run.time), run.feeds, *keys)))


def requests_of(facts: Facts) -> list[Request]:
    """Raises Refusal, with the blockers of the analysis too."""
    blockers = Blockers(note.of_kind(Kind.OPAQUE) for note in facts.blockers)
    with blockers.kept(Kind.CHOICE):
        requests = for_each([run for run in facts.runs if not has_doubts(run)], request)
    blockers.require_none()
    require_dense_gradients(facts, requests)
    optional = {(each.run.site, node.site) for each in requests for node in each.optional}
    for each in requests:  # every call from one line calls a step with the same parameters
        each.optional = {node for node in each.fed if (each.run.site, node.site) in optional}
    return requests


def _keys(feeds: Mapping, time: int) -> list[Value]:
    write = feeds.contents.at(time)
    return [entry.key for entry in write.value.by_key.values()] if write and isinstance(write.value, Entries) else []


def request(run: Run) -> Request:
    fetched = []
    for value in reachable(run.fetches, run.time):
        if isinstance(value, Node):
            fetched.append(value.twin or value)
        elif (not isinstance(value, Container) and len(options(value)) == 1 and value is run.fetches) or (
            isinstance(value, Const) and isinstance(value.value, str)
        ):
            raise _unknown_fetch(run, value)
    given, optional = _feeds(run)
    keys = {each.twin or each: key for key in given if key.kind == "phi" and key.field_of for each in key.inputs}
    fed = list({**{node: None for node in given if node not in keys.values()}, **keys})
    optional |= {node for node, key in keys.items() if key in optional}
    return Request(run, fetched, fed, optional, closure(fetched, set(fed)), keys)


def require_plain_feeds(request: Request) -> None:
    """What a step that is cut out of the graph cannot do."""
    run, fed = request.run, set(request.fed)
    if request.keys or any(node.kind == "phi" for node in fed):
        raise Refusal(run.site, _CHOSEN_FEED)
    if may_be_none(run) and fed:
        raise Refusal(run.site, "this run's feed may be None")
    for node in (node for node in request.needed if trains(node) or node.kind == "gradient"):
        if any(_passes_gradients(each, node.sources) for each in closure([node], fed).intersection(fed)):
            raise Refusal(run.site, "this run takes gradients through a computed tensor that it also feeds")


def may_be_none(run: Run) -> bool:
    return any(same(option, NONE) for option in options(run.feeds))


def _passes_gradients(fed: Node, sources: list[Node] | None) -> bool:
    """TF1's gradients went on through a fed tensor, to what it is otherwise computed from. A step's stop there."""
    above = closure([fed]) - ({fed} if fed.role != "variable" else set())
    state = [node for node in above if node.role == "variable" or node.kind == "layer"]
    if sources is None:
        return bool(state)
    listed = closure(node for node in sources if node.role == "variable")
    pairs = ((each, source) for each in state for source in listed if source.kind != "phi")
    return not above.isdisjoint(sources) or any(
        each.kind in ("variables", "phi") or may_be_among(each, source) for each, source in pairs
    )


@about(Kind.FEATURE)
def require_dense_gradients(facts: Facts, requests: list[Request]) -> None:
    """TF2's loops and branches make a lookup's gradient dense: slow, and optimizers then move every row."""
    marks = facts.marked("lookup in a loop")
    needed = {node for found in requests for node in found.needed} if marks else set()
    differentiated = closure([node for node in needed if trains(node) or node.kind == "gradient"])
    for mark in marks:
        if isinstance(lookup := mark.values[0], Node) and lookup in differentiated:
            reason = "TF2 would make the gradient of this lookup dense, as it is inside a loop or a branch of the graph"
            raise Refusal(lookup.site, reason, "Look the rows up first, and pass them in.")


def _unknown_fetch(run: Run, value: Value) -> Refusal:
    if isinstance(value, Const) and isinstance(value.value, str):
        return Refusal(run.site, "this run fetches a tensor by name", "Keep the tensor in a variable and fetch that.")
    return Refusal(run.site, "the analysis cannot tell what this run fetches")


def _feeds(run: Run) -> tuple[list[Node], set[Node]]:
    versions: list[dict[Node, bool]] = []
    for option in options(run.feeds):
        versions.append({})
        if same(option, NONE):
            continue
        write = option.contents.at(run.time) if isinstance(option, Mapping) else None
        if not write or not isinstance(write.value, Entries):
            raise Refusal(run.site, _UNKNOWN_FEED)
        for entry in write.value.by_key.values():
            if not isinstance(entry.key, Node):
                by_name = isinstance(entry.key, Const)
                reason = "this run feeds a tensor by name" if by_name else _UNKNOWN_FEED
                raise Refusal(run.site, reason)
            if entry.key.kind == "variables" or entry.key.role not in ("tensor", "variable"):
                raise Refusal(run.site, _CHOSEN_FEED)
            versions[-1][entry.key] = entry.optional
    fed = list({node: None for version in versions for node in version})
    return fed, {node for node in fed if any(version.get(node, True) for version in versions)}


def closure(nodes: Iterable[Node], cut: set[Node] | frozenset[Node] = frozenset()) -> set[Node]:
    """The nodes that computing these takes. A variable is read, not computed."""
    found, pending = set(nodes), list(nodes)
    while pending:
        node = pending.pop()
        if node in cut or (node.role == "variable" and node.kind != "phi"):
            continue
        for source in (*node.inputs, *node.after, *filter(None, [node.twin])):
            if source not in found:
                found.add(source)
                pending.append(source)
    return found


def alternatives(node: Node) -> set[Node]:
    """The nodes that a choice may be."""
    found, pending = {node}, [node]
    for each in pending:
        pending += [new for new in each.inputs if new not in found] if each.kind == "phi" else []
        found.update(pending)
    return {each.twin or each for each in found if each.kind != "phi"}


def trains(node: Node) -> bool:
    return node.name in ("minimize", "apply_gradients")


def learns(node: Node) -> bool:
    """Whether the node is computed from any variable."""
    return any(source.role == "variable" or source.kind == "layer" for source in closure([node]))


def is_effect(node: Node) -> bool:
    """Whether executing the code that makes the node changes anything."""
    return node.kind == "effect" or (node.kind != "phi" and any(source.role == "update" for source in node.inputs))
