"""Graph code that no script reaches and that could not be migrated must not seem to work."""

import ast

from codemods.analysis.unreached import dead_arms, graph_fields
from codemods.core.program import Program, Site
from codemods.emit.code import Literal, code
from codemods.lower.functions.output import Output
from codemods.plan.roles import Roles
from codemods.plan.two_modes import eager_only
from codemods.resolve.bindings import bindings

_RAISE = code("raise NotImplementedError({})", Literal("This branch was not migrated to TensorFlow 2."))
_ADVICE = "To rely on it, restore the original, add a script that uses it, and migrate again."


def flag_leftovers(program: Program, roles: Roles, out: Output) -> None:
    for arm in dead_arms(roles.facts):
        formulas = [roles.formula_at(execution.start) for execution in arm.executions]
        if all(found and found.frame is not own.frame for found, own in zip(formulas, arm.executions, strict=True)):
            out.note(arm.site, "no script takes this branch, so it is rewritten but was not checked", _ADVICE)
            continue
        raises = ", and now raises" * isinstance(arm.site.node, ast.stmt)
        out.note(arm.site, f"no script takes this branch, which could not be migrated{raises}", _ADVICE)
        if raises and arm.site.is_also_in_a_graph:
            raise eager_only(arm.site)
        if raises:
            out.editor(arm.site).insert_before(arm.site.node, _RAISE, first=True)
    traced = {name for name, values in graph_fields(roles.facts).items() if not roles.stepwise.isdisjoint(values)}
    for module in program.modules:
        found, noted = bindings(module), set()
        for node in found.attributes:
            if node.attr in traced and isinstance(node.ctx, ast.Load):
                function = found.body_of(node)
                if isinstance(function, ast.FunctionDef) and function.body[0] not in roles.facts.executions:
                    if function not in noted:
                        text = f"no script calls `{function.name}`, and only a step now has its `.{node.attr}`"
                        out.note(Site(module, node), text, _ADVICE)
                    noted.add(function)
