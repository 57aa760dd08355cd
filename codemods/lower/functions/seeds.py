"""Seeded ops keep their TF1 relations: each has one stream, which starts with its seed and again in each Session."""

import ast

from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Facts, Mark
from codemods.analysis.values import Const, Value, same
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Module, Site
from codemods.lower.functions.output import Output
from codemods.plan.requests import Request
from codemods.plan.roles import Roles
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.usages import parent
from codemods.symbols import lookup

_SEEDS = ("seed", "dropout_prob_seed")
_SHUFFLES = ("shuffle", "list_files")
_DRAWING_LAYERS = ("dropout", "Dropout", "DropoutWrapper", "LayerNormBasicLSTMCell")
_POSITIONS = {"shuffle": 1, "DropoutWrapper": 7}
"""Where the seed stands in calls whose signature is not listed."""


@about(Kind.STATE)
def keep_seeds(roles: Roles, out: Output) -> None:
    modules = {node.site.module for node in roles.facts.nodes} | set(roles.facts.roots)
    modules |= {mark.site.module for mark in roles.facts.marked("pinned")}
    graph_seed = any("tf.set_random_seed" in references(module).values() for module in modules)
    _seed_once(roles.facts, out)
    passed_on = any(map(_passes_seed, modules))
    for node in roles.facts.nodes:
        if not isinstance(call := node.site.node, ast.Call):
            continue
        if node.role == "dataset":
            if node.name in _SHUFFLES and (graph_seed or _has_seed(node, call, passed_on)):
                out.wrap(node.site, "{}.apply({})", call, out.names(node.site).runtime("ops.shuffle_per_iterator"))
                out.note(node.site, "this shuffle repeats wherever it did in TF1, but may give another order")
        elif node.kind == "random" or node.name in _DRAWING_LAYERS:
            runs = [request for request in roles.requests if node in request.needed]
            if _has_seed(node, call, passed_on):
                _require_one_stream(node, runs)
                if node.kind == "random" and not roles.formula_at(node.born):
                    stream = out.names(node.site).runtime("ops.own_stream")
                    out.wrap(Site(node.site.module, call.func), "{}({})", stream, call.func)
            if graph_seed:
                _require_no_replay(node, runs)


def _seed_once(facts: Facts, out: Output) -> None:
    """Giving a graph the seed that it has did nothing. TF2 would start over, and repeat what has been drawn."""
    draws = [node.born for node in facts.nodes if node.kind in ("random", "layer") or node.name == "get_variable"]
    draws += [run.time for run in facts.runs if draws]
    latest, repeats = dict[Value, Mark](), dict[Site, set[bool]]()
    for mark in facts.marked("seed"):
        last, latest[mark.values[0]] = latest.get(mark.values[0], mark), mark
        is_again = same(last.values[1], mark.values[1]) and may_both_run(last.branches, mark.branches)
        repeats.setdefault(mark.site, set()).add(is_again and any(last.time < time < mark.time for time in draws))
    for site in (site for site, found in repeats.items() if True in found):
        if False in repeats[site] or not isinstance(parent(site), ast.Expr):
            raise Refusal(site, "this gives a graph the same seed again, and TF2 would repeat draws", "Set it once.")
        out.remove(Site(site.module, parent(site)))


def _passes_seed(module: Module) -> bool:
    """Whether a seed may reach an op through `functools.partial`, an `arg_scope` or a dictionary of keywords."""
    for node in bindings(module).parents:
        if isinstance(node, ast.Constant) and node.value in _SEEDS:
            return True
        if isinstance(node, ast.Call) and any(word.arg in _SEEDS for word in node.keywords):
            name = references(module).get(node.func)
            if name is None or name.endswith(".arg_scope"):
                return True
    return False


def _has_seed(node: Node, call: ast.Call, passed_on: bool) -> bool:
    name = references(node.site.module).get(call.func)
    symbol = lookup(name) if name else None
    listed = [at for at, parameter in enumerate(symbol.params if symbol else ()) if parameter in _SEEDS]
    position = listed[0] if listed else _POSITIONS.get(node.name, len(call.args))
    given = [*call.args[position : position + 1], *(word.value for word in call.keywords if word.arg in _SEEDS)]
    if given:
        values = [value for _, _, value in node.execution.evaluated.get(given[0], ())]
        return not values or not all(isinstance(value, Const) and value.value is None for value in values)
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return True
    is_direct = (symbol or node.name == "shuffle") and node.kind != "layer" and all(w.arg for w in call.keywords)
    return passed_on and not is_direct


def _require_one_stream(node: Node, runs: list[Request]) -> None:
    """Each `tf.function` has its own copy of an op, and so its own place in the stream."""
    advice = "Leave the op's seed out, and call tf.set_random_seed."
    if len({(request.run.site, request.run.session, *request.fetched) for request in runs}) > 1 or any(
        request.optional for request in runs
    ):
        raise Refusal(node.site, "several runs draw from this op's seed, and each step would repeat the draws", advice)
    loops = [outer for outer in node.execution.ancestors() if isinstance(outer.statement, ast.For | ast.While)]
    if any(loop.spans(request.run.time) for loop in loops for request in runs):
        raise Refusal(node.site, "this seeded op is built anew, and so starts over, on each turn of a loop", advice)


def _require_no_replay(node: Node, runs: list[Request]) -> None:
    sessions: dict[frozenset[Node], object] = {}
    for request in runs:
        session = request.run.session
        if session and sessions.setdefault(frozenset(request.fetched), session) is not session:
            raise Refusal(node.site, "under the graph's seed, a second session repeats this op's draws")
