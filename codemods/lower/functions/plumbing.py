"""Take out sessions, graphs and initializer ops, along with the arguments and fields that carried them."""

import ast

from codemods.analysis.code_objects import Frame, Function
from codemods.analysis.graph import Graph, Node, Scope, Session
from codemods.analysis.trace import Entered, Facts, Write
from codemods.analysis.values import NONE, Value, options
from codemods.core.notes import Refusal
from codemods.core.program import Module, Site
from codemods.emit.code import code
from codemods.lower.functions.output import Output
from codemods.resolve.bindings import bindings, parameters
from codemods.resolve.syntax import argument, inside, root_of
from codemods.resolve.usages import function_of, parent


class _Carried(Exception):
    """A session is used in a way that cannot simply be deleted."""


class Plumbing:
    def __init__(self, facts: Facts, out: Output, *, keeps_graphs: bool) -> None:
        self.facts, self.out, self.keeps_graphs = facts, out, keeps_graphs
        self.gone = {
            execution.site_of(node): value
            for executions in facts.executions.values()
            for execution in executions
            for node, results in execution.evaluated.items()
            for _, _, value in results
            if self._goes(value)
        }
        self._user_calls: dict[ast.AST, list[Frame]] = {}
        for event in facts.events:
            if isinstance(event, Entered) and event.callee.call:
                self._user_calls.setdefault(event.callee.call.node, []).append(event.callee)
        self.handled = {node for mark in facts.marked("not passed") for node in inside(mark.site.node)}
        for run in facts.runs:
            kept = {*inside(run.fetch_node), *(inside(run.feed_node) if run.feed_node else ())}
            is_init = any(isinstance(option, Node) and option.role == "init" for option in options(run.fetches))
            self.handled |= inside(run.site.node) if is_init else inside(run.site.node) - kept
        for statement, executions in facts.executions.items():
            self.handled |= inside(statement) if out.is_removed(executions[0].site) else set()
        self._bindings: list[tuple[Site, ast.expr]] = []

    def _drop(self, site: Site, *nodes: ast.AST) -> None:
        self.out.editor(site).items(site.node).going.update(nodes)

    def remove(self) -> None:
        self._remove_needless()
        self._drop_arguments()
        self._graphs()
        self._leave_blocks()
        try:
            self._remove_plumbing()
        except _Carried:
            self._keep_plumbing()

    def _goes(self, value: Value) -> bool:
        for option in options(value):
            option = option.subject if isinstance(option, Scope) else option
            if isinstance(option, Session) or (isinstance(option, Node) and option.role == "init"):
                return True
            if isinstance(option, Graph) and not self.keeps_graphs:
                return True
        return False

    def _remove_call(self, site: Site) -> None:
        outer = parent(site)
        self.handled |= inside(site.node)
        if isinstance(outer, ast.Expr | ast.Assert):
            self.out.remove(Site(site.module, outer))
        else:
            self.out.replace(site, "None")

    def _remove_needless(self) -> None:
        for mark in self.facts.marked("needless"):
            self._remove_call(mark.site)
        for mark in self.facts.marked("reset"):
            if self.facts.marked("named", "listed"):
                self.out.replace(mark.site, "{}.reset()", self.out.names(mark.site).runtime("weights"))
            else:
                self._remove_call(mark.site)
        for mark in self.facts.marked("graph summary"):
            self.out.note(mark.site, *_NO_PICTURE)

    def _drop_arguments(self) -> None:
        for mark in self.facts.marked("takes session"):
            call = mark.site.node
            assert isinstance(call, ast.Call)
            for given in (*call.args, *call.keywords):
                node = given.value if isinstance(given, ast.keyword) else given
                values = [option for _, _, value in mark.execution.evaluated.get(node, ()) for option in options(value)]
                if any(isinstance(value, Session | Graph) for value in values):
                    self.handled |= inside(node)
                    if any(isinstance(value, Graph) for value in values):
                        self.out.note(mark.site, *_NO_PICTURE)
                        if given in call.args[:-1]:
                            self.out.replace(Site(mark.site.module, node), "None")
                            continue
                    self._drop(mark.site, given)

    def _graphs(self) -> None:
        """Where variables are found by name, each graph becomes a store of its own."""
        if not self.keeps_graphs:
            return
        for mark in self.facts.marked("graph"):
            self.out.replace(mark.site, "{}.Store()", self.out.names(mark.site).runtime("weights"))
        for executions in self.facts.executions.values():
            for node, results in executions[0].evaluated.items():
                made = executions[0].site_of(node) in self.out.replaced
                by_name = isinstance(node, ast.Name) or (
                    root_of(node) and getattr(node, "attr", "") not in ("graph", "graph_def")
                )
                if isinstance(results[0][2], Graph) and not made and not by_name and node not in self.handled:
                    owner = executions[0].evaluated.get(getattr(node, "value", node), [(0, 0, NONE)])[0][2]
                    if isinstance(node, ast.Call) or isinstance(owner, Session):
                        reason = "one of several graphs is reached through a session"
                        raise Refusal(executions[0].site_of(node), reason)

    def _leave_blocks(self) -> None:
        switching = {mark.site for mark in self.facts.marked("switches graph")} if self.keeps_graphs else set()
        for site in dict.fromkeys(mark.site for mark in self.facts.marked("enter")):
            item = parent(site)
            block = Site(site.module, bindings(site.module).parents[item])
            assert isinstance(item, ast.withitem) and isinstance(block.node, ast.With)
            if site not in self.gone:
                continue
            self.handled |= inside(item)
            if item.optional_vars:
                self._bindings.append((block, item.optional_vars))
            if site in switching:
                graph = argument(site.node, 1, "graph")
                if not graph:
                    raise Refusal(site, "this session brings another graph into effect")
                self.out.replace(site, "{}.as_default()", graph)
                self._drop(block, *filter(None, [item.optional_vars]))
                continue
            self._drop(block, item)
            if self.out.editor(block).items(block.node).going >= set(block.node.items):
                self.out.editor(block).unwrap(block.node)

    def _is_outermost(self, site: Site) -> bool:
        node = site.node
        while not isinstance(node := bindings(site.module).parents[node], ast.stmt):
            if (
                Site(site.module, node) in self.gone
                and node not in self._user_calls
                and not isinstance(node, ast.IfExp)
            ):
                return False
        return site.node not in self.handled

    def _remove_plumbing(self) -> None:
        removed, sessions = set[Site](), {mark.site for mark in self.facts.marked("session")}
        dropped: dict[Site, set[ast.AST]] = {}
        for site in filter(self._is_outermost, self.gone):
            outer = parent(site)
            call = bindings(site.module).parents[outer] if isinstance(outer, ast.keyword) else outer
            if self._user_calls.keys() & inside(site.node) and site not in sessions:
                raise _Carried
            if isinstance(outer, ast.Assign | ast.AnnAssign | ast.Expr | ast.Delete):
                if len(getattr(outer, "targets", ())) > 1 and isinstance(outer, ast.Delete):
                    raise _Carried
                removed.add(Site(site.module, outer))
            elif isinstance(call, ast.Call) and call in self._user_calls and site.node is not call.func:
                given = outer if isinstance(outer, ast.keyword) else site.node
                dropped.setdefault(Site(site.module, call), set()).add(given)
            else:
                raise _Carried
        self._drop_parameters(dropped)
        for site in removed:
            self.out.remove(site)
        for site, nodes in dropped.items():
            self._drop(site, *nodes)

    def _drop_parameters(self, dropped: dict[Site, set[ast.AST]]) -> None:
        frames = [frame for found in self._user_calls.values() for frame in found]
        going: dict[ast.AST, set[ast.arg]] = {}
        for frame in frames:
            for write in self.facts.events[frame.born : frame.ended]:
                if isinstance(write, Write) and write.cell.holder is frame and isinstance(write.target, ast.arg):
                    if self._goes(write.value):
                        going.setdefault(frame.code, set()).add(write.target)
        for frame in frames:
            assert frame.call and frame.function
            names, call = {arg.arg for arg in going.get(frame.code, ())}, frame.call.node
            given = dropped.get(frame.call, set())
            if isinstance(call, ast.Call) and (names or given):
                first = parameters(frame.function.code.args)[:1]
                bound = bool(frame.function.owner and first and frame.function.flavour != "staticmethod")
                callees = self.facts.events[frame.born].execution.evaluated.get(call.func, ())
                bound &= not any(isinstance(callee, Function) for _, _, callee in callees)
                positional = [arg.arg for arg in parameters(frame.function.code.args)[bound:]]
                passed = {arg for arg, name in zip(call.args, positional, strict=False) if name in names}
                if passed | {keyword for keyword in call.keywords if keyword.arg in names} != given:
                    raise _Carried
                last = max((at for at, arg in enumerate(call.args) if arg in passed), default=-1)
                is_missing = len(given) < len(names)  # it may be among the starred
                if any(isinstance(arg, ast.Starred) for arg in call.args[: None if is_missing else last + 1]):
                    raise _Carried
            if names:
                dropped[Site(frame.module, frame.code)] = set(going[frame.code])

    def _keep_plumbing(self) -> None:
        """The program's own code goes on passing something around in the session's place."""
        for site, value in self.gone.items():
            makes = isinstance(site.node, ast.Call) and site.node not in self._user_calls
            derives = isinstance(site.node, ast.Attribute) and site.node.attr in ("graph", "graph_def", "initializer")
            derives &= Site(site.module, getattr(site.node, "value", site.node)) in self.gone or isinstance(value, Node)
            if (makes or derives) and self._is_outermost(site):
                outer = parent(site)
                targets = outer.targets if isinstance(outer, ast.Assign) else [outer]
                if isinstance(outer, ast.Expr) or all(self._is_unread(site.module, each) for each in targets):
                    self.out.remove(Site(site.module, outer))
                    continue
                self.out.replace(site, "object()")
                self.out.note(Site(site.module, bindings(site.module).statement_of(site.node)), *_STAND_IN)
        for block, target in self._bindings:
            if not self._is_unread(block.module, target):
                self.out.insert(block, code("{} = object()", target))
                self.out.note(block, *_STAND_IN)

    def _is_unread(self, module: Module, target: ast.AST) -> bool:
        """Whether it is a function's own variable, and all that read it have been rewritten."""
        function = function_of(module, target)
        if not isinstance(target, ast.Name) or not isinstance(function, ast.FunctionDef):
            return False
        nodes = inside(function)
        uses = (node for node in nodes if getattr(node, "id", "") == target.id and node is not target)
        return self.handled.issuperset(uses) and not any(isinstance(n, ast.Global | ast.Nonlocal) for n in nodes)


_DELETE = "Delete it and its uses."
_NO_PICTURE = "TensorBoard no longer gets a picture of the graph", "See tf.summary.trace_on."
_STAND_IN = "TF2 needs nothing here, but other code passes this value around, so a bare object takes its place", _DELETE
