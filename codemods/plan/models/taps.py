"""Inputs in the middle of a pass: the placeholders that it makes itself, and the computed tensors that are fed."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Write
from codemods.core.notes import Kind, Refusal
from codemods.core.program import Site
from codemods.plan.hints import learn
from codemods.plan.models.grouping import Passes
from codemods.plan.models.passes import Build, origins
from codemods.resolve.syntax import argument, identifier, literal, root_of, unused
from codemods.resolve.usages import parent


@dataclass(frozen=True)
class Tap:
    site: Site
    """An expression, or else the statement after which `target` holds the tensor."""
    target: str = ""


def name_taps(passes: Passes, keywords: dict[Node, str]) -> dict[Tap, str]:
    found: list[tuple[Build, Node, Tap]] = []
    for build in passes.builds:
        specs = [node for node in build.nodes if passes.roles.is_spec(node)]
        found += [(build, node.twin or node, tap) for node, tap in _of_specs(passes, build, specs)]
        for node in (node for node in build.nodes if node in passes.roles.fed and node not in specs):
            found.append((build, node, _of_a_tensor(build, node)))
    names: dict[Tap, str] = {}
    for _, node, tap in found:
        if tap not in names:
            alike = {other for _, each, other in found if each is node}
            codes = {build.code for build, _, other in found if other in alike}
            taken = {names.get(other, "") for build, _, other in found if build.code in codes}
            taken |= {name for code in codes for name in code.slots.values()} | {code.receiver for code in codes}
            fed = (keywords[each] for _, each, other in found if other in alike and each in keywords)
            names |= {other: unused(name, taken) for name in [next(fed, _label(tap))] for other in alike - names.keys()}
    for build, node, tap in found:
        build.taps[node] = names[tap]
    return names


def _of_specs(passes: Passes, build: Build, specs: list[Node]) -> Iterator[tuple[Node, Tap]]:
    seen: dict[Site, list[Node]] = {}
    for node in specs:
        site, outer = node.site, parent(node.site)
        lists = [value for _, _, value in node.execution.evaluated.get(outer, ()) if isinstance(value, Node)]
        if isinstance(outer, ast.ListComp) and lists:  # a list of unknown length is one input
            if node not in lists:
                continue
            site = Site(site.module, outer)
        if any(may_both_run(other.branches, node.branches) for other in seen.setdefault(site, [])):
            learn(passes.roles.hints.opened, *passes.roles.can_open(passes.roles.place[node.born]))
            advice = "Make them in a list of their own, before the ops."
            raise Refusal(site, "this line makes several placeholders amid the ops of one model", advice)
        seen[site].append(node)
        yield node, Tap(site)


def _of_a_tensor(build: Build, node: Node) -> Tap:
    """The tensor is found where it gets a name, on a line that the pass goes through once."""
    if node.name == "with_default" and sum(other.site == node.site for other in build.nodes) == 1:
        return Tap(node.site)
    lines = Counter(each.statement for each in {event.execution for event in build.events})
    for write in (write for write in build.writes if write.value is node and lines[write.execution.statement] == 1):
        statement, module = write.execution.statement, write.frame.module
        if isinstance(statement, ast.Assign) and statement.targets == [write.target]:
            return Tap(Site(module, statement.value))
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.If | ast.For) and (target := _target(write)):
            if write.cell.at(write.execution.end) is write:
                return Tap(Site(module, statement), target)
    advice = "Give it a name, in code that runs once."
    raise Refusal(node.site, "a run feeds this tensor, which has no name of its own", advice, Kind.CHOICE)


def _target(write: Write) -> str:
    spelled = (each.target for each in origins(write) if each.frame is write.execution.frame and root_of(each.target))
    return next((ast.unparse(target) for target in spelled if target and write.cell.name != "[]"), "")


def _label(tap: Tap) -> str:
    outer, given = parent(tap.site), literal(argument(tap.site.node, 2, "name"))
    named = ast.unparse(outer.targets[0]) if isinstance(outer, ast.Assign) else given
    return identifier(tap.target or (named if isinstance(named, str) else "inputs"))
