"""Variables, scopes and collections: the parts of TF1 that find things by name."""

import ast
import re
from collections.abc import Hashable

from codemods.analysis.code_objects import reachable
from codemods.analysis.containers import UNKNOWN_KEY, Entry, Mapping
from codemods.analysis.graph import Graph, Node, Scope, may_both_run
from codemods.analysis.machine import Call, Machine
from codemods.analysis.nodes import apply
from codemods.analysis.values import NONE, Const, Host, Symbol, Value, options, same
from codemods.core.program import Site
from codemods.resolve.usages import calls_to, value_of
from codemods.symbols import lookup

_VARIABLE_LISTS = frozenset(
    str.split("""trainable_variables global_variables all_variables local_variables model_variables
        moving_average_variables get_variables get_trainable_variables get_model_variables
        get_variables_to_restore get_variables_by_name get_variables_by_suffix get_local_variables""")
)
_NAMED_VARIABLES = frozenset(
    [
        "get_variable",
        "get_local_variable",
        "get_or_create_global_step",
        "create_global_step",
        "variable",
        "model_variable",
        "local_variable",
    ]
)
_SCOPES = {"tf.variable_scope": "variable", "tf.name_scope": "name", "tf.device": "device"}
_SCOPES |= {"tf.control_dependencies": "control", "tf.colocate_with": "device", "tf.container": "device"}
_KEYS = {"GLOBAL_VARIABLES": "variables", "VARIABLES": "variables"}


def call(m: Machine, name: str, made: Call) -> Value | None:
    short, node = name.rpartition(".")[2], made.node
    if name in _SCOPES:
        reuse = made.kwargs.get("reuse", NONE)
        m.graph.reuses |= not isinstance(reuse, Const) or bool(reuse.value)
        return Scope(_SCOPES[name], made.values[0] if made.values else Host(), m.site(node))
    if name == "tf.get_variable_scope":
        m.mark("named", node)
        return Scope("current", Host(), m.site(node))
    if name == "tf.Variable" or short in _NAMED_VARIABLES:
        return _variable(m, made, short)
    if short == "get_global_step":
        variable = some_variable(m, node)
        variable.maybe_none = True
        return variable
    if short in _VARIABLE_LISTS:
        return _variables(m, node, made.get(0, "scope") if name.count(".") == 1 else None, "trainable" in short)
    if name in ("tf.add_to_collection", "tf.losses.add_loss") or short == "add_loss":
        key, value = (made.get(0, "name"), made.get(1, "value")) if "collection" in name else (None, made.values[0])
        _add(m, _key(key) if key else "losses", value or NONE, made)
        return NONE
    if short in ("create_train_op", "optimize_loss") and lookup(name):
        return train_op(m, made, short)
    if name == "tf.get_collection":
        return _read(m, _key(made.get(0, "key") or NONE), made.get(1, "scope"), made)
    if short == "convert_collection_to_dict":
        ends = _reader(m, "collection", _entries(m, None, None), made, short)
        return m.mapping({UNKNOWN_KEY: Entry(Host(), ends, optional=True)}, node)
    if name == "tf.summary.merge_all":
        entries = _entries(m, _key(made.get(0, "key") or Const("summaries")), made.get(1, "scope"))
        merged = _reader(m, "summary", entries, made, "merge_all")
        merged.maybe_none = not entries
        return merged
    if short in ("get_losses", "get_regularization_losses"):
        return _read(m, short.removeprefix("get_"), made.get(0, "scope"), made)
    if short in ("get_total_loss", "get_regularization_loss"):
        keys = ["regularization_losses", *(["losses"] if "total" in short else [])]
        return _reader(m, "collection", [entry for key in keys for entry in _entries(m, key, None)], made, short)
    return None


def may_reshape(made: Call) -> bool:
    return not same(made.kwargs.get("validate_shape", Const(True)), Const(True))


def _variable(m: Machine, made: Call, name: str) -> Node:
    if may_reshape(made):
        raise m.lacks(made.node, "a variable may change its shape")
    variable = apply(m, "variable", made, name, role="variable")
    if name == "get_variable":  # its shape is static, whatever else the helper that gave it may give
        sizes = m.nodes_in(made.get(1, "shape") or NONE)
        variable.inputs = [node for node in variable.inputs if node not in sizes]
    m.graph.state.append(variable)
    if name != "Variable":
        variable.path = (*(each.subject for each in m.scopes if each.kind == "variable"), made.get(0, "name") or Host())
        variable.reused = m.graph.reuses
    m.mark("variable" if name == "Variable" else "named", made.node, variable)
    has_options = len(made.args) > 2 or made.kwargs.keys() - {"initial_value", "trainable", "name", "dtype"}
    if name == "Variable" and has_options:
        m.mark("listed", made.node)
    if "regularizer" in made.kwargs:
        m.graph.collected.append(("regularization_losses", (), variable))
    return variable


def may_be_same(first: Node, later: Node) -> bool:
    """Whether two requests for a variable by name may have given the same one."""
    if first is later or not (first.path and later.reused):
        return first is later
    pairs = list(zip(first.path[::-1], later.path[::-1], strict=False))
    known = [same(a, b) for a, b in pairs if isinstance(a, Const) and isinstance(b, Const)]
    return all(known) and (first.site == later.site or len(known) == len(first.path) == len(later.path))


def some_variable(m: Machine, node: ast.AST, *, named: bool = True) -> Node:
    """Any of the graph's variables."""
    variable = m.make("variables", node, role="variable")
    variable.members = list(m.graph.state)
    if named:
        m.mark("named", node)
        m.mark("listed", node)
    return variable


def _variables(m: Machine, node: ast.AST, scope: Value | None, trainable: bool) -> Value:
    if not trainable:
        m.mark("all variables", node)
    variable = some_variable(m, node)
    variable.label = scope.value if isinstance(scope, Const) and isinstance(scope.value, str) else ""
    return m.sequence("list", [variable], node, exact=False)


def may_be_among(state: Node, listed: Node) -> bool:
    """Whether the variables of a layer or a variable may be one that a list gave, by the scope that it asked for."""
    if listed.kind == "variable" or any(source.role == "cell" for source in state.inputs):
        return state.kind != "variable" or may_be_same(state, listed) or may_be_same(listed, state)
    kinds = (("variable",), ("variable", "name"))
    paths = [tuple(scope.subject for scope in state.scopes if scope.kind in each) for each in kinds]
    return not all(isinstance(name, Const) for name in paths[0]) or any(
        _may_match(path, listed.label) for path in paths
    )


def train_op(m: Machine, made: Call, name: str) -> Node:
    """contrib's `create_train_op` and `optimize_loss`: the updates, then a step, which gives the loss."""
    if len(made.args) > 4 or made.rest:
        raise m.lacks(made.node, f"`{name}` takes its options by position", "Pass them by keyword.")
    is_given = not same(made.get(3 if name == "create_train_op" else 99, "update_ops") or NONE, NONE)
    if name == "optimize_loss" or "summarize_gradients" in made.kwargs:
        register(m, name, "summary", apply(m, "summary", made, name), made)
    node = apply(m, "effect", made, "minimize")
    node.after += [] if is_given else m.nodes_in(_read(m, "update_ops", None, made))
    node.effects = node.effects.union(*(each.effects for each in node.after))
    node.scoped = True
    m.graph.state.append(node)
    m.mark("named", made.node)
    m.mark("listed", made.node)
    return node


def _key(value: Value) -> Hashable:
    if isinstance(value, Symbol):
        name = value.name.rpartition(".")[2]
        return _KEYS.get(name, name.lower())
    return value.value if isinstance(value, Const) else None


def _path(m: Machine) -> tuple[Value, ...]:
    return tuple(scope.subject for scope in m.scopes if scope.kind in ("variable", "name"))


def full_name(m: Machine, name: str) -> str:
    scopes = [scope.value if isinstance(scope, Const) else None for scope in _path(m)]
    return "" if None in scopes else "/".join([*map(str, scopes), name])


def by_name(m: Machine, graph: Graph, name: Value, node: ast.AST) -> Node:
    """The tensor or op that the program asks its graph for."""
    text = name.value if isinstance(name, Const) and isinstance(name.value, str) else ""
    label, colon, output = text.partition(":")
    found = {each.site.node: each for each in graph.labelled if label and each.label == label}
    if len(found) == 1 and (output == "0" or not colon):
        (tensor,) = [each for each in graph.labelled if each.label == label][:1]
        if tensor.is_op != bool(colon):
            m.mark("by name", node, tensor)
            return tensor
    is_weight = re.fullmatch(r"[\w/]+/(kernel|bias|weights|biases|gamma|beta):0", text)
    if isinstance(node, ast.Call) and (is_weight or _is_assigned_to(m.site(node))):
        m.mark("variable by name", node)
        return some_variable(m, node)
    advice = "Keep the tensor in a Python variable and use that."
    raise m.refuse(node, "the analysis cannot tell which tensor has this name", advice)


def _is_assigned_to(site: Site) -> bool:
    """Whether `tf.assign` is given it, as only a variable could be."""
    targets = (call.args[0] for call in calls_to(site.module, "tf.assign") if call.args)
    return any(value_of(site.module, target) is site.node for target in targets)


def _add(m: Machine, key: Hashable, value: Value, made: Call) -> None:
    nodes = m.nodes_in(value)
    m.mark("named", made.node)
    if nodes and all(node.role == "variable" for node in nodes):
        m.graph.collected += [(key, (), node) for node in nodes]
    elif any(node.is_op or node.kind == "effect" for node in nodes):
        raise m.lacks(made.node, "an op with an effect is put in a collection")
    else:
        is_lasting = nodes and _are_constant(nodes)
        entry = m.make("op" if is_lasting else "collection", made.node, [value], "add_to_collection")
        entry.scoped = True
        m.graph.collected.append((key, (), entry))


def _are_constant(nodes: list[Node]) -> bool:
    found = dict.fromkeys(nodes)
    for node in (pending := [*found]):
        if node.kind != "op" or node.after or node.name == "with_default":
            return False
        pending += (new := [each for each in node.inputs if each not in found])
        found |= dict.fromkeys(new)
    return True


def register(m: Machine, name: str, kind: str, node: Node, made: Call) -> None:
    """Note the collection that a library function adds its result to."""
    given = m.leaves(*made.values, *(scope.subject for scope in m.scopes if scope.kind == "arg"))
    names = [name, *(leaf.name for leaf in given if isinstance(leaf, Symbol))]
    keywords = _keywords(m, made)
    if "activity_regularizer" in keywords or name.endswith("apply_regularization"):
        m.graph.collected.append(("regularization_losses", _path(m), node))
    chooses = keywords.keys() & {"outputs_collections", "loss_collection"}
    if chooses or name.endswith(("_named_outputs", "to_collections")):
        m.graph.collected.append((None, (), node))
    for collection in m.leaves(keywords.get("updates_collections", NONE)):
        if not same(collection, NONE) and _key(collection) != "update_ops":
            raise m.lacks(made.node, "batch normalization's updates go to a collection of the program's own")
    if kind == "layer" and any(re.search("batch_?norm", text, re.IGNORECASE) for text in names):
        m.graph.collected.append(("update_ops", _path(m), node))
        if any(same(option, NONE) for option in options(keywords.get("updates_collections", Host()))):
            m.mark("updates in place", made.node, node)
    elif kind == "loss":
        m.graph.collected.append(("losses", _path(m), node))
    elif kind == "summary" and not name.endswith("merge"):
        keys = made.kwargs.get("collections")
        for key in map(_key, m.leaves(keys)) if keys else ["summaries"]:
            m.graph.collected.append((key, _path(m), node))
        m.mark("named", made.node)


def _keywords(m: Machine, made: Call) -> dict[str, Value]:
    """A call's keyword arguments, with those of enclosing arg scopes and of its normalizer."""
    found: dict[str, Value] = {}
    scopes = [scope.subject for scope in m.scopes if scope.kind == "arg"]
    for value in (inner for outer in (*scopes, *made.kwargs.values()) for inner in reachable(outer, m.now)):
        if isinstance(value, Mapping):
            found |= {e.key.value: e.value for e in m.entries_of(value).values() if isinstance(e.key, Const)}
    return {**found, **made.kwargs}


def _entries(m: Machine, key: Hashable, scope: Value | None) -> list[Node]:
    wanted = scope.value if isinstance(scope, Const) and isinstance(scope.value, str) else ""
    keyed = ((path, node) for own, path, node in m.graph.collected if None in (key, own) or key == own)
    return [node for path, node in keyed if _may_match(path, wanted) and may_both_run(node.branches, (*m.branches,))]


def _may_match(path: tuple[Value, ...], wanted: str) -> bool:
    if not path or not re.fullmatch(r"[A-Za-z]+[\w/]*", wanted) or not isinstance(path[0], Const):
        return True
    outer = str(path[0].value)
    return outer == "None" or outer.startswith(wanted) or wanted.startswith(outer)


def _reader(m: Machine, kind: str, entries: list[Node], made: Call, name: str) -> Node:
    node = m.make(kind, made.node, name=name)
    node.scoped = True
    node.after += entries
    node.members = list(m.graph.state)
    for entry in entries:
        entry.scoped = entry.scoped or entry.role != "variable"
    m.mark("named", made.node)
    m.mark("collected", made.node, node, *entries)
    return node


def _read(m: Machine, key: Hashable, scope: Value | None, made: Call) -> Value:
    if key is None:
        raise m.refuse(made.node, "the analysis cannot tell which collection is read")
    entries = _entries(m, key, scope)
    only_variables = entries and all(entry.role == "variable" for entry in entries) and key != "regularization_losses"
    if str(key).endswith("variables") or only_variables:
        return _variables(m, made.node, scope, key == "trainable_variables")
    if not entries and key != "regularization_losses":
        m.mark("named", made.node)
        return m.sequence("list", [some_variable(m, made.node)] if key != "update_ops" else [], made.node, False)
    node = _reader(m, "effect" if key == "update_ops" else "collection", entries, made, str(key))
    node.is_op = key == "update_ops"
    return m.sequence("list", [node], made.node, exact=False)
