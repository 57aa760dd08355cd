"""TF2's variables are not hashable. A set of them had no order, so a list without repeats can stand for it."""

import ast
from collections.abc import Iterator

from codemods.analysis.trace import Facts
from codemods.core.program import Site
from codemods.emit.code import Expression, code
from codemods.normalize.feeds import Respelling
from codemods.resolve.references import references
from codemods.resolve.syntax import unused
from codemods.resolve.usages import identifiers, parent


def as_lists(facts: Facts) -> Iterator[Respelling]:
    sets = {mark.site.node: mark.site for mark in facts.marked("set")}
    differences = {mark.site.node: mark.site for mark in facts.marked("set difference")}

    def listed(site: Site, node: ast.expr) -> Expression:
        if node not in sets or not isinstance(node, ast.Call):
            return node
        if getattr(node.args[0], "func", None) in references(site.module):  # a collection has no repeats
            return node.args[0]
        return code("list({{id({1}): {1} for {1} in {0}}}.values())", node.args[0], _item(site))

    for node, site in sets.items():
        if isinstance(node, ast.Call) and parent(site) not in differences:
            yield site, code("{}", listed(site, node))
    for node, site in differences.items():
        assert isinstance(node, ast.BinOp)
        others = node.right.args[0] if node.right in sets and isinstance(node.right, ast.Call) else node.right
        yield site, code("[{1} for {1} in {0} if {1} not in {2}]", listed(site, node.left), _item(site), others)


def _item(site: Site) -> str:
    return unused("each", identifiers(site.module))
