"""A helper that read a tensor from an outer scope gets it as an argument instead."""

import ast
from dataclasses import dataclass, field

from codemods.analysis.code_objects import Class, Frame, Function, Partial
from codemods.analysis.trace import Entered, Execution
from codemods.analysis.values import options
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan.flow import Flow
from codemods.plan.formulas import Formula, Input
from codemods.plan.hints import learn
from codemods.plan.remedies import open_or_refuse
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import inside


@dataclass
class Passing:
    extended: dict[Site, list[str]] = field(default_factory=dict)
    """Functions that get these parameters, and calls that pass them."""
    partial: dict[Site, list[str]] = field(default_factory=dict)
    """Functions that are handed on, and must take these arguments with them."""


def pass_outer_tensors(flow: Flow) -> Passing:
    passing = Passing()
    given: dict[ast.AST, list[str]] = {}
    homes: dict[ast.AST, Frame] = {}
    for formula in flow.formulas.values():
        for read in formula.inputs:
            for frame in _frames_between(flow, formula, read) if read.through == "name" else ():
                homes[frame.code] = frame
                if read.slot not in given.setdefault(frame.code, []):
                    given[frame.code].append(read.slot)
    learn(flow.roles.hints.passed, *((code, name) for code, names in given.items() for name in names))
    for code, names in given.items():
        passing.extended[Site(homes[code].module, code)] = names
    calls = [e for e in flow.roles.facts.events if isinstance(e, Entered) and e.callee.code in given]
    for entered in calls:
        _extend_call(flow, entered, given[entered.callee.code], passing)
    for code, frame in homes.items():
        known = {e.callee.call.node for e in calls if e.callee.call and e.callee.code is code}
        _require_all_calls_known(flow, frame, known)
    return passing


def _frames_between(flow: Flow, formula: Formula, read: Input) -> list[Frame]:
    """The calls from the statement down to the read, less those that see the name through an enclosing one."""
    events = flow.roles.facts.events[formula.execution.start : read.load.time]
    entered = (event.callee for event in events if isinstance(event, Entered))
    active = [frame for frame in entered if frame.function and frame.ended >= read.load.time]
    frames = []
    for frame in active:
        if frame.code in inside(formula.statement) or any(outer in frames for outer in frame.chain()):
            continue
        if read.slot in frame.scope.bound or frame.scope.outer.get(read.slot):
            reason = f"`{read.slot}` cannot be passed through this function"
            open_or_refuse(flow.roles, formula.execution, Site(frame.module, frame.code), reason)
        frames.append(frame)
    return frames


def _extend_call(flow: Flow, entered: Entered, names: list[str], passing: Passing) -> None:
    frame, caller = entered.callee, entered.execution
    site = frame.call
    assert site
    formula = flow.roles.formula_at(entered.time)
    slots = {read.slot for read in flow.formulas[formula].inputs} if formula else set()
    if not slots.issuperset(names) or not isinstance(site.node, ast.Call):
        raise Refusal(site, f"this calls a function that elsewhere reads the tensor `{names[0]}` from an outer scope")
    if calls_directly(caller, site.node.func, frame):
        if passing.extended.setdefault(site, names) != names:
            raise Refusal(site, "the functions that this may call read different tensors from outer scopes")
        return
    handed = [node for node in inside(site.node) if isinstance(node, ast.expr) and calls_directly(caller, node, frame)]
    if not handed:
        raise Refusal(site, f"a function that reads the tensor `{names[0]}` from an outer scope is called indirectly")
    passing.partial[Site(site.module, handed[0])] = names


def calls_directly(caller: Execution, node: ast.expr, frame: Frame) -> bool:
    """Whether calling this expression gives its arguments to the frame's function."""
    for _, _, value in caller.evaluated.get(node, ()):
        for option in options(value):
            function = option.function if isinstance(option, Partial) else option
            if isinstance(function, Function) and function.code is frame.code:
                return True
            if isinstance(function, Class) and frame.function and frame.function.owner in function.order:
                return True
    return False


def _require_all_calls_known(flow: Flow, frame: Frame, known: set[ast.AST]) -> None:
    name = getattr(frame.code, "name", None)
    for node in inside(frame.module.tree):
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            outer = bindings(frame.module).parents[node]
            if isinstance(outer, ast.Call) and outer.func is node and outer not in known:
                if not any(outer in e.evaluated for found in flow.roles.facts.executions.values() for e in found):
                    reason = f"`{name}` needs another argument, and no entry point reaches this call"
                    raise Refusal(Site(frame.module, node), reason)
