"""Where a value goes and where it comes from, judged by syntax alone. Each answer errs towards too many."""

import ast
from collections.abc import Iterator
from functools import cached_property

from codemods.core.notes import Refusal
from codemods.core.program import Module, Program, Site
from codemods.resolve.bindings import COMPREHENSIONS, bindings
from codemods.resolve.reached import origins
from codemods.resolve.references import references, spellings
from codemods.resolve.syntax import is_none, start
from codemods.symbols.listing import tf1_row

_LOOPS = (ast.For, ast.While, *COMPREHENSIONS)


def parent(site: Site) -> ast.AST:
    return bindings(site.module).parents[site.node]


def taker(site: Site) -> ast.Call | None:
    """The call that an expression is an argument of."""
    outer = parent(site)
    call = bindings(site.module).parents[outer] if isinstance(outer, ast.keyword) else outer
    return call if isinstance(call, ast.Call) else None


def function_of(module: Module, node: ast.AST) -> ast.AST:
    """The function, lambda or module whose code holds the node."""
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.Module)
    return next(outer for outer in bindings(module).ancestors(node)[1:] if isinstance(outer, kinds))


def repeaters(module: Module, node: ast.AST) -> set[ast.AST]:
    """The loops and functions around a node: whatever may run it more than once."""
    kinds = (*_LOOPS, ast.FunctionDef, ast.Lambda)
    return {outer for outer in bindings(module).ancestors(node)[1:] if isinstance(outer, kinds)}


def precedes(first: Site, second: Site) -> bool:
    """Whether one stands above the other in the same function."""
    is_near = function_of(first.module, first.node) is function_of(second.module, second.node)
    return is_near and start(first.node) < start(second.node)


def identifiers(module: Module) -> set[str]:
    found = bindings(module)
    return found.bound_names | {use.id for use in found.loads}


def reaching(module: Module, use: ast.Name) -> list[ast.AST]:
    """The bindings whose value a name may have at this place."""
    found, home = bindings(module), function_of(module, use)
    binders = found.binders(use)
    own = [binder for binder in binders if function_of(module, binder) is home]
    if len(binders) < 2 or any(isinstance(found.parents[binder], ast.comprehension) for binder in own):
        return binders
    earlier = [binder for binder in own if _bound_at(module, binder) <= start(use)]
    last = next((binder for binder in reversed(earlier) if _dominates(module, binder, use)), None)
    loops = {outer for outer in repeaters(module, use) if isinstance(outer, _LOOPS)}
    if last:
        earlier = earlier[earlier.index(last) :]
        loops -= repeaters(module, last)
    return [b for b in binders if b not in own or b in earlier or loops & repeaters(module, b)]


def _bound_at(module: Module, binder: ast.AST) -> tuple[int, int]:
    statement = bindings(module).statement_of(binder)
    return start(binder) if hasattr(statement, "body") else (statement.end_lineno or 0, statement.end_col_offset or 0)


def _dominates(module: Module, binder: ast.AST, use: ast.Name) -> bool:
    found = bindings(module)
    statement, around = found.statement_of(binder), found.ancestors(use)
    if isinstance(statement, ast.For):
        return any(inner in around for inner in statement.body)
    if not isinstance(statement, ast.Assign | ast.With):
        return False
    while isinstance(outer := found.parents[statement], ast.With):
        statement = outer
    return any(sibling in around for sibling in bindings(module).suite_of(statement))


def value_of(module: Module, node: ast.expr) -> ast.expr:
    """What a name was last assigned, if that is certain; any other expression is its own value."""
    binders = reaching(module, node) if isinstance(node, ast.Name) else []
    return (bindings(module).assigned(binders[0]) if len(binders) == 1 else None) or node


def calls_to(module: Module, *names: str) -> list[ast.Call]:
    """The calls of these TensorFlow symbols, in the order of the file."""
    return sorted((call for call in bindings(module).calls if references(module).get(call.func) in names), key=start)


def arguments_of(module: Module, call: ast.Call, *params: str) -> dict[str, ast.expr]:
    """A call's arguments by parameter, less those that are None. A TF1 symbol's parameters need not be given."""
    if any(isinstance(each, ast.Starred) for each in call.args) or any(not word.arg for word in call.keywords):
        reason = f"`{ast.unparse(call.func)}` is called with arguments that cannot be seen"
        raise Refusal(Site(module, call), reason, "Write them out.")
    row = tf1_row(references(module).get(call.func, ""))
    given = dict(zip(row.defaults if row else params, call.args, strict=False))
    given |= {str(word.arg): word.value for word in call.keywords}
    return {name: value for name, value in given.items() if not is_none(value)}


def method_call(module: Module, receiver: ast.AST, *names: str) -> ast.Call | None:
    """The call, if the node stands in `node.name(...)`."""
    outer = bindings(module).parents[receiver]
    return bindings(module).call_of(outer) if isinstance(outer, ast.Attribute) and outer.attr in names else None


class Usages:
    """Follows values between the functions and files of a program, matching functions and fields by name."""

    def __init__(self, program: Program) -> None:
        self.modules = program.modules

    def uses(self, target: Site) -> list[Site]:
        """The reads that may see what a variable, parameter or field is given here."""
        module, node = target.module, target.node
        if isinstance(node, ast.Attribute):
            return list(self.fields(node.attr, ast.Load))
        name = node.arg if isinstance(node, ast.arg) else getattr(node, "id", None)
        loads = (use for use in bindings(module).loads if use.id == name)
        found = [Site(module, use) for use in loads if node in reaching(module, use)]
        if name and node in bindings(module).top.bound.get(name, ()):
            for other in self.modules:
                if module in other.imports.values():
                    found += self._imported_uses(other, name)
        return found

    def values(self, site: Site) -> list[Site]:
        """The expressions that a value may come from, through variables, fields, parameters and returns."""
        found, pending, seen = [], [site], {site.node}
        for each in pending:
            sources = self._sources(each)
            found += [] if sources else [each]
            pending += [source for source in sources if source.node not in seen]
            seen.update(source.node for source in sources)
        return found or [site]

    def _sources(self, site: Site) -> list[Site]:
        module, node = site.module, site.node
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            value = bindings(module).assigned(node)
            return [Site(module, value)] if value else []
        if isinstance(node, ast.Name):
            own = [Site(module, each) for each in reaching(module, node) if not isinstance(each, ast.alias)]
            return own or origins(module, node)
        if isinstance(node, ast.Attribute) and not is_external(module, node):
            return origins(module, node) or list(self.fields(node.attr, ast.Store))
        if isinstance(node, ast.arg):
            return self.arguments(site)
        return [] if self.yields(site) else self._results(site, ast.Return)

    def arguments(self, parameter: Site) -> list[Site]:
        """What each call gives for a parameter; the parameter itself where a call gives nothing plain."""
        node, home = parameter.node, Site(parameter.module, bindings(parameter.module).scope_of[parameter.node].node)
        calls = self.callers(home) if isinstance(home.node, ast.FunctionDef) else []
        return [Site(call.module, passed_to(home, call.node).get(node, node)) for call in calls]  # type: ignore[arg-type, call-overload]

    def yields(self, call: Site) -> list[Site]:
        """What a call of one of the program's generators yields."""
        return self._results(call, ast.Yield)

    def _results(self, call: Site, kind: type[ast.Return | ast.Yield]) -> list[Site]:
        functions = self.definitions(Site(call.module, call.node.func)) if isinstance(call.node, ast.Call) else []
        return [
            Site(function.module, node.value)
            for function in functions
            for node in ast.walk(function.node)
            if isinstance(node, kind) and node.value and function_of(function.module, node) is function.node
        ]

    def _imported_uses(self, module: Module, name: str) -> Iterator[Site]:
        found = bindings(module)
        for use in found.loads:
            binders = found.binders(use)
            aliases = [binder.name for binder in binders if isinstance(binder, ast.alias)]
            outer = found.parents[use]
            if name in aliases or (not binders and use.id == name):
                yield Site(module, use)
            elif aliases and isinstance(outer, ast.Attribute) and outer.attr == name:
                yield Site(module, outer)

    def fields(self, name: str, context: type[ast.expr_context]) -> Iterator[Site]:
        for module in self.modules:
            for node in bindings(module).attributes:
                if node.attr == name and isinstance(node.ctx, context) and not is_external(module, node):
                    yield Site(module, node)

    @cached_property
    def functions(self) -> dict[str, list[Site]]:
        """The program's functions, by the name that calls them."""
        named: dict[str, list[Site]] = {}
        for module in self.modules:
            for node in bindings(module).scope_of:
                if isinstance(node, ast.FunctionDef):
                    named.setdefault(_called_as(Site(module, node)), []).append(Site(module, node))
        return named

    def definitions(self, callee: Site) -> list[Site]:
        """The program's functions that an expression may name; a class stands for its `__init__`."""
        module, node = callee.module, callee.node
        names = {getattr(node, "id", getattr(node, "attr", None))}
        if isinstance(node, ast.Name) and (binders := bindings(module).binders(node)):
            names = {binder.name for binder in binders if isinstance(binder, ast.alias | ast.ClassDef)}
            if own := [Site(module, binder) for binder in binders if isinstance(binder, ast.FunctionDef)]:
                return own
        if not isinstance(node, ast.expr) or is_external(module, node):
            return []
        found = [function for name in sorted(filter(None, names)) for function in self.functions.get(name, ())]
        if isinstance(node, ast.Attribute) and not _may_be_module(module, node.value):
            return [function for function in found if isinstance(parent(function), ast.ClassDef)]
        return found

    def callers(self, function: Site) -> list[Site]:
        found = self._calls.get(_called_as(function), {}) | self._calls.get(function.node, {})
        calls = (found[position] for position in sorted(found))
        return [Site(module, call) for module, call in calls if function in self.definitions(Site(module, call.func))]

    @cached_property
    def _calls(self) -> dict[object, dict[int, tuple[Module, ast.Call]]]:
        """Each call by its position in the program, under its method's name or the function that it names."""
        found: dict[object, dict[int, tuple[Module, ast.Call]]] = {}
        calls = ((module, call) for module in self.modules for call in bindings(module).calls)
        for position, (module, call) in enumerate(calls):
            named = self.definitions(Site(module, call.func)) if isinstance(call.func, ast.Name) else []
            keys: list[object] = [site.node for site in named]
            for key in keys or [getattr(call.func, "attr", None)]:
                found.setdefault(key, {})[position] = module, call
        return found

    def parameter(self, argument: Site) -> Site | None:
        """The parameter that an argument fills, if it is passed to exactly one function of the program."""
        call = taker(argument)
        if not call or call.func is argument.node:
            return None
        functions = self.definitions(Site(argument.module, call.func))
        passed = passed_to(functions[0], call) if len(functions) == 1 else {}
        return next((Site(functions[0].module, key) for key, value in passed.items() if value is argument.node), None)


def passed_to(function: Site, call: ast.Call) -> dict[ast.arg, ast.expr]:
    """The arguments of a call that plainly fill a parameter."""
    assert isinstance(function.node, ast.FunctionDef)
    signature = function.node.args
    positional = [*signature.posonlyargs, *signature.args]
    is_static = any(getattr(each, "id", "") == "staticmethod" for each in function.node.decorator_list)
    if isinstance(parent(function), ast.ClassDef) and not is_static:
        positional = positional[1:]
    starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    passed = {} if starred else dict(zip(positional, call.args, strict=False))
    by_name = {each.arg: each for each in (*positional, *signature.kwonlyargs)}
    return passed | {by_name[word.arg]: word.value for word in call.keywords if word.arg in by_name}


def is_receiver(module: Module, node: ast.AST | None) -> bool:
    """Whether it names the first parameter of a method."""
    found = bindings(module)
    for binder in found.binders(node) if isinstance(node, ast.Name) else ():
        function = found.scope_of[binder].node
        if isinstance(function, ast.FunctionDef) and isinstance(found.parents[function], ast.ClassDef):
            return [binder] == function.args.args[:1]
    return False


def is_external(module: Module, node: ast.expr) -> bool:
    """Whether an expression names something of an outside package."""
    while node not in spellings(module) and isinstance(node, ast.Attribute):
        node = node.value
    return node in spellings(module)


def _may_be_module(module: Module, node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and all(isinstance(each, ast.alias) for each in bindings(module).binders(node))


def _called_as(function: Site) -> str:
    name = getattr(function.node, "name", "")
    return getattr(parent(function), "name", name) if name == "__init__" else name
