"""Carry a plan out."""

import ast

from codemods.analysis.trace import Facts
from codemods.core.notes import Kind, Note, about
from codemods.core.program import Module, Program
from codemods.emit.code import Keyword
from codemods.emit.names import Names
from codemods.lower.functions import run_calls
from codemods.lower.functions.definitions import write_functions
from codemods.lower.functions.idioms import rewrite_idioms
from codemods.lower.functions.initializers import replace_initializers, track_variables
from codemods.lower.functions.leftovers import flag_leftovers
from codemods.lower.functions.output import Output
from codemods.lower.functions.placeholders import replace_placeholders
from codemods.lower.functions.plumbing import Plumbing
from codemods.lower.functions.seeds import keep_seeds
from codemods.lower.saved_graphs.exporting import rewrite_exports
from codemods.plan.planner import Plan
from codemods.plan.roles import Roles, scope_kinds
from codemods.plan.subgraphs import Subgraphs


@about(Kind.STATE)
def lower(program: Program, plan: Plan, names: dict[Module, Names]) -> list[Note]:
    roles, out = plan.roles, Output(names)
    replace_placeholders(roles, plan.specs, out)
    run_calls.replace_runs(plan, out)
    for site in plan.dropped:
        out.remove(site)
    lower_the_rest(program, roles, out)
    _pass_outer_tensors(plan, out)
    _finish_subgraphs(plan, out)
    _unwrap_empty_blocks(plan.subgraphs, out)
    write_functions(plan.subgraphs.all, plan.steps, out)
    out.finish()
    return plan.notes + out.notes


def lower_the_rest(program: Program, roles: Roles, out: Output) -> None:
    """All but the graph code and its runs: initializers, seeds, variables, idioms and sessions."""
    restarts = replace_initializers(roles, out)
    keep_seeds(roles, out)
    track_variables(program, roles, out, restarts=restarts)
    rewrite_idioms(roles, out)
    keeps_graphs = _keeps_graphs(roles.facts, restarts)
    rewrite_exports(program, roles, out, keeps_graphs=keeps_graphs)
    Plumbing(roles.facts, out, keeps_graphs=keeps_graphs).remove()
    flag_leftovers(program, roles, out)


def _pass_outer_tensors(plan: Plan, out: Output) -> None:
    for site, names in plan.passing.extended.items():
        out.editor(site).items(site.node).added += names
    for site, names in plan.passing.partial.items():
        given = [Keyword(name, name) for name in names]
        out.wrap(site, "{}({})", out.names(site).member("functools", "partial"), [site.node, *given])


def _finish_subgraphs(plan: Plan, out: Output) -> None:
    for subgraph in plan.subgraphs.all:
        for formula in subgraph.formulas:
            for site in formula.once:
                out.wrap(site, "{}(lambda: {})", out.names(site).runtime("once"), site.node)
        for instance in subgraph.instances if subgraph.signature else ():
            for outer in instance.last.ancestors():
                if outer.frame is not instance.frame and "device" in scope_kinds(outer):
                    text = "this device now holds the variables made under it; the ops run where TensorFlow puts them"
                    out.note(outer.site, text)
                    break


def _keeps_graphs(facts: Facts, restarts: bool) -> bool:
    if not facts.marked("graph") or not (restarts or facts.marked("named", "listed")):
        return False
    return sum(bool(graph.state) for graph in facts.graphs) > len(facts.roots) or any(
        mark.frame.function and mark.frame.function.owner for mark in facts.marked("graph")
    )


def _unwrap_empty_blocks(subgraphs: Subgraphs, out: Output) -> None:
    """A scope whose statements have all moved has nothing left to name."""
    leaving = {
        each for subgraph in subgraphs.all if not subgraph.built or not subgraph.scoped for each in subgraph.statements
    }
    for execution in reversed(subgraphs.roles.visited):
        block, editor = execution.statement, out.editor(execution.site)
        if isinstance(block, ast.With) and block in subgraphs.roles.open:
            is_empty = all(inner in leaving or editor.is_removed(inner) for inner in block.body)
            plain = set(scope_kinds(execution)) <= {"name", "variable", "device", "arg"}
            if is_empty and plain and not any(item.optional_vars for item in block.items):
                if not subgraphs.takes_name(execution):
                    editor.unwrap(block)
                    leaving.add(block)
