"""Turn each run of a saved graph into a named function, defined outside the loops that it does not depend on."""

import ast
import keyword
import re

from codemods.core.notes import Refusal
from codemods.core.program import Module, Site
from codemods.emit.code import Expression, Keyword, Literal, Unreplaced, code
from codemods.emit.editor import Editor
from codemods.lower.saved_graphs.graphs import INITIALIZERS, LOADS, Graphs
from codemods.resolve.bindings import COMPREHENSIONS, bindings
from codemods.resolve.references import references
from codemods.resolve.syntax import bound_anywhere, identifier, inside, start, unused
from codemods.resolve.usages import (
    arguments_of,
    function_of,
    identifiers,
    is_external,
    method_call,
    parent,
    reaching,
    value_of,
)

_LOOKUPS = ("get_tensor_by_name", "get_operation_by_name", "get_collection", "format")


def rewrite_runs(graphs: Graphs) -> None:
    for module in graphs.editors:
        writer = _Writer(graphs, module)
        for call in sorted(bindings(module).calls, key=start):
            if isinstance(call.func, ast.Attribute) and not is_external(module, call.func):
                if call.func.attr == "run" and call.func.value in graphs.sessions:
                    writer.run(call, call.func.value)
                elif call.func.attr == "eval" and not graphs.usages.definitions(Site(module, call.func)):
                    if graphs.covers(call) or not graphs.sessions.keys().isdisjoint(inside(call)):
                        writer.evaluate(call, call.func.value)


class _Writer:
    def __init__(self, graphs: Graphs, module: Module) -> None:
        self.graphs, self.module, self.bindings = graphs, module, bindings(module)
        self.editor: Editor = graphs.editors[module]
        self._taken = identifiers(module)
        self._defined: list[tuple[str, list[list[ast.AST]], ast.stmt, str]] = []
        """Each function so far: its code, what its names were bound by, the statement below it, and its name."""

    def run(self, call: ast.Call, session: ast.expr) -> None:
        given = arguments_of(self.module, call, "fetches", "feed_dict", "options", "run_metadata")
        if given.keys() - {"fetches", "feed_dict"} or "fetches" not in given:
            raise Refusal(Site(self.module, call), "this run takes more than fetches and feeds")
        if references(self.module).get(getattr(given["fetches"], "func", call)) not in INITIALIZERS:
            self._write(call, session, given["fetches"], given.get("feed_dict"))

    def evaluate(self, call: ast.Call, tensor: ast.expr) -> None:
        given = arguments_of(self.module, call, "feed_dict", "session")
        chain = self.bindings.ancestors(call)
        outers = chain[: chain.index(function_of(self.module, call))]
        items = (item for outer in outers if isinstance(outer, ast.With) for item in reversed(outer.items))
        entered = next((item.context_expr for item in items if item.context_expr in self.graphs.sessions), None)
        session = given.get("session", entered)
        if session not in self.graphs.sessions or session is None:
            raise Refusal(Site(self.module, call), "it is not plain which session this `eval` uses", "Use `sess.run`.")
        if (
            isinstance(session, ast.Call)
            and isinstance(session.func, ast.Attribute)
            and session.func.attr == "as_default"
        ):
            session = session.func.value
        self._write(call, session, tensor, given.get("feed_dict"))

    def _write(self, call: ast.Call, session: ast.expr, fetches: ast.expr, feed: ast.expr | None) -> None:
        editor, site = self.editor, Site(self.module, call)
        feeds = self._feeds(feed)
        keys = [key for key in feeds.keys if key] if feeds else []
        parameters: list[str] = []
        for key in keys:
            parameters.append(unused(self._word(key) or "value", parameters))
        graph = self.graphs.spelled(Site(self.module, session))
        held = [] if isinstance(session, ast.Call) else [session]
        anchor = self._anchor(site, [*held, fetches, *keys], graph)
        pairs = [Keyword(parameter, Unreplaced(key)) for parameter, key in zip(parameters, keys, strict=True)]
        name = self._define(anchor, graph, [fetches, *pairs], [*held, fetches, *keys], self._name(fetches))
        if feed is None or feeds is feed:
            editor.replace(call, "{}({})", name, [*map(Keyword, parameters, feeds.values if feeds else ())])
            return
        for key, parameter in zip(keys, parameters, strict=True):
            editor.replace(key, "{}", Literal(parameter))
        editor.replace(call, "{}(**{})", name, feed)

    def _feeds(self, feed: ast.expr | None) -> ast.Dict | None:
        """The dict as it was written: in the call, or just above it for this call alone."""
        if feed is None:
            return None
        value = value_of(self.module, feed)
        if isinstance(value, ast.Dict) and all(value.keys):
            if value is feed:
                return value
            assignment, run = self.bindings.statement_of(value), self.bindings.statement_of(feed)
            assert isinstance(assignment, ast.Assign)
            uses = self.graphs.usages.uses(Site(self.module, assignment.targets[0]))
            names = (node for key in value.keys if key for node in ast.walk(key) if isinstance(node, ast.Name))
            changed = any(start(assignment) < start(b) < start(run) for n in names for b in self.bindings.binders(n))
            beside = any(each in self.bindings.ancestors(run) for each in bindings(self.module).suite_of(assignment))
            is_near = beside and function_of(self.module, run) is function_of(self.module, value)
            if len(uses) == 1 and is_near and not changed:
                return value
        advice = "Write the dict out in the call."
        raise Refusal(Site(self.module, feed), "which tensors this run feeds is decided while the program runs", advice)

    def _anchor(self, site: Site, parts: list[ast.expr], graph: str) -> ast.stmt:
        """The statement above which the function is defined."""
        nodes = [node for part in parts for node in ast.walk(part)]
        names = {node.id for node in nodes if isinstance(node, ast.Name)} | {graph.partition(".")[0]}
        calls = [node for node in nodes if isinstance(node, ast.Call) and not is_external(self.module, node.func)]
        plain = all(getattr(call.func, "attr", "") in _LOOKUPS for call in calls)
        chain, statement = self.bindings.ancestors(site.node), self.bindings.statement_of(site.node)
        for outer in chain[: chain.index(statement) + 1]:
            own = bound_anywhere(outer)
            if isinstance(outer, (*COMPREHENSIONS, ast.Lambda, ast.While)) and (own & names or not plain):
                raise Refusal(site, "what this run fetches changes within one statement", "Run it in a plain loop.")
            if isinstance(outer, ast.IfExp | ast.BoolOp):
                raise Refusal(site, "this run is made only on a condition within its statement", "Use a plain `if`.")
        anchor = statement
        for outer in chain[chain.index(statement) + 1 :] if plain else ():
            if not isinstance(outer, ast.For | ast.While) or names & self._disturbed(outer, site.node):
                break
            if self._loads(Site(self.module, outer), set()):
                break
            anchor = outer
        return anchor

    def _loads(self, site: Site, seen: set[Site]) -> bool:
        """Whether this code, or a function that it calls, loads a graph."""
        seen.add(site)
        callees = [node.func for node in ast.walk(site.node) if isinstance(node, ast.Call)]
        called = (each for callee in callees for each in self.graphs.usages.definitions(Site(site.module, callee)))
        direct = any(references(site.module).get(callee) in LOADS for callee in callees)
        return direct or any(self._loads(function, seen) for function in called if function not in seen)

    def _disturbed(self, loop: ast.stmt, run: ast.AST) -> set[str]:
        """The names that a loop sets, or whose objects it may change."""
        found = bound_anywhere(loop)
        for node in ast.walk(loop):
            if isinstance(node, ast.Name) and node not in self.graphs.sessions:
                outer = parent(Site(self.module, node))
                method = self.bindings.call_of(outer) if isinstance(outer, ast.Attribute) else None
                inside = run in self.bindings.ancestors(node)
                chain = self.bindings.ancestors(node)
                stores = any(isinstance(getattr(n, "ctx", None), ast.Store) for n in chain[1:4])
                changes = method and not method_call(self.module, node, *_LOOKUPS)
                is_display = isinstance(value_of(self.module, node), ast.List | ast.Dict)
                passed = is_display and isinstance(outer, ast.Call | ast.keyword)
                if not inside and (stores or changes or passed):
                    found.add(node.id)
        declared = (name for scope in self.bindings.scopes.values() for name in scope.outer)
        return found.union(declared)

    def _define(
        self, anchor: ast.stmt, graph: str, arguments: list[Expression | Keyword], parts: list[ast.expr], wanted: str
    ) -> str:
        key = repr([graph, *map(ast.dump, parts[-len(arguments) :])])
        nodes = [node for part in parts for node in ast.walk(part)]
        origins = [reaching(self.module, node) for node in nodes if isinstance(node, ast.Name)]
        values = [value_of(self.module, node) for node in nodes if isinstance(node, ast.Name)]
        constant = all(
            isinstance(n, ast.Name | ast.Constant | ast.List | ast.Tuple | ast.Load) for n in nodes
        ) and not any(isinstance(value, ast.List | ast.Dict | ast.ListComp | ast.DictComp) for value in values)
        for other, other_origins, above, name in self._defined if constant else ():
            follows = any(each in self.bindings.ancestors(anchor) for each in bindings(self.module).suite_of(above))
            same_function = function_of(self.module, above) is function_of(self.module, anchor)
            is_same = (other, other_origins) == (key, origins) and all(len(each) == 1 for each in origins)
            if is_same and follows and same_function:
                return name
        name = unused(wanted, self._taken)
        self._taken.add(name)
        self._defined.append((key, origins, anchor, name))
        self.editor.insert_before(anchor, code("{} = {}.function({})", name, graph, arguments))
        return name

    def _name(self, fetches: ast.expr) -> str:
        first = next(iter(getattr(fetches, "elts", [])), fetches)
        return f"compute_{self._word(first) or 'outputs'}"

    def _word(self, node: ast.expr) -> str:
        """A Python name for a tensor: its variable's, or else the last part of its own."""
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Attribute) and node.value.attr == "outputs":
            node = node.value.value
        if isinstance(node, ast.Name | ast.Attribute):
            return identifier(ast.unparse(node))
        texts = [n.value for n in ast.walk(node) if isinstance(n, ast.Constant) and isinstance(n.value, str)]
        word = re.sub(r"[^a-z0-9_]+", "_", texts[0].partition(":")[0].rpartition("/")[2].lower()) if texts else ""
        return word.strip("_") if word.strip("_").isidentifier() and not keyword.iskeyword(word.strip("_")) else ""
