"""Models of Python's built-ins and containers, and which library calls have no effect."""

import ast
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from codemods.analysis import importing, inherited, mutation, objects, reflection, sessions, shapes
from codemods.analysis.code_objects import Class, Function, Instance, Partial, has_method, is_cell
from codemods.analysis.containers import UNKNOWN_KEY, Container, Entries, Entry, Mapping, Record, Sequence, key_of
from codemods.analysis.graph import Node, Scope
from codemods.analysis.machine import Call, Machine, escape, run_main
from codemods.analysis.state import Dead
from codemods.analysis.values import CONTENTS, NONE, Const, External, Host, Value, candidates
from codemods.core.notes import Kind

_PURE_MODULES = (
    *("builtins.", "numpy.", "math.", "os.path.", "re.", "string.", "scipy.", "itertools.", "operator."),
    "tfgpu_keras.compat.python2.",
)
_DIVISIONS = ("tfgpu_keras.compat.python2.div", "tfgpu_keras.compat.python2.idiv")
_NOT_PURE = (
    *("rand", "rvs", "save", "load", "open", "input", "genfromtxt", "fromfile", "print", "count", "copyto"),
    *("exists", "isfile", "isdir", "getsize", "getmtime"),
)
_STREAMS = ("open", "StringIO", "BytesIO", "csv.reader", "csv.DictReader", "os.walk", "os.scandir", "glob.iglob")
_PURE_METHODS = frozenset(
    str.split("""as_list astype reshape transpose copy tolist item flatten ravel squeeze sum mean std var min max
        dot argmax argmin format join split rsplit strip lstrip rstrip lower upper startswith endswith
        replace find index count get keys values items encode decode group match search is_compatible_with
        is_fully_defined with_rank with_rank_at_least num_elements assert_has_rank
        assert_is_compatible_with concatenate merge_with""")
)
_INSPECTORS = frozenset(str.split("""print str repr format len type isinstance id callable int float bool any all"""))
_KEEP_DIMENSIONS = ("max", "min", "sum", "math.prod", "numpy.prod", "numpy.product", "numpy.sum", "numpy.max")
_LAZY = frozenset(["zip", "enumerate", "map", "filter", "iter", "reversed", "chain", "zip_longest", "iteritems"])
_SHOWING = ("logging.", "pprint.", "warnings.", "sys.stdout.", "sys.stderr.", "absl.logging.")
_SHOWING_METHODS = frozenset(["format", "info", "debug", "warning", "warn", "error", "pprint", "write"])


def unknown(m: Machine, made: Call, where: str, *, pure: bool = False) -> Value:
    escape(m, made.values, made.node, where)
    if not pure:
        m.mark("effect", made.node)
    return Host()


def _show(m: Machine, made: Call, *, pure: bool) -> Value:
    if isinstance(made.node, ast.Call):
        for value, node in zip(made.args, made.node.args, strict=False):
            shown(m, value, node)
    if not pure:
        m.mark("effect", made.node)
    return Host()


def call(m: Machine, name: str, made: Call) -> Value:
    short = name.removeprefix("builtins.").removeprefix("six.moves.")
    result = _container(m, short, made) or reflection.call(m, short, made) or _higher_order(m, short, made)
    if isinstance(result, Sequence) and short.rpartition(".")[2] in _LAZY:
        result.single_use = True
    if result:
        return result
    if short in ("sys.exit", "exit", "quit", "os._exit"):
        raise Dead
    if short == "eval" and isinstance(made.syntax(0, ""), ast.Attribute) and isinstance(made.args[0], Host):
        m.mark("eval", made.node)  # of an option: its result may hold data alone
        return Host("evaluated")
    if short in ("importlib.import_module", "__import__") and (module := importing.by_text(m, made)):
        return module
    if short in ("exec", "eval", "execfile", "importlib.import_module", "__import__"):
        raise m.refuse(made.node, f"`{short}` runs code that the analysis cannot see", "Name each choice in an `if`.")
    if short in ("print", "repr", "format") or name.startswith(_SHOWING):
        return _show(m, made, pure=short in ("repr", "format"))
    if name.startswith("builtins.") and name.endswith(("Error", "Exception")):
        return _show(m, made, pure=True)
    if short == "copy.copy" and made.args:
        return m.fork(*(partial(_shallow_copy, m, each, made.node) for each in candidates(made.args[0])))
    if short in (*_KEEP_DIMENSIONS, *_DIVISIONS) and (size := shapes.computed(m, m.leaves(*made.values), made.node)):
        return size
    if short in _INSPECTORS:
        if short == "str":
            _show(m, made, pure=True)
            return fold(str, made.args)
        if short in ("len", "int", "float", "bool"):
            mutation.read_state(m, made.args, made.node)
        m.leaves(*made.args)
        return Host()
    if short in ("sum", "abs", "pow", *_DIVISIONS) and m.nodes_in(*made.values):
        return m.make("op", made.node, made.values, short)
    if name == "numpy.shape" and made.args and isinstance(made.args[0], Node):
        return shapes.of(made.args[0])
    mutation.change_arguments(m, name, made)
    if name.startswith(_PURE_MODULES):
        mutation.read_state(m, made.values, made.node)
    pure = name.startswith(_PURE_MODULES) or short in ("range", "xrange")
    result = unknown(m, made, f"`{short}`", pure=pure and not any(word in name for word in _NOT_PURE))
    if name.startswith(("itertools.", "re.finditer")):
        lazy = m.sequence("list", [Host()], made.node, exact=False)
        lazy.single_use = True
        return lazy
    if not name.startswith("numpy."):
        mode = made.get(1, "mode") if name.endswith("open") else None
        is_written = isinstance(mode, Const) and mode.value in ("w", "a", "wb", "ab", "wt", "at")
        return Host("stream") if name.endswith(_STREAMS) and not is_written else result
    return mutation.view(made.args[0] if made.args and name.rpartition(".")[2] in mutation.VIEWS else NONE, "array")


def _container(m: Machine, name: str, made: Call) -> Value | None:
    node, args = made.node, made.args
    if name in ("dict", "collections.OrderedDict", "collections.defaultdict"):
        lazy = name.endswith("defaultdict")
        mapping = m.mapping(_updated(m, {}, made, args[lazy:]), node)
        mapping.default = args[0] if lazy and args else None
        return mapping
    if name in ("list", "tuple", "sorted", "reversed", "set", "frozenset", "iter", "collections.deque"):
        items = objects.iterate(m, args[0], node) if args else m.items((), exact=True)
        held = m.nodes_in(*items.values) if name.endswith("set") else []
        if held and all(each.role == "variable" for each in held) and isinstance(node, ast.Call):
            m.mark("set", node)
            return m.sequence("variables", items.values, node, exact=False)
        if held:
            objects.hashed(m, items.values, node)
        for function in made.kwargs.values() if name == "sorted" else ():
            for value in items.values if isinstance(function, Function) else ():
                m.call(function, Call(node, [value]))
        values = items.values[::-1] if name == "reversed" else items.values
        exact = items.exact and name in ("list", "tuple", "reversed")
        return m.sequence("tuple" if name == "tuple" else "list", values, node, exact)
    if name in ("zip", "enumerate", "itertools.zip_longest", "itertools.izip"):
        columns = [objects.iterate(m, value, node) for value in (args[:1] if name == "enumerate" else args)]
        if made.rest:
            rows = [m.sequence("tuple", objects.iterate(m, made.rest, node).values, node, exact=False)]
            return m.sequence("list", rows, node, exact=False)
        exact = all(column.exact for column in columns)
        if exact:
            tuples = list(zip(*(column.values for column in columns), strict=False))
        else:
            # Objects stay apart where only one column has any, so that each keeps its own tensors.
            varied = [column for column in columns if any(isinstance(v, Instance) for v in column.values)]
            joined = [None if [column] == varied else m.join(column.values) for column in columns]
            tuples = [tuple(v or own for v in joined) for own in (varied[0].values if len(varied) == 1 else [NONE])]
        if name == "enumerate":
            counted = exact and len(made.values) == 1
            tuples = [(Const(index) if counted else Host(), *row) for index, row in enumerate(tuples)]
        return m.sequence("list", [m.sequence("tuple", row, node) for row in tuples], node, exact)
    if name in ("six.iteritems", "six.itervalues", "six.iterkeys"):
        return m.invoke(args[0], name.removeprefix("six.iter"), [], node)
    if name == "itertools.chain":
        return m.sequence("list", [v for arg in made.values for v in objects.iterate(m, arg, node).values], node, False)
    if name == "next" and args:
        m.mark("effect", node)
        if has_method(args[0], "__next__"):
            return m.invoke(args[0], "__next__", [], node)
        return m.one_of([*objects.iterate(m, args[0], node).values, *args[1:]])
    if name == "collections.namedtuple" and len(args) == 2:
        fields = [leaf.value for leaf in m.leaves(args[1]) if isinstance(leaf, Const)]
        return Record(tuple(" ".join(map(str, fields)).replace(",", " ").split()))
    if name in ("types.SimpleNamespace", "argparse.Namespace"):
        namespace = Instance(Class(ast.ClassDef("Namespace", [], [], [], []), [], m.now), m.now)
        for field, value in made.kwargs.items():
            m.store(namespace.cell(field), value, None)
        return namespace
    if name.split(".")[0] == "tqdm" and args and not name.endswith("range"):
        m.mark("effect", node)
        return args[0] if isinstance(args[0], Sequence) else Host()
    return None


def _higher_order(m: Machine, name: str, made: Call) -> Value | None:
    node, args = made.node, made.args
    if name == "tfgpu_keras.runtime.app.run":
        return run_main(m, made)
    if not args:
        return None
    if name == "functools.wraps":
        return External(name)
    if name == "functools.partial":
        return Partial(args[0], args[1:], made.kwargs)
    if name in ("absl.app.run", "tfgpu_keras.runtime.once"):
        return m.call(args[0], Call(node, [Host()]))
    if name in ("min", "max") and len(args) == 1 and "key" in made.kwargs and m.nodes_in(args[0]):
        m.call(made.kwargs["key"], Call(node, [chosen := m.one_of(objects.iterate(m, args[0], node).values)]))
        return chosen
    if name in ("filter", "tfgpu_keras.compat.python2.filter") and len(args) == 2:
        items = objects.iterate(m, args[1], node)
        for value in items.values if not isinstance(args[0], Const) else ():
            m.call(args[0], Call(node, [value]))
        return m.sequence("list", items.values, node, exact=False)
    if name == "map":
        rows = objects.iterate(m, call(m, "builtins.zip", Call(node, args[1:])), node)
        results = [m.call(args[0], Call(node, [*objects.iterate(m, r, node).values])) for r in rows.values]
        return m.sequence("list", results, node, rows.exact)
    if name in ("functools.reduce", "reduce") and len(args) > 1:
        element = m.join(objects.iterate(m, args[1], node).values)
        return m.call(args[0], Call(node, [args[2] if len(args) > 2 else element, element]))
    if name.startswith("operator."):
        is_op = any(isinstance(value, Node) for value in args)
        return m.make("op", node, args, name) if is_op else shapes.computed(m, args, node)
    return None


def method(m: Machine, receiver: Value, name: str, made: Call) -> Value:
    if isinstance(receiver, Sequence):
        if receiver.kind == "variables":
            objects.hashed(m, [receiver], made.node)
        return _sequence_method(m, receiver, name, made)
    if isinstance(receiver, Mapping):
        return _mapping_method(m, receiver, name, made)
    if isinstance(receiver, Function) and name == "build":
        return m.call(receiver, made)
    if isinstance(receiver, Host) and receiver.kind == "shape" and name.startswith(("with_rank", "merge_", "concat")):
        return receiver
    if name == "run" and made.values:
        sessions.require_real(receiver)
    if isinstance(receiver, Scope):
        m.mark("scope", made.node)
        m.graph.reuses |= name == "reuse_variables"
        return Host()
    if is_cell(receiver):
        return inherited.call(m, receiver, name, made)
    if isinstance(receiver, Const) and isinstance(receiver.value, str):
        _show(m, made, pure=True)
        if name in _PURE_METHODS and hasattr(str, name) and not made.kwargs:
            return fold(getattr(str, name), [receiver, *made.args])
        return Host()
    if name in _SHOWING_METHODS:
        return _show(m, made, pure=name == "format")
    if name == "eval" or (name == "run" and "feed_dict" in made.kwargs):
        raise m.refuse(made.node, f"the analysis cannot tell what `.{name}()` is called on")
    if isinstance(receiver, Host) and receiver.kind == "hparams" and name not in ("get", "values", "to_json"):
        mutation.change_any_field(m, receiver, made.node)
        unknown(m, made, f"`.{name}()`")
        return receiver
    if isinstance(receiver, Host | Instance) and name in mutation.METHODS:
        mutation.change(m, receiver, made.node)
    elif name in ("get", "keys", "values", "items"):
        mutation.read_state(m, [receiver], made.node)
    mutation.change_arguments(m, name, made, receiver)
    pure = name in _PURE_METHODS or name in mutation.METHODS or (name == "__init__" and not made.values)
    result = unknown(m, made, f"`.{name}()` of an object that the analysis cannot follow", pure=pure)
    return mutation.view(receiver) if name in mutation.VIEWS else result


def _sequence_method(m: Machine, receiver: Sequence, name: str, made: Call) -> Value:
    items, args = m.items_of(receiver), made.args
    values, exact = items.values, items.exact
    result: Value = NONE
    if name in ("index", "remove", "count", "add") and m.nodes_in(*args):
        if name != "index":
            reason = f"`.{name}()` compares tensors, and == on tensors has changed its meaning"
            raise m.refuse(made.node, reason, "Compare with `is`.", Kind.MEANING)
        m.mark("index", made.node)
    if name == "append" and args:
        values += (args[0],)
    elif name == "extend" and args:
        added = objects.iterate(m, args[0], made.node)
        values, exact = values + added.values, exact and added.exact
    elif name == "pop" and exact and values and not args:
        values, result = values[:-1], values[-1]
    elif name == "reverse":
        values = values[::-1]
    elif name == "extendleft" and args:
        values, exact = values + objects.iterate(m, args[0], made.node).values, False
    elif name in mutation.METHODS or name == "add":
        result = m.one_of(values) if name.startswith("pop") else NONE
        values, exact = values + tuple(args[-1:] if name in ("insert", "add", "appendleft") else ()), False
    elif name == "copy":
        return m.sequence(receiver.kind, values, made.node, exact)
    elif name in ("next", "__next__", "send"):
        m.mark("effect", made.node)
        return m.one_of(values)
    elif name in ("index", "count"):
        return Host()
    else:
        return unknown(m, Call(made.node, [receiver, *made.values]), f"`.{name}()`")
    m.store(receiver.contents, m.items(values, exact), made.node)
    return result


def _updated(m: Machine, entries: dict[Hashable, Entry], made: Call, sources: list[Value]) -> dict[Hashable, Entry]:
    for source in sources:
        objects.merge(m, entries, source, made.node)
    for name, value in made.kwargs.items():
        m.put(entries, Entry(Const(name), value))
    if made.rest:
        m.put(entries, Entry(Host(), made.rest, optional=True))
    return entries


def _mapping_method(m: Machine, receiver: Mapping, name: str, made: Call) -> Value:
    node, name = made.node, name.removeprefix("iter")
    if name in ("keys", "values", "items"):
        items = objects.entries(m, receiver, node, name)
        return m.sequence("list", items.values, node, items.exact)
    if name == "copy":
        return m.mapping(dict(m.entries_of(receiver)), node)
    if name in ("update", "clear"):
        old = dict(m.entries_of(receiver)) if name == "update" else {}
        m.store(receiver.contents, Entries(_updated(m, old, made, made.args)), node)
        return NONE
    if name not in ("get", "pop", "setdefault") or not made.args:
        return unknown(m, Call(node, [receiver, *made.values]), f"`.{name}()`")
    index = objects.key(m, made.args[0], made.syntax(0, "") or node)
    default = made.get(1, "default") or NONE
    found, entries = objects.look_up(m, receiver, index), dict(m.entries_of(receiver, index))
    entry = entries.get(key_of(index))
    certain = entry and not entry.optional and key_of(index) is not UNKNOWN_KEY
    result = (m.one_of if key_of(index) is UNKNOWN_KEY else m.join)(found if certain else [*found, default])
    if name == "setdefault":
        m.put(entries, Entry(index, result))
    elif name == "pop" and key_of(index) is UNKNOWN_KEY:
        entries = {key: Entry(entry.key, entry.value, optional=True) for key, entry in entries.items()}
    elif name == "pop":
        entries.pop(key_of(index), None)
    if name != "get":
        m.store(receiver.contents, Entries(entries), node)
    return result


def _shallow_copy(m: Machine, value: Value, node: ast.AST) -> Value:
    """A new object that shares its parts with the old."""
    if isinstance(value, Container):
        return method(m, value, "copy", Call(node, []))
    if not isinstance(value, Instance | Host) or has_method(value, "__copy__"):
        return unknown(m, Call(node, [value]), "`copy.copy`")
    made = Instance(value.cls, m.now) if isinstance(value, Instance) else mutation.view(value, value.kind)
    for name, cell in list(value.cells.items()):
        if cell.write and name != CONTENTS:
            escape(m, m.nodes_in(field := m.load(cell, None)), node, "`copy.copy`")
            m.settle(made.cell(name), field)
    return made


def fold(function: Callable[..., Any], operands: list[Value]) -> Value:
    constants = [operand.value for operand in operands if isinstance(operand, Const)]
    if len(constants) == len(operands):
        with suppress(Exception):
            result = function(*constants)
            if isinstance(result, str | int | float | None):
                return Const(result)
    return Host()


def shown(m: Machine, value: Value, node: ast.expr) -> None:
    """Note a placeholder that is turned into text."""
    if isinstance(value, Node) and value.kind == "placeholder":
        m.mark("shown", node, value)
