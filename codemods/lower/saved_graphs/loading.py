"""Rewrite what makes, enters and loads a graph, and take out the sessions."""

import ast
from collections.abc import Iterator

from codemods.core.notes import Note, Refusal
from codemods.core.program import Site
from codemods.emit.arguments import Arguments
from codemods.emit.code import Unreplaced, code
from codemods.lower.saved_graphs.graphs import GRAPH_DEFS, INITIALIZERS, LOADS, SWITCHES, Graphs
from codemods.resolve.bindings import bindings
from codemods.resolve.handles import SESSIONS
from codemods.resolve.references import references
from codemods.resolve.syntax import literal, start
from codemods.resolve.usages import arguments_of, method_call, parent, precedes, repeaters

_OPTIONS = {
    "tf.import_graph_def": ("graph_def", "input_map", "return_elements", "name", "op_dict", "producer_op_list"),
    "tf.train.import_meta_graph": ("meta_graph_or_file", "clear_devices", "import_scope"),
}
_KEPT_OPTIONS = ("return_elements", "name", "clear_devices", "import_scope")
_GRAPH_METHODS = ("as_graph_element", "get_all_collection_keys", "get_collection_ref", "create_op", "finalize")


def rewrite_loading(graphs: Graphs) -> list[Note]:
    for site in graphs.calls("tf.Graph"):
        graphs.editors[site.module].replace(_callee(site), "{}", graphs.names[site.module].runtime("SavedGraph"))
    for site in graphs.calls(*GRAPH_DEFS):
        graphs.editors[site.module].replace(_callee(site), "{}.compat.v1.GraphDef", graphs.names[site.module].tf)
    for site in graphs.calls("tf.get_collection"):
        graphs.editors[site.module].replace(_callee(site), "{}.get_collection", graphs.current(site))
    for site in graphs.calls("tf.get_default_graph"):
        _replace(graphs, site, graphs.current(site))
    for site in graphs.calls(*LOADS):
        _load(graphs, site)
    for site in graphs.sessions.values():
        _session(graphs, site)
    for module in graphs.editors:
        for node in filter(graphs.covers, bindings(module).attributes):
            _method(graphs, Site(module, node))
    for site in graphs.calls(*INITIALIZERS):
        _initializer(graphs, site)
    for site in graphs.calls(*SWITCHES):
        _switch(graphs, site)
    return list(_meta_graphs(graphs))


def _callee(site: Site) -> ast.expr:
    assert isinstance(site.node, ast.Call)
    return site.node.func


def _replace(graphs: Graphs, site: Site, graph: str) -> None:
    """Put a graph's name in place of an expression, unless that would only assign the name to itself."""
    editor, outer = graphs.editors[site.module], parent(site)
    if isinstance(outer, ast.Assign) and [ast.unparse(target) for target in outer.targets] == [graph]:
        editor.remove(outer)
    else:
        editor.replace(site.node, "{}", graph)


def _load(graphs: Graphs, site: Site) -> None:
    assert isinstance(site.node, ast.Call)
    editor, name = graphs.editors[site.module], references(site.module)[site.node.func]
    arguments_of(site.module, site.node)
    arguments = Arguments(site.node, _OPTIONS[name])
    for item in arguments.items:
        if item.parameter == _OPTIONS[name][0] and item is arguments.items[0]:
            item.keyword = None
        elif item.parameter in _KEPT_OPTIONS:
            item.keyword = item.parameter
        elif literal(item.value, ...) in (None, {}):
            item.dropped = True
        else:
            raise Refusal(site, f"the `{item.parameter}` argument of `{name}` has no rewrite here")
    arguments.apply(editor)
    editor.replace(site.node.func, "{}.{}", graphs.current(site), name.rpartition(".")[2])
    if name == "tf.train.import_meta_graph":
        _saver(graphs, site)


def _saver(graphs: Graphs, site: Site) -> None:
    editor, outer = graphs.editors[site.module], parent(site)
    statement = bindings(site.module).statement_of(site.node)
    if isinstance(outer, ast.Assign) and isinstance(outer.targets[0], ast.Name | ast.Attribute):
        editor.replace(outer, "{}", site.node)
        uses = graphs.usages.uses(Site(site.module, outer.targets[0]))
    elif isinstance(statement, ast.Expr) and statement.value is method_call(site.module, site.node, "restore"):
        editor.insert_before(statement, code("{}", Unreplaced(site.node)), under_comments=True)  # type: ignore[arg-type]
        uses = [site]
    else:
        raise Refusal(site, "the saver of this meta graph is not assigned to a variable")
    for use in uses:
        call = method_call(use.module, use.node, "restore")
        session = arguments_of(use.module, call, "sess", "save_path").get("sess") if call else None
        if not call or session not in graphs.sessions:
            raise Refusal(use, "the saver of a meta graph is used for something other than `restore` into a session")
        arguments = Arguments(call, ("sess", "save_path"))
        next(item for item in arguments.items if item.value is session).dropped = True
        arguments.apply(graphs.editors[use.module])
        graphs.editors[use.module].replace(use.node, "{}", graphs.spelled(Site(use.module, session)))


def _session(graphs: Graphs, site: Site) -> None:
    module, node, outer = site.module, site.node, parent(site)
    editor = graphs.editors[module]
    if isinstance(outer, ast.withitem):
        as_default = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "as_default"
        _leave(graphs, Site(module, outer), graphs.spelled(Site(module, node.func.value) if as_default else site))  # type: ignore[attr-defined]
    elif isinstance(node, ast.Call) and references(module).get(node.func) not in SESSIONS:
        raise Refusal(site, "`as_default()` is used outside a `with`")
    elif close := method_call(module, node, "close"):
        if not isinstance(statement := bindings(module).parents[close], ast.Expr):
            raise Refusal(site, "a session is closed inside a larger expression")
        editor.remove(statement)
    elif isinstance(outer, ast.Attribute) and outer.attr in ("graph", "graph_def"):
        _replace(graphs, Site(module, outer), graphs.spelled(site) + ".as_graph_def()" * (outer.attr == "graph_def"))
    elif isinstance(outer, ast.Assign) and isinstance(node, ast.Call) and _is_spare(graphs, site, outer.targets):
        graphs.spelled(site)
        editor.remove(outer)
    elif isinstance(node, ast.Call) or graphs.made_by(site):
        _replace(graphs, site, graphs.spelled(site))


def _is_spare(graphs: Graphs, site: Site, targets: list[ast.expr]) -> bool:
    """Whether every use of these session variables can name the graph instead."""
    uses = (use for target in targets for use in graphs.usages.uses(Site(site.module, target)))
    return all(isinstance(target, ast.Name) for target in targets) and all(map(graphs.made_by, uses))


def _leave(graphs: Graphs, site: Site, graph: str) -> None:
    """Take out a `with` item that enters a graph or session."""
    item, statement, editor = site.node, parent(site), graphs.editors[site.module]
    assert isinstance(item, ast.withitem) and isinstance(statement, ast.With)
    target = item.optional_vars
    if target and ast.unparse(target) != graph and not _is_spare(graphs, site, [target]):
        editor.insert_before(statement, code("{} = {}", target, graph))
    for other in statement.items:
        context = other.context_expr
        if context not in graphs.sessions and getattr(getattr(context, "func", None), "attr", "") != "as_default":
            reason = "this `with` enters a graph or session together with something else"
            raise Refusal(Site(site.module, statement), reason, "Give each a `with` of its own.")
    editor.unwrap(statement)


def _method(graphs: Graphs, site: Site) -> None:
    node, module = site.node, site.module
    assert isinstance(node, ast.Attribute)
    call = bindings(module).call_of(node)
    if node.attr == "as_default" and node.value not in graphs.sessions:
        if not call or not isinstance(item := bindings(module).parents[call], ast.withitem):
            raise Refusal(site, "`as_default()` is used outside a `with`")
        _leave(graphs, Site(module, item), graphs.named(Site(module, node.value)))
    elif call and node.attr in _GRAPH_METHODS:
        raise Refusal(site, f"`.{node.attr}()` of a saved graph has no rewrite")


def _initializer(graphs: Graphs, site: Site) -> None:
    """It has nothing to do in a frozen graph, or before a meta graph is loaded."""
    run, found = parent(site), bindings(site.module)
    on_session = isinstance(run, ast.Call) and getattr(run.func, "value", None) in graphs.sessions
    early = all(precedes(site, load) for load in graphs.calls("tf.train.import_meta_graph"))
    if not on_session or not early or not isinstance(statement := found.parents[run], ast.Expr):
        advice = "If `restore` sets every variable that you need, delete it."
        raise Refusal(site, "this initializer may reset the variables of a saved graph", advice)
    graphs.editors[site.module].remove(statement)


def _switch(graphs: Graphs, site: Site) -> None:
    module, statement = site.module, parent(site)
    resets = references(module)[_callee(site)] == "tf.reset_default_graph"
    first = not repeaters(module, site.node) and all(
        use.module is module and start(site.node) < start(use.node) for use in graphs.default_uses
    )
    empties = resets and graphs.default_uses and not first and site != graphs.local_reset
    if not isinstance(statement, ast.Expr) or empties:
        advice = "Load each graph into a tf.Graph() of its own."
        raise Refusal(site, "the default graph may be reset after something is loaded into it", advice)
    graphs.editors[module].remove(statement)


def _meta_graphs(graphs: Graphs) -> Iterator[Note]:
    """Each session had variables of its own, and a SavedGraph has one set."""
    loads = graphs.calls("tf.train.import_meta_graph")
    sessions = graphs.calls(*SESSIONS) if loads else []
    for site in sessions:
        graph, around = graphs.of_session(site), bindings(site.module).ancestors(site.node)
        field = graph.split(".")[-1]
        rivals = [other for other in sessions if other != site and graphs.of_session(other).split(".")[-1] == field]
        makers = [made for made in graphs.calls("tf.Graph") if made.module is site.module]
        if graphs.is_default(graph):
            makers = [graphs.local_reset] if graphs.local_reset else []
        again = repeaters(site.module, site.node)
        own_graph = any(repeaters(made.module, made.node) == again for made in makers)
        if isinstance(parent(site), ast.withitem):
            clash = any(bindings(other.module).statement_of(other.node) in around for other in rivals)
        else:
            same_place = [other for other in rivals if not own_graph or repeaters(other.module, other.node) == again]
            once = all(_runs_once(graphs, Site(site.module, outer)) for outer in again)
            clash = bool(same_place) or not (own_graph or once)
        if clash:
            advice = "Give each session a tf.Graph() of its own."
            raise Refusal(site, "several sessions may each hold their own values for one meta graph", advice)
    for load in loads:
        graph = graphs.current(load)
        if graphs.is_default(graph):
            reset = graphs.local_reset
            again = repeaters(load.module, load.node) - (repeaters(reset.module, reset.node) if reset else set())
            repeated = not all(_runs_once(graphs, Site(load.module, outer)) for outer in again)
            if repeated or any(other != load and graphs.current(other) == graph for other in loads):
                advice = "Load each into a tf.Graph() of its own."
                raise Refusal(load, "several meta graphs may be loaded into the default graph", advice)
        text = "this needs a .meta file that TF1 wrote, or a training script that was migrated together with this one"
        advice = "For other checkpoints, build the model with its own code and restore them with Saver."
        yield Note(load.module.path, load.line, text, advice)


def _runs_once(graphs: Graphs, site: Site, depth: int = 0) -> bool:
    """Whether a function has one call at most, itself made once."""
    if not isinstance(site.node, ast.FunctionDef) or depth > 20:
        return False
    callers = graphs.usages.callers(site)
    outers = (Site(call.module, outer) for call in callers for outer in repeaters(call.module, call.node))
    return len(callers) < 2 and all(_runs_once(graphs, outer, depth + 1) for outer in outers)
