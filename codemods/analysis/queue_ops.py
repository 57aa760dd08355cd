"""What queues, readers and queue runners add to the graph."""

from codemods.analysis import sessions
from codemods.analysis.code_objects import Method
from codemods.analysis.containers import Sequence
from codemods.analysis.graph import Node, Session
from codemods.analysis.machine import Call, Machine
from codemods.analysis.nodes import part
from codemods.analysis.values import NONE, Const, External, Host, Unknown, Value, candidates
from codemods.symbols import queue_names as names
from codemods.symbols.listing import tf1_row

_METHODS = {
    "queue": ("enqueue", "enqueue_many", "close", "dequeue", "dequeue_many", "dequeue_up_to", "size", "is_closed"),
    "reader": ("read", "read_up_to"),
}
_WITHOUT_VALUE = ("enqueue", "enqueue_many", "close")


def call(m: Machine, callee: Value, made: Call) -> Value | None:
    """None if the call has nothing to do with queues."""
    match callee:
        case External(name) if not m.assumed.is_migrated and (symbol := names.kept_symbol(name)):
            return _function(m, symbol, made)
        case Method(Node() as receiver, name) if name in _METHODS.get(receiver.role, ()):
            node = _effect(m, made, name, receiver)
            node.is_op = name in _WITHOUT_VALUE
            if name.endswith("up_to"):
                node.unknown = max(node.unknown, Unknown.FIRST)
            if receiver.role == "reader":
                return m.sequence("tuple", [part(m, node, made.node), part(m, node, made.node)], made.node)
            return node
        case Method(receiver, "create_threads") if m.facts.marked("in background"):
            return _start(m, made, is_all=False) if isinstance(receiver, Host) else None
    return None


def _function(m: Machine, symbol: str, made: Call) -> Value:
    short = symbol.rpartition(".")[2]
    if symbol == names.START:
        return _start(m, made, is_all=True)
    if symbol == names.ADD_RUNNER:
        return NONE
    if symbol not in (*names.QUEUES, *names.READERS):
        m.mark("in background", made.node, *m.nodes_in(*made.values))
    if symbol == names.RUNNER:
        _effect(m, made, short).is_op = True
        return Host()
    if symbol in (*names.QUEUES, *names.PRODUCERS, *names.READERS):
        node = m.make("object", made.node, made.values, short, "reader" if symbol in names.READERS else "queue")
        if symbol in names.QUEUES:
            node.unknown = _declared(m, _given(symbol, made, "shapes"))
        return node
    node = _effect(m, made, short, m.make("object", made.node, name=short, role="queue"))
    if symbol != names.SLICES:  # a queue takes records of known sizes only, unless it pads them
        fed = m.nodes_in(_given(symbol, made, "batch_size") or NONE)
        is_ragged = fed or _is_on(symbol, made, "allow_smaller_final_batch")
        node.unknown = Unknown.ANY if _is_on(symbol, made, "dynamic_pad") else Unknown(bool(is_ragged))
    sliced = made.get(0, "tensor_list")
    if symbol == names.SLICES and isinstance(sliced, Sequence):
        items = m.items_of(sliced)
        return m.sequence("list", [part(m, node, made.node) for _ in items.values], made.node, items.exact)
    return node


def _effect(m: Machine, made: Call, name: str, *receiver: Node) -> Node:
    if m.inert:
        raise m.lacks(made.node, "a dataset's function uses a queue")
    return m.make("effect", made.node, [*receiver, *made.values], name)


def _given(symbol: str, made: Call, parameter: str) -> Value | None:
    row = tf1_row(symbol)
    return made.get([*row.defaults].index(parameter), parameter) if row and parameter in row.defaults else None


def _is_on(symbol: str, made: Call, option: str) -> bool:
    given = _given(symbol, made, option) or made.rest or NONE
    return not isinstance(given, Const) or bool(given.value)


def _declared(m: Machine, given: Value | None) -> Unknown:
    """Which sizes of a queue's elements are open."""
    sizes = m.leaves(given or NONE)
    return Unknown.ANY if any(isinstance(size, Const) and size.value is None for size in sizes) else Unknown.NONE


def _start(m: Machine, made: Call, *, is_all: bool) -> Value:
    given = made.get(0, "sess") or NONE
    sessions.require_real(given)
    found = [each for each in candidates(given) if isinstance(each, Session)]
    if made.get(0, "sess") and not found:
        raise m.refuse(made.node, "the analysis cannot tell which session these queue runners are given")
    if is_all and any(session.graph is not m.graph for session in found):
        advice = "Start them inside `with graph.as_default()`."
        raise m.lacks(made.node, "these are the queue runners of a graph that is not the default one", advice)
    m.mark("takes session", made.node)
    m.mark("effect", made.node)
    return Host()
