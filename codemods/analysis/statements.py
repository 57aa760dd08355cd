"""Execute statements abstractly: both arms of an open branch, up to two turns of an open loop."""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from codemods.analysis import calls, expressions, importing, objects, sessions
from codemods.analysis.code_objects import Class, Frame, Function
from codemods.analysis.containers import Items
from codemods.analysis.machine import Machine
from codemods.analysis.state import Dead
from codemods.analysis.turns import taken
from codemods.analysis.values import NONE, Const, Host, Value
from codemods.resolve.bindings import bound_by, own_nodes
from codemods.resolve.references import references
from codemods.resolve.syntax import calls_in, loaded_names
from codemods.resolve.usages import value_of


def execute(m: Machine, node: ast.stmt) -> None:
    match node:
        case ast.Expr(value) | ast.Assert(value):
            m.evaluate(value)
        case ast.Assign(targets, value):
            result = m.evaluate(value)
            for target in targets:
                objects.assign(m, target, result)
        case ast.AnnAssign(target, _, value) if value:
            objects.assign(m, target, m.evaluate(value))
        case ast.AugAssign():
            expressions.augment(m, node)
        case ast.Return(value):
            m.leave(m.returns[-1], m.evaluate(value) if value else NONE)
            raise Dead
        case ast.Break() | ast.Continue():
            m.leave(m.loops[-1][isinstance(node, ast.Continue)])
            raise Dead
        case ast.Raise(exc):
            if exc:
                m.evaluate(exc)
            raise Dead
        case ast.Delete(targets):
            for target in targets:
                objects.delete(m, target)
        case ast.If():
            _if(m, node)
        case ast.For() | ast.AsyncFor():
            _for(m, node)
        case ast.While():
            _while(m, node)
        case ast.With() | ast.AsyncWith():
            _with(m, node)
        case ast.Match():
            _match(m, node)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            _define(m, node, calls.function(m, node))
        case ast.ClassDef():
            _define(m, node, _class(m, node))
        case ast.Import() | ast.ImportFrom():
            importing.execute(m, node)
        case _ if hasattr(node, "handlers"):
            _try(m, node)  # type: ignore[arg-type]


def _if(m: Machine, node: ast.If) -> None:
    truth = expressions.test(m, node.test)
    if truth is None or node in m.assumed.forced:
        m.execution.uncertain = True
        m.fork(partial(m.block, node.body), partial(m.block, node.orelse))
    else:
        m.block(node.body if truth else node.orelse)


def _for(m: Machine, node: ast.For | ast.AsyncFor) -> None:
    items = objects.iterate(m, m.evaluate(node.iter), node.iter)

    def turn(value: Value) -> None:
        objects.assign(m, node.target, objects.turn_value(m, items, value))
        m.block(node.body)

    if node in m.assumed.forced and not items.values:
        items = Items((Host(),), exact=False)
    if items.values and all(isinstance(value, Const) for value in items.values) and _picks_fetches(m, node):
        items = Items((Host(),), exact=False)
    _loop(m, node, [partial(turn, value) for value in items.values], objects.unrolls(items))


def _picks_fetches(m: Machine, loop: ast.For | ast.AsyncFor) -> bool:
    """Whether its constants pick what a run fetches. One line cannot stand for a different step on each turn."""
    calls = (call for call in calls_in(loop) if getattr(call.func, "attr", "") in ("run", "eval"))
    parts = (part for call in calls for part in (getattr(call.func, "value", call), *call.args[:1]))
    fetches = (value_of(m.frame.module, part) for part in parts)
    indices = (node.slice for part in fetches for node in ast.walk(part) if isinstance(node, ast.Subscript))
    return not loaded_names([loop.target]).isdisjoint(loaded_names(indices))


def _while(m: Machine, node: ast.While) -> None:
    def turn() -> None:
        m.evaluate(node.test)
        m.block(node.body)

    _loop(m, node, [turn], exact=False)


def _loop(m: Machine, node: ast.For | ast.AsyncFor | ast.While, turns: list[Callable[[], None]], exact: bool) -> None:
    m.execution.uncertain = True
    if not exact:
        _widen(m, node)
    done = m.exit()

    def once(turn: Callable[[], None]) -> None:
        again = m.exit()
        m.loops.append((done, again))
        with suppress(Dead):
            turn()
            m.leave(again)
        m.loops.pop()
        m.arrive(again)

    with suppress(Dead):
        for turn in taken(m, turns, exact=exact):
            m.fork(partial(once, turn), *([] if exact else [lambda: None]))
        m.block(node.orelse)
        m.leave(done)
    m.arrive(done)


def _widen(m: Machine, loop: ast.stmt) -> None:
    """Forget the constants that a loop assigns, since two turns do not show all their values."""
    for name in filter(None, map(bound_by, own_nodes(loop))):
        cell = m.cell_for(name)
        if cell.write and isinstance(cell.write.value, Const) and cell.write.value.value is not None:
            m.load(cell, None)
            m.store(cell, Host(), None, (cell.write,))


def _try(m: Machine, node: ast.Try) -> None:
    m.execution.uncertain = True
    done, failed = m.exit(), m.exit()
    m.leave(failed)
    try:
        m.block(node.body)
        m.leave(failed)
        m.block(node.orelse)
        m.leave(done)
    except Dead:
        m.leave(failed)
    for handler in node.handlers:
        with suppress(Dead):
            m.arrive(failed)
            if handler.name:
                m.store(m.cell_for(handler.name), Host(), handler)
            m.block(handler.body)
            m.leave(done)
    try:
        m.arrive(done)
    finally:
        m.block(node.finalbody)


def _with(m: Machine, node: ast.With | ast.AsyncWith) -> None:
    depth = len(m.scopes)
    try:
        for item in node.items:
            bound = sessions.enter(m, m.evaluate(item.context_expr), item.context_expr)
            if item.optional_vars:
                objects.assign(m, item.optional_vars, bound)
        m.block(node.body)
    finally:
        del m.scopes[depth:]


def _match(m: Machine, node: ast.Match) -> None:
    if m.nodes_in(m.evaluate(node.subject)):
        raise m.refuse(node, "a match statement takes tensors apart")

    def arm(case: ast.match_case) -> None:
        for name in filter(None, map(bound_by, ast.walk(case.pattern))):
            m.store(m.cell_for(name), Host(), case.pattern)
        if case.guard:
            m.evaluate(case.guard)
        m.block(case.body)

    m.execution.uncertain = True
    m.fork(*(partial(arm, case) for case in node.cases), lambda: None)


def _class(m: Machine, node: ast.ClassDef) -> Class:
    cls = Class(node, [m.evaluate(base) for base in node.bases], m.now)
    frame = Frame(m.frame.module, node, m.frame, m.now)
    frame.cells = cls.cells
    with m.inside(frame):
        m.block(node.body)
    for cell in cls.cells.values():
        if cell.write and isinstance(cell.write.value, Function):
            cell.write.value.owner = cell.write.value.owner or cls
    m.definitions.append(cls)
    return cls


def _define(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, value: Value) -> None:
    for decorator in reversed(node.decorator_list):
        if isinstance(decorator, ast.Attribute) and decorator.attr in ("setter", "deleter"):
            if not m.assumed.is_migrated and not references(m.frame.module).keys().isdisjoint(ast.walk(node)):
                raise m.refuse(node, "a property setter builds graph ops")
            return
        value = calls.decorate(m, m.evaluate(decorator), value, decorator)
    m.store(m.cell_for(node.name), value, node)
