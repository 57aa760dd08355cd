"""Analyse every entry, and then whatever TF1 code no entry reaches, since that must be rewritten too."""

import ast
import gc
import sys
from contextlib import suppress
from dataclasses import dataclass, field

from codemods.analysis import objects, unreached
from codemods.analysis.code_objects import Class, Function, Instance, Partial
from codemods.analysis.graph import Session
from codemods.analysis.interpreter import Interpreter
from codemods.analysis.machine import Assumptions, Call, Options
from codemods.analysis.state import Dead
from codemods.analysis.trace import Execution, Facts
from codemods.analysis.values import NONE, Host, Parameter, UsedAsSession, Value, same
from codemods.core.notes import Note, Refusal
from codemods.core.program import Program, Site
from codemods.resolve.bindings import DEFINITIONS, bindings, parameters
from codemods.resolve.usages import Usages

MAX_EFFORT = 1_000_000
"""Events, over every attempt at one program: about 40 s. The bolder attempts leave half to the one that reports."""
_BRANCHES = (ast.If, ast.For)
_RECURSION_LIMIT = 10_000
_MANY_BLOCKS = 1_200_000
_blocks_in_use = 0


@dataclass
class Effort:
    """What the analyses of one program, and of its simpler forms, have learnt and spent."""

    sessions: set[Parameter] = field(default_factory=set)
    events: int = 0


def analyse(program: Program, options: Options, effort: Effort) -> Facts:
    """The trace. It holds the blockers, and is whole only if there are none."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    assumed = Assumptions(options, sessions=effort.sessions)
    while True:
        facts = Facts()
        machines: list[Interpreter] = []
        _collect_garbage()
        try:
            if effort.events > (MAX_EFFORT if assumed.goes_on else MAX_EFFORT // 2):
                site = Site.at(program.entries[0], 1)
                raise Refusal(site, "the program takes too long to follow", "Split it into smaller scripts.")
            for entry in program.entries:
                machines.append(Interpreter(facts, entry, assumed))
                machines[-1].run()
            more = _reach_the_rest(program, facts, machines)
            for machine in machines:
                machine.rename_twins()
        except UsedAsSession as found:
            assumed.sessions.add(found.parameter)
            continue
        except Refusal as refusal:
            facts.blockers += refusal.notes
        finally:
            effort.events += len(facts.events)
        if facts.blockers:
            return facts
        if not more and options is not Options.AS_SET:
            more = {arm.switch for arm in unreached.dead_arms(facts) if arm.is_inner or options is Options.ALL}
        if more <= assumed.forced:
            return facts
        assumed.forced |= more


def _collect_garbage() -> None:
    """A trace is full of cycles, so an abandoned one would stay in memory while the next grows."""
    global _blocks_in_use
    if sys.getallocatedblocks() > _blocks_in_use + _MANY_BLOCKS:
        gc.collect()
        _blocks_in_use = sys.getallocatedblocks()


def _reach_the_rest(program: Program, facts: Facts, machines: list[Interpreter]) -> set[ast.AST]:
    """Call the functions that nobody calls; gives the branches that must be forced to reach the remainder."""
    force: set[ast.AST] = set()
    called: set[ast.stmt] = set()
    usages = Usages(program)
    for module, chain in unreached.session_code(program, facts) if not facts.blockers else ():
        while chain[-1] not in facts.executions:
            reached = [statement for statement in chain if statement in facts.executions]
            blocker = reached[-1] if reached else None
            if isinstance(blocker, _BRANCHES) and blocker not in machines[0].assumed.forced:
                force.add(blocker)
                break
            if isinstance(blocker, ast.FunctionDef) and machines[0].assumed.options is Options.ALL:
                force |= _guards(usages, facts, Site(module, blocker), set()) - machines[0].assumed.forced
            if force:
                break
            if not isinstance(blocker, DEFINITIONS) or blocker in called or not _call(machines, blocker):
                text = "no entry point reaches this TF1 code, so the analysis cannot tell what it does"
                advice = "Remove it, or migrate it together with the scripts that use it."
                facts.blockers.append(Note.at(Site(module, chain[-1]), text, advice))
                break
            called.add(blocker)
    return force


def _guards(usages: Usages, facts: Facts, function: Site, seen: set[Site]) -> set[ast.AST]:
    """The `if`s that keep the scripts from calling a function. Behind them, its real arguments are known."""
    found: set[ast.AST] = set()
    seen.add(function)
    for call in usages.callers(function):
        outer = next((each for each in bindings(call.module).ancestors(call.node) if each in facts.executions), None)
        if isinstance(outer, ast.If):
            found.add(outer)
        elif isinstance(outer, ast.FunctionDef) and Site(call.module, outer) not in seen:
            found |= _guards(usages, facts, Site(call.module, outer), seen)
    return found


def _call(machines: list[Interpreter], code: ast.stmt) -> bool:
    for m in machines:
        for function in reversed(m.definitions):
            if isinstance(function, Function) and function.code is code:
                m.execution = Execution(code, m.frame, None, m.now, uncertain=True)
                m.root.children.append(m.execution)
                m.facts.unreached.append(m.execution)
                with suppress(Dead):
                    m.fork(lambda: _call_blindly(m, function, code), lambda: None)  # noqa: B023
                m.execution.end = m.now
                return True
    return False


def _call_blindly(m: Interpreter, function: Function, node: ast.AST) -> Value:
    if not function.owner or function.flavour == "staticmethod":
        return m.call(function, _arguments(m, function, node, 0))
    if getattr(function.code, "name", "") == "__init__":
        return m.call(function.owner, _arguments(m, function, node, 1))
    receiver = function.owner if function.flavour == "classmethod" else _instance(m, function.owner, node)
    return m.call(Partial(function, [receiver]), _arguments(m, function, node, 1))


def _instance(m: Interpreter, cls: Class, node: ast.AST) -> Value:
    if found := [instance for instance in m.instances if cls in instance.cls.order]:
        return found[-1]
    init = objects.attribute(m, cls, "__init__", node)
    return m.call(cls, _arguments(m, init, node, 1)) if isinstance(init, Function) else Instance(cls, m.now)


def _arguments(m: Interpreter, function: Function, node: ast.AST, skip: int) -> Call:
    sessions = [mark.values[0] for mark in m.facts.marked("session") if mark.time >= m.started]
    session = sessions[-1] if sessions else Session(m.graph)
    given: dict[str, Value] = {}
    for parameter in parameters(function.code.args)[skip:]:
        site = Site(function.closure.module, parameter)
        if (key := (site.module.path, site.line, parameter.arg)) in m.assumed.sessions:
            given[parameter.arg] = session
        elif same(function.defaults.get(parameter.arg, NONE), NONE):
            given[parameter.arg] = unknown = Host()
            unknown.parameter = key
    return Call(node, [], given)
