"""Which graph a piece of code means, and which expressions hold a session."""

import ast
from functools import cached_property

from codemods.core.notes import Refusal
from codemods.core.program import Module, Site
from codemods.emit.code import Blank, Unreplaced, code
from codemods.emit.editor import Editor
from codemods.emit.names import Names
from codemods.resolve.bindings import bindings, bound_by
from codemods.resolve.handles import SESSIONS, holders
from codemods.resolve.references import references
from codemods.resolve.syntax import start, unused
from codemods.resolve.usages import (
    Usages,
    arguments_of,
    calls_to,
    function_of,
    identifiers,
    method_call,
    parent,
    precedes,
    reaching,
    taker,
)
from codemods.symbols import lookup

LOADS = ("tf.import_graph_def", "tf.train.import_meta_graph")
INITIALIZERS = ("tf.global_variables_initializer", "tf.initialize_all_variables")
SWITCHES = ("tf.reset_default_graph", "tf.disable_v2_behavior", "tf.disable_eager_execution")
GRAPH_DEFS = ("tf.GraphDef", "tf.core.framework.graph_pb2.GraphDef")
HANDLED = frozenset(
    [*LOADS, *SESSIONS, *INITIALIZERS, *SWITCHES, *GRAPH_DEFS, "tf.Graph", "tf.get_default_graph", "tf.get_collection"]
)
_KEEP_A_GRAPH = ("tf.train.Saver", "tf.train.Coordinator", "tf.summary.FileWriter")


def builds(name: str) -> bool:
    """Whether a TensorFlow name has to do with a graph."""
    symbol = lookup(name)
    return bool(symbol and (symbol.kind not in ("module", "value", "host") or name in _KEEP_A_GRAPH))


class Graphs:
    def __init__(self, usages: Usages, names: dict[Module, Names], within: set[ast.AST] | None = None) -> None:
        """`within` is the syntax that deals with saved graphs, if the program has other graphs too."""
        self.usages, self.names, self._within = usages, names, within
        self.editors: dict[Module, Editor] = {module: spelled.editor for module, spelled in names.items()}
        self.default_uses: list[Site] = []
        self._entered: dict[ast.AST, str] = {}

    def covers(self, node: ast.AST) -> bool:
        return self._within is None or node in self._within

    def calls(self, *symbols: str) -> list[Site]:
        return [Site(each, call) for each in self.editors for call in calls_to(each, *symbols) if self.covers(call)]

    def fresh(self, module: Module, wanted: str) -> str:
        return unused(wanted, {*identifiers(module), *self._entered.values()})

    # Sessions

    @cached_property
    def sessions(self) -> dict[ast.AST, Site]:
        """Every expression whose value is a session."""
        found = holders(self.usages, *self.calls(*SESSIONS))
        for site in found:
            outer, call = parent(site), taker(site)
            if isinstance(outer, ast.Attribute) and outer.attr not in ("graph", "graph_def"):
                if not method_call(site.module, site.node, "run", "close", "as_default"):
                    raise Refusal(site, f"`.{outer.attr}` of a session on a saved graph has no rewrite")
            elif call and getattr(call.func, "attr", "") not in ("restore", "save", "eval"):
                if not self.usages.parameter(site):
                    raise Refusal(site, "a session is passed to code that cannot be followed")
        return {site.node: site for site in found}

    def made_by(self, site: Site) -> ast.Call | None:
        """The `Session(...)` call, if a name certainly holds its result and the graph goes by the same name here."""
        module, found = site.module, bindings(site.module)
        binders = reaching(module, site.node) if isinstance(site.node, ast.Name) else []
        if len(binders) != 1:
            return None
        outer = found.parents[binders[0]]
        call = outer.context_expr if isinstance(outer, ast.withitem) else found.assigned(binders[0])
        if not isinstance(call, ast.Call) or references(module).get(call.func) not in SESSIONS:
            return None
        graph = self.of_session(Site(module, call))
        if graph.isidentifier():
            others = [b for b in found.scope_of if bound_by(b) == graph]
            home = function_of(module, call)
            before = [b for b in others if function_of(module, b) is home and start(b) < start(call)]
            near = [b for b in others if function_of(module, b) in (home, function_of(module, site.node))]
            if self.is_default(graph):
                return call if not self.local_reset or function_of(module, site.node) is home else None
            return call if near == before else None
        is_here = function_of(module, call) is function_of(module, site.node)
        return call if graph.startswith("self.") and is_here else None

    def spelled(self, site: Site) -> str:
        """The graph that an expression holding a session or a graph stands for."""
        if call := self.made_by(site):
            return self.of_session(Site(site.module, call))
        if isinstance(site.node, ast.Call) and references(site.module).get(site.node.func) in SESSIONS:
            return self.of_session(site)
        if isinstance(site.node, ast.Attribute) and site.node.attr == "graph" and site.node.value in self.sessions:
            return self.spelled(Site(site.module, site.node.value))
        if references(site.module).get(getattr(site.node, "func", site.node)) == "tf.get_default_graph":  # type: ignore[arg-type]
            return self.current(site)
        if not isinstance(site.node, ast.Name | ast.Attribute):
            raise Refusal(site, "this graph or session has no name", "Assign it to a variable first.")
        return ast.unparse(site.node)

    def of_session(self, site: Site) -> str:
        assert isinstance(site.node, ast.Call)
        given = arguments_of(site.module, site.node)
        if getattr(given.get("target"), "value", "target" in given):
            raise Refusal(site, "the session connects to a server", "See tf.distribute for clusters.")
        if "graph" not in given:
            return self.current(site)
        if references(site.module)[site.node.func] == "tf.InteractiveSession":
            raise Refusal(site, "this InteractiveSession changes the default graph", "Use tf.Session.")
        return self.named(Site(site.module, given["graph"]))

    def named(self, site: Site) -> str:
        """Like `spelled`, but a graph that is made on the spot gets a variable above its statement."""
        module, node = site.module, site.node
        if not isinstance(node, ast.Call) or references(module).get(node.func) in (*SESSIONS, "tf.get_default_graph"):
            return self.spelled(site)
        if node not in self._entered:
            item = next((n for n in bindings(module).ancestors(node)[:4] if isinstance(n, ast.withitem)), None)
            own = item.optional_vars if item and method_call(module, node, "as_default") else None
            name = self._entered[node] = own.id if isinstance(own, ast.Name) else self.fresh(module, "graph")
            statement = bindings(module).statement_of(node)
            self.editors[module].insert_before(statement, code("{} = {}", name, Unreplaced(node)))
        return self._entered[node]

    # The default graph

    @cached_property
    def local_reset(self) -> Site | None:
        """A function's `reset_default_graph()`, if there is no other: the default graph is then that function's own."""
        resets = self.calls("tf.reset_default_graph")
        outers = bindings(resets[0].module).ancestors(resets[0].node) if len(resets) == 1 else []
        return resets[0] if outers and isinstance(outers[2], ast.FunctionDef) else None

    def entered(self, site: Site) -> str | None:
        """The graph that a `with` item makes the default one."""
        module, node = site.module, site.node
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "as_default":
            return None if node.func.value in self.sessions else self.named(Site(module, node.func.value))
        return self.spelled(site) if node in self.sessions else None

    def current(self, site: Site) -> str:
        """The graph that is the default one at a piece of code."""
        if graph := self._around(site):
            return graph
        self._require_no_caller_enters(site, site, set())
        if self.default_uses and self.default_uses[0].module is not site.module:
            advice = "Load into a tf.Graph() of its own, and pass that on."
            raise Refusal(site, "several files share the default graph", advice)
        reset = self.local_reset
        if reset and not precedes(reset, site):
            advice = "Load each graph into a tf.Graph() of its own."
            raise Refusal(site, f"the default graph here may be reset on line {reset.line}, or not yet", advice)
        self.default_uses.append(site)
        return self._default_name(site.module)

    def _around(self, site: Site) -> str | None:
        chain = bindings(site.module).ancestors(site.node)
        for outer in chain[: chain.index(function_of(site.module, site.node))]:
            items = outer.items if isinstance(outer, ast.With) else []
            items = items[: next((i for i, item in enumerate(items) if item in chain), len(items))]
            for item in reversed(items):
                if graph := self.entered(Site(site.module, item.context_expr)):
                    return graph
        return None

    def _require_no_caller_enters(self, use: Site, site: Site, seen: set[ast.AST]) -> None:
        function = function_of(site.module, site.node)
        if isinstance(function, ast.FunctionDef) and function not in seen:
            seen.add(function)
            for caller in self.usages.callers(Site(site.module, function)):
                graph = self._around(caller)
                if graph and not self.is_default(graph):
                    reason = f"the default graph here is the one that a caller enters, on line {caller.line}"
                    raise Refusal(use, reason, "Pass the graph in, and use `with graph.as_default():` here.")
                self._require_no_caller_enters(use, caller, seen)

    def is_default(self, graph: str) -> bool:
        return bool(self.default_uses) and graph == self._default_name(self.default_uses[0].module)

    def _default_name(self, module: Module) -> str:
        """ "graph", also where the file has that name only for the default graph."""
        found = bindings(module)
        values = [found.assigned(binder) for binder in found.scope_of if bound_by(binder) == "graph"]
        asks = all(references(module).get(getattr(value, "func", value)) == "tf.get_default_graph" for value in values)  # type: ignore[arg-type]
        alone = not self.calls("tf.Graph") and not any(node.attr == "as_default" for node in found.attributes)
        return "graph" if asks and alone else unused("default_graph", identifiers(module))

    def finish(self) -> None:
        """Make the default graph, where it was reset or else above the first statement of the file that uses it."""
        if self.default_uses:
            module = self.default_uses[0].module
            outermost = (bindings(module).ancestors(use.node)[-2] for use in self.default_uses)
            first = parent(self.local_reset) if self.local_reset else min(outermost, key=start)
            assert isinstance(first, ast.stmt)
            line = code("{} = {}()", self._default_name(module), self.names[module].runtime("SavedGraph"))
            self.editors[module].insert_before(first, line, *[Blank()] * (not self.local_reset), first=True)
