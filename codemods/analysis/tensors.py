"""What TensorFlow's functions and its objects' methods add to the graph."""

import ast
import re
from dataclasses import replace

from codemods.analysis import collections, sessions, shapes
from codemods.analysis.code_objects import Function, Method, Partial, is_cell
from codemods.analysis.containers import Entry
from codemods.analysis.graph import Graph, Node, Scope, Session
from codemods.analysis.machine import Call, Machine, escape, run_main
from codemods.analysis.nodes import apply, part
from codemods.analysis.values import NONE, Const, Host, Symbol, Unknown, Value, same
from codemods.resolve.references import references
from codemods.resolve.syntax import argument, inside
from codemods.resolve.usages import taker
from codemods.symbols import lookup

_GRADIENTS = frozenset(["tf.gradients", "tf.hessians"])
_LISTS = frozenset(["tf.split", "tf.unstack", "tf.decode_csv", "tf.io.decode_csv"])
_OPS_WITHOUT_VALUE = frozenset(["group", "no_op", "Assert", "print", "write_file"])
_ARRAY_METHODS = ("read", "write", "stack", "unstack", "gather", "scatter", "concat", "size")
_OBJECT_METHODS = str.split("""to_dense matmul solve diag_part log_abs_determinant lookup export clone _replace
    log_prob prob cdf log_cdf entropy cross_entropy kl_divergence mean mode stddev variance covariance quantile
    initial_alignments initial_state initialize next_inputs""")
"""Of linear operators, tables, states, distributions and helpers, which pass for tensors."""
_PURE_METHODS = ("read_value", "value", "sparse_read", "__call__", "_asdict", *_ARRAY_METHODS, *_OBJECT_METHODS)
_OTHER_METHODS = str.split("""eval run get_shape set_shape consumers values
    append extend insert pop reverse copy index count get keys items update setdefault""")
"""The rest of a tensor's, and those of the lists and dictionaries that an op may give."""
_OF_A_WINDOW = ("batch", "padded_batch", "repeat", "skip", "take")
"""What a function does with the dataset that `group_by_window` or `flat_map` hands it."""
_CALLED = "()"
"""It ends the name of what `make_template` or `custom_gradient` gave."""
_OWN_OPS = "tf.load_op_library"
_SCIPY = "ScipyOptimizerInterface"
_WRITES = ("assign", "scatter_", "count_up_to")
_VIEWS = str.split("""reshape expand_dims squeeze identity stop_gradient broadcast_to slice strided_slice split unstack
    tile pad bitcast check_numerics ensure_shape""")
"""Eager ops whose result may stay in the memory of the NumPy array that they are given."""
_OBJECT_KINDS = {"optimizer": "optimizer", "cell": "cell", "dataset": "dataset"}
_STATIC_ATTRIBUTES = frozenset(
    ["dtype", "device", "trainable", "state_size", "output_size", "output_types", "output_shapes", "last_checkpoints"]
)
_LAYER_VARIABLES = frozenset(
    ["kernel", "bias", "weights", "variables", "trainable_weights", "trainable_variables", "gamma", "beta"]
)


def call(m: Machine, name: str, made: Call) -> Value:
    parameters = getattr(lookup(name), "params", ())
    seed = made.get(parameters.index("seed") if "seed" in parameters else 99, "seed")
    if "seed" in name or not same(seed or NONE, NONE):
        m.facts.is_seeded = True
    label = made.get(2 if name == "tf.placeholder" else 99, "name")
    result = sessions.call(m, name, made) or collections.call(m, name, made) or _call(m, name, made)
    if isinstance(result, Node) and isinstance(label, Const) and result.kind != "layer":
        result.label = collections.full_name(m, str(label.value))
        m.graph.labelled.append(result)
    return result


def _call(m: Machine, name: str, made: Call) -> Value:
    symbol, (home, _, short) = lookup(name), name.rpartition(".")
    if name.endswith(_CALLED):
        return _call_wrapped(m, name, made)
    if name == _OWN_OPS:
        m.mark("own ops", made.node)
        return Symbol(name)
    if home == _OWN_OPS:  # it may be random
        return apply(m, "random", made, short)
    if name in ("tf.make_template", "tf.custom_gradient"):
        return _wrap(m, name, made)
    if not symbol and made.args and is_cell(made.args[0]) and (owner := lookup(home)) and owner.runtime:
        return m.call(Method(made.args[0], short), replace(made, args=made.args[1:]))
    if not symbol and (owner := lookup(home)) and owner.kind == "host" and short == "FromString":
        return _host(m, name, made)
    if not symbol or symbol.kind in ("unsupported", "keras", "structural"):
        raise m.lacks(
            made.node, (symbol and symbol.reason) or f"`{name}` has no native rewrite", symbol.advice if symbol else ""
        )
    if any(isinstance(leaf, Session | Graph) for leaf in m.leaves(*made.values)):
        raise m.lacks(made.node, f"{name} takes a session or a graph")
    if short == "arg_scope":
        keywords = m.mapping({(key,): Entry(Const(key), value) for key, value in made.kwargs.items()}, made.node)
        given = m.sequence("tuple", [*made.args, keywords, made.rest or NONE], made.node)
        return Scope("arg", given, m.site(made.node))
    if name in _GRADIENTS:
        found = _gradient(m, made, made.get(1, "xs"))
        return m.sequence("list", [found], made.node, exact=False) if _has_items_set(m) else found
    if short == _SCIPY:
        return _searcher(m, made)
    if short == "assign_from_checkpoint_fn":
        return sessions.call(m, "tf.train.Saver", made) or NONE
    if short == "init_from_checkpoint":
        for kind in ("built whole", "listed", "all variables"):
            m.mark(kind, made.node)
    if symbol.kind in _OBJECT_KINDS or name == "tf.train.ExponentialMovingAverage":
        return _object(m, made, _OBJECT_KINDS.get(symbol.kind, "optimizer"), short)
    if symbol.kind in ("host", "value", "module"):
        return _host(m, name, made)
    if short == "LSTMStateTuple" and not m.nodes_in(*made.values):  # of arrays, as in a beam search
        return Host()
    if symbol.kind == "metric":
        return _metric(m, made, short)
    if name == "tf.group" and (group := sessions.group(m, made)):
        return group
    if short == "assign" and collections.may_reshape(made):
        raise m.lacks(made.node, "a variable changes its shape")
    kind = "collection" if short == "TensorArray" else {"loss": "op"}.get(symbol.kind, symbol.kind)
    node = apply(m, kind, made, short)
    shapes.infer(m, node, made.get(1, "shape"))
    node.is_op = short in _OPS_WITHOUT_VALUE or short.startswith("assert_")
    if short in _VIEWS and symbol.params and isinstance(viewed := made.get(0, symbol.params[0]), Host):
        m.mark("view", argument(made.node, 0, symbol.params[0]) or made.node, viewed)
    if short.startswith(_WRITES):
        node.members = m.nodes_in(made.get(0, "ref") or NONE)
    if short == "assign_moving_average" and not same(made.get(3, "zero_debias") or NONE, Const(False)):
        node.scoped = True  # it keeps variables of its own
        m.graph.state.append(node)
        m.mark("named", made.node)
    collections.register(m, name, symbol.kind, node, made)
    if short == "crf_log_likelihood":
        transitions = made.get(3, "transition_params") or NONE
        made_here = collections.some_variable(m, made.node) if same(transitions, NONE) else transitions
        return m.sequence("tuple", [node, made_here], made.node)
    return m.sequence("list", [part(m, node, made.node)], made.node, exact=False) if name in _LISTS else node


def _wrap(m: Machine, name: str, made: Call) -> Partial:
    function = (made.get(1, "func_") if name == "tf.make_template" else made.get(0, "f")) or Host()
    m.mark("built whole", made.node)
    if len(made.args) > 2 or made.kwargs.keys() & {"create_scope_now_", "custom_getter_"}:
        m.mark("named", made.node)
    keywords = {key: value for key, value in made.kwargs.items() if not key.endswith("_") and key != "f"}
    return Partial(Symbol(name + _CALLED), [function], keywords)


def _call_wrapped(m: Machine, name: str, made: Call) -> Value:
    function, inner = made.args[0], replace(made, args=made.args[1:])
    if "custom_gradient" in name:
        return apply(m, "op", Call(made.node, [m.call(function, inner), *inner.values]), "custom_gradient")
    m.mark("named", made.node)
    m.graph.reuses = True
    m.scopes.append(Scope("variable", Host(), m.site(made.node)))
    try:
        return m.call(function, inner)
    finally:
        m.scopes.pop()


def _searcher(m: Machine, made: Call) -> Node:
    if len(made.args) > 2 or made.rest or made.kwargs.keys() & {"equalities", "inequalities", "var_to_bounds"}:
        raise m.lacks(made.node, "SciPy's optimizer has no native form with constraints or bounds")
    m.mark("built whole", made.node)
    listed = made.get(1, "var_list") or NONE
    variables = collections.some_variable(m, made.node) if same(listed, NONE) else listed
    gradient = _gradient(m, Call(made.node, [*made.values, variables]), listed)
    gradient.maybe_none = False
    return m.make("object", made.node, [gradient], _SCIPY, role="optimizer")


def _search(m: Machine, receiver: Node, made: Call) -> Value:
    """It is respelled to take a function that makes its run."""
    if not isinstance(evaluate := made.get(1, "session"), Function):
        m.mark("search", made.node, receiver)
        return NONE
    m.mark("touch", made.node, collections.some_variable(m, made.node, named=False))
    m.call(evaluate, Call(made.node, []))
    escape(m, made.kwargs.values(), made.node, "SciPy")
    return NONE


def _object(m: Machine, made: Call, role: str, name: str) -> Node:
    m.inert += role == "dataset"
    try:
        return apply(m, "object", made, name, role)
    finally:
        m.inert -= role == "dataset"


def _host(m: Machine, name: str, made: Call) -> Value:
    if name == "tf.app.run":
        return run_main(m, made)
    kind = next((word for word in ("initializer", "regularizer") if word in name), "")
    tensors = [node for node in m.nodes_in(*made.values) if node.role != "writer" and not name.endswith("analyze_vars")]
    if name == "tf.contrib.training.HParams" and not tensors:
        return Host("hparams")
    if tensors and not name.endswith(("is_tensor", "is_sequence", "is_nested")):
        return apply(m, "op", made, name.rpartition(".")[2])
    if name.endswith(("ConfigProto", "GPUOptions")):
        m.mark("pinned", made.node)
        return Host("config")
    if name.endswith("TensorShape"):
        return Host("shape")
    if name == "tf.Dimension":
        return Host("dimension")
    if name == "tf.set_random_seed":
        m.mark("seed", made.node, m.graph, made.get(0, "seed") or NONE)
    if not kind:
        m.mark("pinned" if "seed" in name else "effect", made.node)
    return Host(kind)


def _gradient(m: Machine, made: Call, sources: Value | None) -> Node:
    node = m.make("gradient", made.node, made.values, "gradients")
    node.maybe_none, node.sources = True, m.nodes_in(sources or NONE) or None
    m.mark("differentiated", made.node, *m.nodes_in(sources or NONE))
    return node


def _has_items_set(m: Machine) -> bool:
    """Whether the function goes on to set an item of what this statement assigns, or appends to."""
    match m.execution.statement:
        case ast.Assign([ast.Name() as holder]) | ast.Expr(ast.Call(ast.Attribute(ast.Name() as holder))):
            items = (node for node in inside(m.frame.code) if isinstance(node, ast.Subscript))
            return any(isinstance(e.ctx, ast.Store) and ast.unparse(e).startswith(f"{holder.id}[") for e in items)
    return False


def _metric(m: Machine, made: Call, name: str) -> Value:
    if any(keyword.endswith("collections") for keyword in made.kwargs):
        raise m.lacks(made.node, "this metric is put in a collection")
    value = m.make("metric", made.node, name=name)
    value.scoped = True
    m.graph.state.append(value)
    m.mark("named", made.node)
    update = m.make("update", made.node, [value, *made.values], name, role="update")
    return m.sequence("tuple", [value, update], made.node)


def attribute(m: Machine, owner: Node, name: str, node: ast.AST) -> Value:
    if node is m.callee:
        return Method(owner, name)
    if owner.role == "supervisor" and (field := sessions.supervisor_field(m, owner, name, node)):
        return field
    if name == "shape":
        return shapes.of(owner)
    if name in ("run", "eval", "load", "set_shape") or name.startswith(_WRITES):
        raise m.lacks(node, f"`.{name}` of a TensorFlow {owner.role} is passed on without being called")
    if name == "name":
        m.mark("name", node, owner)
        return Host()
    if name in _STATIC_ATTRIBUTES:
        if owner.role == "dataset":
            m.mark("structure", node)
        return Host("shape" if "shape" in name else "")
    if name == "graph" and _only_names_a_graph(m, node):
        return m.graph
    if name == "objective" and owner.name == _SCIPY:
        return part(m, owner, node)
    if name in ("init", "initializer") and re.search("Table$|_table_", owner.name):
        raise m.lacks(node, "this table is initialised by itself", "Run tf.tables_initializer().")
    if name == "initializer":
        return sessions.initializer_of(m, owner, node)
    if name == "op":
        m.mark("op", node, owner)
        if owner.role == "variable":
            return Host()
        made = part(m, owner, node)
        made.is_op = True
        return made
    if owner.role == "cell" and name in _LAYER_VARIABLES:
        return collections.some_variable(m, node)
    if owner.role in ("tensor", "variable") and not name.startswith("_") and name not in ("graph", "initial_value"):
        return part(m, owner, node)
    if name in ("minimize", "apply_gradients", "compute_gradients", "zero_state"):
        return Method(owner, name)
    raise m.lacks(node, f"`.{name}` of a TensorFlow {owner.role} has no native rewrite")


def _only_names_a_graph(m: Machine, node: ast.AST) -> bool:
    """A writer's picture of the graph goes, so it matters not which graph it is."""
    call = taker(m.site(node))
    return call is not None and references(m.frame.module).get(call.func) == "tf.summary.FileWriter"


def method(m: Machine, receiver: Node, name: str, made: Call) -> Value:
    if name == "__call__" and receiver.role == "saver":  # what assign_from_checkpoint_fn gave
        name = "restore"
    if name in ("eval", "run"):
        return sessions.evaluate(m, receiver, made)
    with_receiver = Call(made.node, [receiver, *made.args], made.kwargs, made.rest)
    handler = {
        "optimizer": _optimizer_method,
        "cell": _cell_method,
        "dataset": _dataset_method,
        "iterator": _iterator_method,
        "feedable": _iterator_method,
        "supervisor": sessions.supervisor_method,
        "saver": sessions.saver_method,
        "writer": sessions.writer_method,
    }.get(receiver.role, _tensor_method)
    if result := handler(m, receiver, name, with_receiver):
        return result
    raise m.lacks(made.node, f"`.{name}()` of a TensorFlow {receiver.role} has no native rewrite")


def lacks(value: Value, method: str) -> bool:
    """Whether it is the result of an op, and not an object that passes for one, and has no such method."""
    if not isinstance(value, Node) or method.startswith(("_", *_WRITES)) or method in (*_PURE_METHODS, *_OTHER_METHODS):
        return False
    if value.kind == "phi":
        return all(lacks(each, method) for each in value.inputs)
    return (
        value.kind == "op"
        and bool(lookup(f"tf.{value.name}") or lookup(f"tf.nn.{value.name}"))
        and value.name.islower()
    )


def _tensor_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if name == "get_shape":
        m.mark("get_shape", made.node, receiver)
        return shapes.of(receiver)
    if name == "set_shape":
        receiver.shaped_by = m.make("shaping", made.node, made.values, name)
        return NONE
    if name.startswith(_WRITES):
        node = m.make("effect", made.node, made.values, name)
        node.members = [receiver]
        return node
    if name == "load":
        sessions.require_real(made.get(2, "session"))
        sessions.touch(m, made, receiver, *made.values[2:])
        m.mark("load", made.node, receiver)
        return NONE
    if name == "sample":
        m.facts.is_seeded |= not same(made.get(2, "seed") or NONE, NONE)
        return m.make("random", made.node, made.values, name)
    if name in ("__call__", "step") and receiver.name.endswith(("Attention", "Decoder")):
        return apply(m, "layer", made, receiver.name)
    if receiver.name == "argument" and name in _OF_A_WINDOW:
        return m.make("op", made.node, made.values, "argument")
    if name == "initialized_value":
        m.mark(name, made.node)
    elif name not in _PURE_METHODS:
        return None
    return m.make("op", made.node, made.values, name)


def _optimizer_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if receiver.name == _SCIPY:
        return _search(m, receiver, made) if name == "minimize" else None
    if name in ("minimize", "apply_gradients", "apply"):
        node = m.make("effect", made.node, made.values, name)
        node.is_op, node.scoped = True, name == "apply"
        node.sources = [] if name != "minimize" else m.nodes_in(made.get(3, "var_list") or NONE) or None
        m.graph.state.append(node)
        if name == "apply":
            m.mark("named", made.node)
        return node
    if name == "compute_gradients":
        lists_all = same(made.get(2, "var_list") or NONE, NONE)
        pair = [_gradient(m, made, None), collections.some_variable(m, made.node, named=lists_all)]
        pair[0].sources = m.nodes_in(made.get(2, "var_list") or NONE) or None
        return m.sequence("list", [m.sequence("tuple", pair, made.node)], made.node, exact=False)
    if name == "average" and any(node.role != "variable" for node in m.nodes_in(*made.values[1:])):
        node = m.make("layer", made.node, made.values, name)
        node.scoped, node.after = True, []  # it is a variable, which waits for no control dependency
        m.mark("average of a tensor", made.node, node)
        return node
    if name in ("average", "get_slot", "variables", "variables_to_restore"):
        m.mark("all variables", made.node)
        variable = collections.some_variable(m, made.node)
        return variable if name in ("average", "get_slot") else m.sequence("list", [variable], made.node, exact=False)
    return Host() if name in ("get_name", "get_slot_names", "average_name") else None


def _cell_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if name in ("__call__", "apply"):
        node = apply(m, "layer", made, receiver.name)
        collections.register(m, receiver.name, "layer", node, made)
        return node
    return m.make("op", made.node, made.values, name) if name in ("zero_state", "get_initial_state") else None


def _dataset_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if name in ("make_one_shot_iterator", "make_initializable_iterator"):
        return sessions.iterator(m, made)
    return _object(m, made, "dataset", name)


def _iterator_method(m: Machine, receiver: Node, name: str, made: Call) -> Value | None:
    if name == "get_next":
        element = m.make("effect", made.node, [receiver] * (receiver.role == "feedable"), name)
        element.members, element.unknown = [receiver], Unknown.INNER
        return element
    if name == "string_handle":
        return m.make("op", made.node, [receiver], name)
    if name == "make_initializer":
        return sessions.restart(m, made.node, *made.values)
    return None
