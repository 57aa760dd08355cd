"""Turn a run's fetches and feeds into the result and the parameters of a function."""

import ast
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace

from codemods.analysis.code_objects import reachable
from codemods.analysis.containers import Container, Entries, Sequence
from codemods.analysis.graph import Node
from codemods.analysis.trace import Facts, Load, Run, Write
from codemods.analysis.values import Value, options
from codemods.core.notes import Kind, Refusal, about, for_each
from codemods.core.program import Site
from codemods.plan.flow import Display, Fed, Flow, Output, Outside, Source, Unfed, elements, leaves
from codemods.plan.formulas import Formula
from codemods.plan.hints import Split
from codemods.plan.remedies import pull
from codemods.plan.requests import Request, is_effect
from codemods.plan.splitting import hoist
from codemods.resolve.syntax import identifier, inside
from codemods.resolve.usages import parent

NOTHING = Outside(Value())
"""What a run gives for an op."""


@dataclass(eq=False)
class TracedRun:
    """A run that needs a function."""

    request: Request
    result: Source = NOTHING
    roots: list[Formula] = field(default_factory=list)
    calls: list[Source] = field(default_factory=list)
    """Metric updates, which happen when they are called."""
    kept: list[int] | None = None
    """Where the result is unpacked: the positions that the function still gives."""
    formulas: list[Formula] = field(default_factory=list)
    parameters: list[Node] = field(default_factory=list)
    key: Hashable = None

    @property
    def run(self) -> Run:
        return self.request.run

    @property
    def outputs(self) -> list[Source]:
        """Everything that the function needs at its end."""
        return [*leaves(self.result)]

    @property
    def is_used(self) -> bool:
        return not isinstance(parent(self.run.site), ast.Expr)

    @property
    def fed(self) -> set[Node]:
        return set(self.request.fed)


def traced_runs(flow: Flow, requests: list[Request]) -> list[TracedRun]:
    found = for_each(requests, lambda request: _traced_run(flow, request))
    # Every call from one line passes the same arguments, so a feed that any of them uses is a parameter of all.
    passed: set[ast.AST | None] = set()
    for made in found:
        literal = made.request.literal_feed
        passed |= {key for key in literal.keys if key_node(made.request, key) in made.parameters} if literal else set()
    displays = [made.result for made in found if isinstance(made.result, Display)]
    lists = {_shapes(d.parts): d for d in displays if d.container and d.container.kind == "list"}
    for made in found:
        is_unpacked = len(made.kept or ()) > 1
        if is_unpacked and isinstance(made.result, Display) and (same := lists.get(_shapes(made.result.parts))):
            made.result = replace(same, parts=made.result.parts)  # a list unpacks as well, and the step is shared
        if literal := made.request.literal_feed:
            made.parameters = [key_node(made.request, key) for key in literal.keys if key in passed]
        made.parameters.sort(key=lambda node: (node in made.request.optional, node.born))
        statements = frozenset(formula.statement for formula in made.formulas)
        parameters = tuple(node.site.node for node in made.parameters)
        made.key = _shape(made.result), statements, parameters
    return found


def _traced_run(flow: Flow, request: Request) -> TracedRun:
    made, run = TracedRun(request), request.run
    outer = parent(run.site)
    targets = unpacked_into(outer, run)
    if targets is None:
        made.result = _source(flow, made, run.fetches, run.fetch_node, made.is_used)
    else:
        assert isinstance(run.fetches, Sequence)
        values = list((elements(run.fetches, run.time) or {}).values())
        nodes = _element_nodes(run.fetch_node, len(values))
        used = [is_read(run, target) for target in targets]
        parts = [_source(flow, made, *found) for found in zip(values, nodes, used, strict=True)]
        made.kept = [index for index, part in enumerate(parts) if used[index] or part is not NOTHING]
        kept = tuple(parts[index] for index in made.kept)
        made.result = Display(None, (), kept) if len(kept) > 1 else kept[0] if kept else NOTHING
    for event in flow.roles.facts.events[run.started : run.time]:
        if isinstance(event, Load) and isinstance(event.cell.holder, Container):
            formula = flow.roles.formula_at(event.write.time)
            is_whole = not event.write.first and event.key is None
            if formula and is_whole and event.cell.holder in reachable(run.fetches, run.time):
                made.roots.append(flow.formulas[formula])
    made.roots += [leaf.formula for leaf in leaves(made.result) if isinstance(leaf, Output)]
    made.formulas = flow.slice(made.roots, made.fed)
    flow.require_exact(made.formulas, request.needed, made.fed, run.site)
    made.parameters = _parameters(flow, made)
    return made


def unpacked_into(outer: ast.AST, run: Run) -> list[ast.expr] | None:
    if isinstance(outer, ast.Assign) and len(outer.targets) == 1 and isinstance(run.fetches, Sequence):
        target, values = outer.targets[0], elements(run.fetches, run.time)
        if isinstance(target, ast.Tuple | ast.List) and values and len(values) == len(target.elts):
            return None if any(isinstance(inner, ast.Starred) for inner in target.elts) else target.elts
    return None


def _element_nodes(node: ast.expr | None, count: int) -> list[ast.expr | None]:
    parts = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", [])
    return list(parts) if len(parts) == count else [None] * count


def is_read(run: Run, target: ast.expr) -> bool:
    if not isinstance(target, ast.Name):
        return True
    scope = run.frame.code if run.frame.closure else run.site.module.tree
    names = (node.id for node in inside(scope) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    return target.id in names or any(isinstance(node, ast.Global | ast.Nonlocal) for node in inside(scope))


@about(Kind.CHOICE)
def _source(flow: Flow, made: TracedRun, value: Value, node: ast.expr | None, used: bool) -> Source:
    roles, run = flow.roles, made.run
    nodes = [inner for inner in reachable(value, run.time) if isinstance(inner, Node)]
    if any(inner.role not in ("tensor", "variable", "update") for inner in nodes):
        raise Refusal(run.site, "this run mixes an initializer with other fetches")
    plain = not any(inner.is_op or inner.role == "update" for inner in nodes)
    silent = all(not roles.is_deferred(inner) and (inner.is_op or (not used and _acts(inner))) for inner in nodes)
    if nodes and silent and (not used or not isinstance(value, Container)) and _is_certain(flow, value):
        for inner in nodes:
            if formula := roles.formula_at(inner.born):
                made.roots.append(flow.formulas[formula])
            elif isinstance(field := flow.source(inner, run.time, made.fed), Output):
                made.roots.append(field.formula)
            elif inner in roles.stepwise:
                raise Refusal(run.site, "which op this runs depends on a branch that also makes placeholders or runs")
        return NOTHING
    if isinstance(value, Container) and (not plain or not roles.made_by_step(value)):
        if (contents := elements(value, run.time)) is not None:
            parts = zip(contents.values(), _element_nodes(node, len(contents)), strict=True)
            found = tuple(_source(flow, made, inner, at, used) for inner, at in parts)
            return Display(value, tuple(contents), found)
    found_source = flow.source(value, run.time, made.fed)
    loads = [e for e in roles.facts.events[run.started : run.time] if isinstance(e, Load) and node and e.node is node]
    if found_source and loads:
        found_source = flow.as_bound(found_source, loads[0])
    if found_source and (plain or (isinstance(value, Node) and not value.is_op)):
        if isinstance(found_source, Unfed):
            raise Refusal(run.site, "this run fetches a placeholder that it does not feed")
        if not plain:
            made.calls.append(found_source)
        return found_source
    if isinstance(value, Container) and plain:
        pull(roles, value.born)
    if plain and node is not None and not isinstance(node, ast.Name):
        raise Split([hoist(run.execution, node, "fetches" if isinstance(value, Container) else "")])
    for load in loads if plain else ():
        pull(roles, load.write.time)
    raise Refusal(run.site, "what this run fetches is decided while the program runs")


def _acts(node: Node) -> bool:
    return is_effect(node) or (node.kind == "phi" and any(map(_acts, node.inputs)))


def _is_certain(flow: Flow, value: Value) -> bool:
    """Whether all the ops that a value may hold are run, as they are when step code chose them."""
    if isinstance(value, Container):
        return flow.roles.made_by_step(value) or elements(value, len(flow.roles.place)) is not None
    return (
        len(options(value)) == 1 or id(value) in flow.providers or sum(isinstance(o, Node) for o in options(value)) == 1
    )


def _parameters(flow: Flow, made: TracedRun) -> list[Node]:
    request = made.request
    inputs = (flow.resolve(formula, given, made.fed) for formula in made.formulas for given in formula.inputs)
    sources = [made.result, *inputs]
    used = {leaf.node for source in sources for leaf in leaves(source) if isinstance(leaf, Fed)}
    if literal := request.literal_feed:
        for key, value in zip(literal.keys, literal.values, strict=True):
            if any(isinstance(inner, ast.Call) for inner in inside(value)):
                used.add(key_node(request, key))
    else:
        return list(request.fed)
    return list(used)


def key_node(request: Request, key: ast.AST | None) -> Node:
    run = request.run
    assert key
    value = next(value for _, end, value in run.execution.evaluated[key] if run.started <= end <= run.time)
    node = next(option for option in options(value) if isinstance(option, Node))
    return node.twin or node


def _shapes(sources: Iterable[Source]) -> Hashable:
    return tuple(map(_shape, sources))


def _shape(source: Source) -> Hashable:
    match source:
        case Display(container, keys, parts):
            return container and container.kind, keys, _shapes(parts)
        case Output(formula, cell, suffix):
            return formula.statement, cell.name, suffix
        case Fed(node) | Outside(Node() as node):
            return node.site.node, node.execution.statement
    return None


def keyword_names(facts: Facts, fed: set[Node], unnamed: Collection[Node] = ()) -> dict[Node, str]:
    """What each fed tensor is called as a parameter, and so as a key of a feed dictionary."""
    spelled: dict[Node, str] = {}
    for mark in facts.marked("key"):
        node = mark.values[0]
        assert isinstance(node, Node)
        if (node in fed or node.kind == "placeholder") and (node.twin or node) not in unnamed:
            spelled.setdefault(node.twin or node, ast.unparse(mark.site.node))
    names = {node: identifier(text) for node, text in spelled.items()}
    tables = [e for e in facts.events if isinstance(e, Write) and isinstance(e.value, Entries)]
    for attempt in range(3):
        for write in tables:
            assert isinstance(write.value, Entries)
            keys = [key for key in write.value.by_key if isinstance(key, Node) and key in names]
            counts = Counter(names[key] for key in keys)
            for key in (key for key in keys if counts[names[key]] > 1):
                if attempt:
                    site = Site(write.frame.module, write.execution.statement)
                    raise Refusal(site, "a feed is filled in a loop over tensors", "Write it as a {...} display.")
                names[key] = "_".join(filter(None, map(identifier, spelled[key].removeprefix("self.").split("."))))
    return names
