"""Calls: the user's functions are entered, known libraries are modelled, and nothing else may be given a tensor."""

import ast
import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from codemods.analysis import library, objects, queue_ops, sessions, tensors, thread_work
from codemods.analysis.code_objects import Class, Frame, Function, Instance, Method, Partial, has_method, is_cell
from codemods.analysis.containers import Container, Entries, Entry, Mapping, Record, key_of
from codemods.analysis.graph import Graph, Node, Session
from codemods.analysis.machine import Call, Machine, escape
from codemods.analysis.nodes import apply
from codemods.analysis.state import Dead
from codemods.analysis.values import NONE, Const, External, Host, Symbol, Union, Value, candidates, options, same
from codemods.core.program import Site
from codemods.resolve.bindings import parameters

MAX_RECURSION = 2
_LEFT_OUT = "left out"
"""The kind of what stands for a keyword that a `**` gives on some paths only."""
_FLAVOURS = {"staticmethod", "classmethod", "property", "cached_property", "contextmanager"}
_TRANSPARENT = re.compile(
    r"^(builtins|abc|contextlib|typing|click|gin|tf|tfgpu_keras)\.|\.(wraps|command|capture|(auto)?main|deprecated)$"
)
"""Decorators from libraries that are known to call their function each time."""


def evaluate(m: Machine, node: ast.Call) -> Value:
    started, outer, m.callee = m.now, m.callee, node.func
    try:
        callee = m.evaluate(node.func)
    finally:
        m.callee = outer
    made = Call(node, [], started=started)
    extra: list[Value] = []
    for arg in node.args:
        items = objects.spread(m, [arg])
        (made.args if items.exact and not extra else extra).extend(items.values)
    for keyword in node.keywords:
        if keyword.arg:
            made.kwargs[keyword.arg] = m.evaluate(keyword.value)
            continue
        entries: dict[Hashable, Entry] = {}
        objects.merge(m, entries, m.evaluate(keyword.value), keyword.value)
        for entry in entries.values():
            if isinstance(entry.key, Const):
                made.kwargs[entry.key.value] = m.join([entry.value, *[Host(_LEFT_OUT)] * entry.optional])
            else:
                extra.append(entry.value)
    if extra:  # an op takes them all, while a function's parameter gets one
        takes_all = isinstance(callee, Symbol) and any(isinstance(value, Node) for value in extra)
        made.rest = m.sequence("tuple", extra, node, exact=False) if takes_all else m.join(extra)
    return call(m, callee, made)


def call(m: Machine, callee: Value, made: Call) -> Value:
    if isinstance(callee, Method) and isinstance(callee.receiver, Node | Session) and callee.name in ("run", "eval"):
        _require_feedable(made)
    if result := queue_ops.call(m, callee, made) or thread_work.call(m, callee, made):
        return result
    match callee:
        case Union():
            found = [option for option in candidates(callee) if _takes(option, len(made.args), made)]
            return m.fork(*(partial(call, m, option, made) for option in found or candidates(callee)))
        case Partial(inner, args, kwargs):
            return call(m, inner, replace(made, args=[*args, *made.args], kwargs=kwargs | made.kwargs))
        case Function():
            return _enter(m, callee, made)
        case Class():
            return _construct(m, callee, made)
        case Record(fields):
            values = [made.get(index, name) or made.rest or Host() for index, name in enumerate(fields)]
            record = m.sequence("tuple", values, made.node)
            record.record = callee
            return record
        case Instance() if has_method(callee, "__call__"):
            return call(m, objects.attribute(m, callee, "__call__", made.node), made)
        case Instance() if is_cell(callee):
            return apply(m, "layer", replace(made, args=[callee, *made.args]), "cell")
        case Symbol():
            return tensors.call(m, callee.name, made)
        case Node():
            return tensors.method(m, callee, "__call__", made)
        case Method(Node() as receiver, name):
            return tensors.method(m, receiver, name, made)
        case Method(Session() | Graph() as receiver, name):
            return sessions.method(m, receiver, name, made)
        case Method(receiver, name):
            return library.method(m, receiver, name, made)
        case External(name):
            return library.call(m, name, made)
        case Host() if callee.kind == "evaluated":
            raise m.refuse(made.node, "this calls what `eval` gave", "Name each choice in an `if`.")
        case Host() if callee.kind in ("initializer", "regularizer"):
            return m.make("random" if callee.kind == "initializer" else "op", made.node, made.values, callee.kind)
    return library.unknown(m, made, "code that the analysis cannot follow")


def _takes(callee: Value, count: int, made: Call) -> bool:
    """False if the call would raise, for want of an argument or of a parameter."""
    if isinstance(callee, Partial) and not callee.kwargs:
        return _takes(callee.function, count + len(callee.args), made)
    if isinstance(callee, Class) and not callee.is_foreign:
        init = next((cell.write for cls in callee.order if (cell := cls.bound("__init__"))), None)
        return _takes(init.value, count + 1, made) if init else not (count or made.kwargs)
    if not isinstance(callee, Function) or callee.decorators or made.rest:
        return not isinstance(callee, Const | Container | Frame)
    arguments = callee.code.args
    rest = {each.arg for each in (*parameters(arguments)[count:], *arguments.kwonlyargs)}
    has_room = bool(arguments.vararg) or count <= len(parameters(arguments))
    is_known = bool(arguments.kwarg) or made.kwargs.keys() <= rest or _is_spread(made)
    return has_room and is_known and rest <= {*made.kwargs, *callee.defaults}


def _is_spread(made: Call) -> bool:
    return any(keyword.arg is None for keyword in getattr(made.node, "keywords", ()))


def _require_feedable(made: Call) -> None:
    """A run raises if a key of its feed is None, or a field that this model lacks."""
    for feed in made.values:
        contents = feed.contents.write if isinstance(feed, Mapping) else None
        for entry in contents.value.by_key.values() if contents and isinstance(contents.value, Entries) else ():
            if not entry.optional and (same(entry.key, NONE) or getattr(entry.key, "kind", "") == "missing"):
                raise Dead


def function(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
    closure = next(frame for frame in m.frame.chain() if not isinstance(frame.code, ast.ClassDef))
    made = Function(node, closure, m.now)
    positional = parameters(node.args)
    defaults = zip(positional[len(positional) - len(node.args.defaults) :], node.args.defaults, strict=True)
    for parameter, default in [*defaults, *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)]:
        if default:
            made.defaults[parameter.arg] = m.evaluate(default)
    m.definitions.append(made)
    return made


def decorate(m: Machine, decorator: Value, value: Value, node: ast.expr) -> Value:
    if isinstance(decorator, Symbol) and decorator.name == "tf.function":
        raise m.refuse(node, "the program mixes tf.function with TF1 graph code")
    if isinstance(decorator, External | Host | Symbol | Method) and not same(decorator, Symbol("tf.custom_gradient")):
        flavour = decorator.name.rpartition(".")[2] if isinstance(decorator, External) else ""
        if isinstance(value, Function):
            value.decorators.append(getattr(decorator, "name", "") or _factory(m, node))
            if flavour in _FLAVOURS:
                value.flavour = flavour.removeprefix("cached_")
        return value
    return call(m, decorator, Call(node, [value]))


def _factory(m: Machine, decorator: ast.expr) -> str:
    """The library function that made a decorator, as in `@lru_cache(8)`."""
    results = m.execution.evaluated.get(getattr(decorator, "func", decorator), ())
    return next((value.name for _, _, value in results if isinstance(value, External | Symbol)), "")


def _enter(m: Machine, callee: Function, made: Call) -> Value:
    code = callee.code
    if sum(frame.code is code for frame in m.stack) > MAX_RECURSION:
        return m.make("op", made.node, made.values, "recursion") if m.nodes_in(*made.values) else Host()
    frame = Frame(callee.closure.module, code, callee.closure, m.now)
    frame.function, frame.call = callee, m.site(made.node)
    frame.receiver = made.args[0] if made.args else None
    bindings = _bind(m, callee, made)
    done = m.exit()
    m.returns.append(done)
    try:
        with m.inside(frame), suppress(Dead):
            for parameter, value in bindings:
                m.settle(frame.cell(parameter.arg), value, parameter)
            if isinstance(code, ast.Lambda):
                if frame.module is not m.execution.frame.module:
                    m.execution.lambdas += (Site(frame.module, code),)
                m.leave(done, m.evaluate(code.body))
            else:
                m.block(code.body)
                m.leave(done)
    finally:
        m.returns.pop()
    if not all(map(_TRANSPARENT.search, callee.decorators)) and m.facts.nodes and m.facts.nodes[-1].born >= frame.born:
        reason = "this function builds ops, and its decorator may be one that keeps them for later calls"
        raise m.refuse(made.node, reason)
    if not frame.scope.is_generator:
        return m.arrive(done)
    with suppress(Dead):
        m.arrive(done)
    if m.facts.runs and m.facts.runs[-1].time >= frame.born:
        m.mark("lazy runs", made.node, frame)
    generator = m.sequence(callee.flavour or "generator", frame.yields, made.node, exact=False)
    generator.single_use = True
    return generator


def _bind(m: Machine, callee: Function, made: Call) -> list[tuple[ast.arg, Value]]:
    arguments, keywords = callee.code.args, dict(made.kwargs)
    positional = parameters(arguments)
    bindings = list(zip(positional, made.args, strict=False))
    for parameter in [*positional[len(made.args) :], *arguments.kwonlyargs]:
        possible = [value for value in (callee.defaults.get(parameter.arg), made.rest) if value]
        if given := keywords.pop(parameter.arg, None):
            there = [each for each in options(given) if not _is_left_out(each)]
            possible = [given] if len(there) == len(options(given)) else there + possible
        bindings.append((parameter, m.join(possible)))
    rest = [made.rest] if made.rest else []
    if arguments.vararg:
        extra = m.sequence("tuple", made.args[len(positional) :] + rest, made.node, exact=not rest)
        bindings.append((arguments.vararg, extra))
    if arguments.kwarg:
        entries = {key_of(Const(name)): Entry(Const(name), value) for name, value in keywords.items()}
        if made.rest:
            m.put(entries, Entry(Host(), made.rest, optional=True))
        bindings.append((arguments.kwarg, m.mapping(entries, made.node)))
    return bindings


def _is_left_out(value: Value) -> bool:
    return isinstance(value, Host) and value.kind == _LEFT_OUT and not value.aliases


def _construct(m: Machine, cls: Class, made: Call) -> Value:
    records = [base for base in cls.foreign_bases if isinstance(base, Record)]
    if records and not any(isinstance(c.write and c.write.value, Function) for c in cls.cells.values()):
        return call(m, records[0], made)
    instance = Instance(cls, m.now)
    m.instances.append(instance)
    if has_method(instance, "__init__"):
        call(m, objects.attribute(m, instance, "__init__", made.node), made)
    elif cls.code.decorator_list or records:  # a dataclass, or the like
        fields = [s.target.id for s in cls.code.body if isinstance(s, ast.AnnAssign) and isinstance(s.target, ast.Name)]
        given = zip(records[0].fields if records else fields, made.args, strict=False)
        for name, value in (*given, *made.kwargs.items()):
            m.store(instance.cell(name), value, None)
    else:
        escape(m, made.values, made.node, "a base class that the analysis cannot follow")
    return instance
