"""Inputs in the middle of a pass: the placeholders that it makes itself, and the computed tensors that are fed."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Write
from codemods.core.program import Site
from codemods.plan.models.grouping import Passes
from codemods.plan.models.passes import Build, origins
from codemods.plan.requests import alternatives
from codemods.resolve.syntax import argument, identifier, literal, root_of, unused
from codemods.resolve.usages import parent


@dataclass(frozen=True)
class Tap:
    site: Site
    """An expression, or else the statement after which `target` holds the tensor."""
    target: str = ""


class Taps:
    def __init__(self, passes: Passes) -> None:
        roles = passes.roles
        self._found: list[tuple[Build, Node, Tap]] = []
        self.repeated: set[Site] = set()
        """Placeholders that need no name: one pass makes several, or the name that is fed may hold another tensor."""
        for build in passes.builds:
            specs = [node for node in build.nodes if roles.is_spec(node)]
            self._found += [(build, node.twin or node, tap) for node, tap in self._of_specs(build, specs)]
            fed = (node for node in build.nodes if node in roles.fed and node not in specs)
            computed = [(build, node, tap) for node in fed if (tap := _of_a_tensor(build, node))]
            self._found += computed
            covered = {each for _, node, _ in computed if node.kind == "phi" for each in alternatives(node)}
            own = {node.site for node in roles.fed} | {node.site for node in specs if node.kind != "placeholder"}
            self.repeated |= {node.site for node in covered.intersection(specs)} - own
        self._found = [each for each in self._found if each[2].site not in self.repeated]
        outer = (node for node in roles.fed if roles.is_spec(node) and not passes.at(node.born))
        self.unnamed = roles.fed.difference(outer, (node for _, node, _ in self._found))
        """What is fed, and has no name that is known in advance."""
        self.unnamed -= {node for node in self.unnamed if node.role == "variable"}

    def named(self, keywords: dict[Node, str]) -> dict[Tap, str]:
        found, names = self._found, dict[Tap, str]()
        for _, node, tap in found:
            if tap not in names:
                alike = {other for _, each, other in found if each is node}
                codes = {build.code for build, _, other in found if other in alike}
                taken = {names.get(other, "") for build, _, other in found if build.code in codes}
                taken |= {name for code in codes for name in (*code.slots.values(), code.receiver)}
                fed = (keywords[each] for _, each, other in found if other in alike and each in keywords)
                names |= dict.fromkeys(alike - names.keys(), unused(next(fed, _label(tap)), taken))
        for build, node, tap in found:
            build.taps[node] = names[tap]
        return names | {Tap(site): "" for site in self.repeated}

    def _of_specs(self, build: Build, specs: list[Node]) -> Iterator[tuple[Node, Tap]]:
        seen: dict[Site, list[Node]] = {}
        for node in specs:
            site, outer = node.site, parent(node.site)
            lists = [value for _, _, value in node.execution.evaluated.get(outer, ()) if isinstance(value, Node)]
            if isinstance(outer, ast.ListComp) and lists:  # a list of unknown length is one input
                if node not in lists:
                    continue
                site = Site(site.module, outer)
            if any(may_both_run(other.branches, node.branches) for other in seen.setdefault(site, [])):
                self.repeated.add(site)
            seen[site].append(node)
            yield node, Tap(site)


def _of_a_tensor(build: Build, node: Node) -> Tap | None:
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
    return None


def _target(write: Write) -> str:
    spelled = (each.target for each in origins(write) if each.frame is write.execution.frame and root_of(each.target))
    return next((ast.unparse(target) for target in spelled if target and write.cell.name != "[]"), "")


def _label(tap: Tap) -> str:
    outer, given = parent(tap.site), literal(argument(tap.site.node, 2, "name"))
    named = ast.unparse(outer.targets[0]) if isinstance(outer, ast.Assign) else given
    return identifier(tap.target or (named if isinstance(named, str) else "inputs"))
