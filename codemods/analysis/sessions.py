"""Sessions, graphs, placeholders, initializers and runs: the parts of TF1 that have no place in TF2."""

import ast

from codemods.analysis import collections, exports, shapes
from codemods.analysis.code_objects import has_method
from codemods.analysis.containers import Sequence
from codemods.analysis.graph import Graph, Node, Scope, Session
from codemods.analysis.machine import Call, Machine
from codemods.analysis.trace import Run
from codemods.analysis.values import NONE, Const, Host, UsedAsSession, Value, candidates, options, same
from codemods.resolve.syntax import inside
from codemods.resolve.usages import parent, value_of

_INITIALIZERS = {
    "tf.global_variables_initializer": "global",
    "tf.initialize_all_variables": "global",
    "tf.initializers.global_variables": "global",
    "tf.local_variables_initializer": "local",
    "tf.initialize_local_variables": "local",
    "tf.initializers.local_variables": "local",
    "tf.variables_initializer": "listed",
    "tf.initialize_variables": "listed",
    "tf.initializers.variables": "listed",
    "tf.tables_initializer": "tables",
    "tf.initialize_all_tables": "tables",
}
_SWITCHES = ("tf.disable_v2_behavior", "tf.disable_eager_execution", "tf.disable_resource_variables")
_OF_THE_DEFAULT_GRAPH = ("device", "name_scope", "control_dependencies", "get_collection", "gradient_override_map")
_OF_A_SUPERVISOR = ("should_stop", "request_stop", "stop", "summary_computed")


def call(m: Machine, name: str, made: Call) -> Value | None:
    node, short = made.node, name.rpartition(".")[2]
    if result := exports.call(m, name, made):
        return result
    if name in ("tf.placeholder", "tf.sparse_placeholder", "tf.sparse.placeholder"):
        placeholder = m.make("placeholder", node, name="sparse" if "sparse" in name else "dense")
        placeholder.unknown = shapes.declared(m, made.get(1, "shape"))
        m.mark("placeholder", node, placeholder, *m.nodes_in(*made.values))
        return placeholder
    if name == "tf.placeholder_with_default":
        default = m.make("op", node, made.values, "with_default")
        default.unknown = shapes.declared(m, made.get(1, "shape"))
        m.mark("with default", node, default)
        return default
    if name in ("tf.Session", "tf.InteractiveSession"):
        return _session(m, made, interactive=short != "Session")
    if name == "tf.get_default_session":
        m.mark("pinned", node)
        return _current(m) or NONE
    if name == "tf.Graph":
        graph = m.new_graph(m.site(node))
        m.mark("graph", node, graph)
        return graph
    if name == "tf.get_default_graph":
        if not m.inert:  # an optimizer's rule only files its variables under it
            m.mark("pinned", node)
        return m.graph
    if name == "tf.reset_default_graph":
        old, m.default_graph = m.default_graph, m.new_graph(None)
        m.mark("reset", node, old, m.default_graph)
        return NONE
    if name in _SWITCHES or name == "tf.enable_resource_variables":
        m.mark("needless", node)
        return NONE
    if name in _INITIALIZERS:
        return _initializer(m, made, _INITIALIZERS[name])
    if name == "tf.train.global_step":
        require_real(made.get(0, "sess"))
        touch(m, made, *made.values)
        m.mark("global step", node)
        return Host()
    if name in ("tf.train.Saver", "tf.train.Supervisor"):
        m.mark("named", node)
        m.mark("all variables", node)
        m.mark("pinned", node)
        saver = m.make("object", node, made.values, short, role=short.lower())
        m.mark(short, node, saver, m.graph)
        saver.members = list(m.graph.state)
        return saver
    if name in ("tf.op_scope", "tf.Graph.gradient_override_map"):
        m.mark(short, node)
        return Scope("name" if short == "op_scope" else "control", Host(), m.site(node))
    if name == "tf.data.Iterator.from_string_handle":
        m.mark("iterator", node)
        return m.make("op", node, made.values, "from_string_handle", role="feedable")
    if name == "tf.summary.FileWriter":
        m.mark("takes session", node)
        return m.make("object", node, name="FileWriter", role="writer")
    if short in ("make_one_shot_iterator", "make_initializable_iterator") or name.endswith("Iterator.from_structure"):
        return iterator(m, made, has_dataset=short != "from_structure")
    return None


def _session(m: Machine, made: Call, *, interactive: bool) -> Session:
    target, graph = made.get(0, "target"), made.get(1, "graph")
    if target and not (isinstance(target, Const) and not target.value):
        raise m.lacks(made.node, "the session connects to a server", "See tf.distribute for clusters.")
    if graph and not isinstance(graph, Graph) and not same(graph, NONE):
        raise m.refuse(made.node, "the analysis cannot tell which graph this session runs")
    session = Session(graph if isinstance(graph, Graph) else m.graph)
    m.mark("session", made.node, session)
    if interactive:
        m.default_session = session
        m.default_graph = session.graph
    return session


def _current(m: Machine) -> Session | None:
    sessions = (scope.subject for scope in reversed(m.scopes) if isinstance(scope.subject, Session))
    return next(sessions, m.default_session)


def _initializer(m: Machine, made: Call, name: str) -> Node:
    init = m.make("object", made.node, name=name, role="init")
    if name == "listed":
        init.members = m.nodes_in(*made.values[:1])
    elif name != "tables":
        init.members = [state for state in m.graph.state if (state.kind == "metric") == (name == "local")]
    m.mark("pinned", made.node)
    return init


def initializer_of(m: Machine, owner: Node, node: ast.AST) -> Node:
    if owner.role == "iterator":
        return restart(m, node, owner)
    init = m.make("object", node, name="own", role="init")
    init.members = [owner]
    m.mark("pinned", node)
    return init


def group(m: Machine, made: Call) -> Node | None:
    """A group of initializers is an initializer."""
    parts = m.nodes_in(*made.values)
    if not any(part.role in ("init", "restart") for part in parts):
        return None
    if any(part.role != "init" for part in parts):
        raise m.lacks(made.node, "an initializer is grouped with other ops")
    return m.make("object", made.node, parts, "group", role="init")


def iterator(m: Machine, made: Call, *, has_dataset: bool = True) -> Node:
    """An iterator over a dataset that is made from placeholders is step code, and so is its initializer."""
    node = m.make("object", made.node, made.values, "iterator", role="iterator")
    node.scoped = has_dataset and is_fed(node)
    m.mark("iterator", made.node)
    m.mark("named" if node.scoped else "pinned", made.node)
    return node


def is_fed(node: Node) -> bool:
    return node.kind == "placeholder" or (node.role != "variable" and any(map(is_fed, node.inputs)))


def restart(m: Machine, node: ast.AST, *sources: Value) -> Node:
    made = m.make("object", node, sources, "initialize", role="restart")
    if is_fed(made):
        made.kind, made.role, made.is_op = "effect", "tensor", True
    else:
        m.mark("pinned", node)
    m.mark("restart", node, made)
    return made


def enter(m: Machine, manager: Value, node: ast.expr) -> Value:
    """Enter a `with` item; gives what `as` binds."""
    found = candidates(manager)
    if len(found) > 1 and any(isinstance(option, Scope | Session) for option in found):
        if any(isinstance(o, Session) or (isinstance(o, Scope) and o.kind in ("control", "graph")) for o in found):
            raise m.refuse(node, "the analysis cannot tell which context this enters")
        found = [option for option in found if isinstance(option, Scope)]
    manager = found[0]
    if isinstance(manager, Session):
        if manager.graph is not m.graph:
            m.mark("switches graph", node)
        m.scopes += [Scope("graph", manager.graph, m.site(node)), Scope("session", manager, m.site(node))]
        m.mark("enter", node, m.scopes[-2], m.scopes[-1])
    elif isinstance(manager, Scope):
        m.scopes.append(manager)
        m.mark("enter" if manager.kind in ("graph", "session") else "scope", node, manager)
        if manager.kind in ("variable", "arg"):
            m.mark("named", node)
        return manager.subject if manager.kind in ("graph", "session") else Scope("current", Host(), m.site(node))
    elif isinstance(manager, Sequence) and manager.kind == "contextmanager":
        return m.join(m.items_of(manager).values)
    elif has_method(manager, "__enter__"):
        bound = m.invoke(manager, "__enter__", [], node)
        m.invoke(manager, "__exit__", [Host(), Host(), Host()], node)
        return bound
    return manager


def method(m: Machine, receiver: Session | Graph, name: str, made: Call) -> Value:
    if name == "as_default":
        return Scope("graph" if isinstance(receiver, Graph) else "session", receiver, m.site(made.node))
    if name in ("get_tensor_by_name", "get_operation_by_name") and isinstance(receiver, Graph):
        return collections.by_name(m, receiver, made.get(0, "name") or NONE, made.node)
    if name == "as_graph_def" and not made.values:
        return receiver
    if name == "SerializeToString" and isinstance(function := getattr(made.node, "func", None), ast.Attribute):
        exports.serialized(m, receiver, function.value)
        return Host()
    if name in _OF_THE_DEFAULT_GRAPH and receiver is m.graph:
        m.mark("graph method", made.node)
        return collections.call(m, f"tf.{name}", made) or Scope("control", Host(), m.site(made.node))
    if name in ("close", "finalize"):
        m.mark("needless", made.node)
        return NONE
    if name == "run" and isinstance(receiver, Session):
        if len(made.args) > 2 or made.kwargs.keys() - {"fetches", "feed_dict"} or made.rest:
            raise m.lacks(made.node, "this run passes options or metadata", "See tf.profiler for traces.")
        fetch_node = made.syntax(0, "fetches")
        if not fetch_node or isinstance(fetch_node, ast.Starred):
            raise m.refuse(made.node, "the analysis cannot tell what this run fetches")
        return _run(m, receiver, made.get(0, "fetches") or NONE, fetch_node, made, 1)
    raise m.lacks(made.node, f"{type(receiver).__name__}.{name}() has no native rewrite")


def evaluate(m: Machine, node: Node, made: Call) -> Value:
    """`tensor.eval(...)` and `op.run(...)`."""
    if not isinstance(made.node, ast.Call) or not isinstance(made.node.func, ast.Attribute) or made.rest:
        raise m.refuse(made.node, "the analysis cannot tell what this run fetches")
    method = made.node.func
    if node.role == "variable" and method.attr == "eval" and made.args:  # a variable takes no feed
        made = Call(made.node, [], {"session": made.args[0]}, started=made.started)
    given = candidates(made.get(1, "session") or NONE)[0]
    require_real(given)
    session = given if isinstance(given, Session) else _current(m)
    return _run(m, session, node, method.value, made, 0)


def _run(m: Machine, session: Session | None, fetches: Value, node: ast.expr, made: Call, position: int) -> Value:
    call = made.node
    if not isinstance(call, ast.Call) or getattr(call.func, "attr", "") not in ("run", "eval"):
        raise m.refuse(call, "a session's `run` is called under another name")
    if any(keyword.arg is None for keyword in call.keywords):
        raise m.refuse(call, "a run takes its arguments from a dictionary")
    feeds = made.get(position, "feed_dict") or NONE
    m.leaves(fetches, feeds)
    graph = session.graph if session else m.graph
    feed_node = made.syntax(position, "feed_dict") if made.get(position, "feed_dict") else None
    display = feed_node
    if isinstance(feed_node, ast.Name):
        uses = (use for use in inside(m.frame.code) if isinstance(use, ast.Name) and use.id == feed_node.id)
        if not any(isinstance(parent(m.site(use)), ast.Subscript | ast.Attribute | ast.Compare) for use in uses):
            display = value_of(m.frame.module, feed_node)
    keys = display.keys if isinstance(display, ast.Dict) else []
    for text in (*getattr(node, "elts", [node]), *keys):
        if isinstance(text, ast.Constant) and isinstance(text.value, str):
            collections.by_name(m, graph, Const(text.value), text)
    run = m.emit(
        Run(m.site(call), session, fetches, node, feeds, feed_node, made.started, graph, Host(), (*m.branches,))
    )
    m.facts.runs.append(run)
    return run.result


def require_real(session: Value | None) -> None:
    if isinstance(session, Host) and session.parameter:
        raise UsedAsSession(session.parameter)


def touch(m: Machine, made: Call, *values: Value) -> None:
    """Variables are read or written outside a run."""
    sessions = [option for value in made.values for option in options(value) if isinstance(option, Session)]
    m.mark("takes session", made.node)
    m.mark("touch", made.node, *m.nodes_in(*values), *(sessions or filter(None, [_current(m)])))


def saver_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if name in ("save", "restore"):
        require_real(made.get(1, "sess"))
        if not any(isinstance(option, Session) for value in made.values[1:] for option in options(value)):
            raise m.refuse(made.node, f"the analysis cannot tell which session this {name} is given")
        touch(m, made, receiver)
        m.mark("checkpoint", made.node, *m.nodes_in(*made.values[1:]))
        if name == "save" and not same(made.get(6, "write_meta_graph") or NONE, Const(False)):
            m.mark("saves", made.node, receiver)
            exports.saves(m, made.node)
    elif name == "export_meta_graph" and len(made.args) <= 2 and made.kwargs.keys() <= {"filename", "as_text"}:
        exports.export(m, "meta", made.node, m.graph)
    elif name not in ("recover_last_checkpoints", "set_last_checkpoints"):
        return None
    return Host()


def supervisor_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if name in ("start", "managed"):
        touch(m, made, receiver)
        exports.saves(m, made.node)
    elif name == "summary_computed":
        m.mark("takes session", made.node)
    m.mark("checkpoint", made.node, *m.nodes_in(*made.values[1:]))
    return Host() if name in ("start", "managed", *_OF_A_SUPERVISOR) else None


def supervisor_field(m: Machine, owner: Node, name: str, node: ast.AST) -> Value | None:
    if name in ("saver", "summary_writer"):
        made = m.make("object", node, [owner], role=name.removeprefix("summary_"))
        made.members = owner.members
        return made
    if name == "graph":
        return next(mark.values[1] for mark in m.facts.marked("Supervisor") if mark.site == owner.site)
    return {"global_step": collections.some_variable(m, node), "save_path": Host()}.get(name)


def writer_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if receiver.name == "Builder":
        return exports.builder_method(m, name, made)
    if name == "add_graph":
        m.mark("needless", made.node)
        m.mark("graph summary", made.node)
    elif name in ("add_summary", "flush", "close", "reopen", "get_logdir"):
        m.mark("checkpoint", made.node, *m.nodes_in(*made.values[1:]))
    else:
        return None
    return Host()
