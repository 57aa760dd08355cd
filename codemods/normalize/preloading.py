"""A variable whose initializer is fed a large array starts as zeros, and is given that array straight after."""

import ast
from collections.abc import Iterator

from codemods.analysis.graph import Node
from codemods.analysis.trace import Facts, Run
from codemods.core.program import Site
from codemods.emit.code import Block, Code, code
from codemods.normalize.feeds import Respelling
from codemods.plan import paths
from codemods.plan.requests import closure
from codemods.resolve.references import tf_name
from codemods.resolve.syntax import argument, root_of
from codemods.resolve.usages import parent


def loaded_afterwards(facts: Facts) -> list[Respelling]:
    """Nothing, unless it can be done for every such variable and for every run that initializes one."""
    variables = [node for node in facts.nodes if node.kind == "variable"]
    fed = {each: value for each in variables if (value := _placeholder_of(each))}
    sources = closure(source for each in variables for source in each.inputs)
    if not fed or not sources.isdisjoint(fed) or any(node.name == "ExponentialMovingAverage" for node in facts.nodes):
        return []
    found: list[Respelling] = [
        (Site(each.site.module, value), code("{0}.zeros({1}.shape, {1}.dtype)", tf_name(each.site), value))
        for each, value in fed.items()
    ]
    for run in facts.runs:
        inits = closure([run.fetches]) if isinstance(run.fetches, Node) else set()
        if covered := [each for each in fed if any(init.role == "init" and each in init.members for init in inits)]:
            loads = [*_loads(run, covered)]
            if len(loads) != len(covered) or len(loads) != len(getattr(run.feed_node, "keys", ())):
                return []
            first = code("{}({})", getattr(run.site.node, "func"), run.fetch_node)  # noqa: B009
            found.append((run.execution.site, code("{}", Block([first, *loads]))))
    return found


def _placeholder_of(variable: Node) -> ast.expr | None:
    value = argument(variable.site.node, *((0, "initial_value") if variable.name == "Variable" else (3, "initializer")))
    given = [each for _, _, each in variable.execution.evaluated.get(value, ())] if value and root_of(value) else []
    return value if given == variable.inputs and [each.kind for each in variable.inputs] == ["placeholder"] else None


def _loads(run: Run, variables: list[Node]) -> Iterator[Code]:
    match parent(run.site), run.feed_node:
        case ast.Expr(ast.Call(ast.Attribute(session, "run"))), ast.Dict(keys, values) if session is not run.fetch_node:
            for key, value in zip(keys, values, strict=True):
                given = [each for _, _, each in run.execution.evaluated.get(key, ())] if key else []
                for variable in (each for each in variables if each.inputs == given and root_of(session)):
                    if path := paths.find(run.frame, run.time, variable, ["self"]):
                        yield code("{}.load({}, {})", path.text, value, session)
