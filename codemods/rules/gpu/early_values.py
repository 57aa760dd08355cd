"""Write an expression so that it has the same value at an earlier point of the program."""

import ast
import builtins
from collections.abc import Iterable, Iterator
from itertools import takewhile

from codemods.core.program import Module, Site
from codemods.emit.arguments import Arguments
from codemods.emit.code import Copy
from codemods.resolve.bindings import Scope, bindings
from codemods.resolve.first_use import callee
from codemods.resolve.reached import source_of
from codemods.resolve.references import imported, references, spellings
from codemods.resolve.syntax import start
from codemods.resolve.usages import is_receiver

_PURE = frozenset(
    str.split("""int float str bool len min max round abs list map range join split strip lower get getenv
        cpu_count format getint getfloat getboolean""")
)
_MAX_DEPTH = 8


class Stuck(Exception):
    """The value is not known yet at the point."""

    def __init__(self, node: ast.AST) -> None:
        self.node = node


class Hoister:
    """Spells expressions for the place just before `point`."""

    def __init__(self, modules: list[Module], point: Site) -> None:
        self._modules, self._point = modules, point
        self._scope = bindings(point.module).body_of(point.node)

    def copy(self, module: Module, node: ast.expr, depth: int = 0) -> Copy:
        """Raises Stuck."""
        if depth > _MAX_DEPTH:
            raise Stuck(node)
        parts: dict[ast.AST, Copy] = {
            part: self.copy(source.module, source.node, depth + 1)  # type: ignore[arg-type]
            for part, source in self._substitutes(module, node)
        }
        return parts.get(node) or Copy(module, node, parts)

    def _substitutes(self, module: Module, node: ast.AST) -> Iterator[tuple[ast.expr, Site]]:
        """The parts that mean nothing at the point, each with the expression that gave it its value."""
        if node in references(module) or isinstance(node, ast.NamedExpr | ast.Await | ast.Yield):
            raise Stuck(node)
        if isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", "")) not in _PURE:
            if not self._stays_in_order(module, node):
                raise Stuck(node)
        if isinstance(node, ast.Name):
            if not self._is_ready(module, node):
                yield node, self._source(module, node)
            return
        if isinstance(node, ast.Attribute | ast.Subscript) and (stores := self._late_stores(module, node)):
            value = bindings(stores[0].module).assigned(stores[0].node)
            if len(stores) > 1 or not value or not is_receiver(module, node.value):
                raise Stuck(node)
            yield node, Site(stores[0].module, value)
            return
        for child in ast.iter_child_nodes(node):
            yield from self._substitutes(module, child)

    def _stays_in_order(self, module: Module, node: ast.AST) -> bool:
        """Whether it is an option of the point's own statement or of the one above, so that it passes no code."""
        found = bindings(module)
        statement = found.statement_of(node)
        suite, makers = found.suite_of(statement), (getattr(each, "func", None) for each in found.ancestors(node))
        is_option = any(references(module).get(each) == "tf.GPUOptions" for each in makers if each)
        return is_option and self._point.node in suite[suite.index(statement) :][:2]

    def _late_stores(self, module: Module, read: ast.Attribute | ast.Subscript) -> list[Site]:
        """Assignments to a field or key of this name, unless all of them are plainly behind the point."""
        key = _key(read)
        nodes = (Site(other, node) for other in self._modules for node in bindings(other).parents)
        stores = [s for s in nodes if isinstance(getattr(s.node, "ctx", None), ast.Store) and _key(s.node) == key]
        own = is_receiver(module, read.value)
        if not own:  # `self.x = args.x` does not change args.x
            stores = [site for site in stores if not is_receiver(site.module, getattr(site.node, "value", None))]
        elif stores and self._scope is not bindings(module).body_of(read):
            return stores
        return [] if all(self._is_behind(site.module, site.node) for site in stores) else stores

    def _is_behind(self, module: Module, node: ast.AST) -> bool:
        """Whether the node has run by the point, if it runs at all."""
        scope = bindings(module).body_of(node)
        if module is self._point.module and scope is self._scope:
            return isinstance(node, ast.arg) or start(node) < start(self._point.node)
        # A module's top level has run before its functions are called.
        return isinstance(scope, ast.Module) or getattr(scope, "name", "") == "__init__"

    def _is_ready(self, module: Module, use: ast.Name) -> bool:
        found = bindings(module)
        binders = found.binders(use)
        if not binders:
            return hasattr(builtins, use.id) or module is self._point.module
        if isinstance(found.parents[binders[0]], ast.comprehension):
            return True
        here = self._visible(use.id)
        if module is not self._point.module:
            theirs, ours = (_origin(m, each) for m, each in ((module, binders), (self._point.module, here)))
            if theirs is None or theirs != ours:
                return False
        elif here is not binders:
            return False
        is_bound = all(self._is_behind(self._point.module, binder) for binder in here)
        return is_bound and self._flags_are_defined(module, use)

    def _visible(self, name: str) -> list[ast.AST]:
        found = bindings(self._point.module)
        inner = (found.scope_of[n] for n in ast.walk(self._scope) if n in found.scope_of)
        scope: Scope | None = next((each for each in inner if each.node is self._scope), found.top)
        while scope and (name not in scope.bound or isinstance(scope.node, ast.ClassDef)):
            scope = scope.parent
        return scope.bound[name] if scope else []

    def _flags_are_defined(self, home: Module, use: ast.Name) -> bool:
        """Reading a flag parses the command line, which must wait for the last flag and for absl's `app.run`."""
        module = self._point.module
        chain = takewhile(lambda node: isinstance(node, ast.Name | ast.Attribute), bindings(home).ancestors(use))
        sources = (site for node in chain for site in (Site(home, node), source_of(Site(home, node))))
        paths = (spellings(site.module).get(site.node, "") for site in sources)  # type: ignore[call-overload]
        if not any("FLAGS" in path.split(".") for path in paths):
            return True
        for node, path in spellings(module).items():
            if ".DEFINE_" in path and not self._is_behind(module, node):
                return False
            if path.endswith("app.run") and self._scope is module.tree:
                return False
        return True

    def _source(self, module: Module, use: ast.Name) -> Site:
        found = bindings(module)
        binders = found.binders(use)
        if len(binders) == 1 and (value := found.assigned(binders[0])):
            return Site(module, value)
        if len(binders) == 1 and isinstance(binders[0], ast.arg):
            given = list(self._given(module, binders[0]))
            if given and len({ast.dump(site.node) for site in given}) == 1:
                return given[0]
        raise Stuck(use)

    def _given(self, module: Module, parameter: ast.arg) -> Iterator[Site]:
        """What each call of a function passes for a parameter."""
        found = bindings(module)
        function = found.scope_of[parameter].node
        if not isinstance(function, ast.FunctionDef) or parameter not in function.args.args:
            raise Stuck(parameter)
        names = [each.arg for each in function.args.args]
        defaults = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
        is_method = isinstance(found.parents[function], ast.ClassDef)
        for site in calls_of(self._modules, module, function):
            arguments = Arguments(site.node, names[is_method:])  # type: ignore[arg-type]
            item = arguments.get(parameter.arg)
            if not item and (arguments.is_open or parameter.arg not in defaults):
                raise Stuck(parameter)
            yield Site(site.module, item.value) if item else Site(module, defaults[parameter.arg])


def calls_of(modules: Iterable[Module], home: Module, function: ast.FunctionDef) -> list[Site]:
    """The calls that go by the function's name, or by its class's if it is a constructor."""
    name = getattr(bindings(home).parents[function], "name", "") if function.name == "__init__" else function.name
    return [Site(module, call) for module in modules for call in bindings(module).calls if callee(module, call) == name]


def _origin(module: Module, binders: list[ast.AST]) -> str | None:
    """The outside module or FLAGS object that a variable is."""
    if len(binders) != 1:
        return None
    value = bindings(module).assigned(binders[0])
    return references(module).get(value) if value else imported(module).get(binders[0])


def _key(node: ast.AST) -> str | None:
    if isinstance(node, ast.Subscript):
        has_text = isinstance(getattr(node.slice, "value", None), str)
        return f"[{ast.unparse(node.slice)}]" if has_text else ast.unparse(node)
    return node.attr if isinstance(node, ast.Attribute) else None
