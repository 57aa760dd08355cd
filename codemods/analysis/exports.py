"""Graphs that a program writes for other programs, and graphs that it loads."""

import ast
import re

from codemods.analysis.graph import Graph, Session
from codemods.analysis.machine import Call, Machine
from codemods.analysis.values import NONE, Host, Value, candidates, same

LOADS = ("tf.import_graph_def", "tf.train.import_meta_graph", "tf.saved_model.load")
PLAIN = re.compile(
    r"""tf\.(GraphDef | graph_util\.(extract_sub_graph|remove_training_nodes)
    | saved_model\.(build_signature_def | (\w*constants\.)?[A-Z_]+))""",
    re.VERBOSE,
)
"""Names that need no graph, and work as they are in tf.compat.v1."""
SIGNATURES = {
    "tf.saved_model.build_tensor_info": "tensor_info",
    "tf.saved_model.predict_signature_def": "predict_signature_def",
}


def call(m: Machine, name: str, made: Call) -> Value | None:
    if name in LOADS:
        savers = [mark.values[0] for mark in m.facts.marked("Saver") if mark.values[1] is m.graph]
        if name == "tf.train.import_meta_graph" and len(savers) == len(made.values) == 1:
            m.mark("own meta graph", made.node, savers[0], m.graph)
            return savers[0]
        raise m.lacks(made.node, f"`{name}` loads a graph where the analysis cannot keep it apart from the model's")
    if PLAIN.fullmatch(name):
        if any(isinstance(value, Graph) for value in made.values):
            graph_def(m, made, 0, "input_graph" if "remove" in name else "graph_def")
        m.mark("effect", made.node)
        return Host()
    if name == "tf.io.write_graph" and isinstance(made.get(0, "graph_or_graph_def"), Graph):
        graph_def(m, made, 0, "graph_or_graph_def")
        return Host()
    if name == "tf.graph_util.convert_variables_to_constants":
        session, graph = made.get(0, "sess"), made.get(1, "input_graph_def")
        if not isinstance(session, Session) or graph is not session.graph or len(made.values) != 3:
            raise m.lacks(made.node, "this freezes only some of the variables, or a graph that cannot be followed")
        _leave_out(m, made.syntax(0, "sess"), made.syntax(1, "input_graph_def"))
        export(m, "freeze", made.node, session, *m.leaves(made.get(2, "output_node_names") or NONE))
        return Host()
    if name == "tf.saved_model.simple_save":
        _save_model(m, "simple_save", made, "session", 4)
        return NONE
    if name == "tf.saved_model.Builder":
        m.mark("pinned", made.node)
        return m.make("object", made.node, name="Builder", role="writer")
    if name in SIGNATURES:
        export(m, "signature", made.node, m.graph, *m.nodes_in(*made.values))
        return Host()
    return None


def export(m: Machine, kind: str, node: ast.AST, source: Value, *values: Value) -> None:
    """Every tensor so far may be asked for by its name, so each must be built as if a run needed it."""
    graph = source.graph if isinstance(source, Session) else source
    nodes = [each for each in m.facts.nodes if each.born >= m.started]
    read = {used for each in nodes for used in each.inputs}
    m.mark("export", node, *(each for each in nodes if each.role == "tensor" and each not in read))
    for word in ("pinned", "named", "all variables"):
        m.mark(word, node)
    m.mark(kind, node, graph, m.graph, *values)
    if isinstance(source, Session):
        m.mark("touch", node, source, *(each for each in source.graph.state if each.kind == "variable"))


def graph_def(m: Machine, made: Call, position: int, name: str) -> None:
    """This argument is the graph's own definition."""
    if not (node := made.syntax(position, name)):
        raise m.refuse(made.node, "the analysis cannot tell which graph this writes")
    serialized(m, made.get(position, name) or NONE, node)


def serialized(m: Machine, graph: Value, node: ast.expr) -> None:
    _leave_out(m, node)
    export(m, "graph_def", node, graph)


def _leave_out(m: Machine, *nodes: ast.expr | None) -> None:
    for node in filter(None, nodes):
        m.mark("not passed", node)


def _save_model(m: Machine, kind: str, made: Call, session_name: str, most: int) -> None:
    session = candidates(made.get(0, session_name) or NONE)[0]
    given = [value for name, value in made.kwargs.items() if name not in IGNORED and not same(value, NONE)]
    if not isinstance(session, Session) or made.rest or len(made.args) + len(given) > most:
        raise m.lacks(made.node, "this SavedModel has assets or options, or a session that cannot be followed")
    if made.kwargs.keys() & {"assets_collection", "saver"}:
        raise m.lacks(made.node, "this SavedModel has assets or a Saver of its own")
    for name in made.kwargs.keys() & IGNORED:
        if any(node.role != "init" or node.name not in ("tables", "group") for node in m.nodes_in(made.kwargs[name])):
            raise m.lacks(made.node, "this SavedModel runs an op when it is loaded")
    _leave_out(m, *(made.syntax(0 if name == session_name else 99, name) for name in (session_name, *IGNORED)))
    export(m, kind, made.node, session, *(n for n in m.nodes_in(*made.values) if n.role != "init"))


IGNORED = ("legacy_init_op", "main_op", "clear_devices", "strip_default_attrs")
"""Options of a SavedModel that leave its outputs as they are."""


def builder_method(m: Machine, name: str, made: Call) -> Value | None:
    if name == "add_meta_graph_and_variables":
        _save_model(m, name, Call(made.node, made.args[1:], made.kwargs, made.rest), "sess", 3)
    m.mark("pinned", made.node)
    return Host() if name in ("add_meta_graph_and_variables", "save") else None


def saves(m: Machine, node: ast.AST) -> None:
    """A checkpoint's .meta file holds the graph if some script of the project loads one."""
    if m.entry.readers:
        export(m, "meta", node, m.graph)
