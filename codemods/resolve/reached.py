"""The code that a script may run, judged by syntax and bindings. Methods are matched by name, so it errs to more."""

from __future__ import annotations

import ast
import operator
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from codemods.core.program import Module, Site
from codemods.project.computed_names import BY_TEXT, pattern
from codemods.resolve.bindings import DEFINITIONS, bindings
from codemods.resolve.references import spellings

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_FACTS = {
    "six.PY2": False,
    "six.PY3": True,
    "sys.hexversion": sys.hexversion,
    "sys.version": sys.version,
    "sys.version_info": tuple(sys.version_info),
    "sys.version_info.major": 3,
}
COMPARISONS: dict[type, Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_VERSIONS = {
    "__version__",
    "VERSION",
    "version",
    "version_info",
    "python_version",
    "python_version_tuple",
    "PY2",
    "PY3",
}
_LOOKUP_ERRORS = {"ImportError", "ModuleNotFoundError", "NameError", "AttributeError"}
_ONLY_WRAP = ("abc.", "contextlib.", "functools.", "six.", "tensorflow.")
"""Packages whose decorators do not call what they are given."""
_TRAINS = {
    ".apply_gradients",
    ".fit",
    ".fit_generator",
    ".minimize",
    ".train_on_batch",
    ".create_train_op",
    ".optimize_loss",
}
_MAX_DEPTH = 12


def reached(entry: Module) -> Reach:
    if "_reach" not in vars(entry):  # a weak table would never let go, as the value refers to its key
        vars(entry)["_reach"] = Reach(entry)
    return vars(entry)["_reach"]


def is_reached(entries: Iterable[Module], node: ast.AST) -> bool:
    return node in _reached_by_any(tuple(entries))


@lru_cache(1)
def _reached_by_any(entries: tuple[Module, ...]) -> set[ast.AST]:
    return set().union(*(body.nodes for body in {body for entry in entries for body in reached(entry).bodies}))


@lru_cache(2)
def _nodes_of(bodies: tuple[_Body, ...]) -> dict[ast.AST, Module]:
    """Few are kept: a library's hundred scripts may each reach most of it."""
    nodes: dict[ast.AST, Module] = {}
    for body in bodies:
        nodes |= body.nodes
    return nodes


def trains(entry: Module) -> bool:
    return any(not body.asked.isdisjoint(_TRAINS) for body in reached(entry).bodies)


@dataclass(eq=False)
class _Body:
    """What one module, class or function runs and asks for. It is read once, for all the scripts that reach it."""

    nodes: dict[ast.AST, Module] = field(default_factory=dict)
    taken: list[Site] = field(default_factory=list)
    offered: list[tuple[Site, str, bool]] = field(default_factory=list)
    asked: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    patterns: set[str] = field(default_factory=set)
    """Regular expressions for the names that it computes."""
    reflects: bool = False
    runs_main: bool = False


def _definitions(binders: Iterable[Site]) -> list[Site]:
    return [site for site in binders if isinstance(site.node, DEFINITIONS)]


class Reach:
    def __init__(self, entry: Module, *, without: Collection[ast.AST] = ()) -> None:
        self.bodies: tuple[_Body, ...] = ()
        self._entry, self._without = entry, frozenset(node for node in without if isinstance(node, ast.Lambda))
        self._entered: set[ast.AST] = {*without}
        self._pending: list[Site] = []
        self._members: dict[str, list[Site]] = {}
        """The definitions that an attribute would reach. A method's key starts with a dot."""
        self._asked: set[str] = set()
        self._strings: set[str] = set()
        self._patterns: set[str] = set()
        self._reflects = False
        self._run([Site(entry, entry.tree)])

    @property
    def nodes(self) -> dict[ast.AST, Module]:
        """What may run once the entry does, less the functions that it is `without`."""
        return _nodes_of(self.bodies)

    def restart(self, functions: list[Site]) -> None:
        """Keep the modules and classes, and find what these functions alone may run."""
        self._entered = {node for node in self._entered if isinstance(node, ast.Module)}
        self._asked, self._strings, self._patterns, self._reflects = set(), set(), set(), False
        self._without = frozenset(site.node for site in functions if isinstance(site.node, ast.Lambda))
        self._run(functions)

    def _run(self, roots: list[Site]) -> None:
        self._pending += roots
        bodies = []
        while self._pending:
            site = self._pending.pop()
            if site.node not in self._entered:
                self._entered.add(site.node)
                bodies.append(self._enter(site.module, site.node))
            if self._reflects and not self._pending:  # getattr and its like take their names from strings
                self._ask(*(dot + name for name in self._strings for dot in ("", ".")))
                self._ask(
                    *(key for each in self._patterns for key in self._members if re.fullmatch(each, key.lstrip(".")))
                )
        self.bodies = tuple(bodies)

    def _enter(self, module: Module, scope: ast.AST) -> _Body:
        known = vars(module).setdefault("_bodies", {})
        key = type(self), scope, module is self._entry, self._without
        body: _Body = known.get(key) or known.setdefault(key, self._read(module, scope))
        self._pending += body.taken
        if body.runs_main:
            self._pending += _definitions(_exported(self._entry, "main", set()))
        for offer in body.offered:
            self._offer(*offer)
        self._ask(*sorted(body.asked - self._asked))
        self._strings |= body.strings
        self._patterns |= body.patterns
        self._reflects |= body.reflects
        return body

    def _read(self, module: Module, scope: Any) -> _Body:
        body = _Body()
        stack: list[ast.AST]
        if isinstance(scope, ast.ClassDef):
            stack, hooked = [*scope.bases], bool(outside_bases(Site(module, scope)) - {"abc.ABC"})
            for method in (node for node in scope.body if isinstance(node, _FUNCTIONS)):
                body.offered.append((Site(module, method), f".{method.name}", hooked or method.name.endswith("__")))
        else:
            stack = [scope.body] if isinstance(scope, ast.Lambda) else [*self._live(module, scope.body)]
        while stack:
            node = stack.pop()
            body.nodes[node] = module
            if node not in spellings(module):
                self._follow(body, module, node)
                stack += self._parts(module, node)
            elif isinstance(node, ast.Attribute) and f".{node.attr}" in _TRAINS:
                body.asked.add(f".{node.attr}")
        return body

    def _live(self, module: Module, suite: list[ast.stmt]) -> Iterator[ast.AST]:
        """The statements of a suite that can run, with each settled `if` opened."""
        pending = suite[::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.If) and (truth := _truth(module, node.test, self._entry)) is not None:
                pending += (node.body if truth else node.orelse)[::-1]
                continue
            yield node
            if isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break):
                return

    def _parts(self, module: Module, node: ast.AST) -> Iterator[ast.AST]:
        """Those that run when the node does."""
        if isinstance(node, _FUNCTIONS):
            yield from (*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults))
        elif isinstance(node, ast.IfExp) and (truth := _truth(module, node.test, self._entry)) is not None:
            yield node.body if truth else node.orelse
        elif not (isinstance(node, ast.Lambda) and node in self._without):
            for name, value in ast.iter_fields(node):
                items = value if isinstance(value, list) else [value]
                if items and isinstance(items[0], ast.stmt):
                    yield from self._live(module, items)
                elif name != "ctx":
                    yield from (item for item in items if isinstance(item, ast.AST) and not _is_own_base(module, item))

    def _follow(self, body: _Body, module: Module, node: ast.AST) -> None:
        found = bindings(module)
        match node:
            case ast.Call(ast.Name("getattr"), [_, name, *_]) | ast.Subscript(ast.Call(ast.Name("globals")), name):
                body.patterns |= {each for each in [pattern(module.tree, name)] if re.search(r"\w", each)}
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            body.taken += _definitions(origins(module, node))
            body.reflects |= node.id in ("getattr", "globals", "locals", "vars", "eval") and not found.binders(node)
        elif isinstance(node, ast.Attribute):
            binders = found.binders(node.value) if isinstance(node.value, ast.Name) else []
            is_given = any(isinstance(binder, ast.arg) for binder in binders)
            body.asked.update([f".{node.attr}"], [] if is_given else [node.attr])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            body.strings.add(node.value)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            body.taken += [Site(other, other.tree) for other in loaded_by(module, node)]
        elif isinstance(node, DEFINITIONS):
            hooked = any(_registers(module, getattr(each, "func", each)) for each in node.decorator_list)
            is_member = isinstance(found.parents[node], ast.ClassDef)
            if hooked or not is_member or isinstance(node, ast.ClassDef):
                body.offered.append((Site(module, node), "." * is_member + node.name, hooked))
        elif isinstance(node, ast.Call):
            path = spellings(module).get(node.func, "")
            if path.endswith(".import_module") or getattr(node.func, "id", "") == "__import__":
                body.taken += [Site(other, other.tree) for key, other in module.imports.items() if key[0] == BY_TEXT]
            elif path.endswith(".app.run") and not node.args:
                body.runs_main = True
            elif path.endswith((".test.main", "unittest.main", "absltest.main")):
                body.taken += [Site(module, each) for each in module.tree.body if isinstance(each, ast.ClassDef)]

    def _offer(self, definition: Site, key: str, taken: bool) -> None:
        self._members.setdefault(key, []).append(definition)
        self._pending += [definition] if taken or key in self._asked else []

    def _ask(self, *keys: str) -> None:
        self._pending += [member for key in keys if key not in self._asked for member in self._members.get(key, ())]
        self._asked.update(keys)


def origins(module: Module, node: ast.AST) -> list[Site]:
    """What binds a name, or a name in a local module, followed through the program's own imports."""
    if isinstance(node, ast.Name):
        binders = bindings(module).binders(node)
        return list(_through(module, binders, node.id, set()) if binders else _exported(module, node.id, set()))
    if isinstance(node, ast.Attribute) and (parts := ast.unparse(node.value).split(".")):
        aliases = [binder for binder in bindings(module).top.bound.get(parts[0], ()) if isinstance(binder, ast.alias)]
        last = {parts[-1] if parts[1:] else alias.name.rpartition(".")[2] for alias in aliases}
        owners = {other for (_, dotted), other in module.imports.items() if dotted.rpartition(".")[2] in last}
        return [site for owner in owners for site in _exported(owner, node.attr, set())]
    return []


def _exported(module: Module, name: str, asked: set[tuple[Module, str]]) -> Iterator[Site]:
    if (module, name) not in asked:
        asked.add((module, name))
        bound = bindings(module).top.bound
        yield from _through(module, bound.get(name) or bound.get("*", []), name, asked)


def _through(module: Module, binders: list[ast.AST], name: str, asked: set[tuple[Module, str]]) -> Iterator[Site]:
    for binder in binders:
        line = bindings(module).parents[binder]
        origin = module.imports.get((line.level, line.module or "")) if isinstance(line, ast.ImportFrom) else None
        if origin and isinstance(binder, ast.alias):
            inner = list(_exported(origin, name if binder.name == "*" else binder.name, asked))
            yield from inner if inner or binder.name == "*" else [Site(module, binder)]
        else:
            yield Site(module, binder)


def source_of(site: Site) -> Site:
    """What a name that is bound once was assigned, in this module or another; anything else is its own source."""
    for _ in range(_MAX_DEPTH):
        binders = origins(site.module, site.node)
        if len(binders) != 1 or not (value := bindings(binders[0].module).assigned(binders[0].node)):
            break
        site = Site(binders[0].module, value)
    return site


def outside_bases(definition: Site, depth: int = 0) -> set[str]:
    """The paths of the classes of other packages from which a class descends."""
    found = set()
    for base in getattr(definition.node, "bases", ()) if depth < _MAX_DEPTH else ():
        if path := spellings(definition.module).get(base):
            found.add(path)
        else:
            found.update(*(outside_bases(own, depth + 1) for own in origins(definition.module, base)))
    return found


def loaded_by(module: Module, statement: ast.Import | ast.ImportFrom) -> list[Module]:
    """The local modules that an import runs, packages first."""
    level, names = 0, [alias.name for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        level, names = statement.level, [f"{statement.module or ''}.{name}".lstrip(".") for name in names]
    paths = (".".join(name.split(".")[:depth]) for name in names for depth in range(name.count(".") + 2))
    return [module.imports[level, path] for path in dict.fromkeys(paths) if (level, path) in module.imports]


def _is_own_base(module: Module, node: ast.AST) -> bool:
    """The methods of such a class run only once the subclass is used."""
    return node in getattr(bindings(module).parents.get(node), "bases", ()) and node not in spellings(module)


def _registers(module: Module, decorator: ast.expr) -> bool:
    """Whether a decorator may call the function, or keep it for a call that does not name it."""
    if path := spellings(module).get(decorator):
        return not path.startswith(_ONLY_WRAP)
    if isinstance(decorator, ast.Name):
        return bool(origins(module, decorator))
    return getattr(decorator, "attr", "") not in ("setter", "deleter")


def _truth(module: Module, test: ast.expr, entry: Module | None) -> bool | None:
    """Of a test of literals, switches, `__name__` and Python's version; None for any other."""

    def value(site: Site, depth: int) -> Any:
        def of(node: ast.expr) -> Any:
            return value(source_of(Site(site.module, node)), depth + 1)

        match site.node:
            case _ if depth > _MAX_DEPTH:
                pass
            case ast.expr() as node if node in spellings(site.module):
                return _FACTS[spellings(site.module)[node]]
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id="__name__"):
                return "__main__" if site.module is entry else site.module.path.stem
            case ast.Tuple(elts=items):
                return tuple(map(of, items))
            case ast.Subscript(value=whole, slice=ast.Slice(lower=None, upper=ast.Constant(value=int(end)), step=None)):
                return of(whole)[:end]
            case ast.Subscript(value=whole, slice=index):
                return of(whole)[of(index)]
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return not of(operand)
            case ast.BoolOp(op=op, values=values):
                return (all if isinstance(op, ast.And) else any)(map(of, values))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return COMPARISONS[type(op)](of(left), of(right))
        raise LookupError

    try:
        return bool(value(source_of(Site(module, test)), 0))
    except (LookupError, TypeError):
        return None


def is_allowed_for(site: Site) -> bool:
    """Whether the program expects that a name may be missing here: it tries another, or tests a version first."""
    for inner, outer in pairwise(bindings(site.module).ancestors(site.node)):
        if isinstance(outer, ast.Try) and inner not in outer.finalbody:
            if any(_forgives(outer, handler, inner) for handler in outer.handlers):
                return True
        elif isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            if _probes(Site(site.module, outer.test), 0) and _truth(site.module, outer.test, None) is None:
                return True
    return False


def is_for_python2(site: Site) -> bool:
    """Whether it is in the arm of a test of the version that Python 3 does not take."""
    for inner, outer in pairwise(bindings(site.module).ancestors(site.node)):
        if (
            isinstance(outer, ast.If | ast.IfExp)
            and inner is not outer.test
            and _probes(Site(site.module, outer.test), 0)
        ):
            in_body = inner is outer.body or (isinstance(outer.body, list) and inner in outer.body)
            if _truth(site.module, outer.test, None) is not in_body:
                return True
    return False


def _forgives(attempt: ast.Try, handler: ast.ExceptHandler, part: ast.AST) -> bool:
    """Whether a missing name in a part of a `try` is caught, or is only the second choice."""
    caught = {node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)} if handler.type else set()
    if part is not handler and (part not in attempt.body or isinstance(handler.body[-1], ast.Raise)):
        return False
    if caught & _LOOKUP_ERRORS:
        return True
    # A handler of everything around a whole loop only reports that the work failed.
    has_loop = any(isinstance(node, ast.For | ast.While) for each in attempt.body for node in ast.walk(each))
    return (not handler.type or bool(caught & {"Exception", "BaseException"})) and not has_loop


def _probes(test: Site, depth: int) -> bool:
    """Whether a test asks Python or a library for its version, or for what it has."""
    paths: dict[Any, str] = spellings(test.module)
    for node in ast.walk(test.node):
        if not _VERSIONS.isdisjoint(paths.get(node, "").split(".")):
            return True
        match node:
            case ast.Call(func=ast.Name(id="hasattr" | "dir"), args=[owner, *_]):
                if owner in paths or getattr(owner, "id", "") == "__builtins__":
                    return True
            case ast.Name() | ast.Attribute() if depth < 3:
                source = source_of(Site(test.module, node))
                if source.node is not node and _probes(source, depth + 1):
                    return True
    return False
