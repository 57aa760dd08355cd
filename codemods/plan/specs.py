"""A name that held a placeholder holds its spec, and says so."""

import ast

from codemods.analysis.trace import Load, Write
from codemods.analysis.values import Cell
from codemods.core.program import Site
from codemods.plan.roles import Roles
from codemods.resolve.syntax import unused
from codemods.resolve.usages import identifiers


def spec_names(roles: Roles) -> dict[Site, str]:
    """`x` becomes `x_spec`, where every read of the name is known to mean the placeholder, or known not to."""
    calls = {mark.site.node for mark in roles.facts.marked("placeholder")}
    keys = {mark.site.node for mark in roles.facts.marked("key")}
    found: dict[ast.AST, Load | Write] = {}
    kept = roles.unreached_reads()
    for event in roles.facts.events:
        if isinstance(event, Write) and isinstance(event.target, ast.Name) and _binds(event, calls):
            found[event.target] = event
            kept += [event.cell] if event.cell.holder is not event.frame else []
        elif isinstance(event, Write) and isinstance(event.target, ast.alias):
            kept += [source.cell for source in event.merged]
    meanings: dict[ast.AST | None, set[bool]] = {}
    loads = [event for event in roles.facts.events if isinstance(event, Load) and event.node not in keys]
    is_spec: dict[Write, set[bool]] = {}
    for write in (event for event in roles.facts.events if isinstance(event, Write)):
        is_merge = write.merged and write.target is None
        is_spec[write] = set().union(*map(is_spec.__getitem__, write.merged)) if is_merge else {write.target in found}
    for load in loads:
        meanings.setdefault(load.node, set()).update(is_spec[load.write])
    for load in loads:
        if load.node is None or True not in meanings[load.node]:
            continue
        if False in meanings[load.node] or not isinstance(load.node, ast.Name):
            kept.append(load.cell)
        if not roles.formula_at(load.time):
            found[load.node] = load
    unchanged = set(map(_variable, kept))
    return {
        Site(use.frame.module, node): unused(f"{use.cell.name}_spec", identifiers(use.frame.module))
        for node, use in found.items()
        if _variable(use.cell) not in unchanged
    }


def _binds(write: Write, calls: set[ast.AST]) -> bool:
    statement = write.execution.statement
    return isinstance(statement, ast.Assign) and statement.value in calls and statement.targets == [write.target]


def _variable(cell: Cell) -> tuple[str, object]:
    """The same for every activation of the function that has this name."""
    return cell.name, getattr(cell.holder, "code", None)
