"""A thread's work is followed where the thread is started, as if it were a call."""

import ast

from codemods.analysis.code_objects import Class, Instance, Method, Partial, has_method
from codemods.analysis.containers import Mapping, Sequence
from codemods.analysis.machine import Call, Machine
from codemods.analysis.values import NONE, Const, External, Host, Value

_THREAD = "threading.Thread"
_TARGET = "the thread's target"


def call(m: Machine, callee: Value, made: Call) -> Value | None:
    """None if the call neither makes nor starts a thread."""
    match callee:
        case External(name) if name == _THREAD:
            cls = Class(ast.ClassDef("Thread", [], [], [], []), [callee], m.now)
            return _aim(m, Instance(cls, m.now), made)
        case Method(Instance() as thread, "__init__") if _is_thread(thread):
            return _aim(m, thread, made) and NONE
        case External(name) if name == f"{_THREAD}.__init__" and made.args and isinstance(made.args[0], Instance):
            return _aim(m, made.args[0], Call(made.node, made.args[1:], made.kwargs, made.rest)) and NONE
        case Method(Instance() as thread, "start") if _is_thread(thread):
            m.mark("effect", made.node)
            started, scopes, m.scopes = len(m.facts.runs), m.scopes, []  # each thread has its own scopes
            try:
                for _ in range(2):
                    m.fork(lambda: _work(m, thread, made.node), lambda: None)
            finally:
                m.scopes = scopes
            if len(m.facts.runs) > started:
                m.mark("pinned", made.node)
            return NONE
    return None


def _is_thread(value: Instance) -> bool:
    return any(isinstance(base, External) and base.name == _THREAD for base in value.cls.foreign_bases)


def _aim(m: Machine, thread: Instance, made: Call) -> Instance | None:
    """None if the target's arguments cannot be seen, which makes this a call like any other."""
    target, args, kwargs = made.get(1, "target"), made.get(3, "args"), made.get(4, "kwargs")
    items = m.items_of(args) if isinstance(args, Sequence) else None
    entries = m.entries_of(kwargs).values() if isinstance(kwargs, Mapping) else ()
    keywords = {each.key.value: each.value for each in entries if isinstance(each.key, Const)}
    is_seen = not args or (items and items.exact)
    if made.rest or not is_seen or (kwargs and not keywords) or len(keywords) < len(entries):
        return None
    if target:
        m.store(thread.cell(_TARGET), Partial(target, [*items.values] if items else [], keywords), None)
    m.mark("effect", made.node)
    return thread


def _work(m: Machine, thread: Instance, node: ast.AST) -> Value:
    if has_method(thread, "run"):
        m.invoke(thread, "run", [], node)
    elif cell := thread.bound(_TARGET):
        m.call(m.load(cell, None), Call(node, []))
    return Host()
