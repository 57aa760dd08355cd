"""Add one op to the graph, and follow the functions that it is given."""

import ast
import re
from dataclasses import replace
from functools import partial

from codemods.analysis.code_objects import Function, Instance, Method, Partial, has_method, is_cell
from codemods.analysis.graph import Node
from codemods.analysis.machine import Call, Machine
from codemods.analysis.values import NONE, Host, Symbol, Union, Unknown, Value
from codemods.core.notes import Kind, Refusal
from codemods.symbols import Symbol as Listed
from codemods.symbols import lookup

_CONTROL_FLOW = re.compile("^(while_loop|scan|map_fn|fold[lr]|cond|case)$|dynamic_(rnn|decode)|Decoder$|CustomHelper")
_LOOKS_UP = re.compile("^(embed|gather|sparse_read|nce_loss|sampled_softmax)")
_DECODES_BY_LOOKUP = re.compile(r"Embedding\w*Helper|BeamSearchDecoder$")
_HOOKS = {"initialize": 0, "sample": 3, "next_inputs": 4, "step": 3, "finalize": 3, "initial_alignments": 2}
"""The methods that contrib.seq2seq calls on a program's own helpers, decoders and attention, with their arity."""
_SIZES = ("batch_size", "output_size", "output_dtype", "state_size", "alignments_size")
BASE = "__base__"
"""The field for what the constructor of TensorFlow's base class made."""
RUN_LATER = frozenset(["py_func", "numpy_function", "py_function", "from_generator"])


def apply(m: Machine, kind: str, made: Call, name: str, role: str = "tensor") -> Node:
    """One op. The functions among its arguments are called by it, on tensors that derive from the rest."""
    inputs = made.values
    leaves = [] if name in RUN_LATER else m.leaves(*inputs)
    callbacks = [leaf for leaf in leaves if isinstance(leaf, Function | Partial | Method) or is_cell(leaf)]
    if callbacks:
        given = m.make("layer" if kind == "layer" else "op", made.node, inputs, "argument")
        first = len(m.facts.nodes)
        initializers = m.leaves(*(value for word, value in made.kwargs.items() if word.endswith("initializer")))
        for callback in callbacks:
            argument = Host() if callback in initializers else Union((given, Host()), m.now)
            inputs.append(m.fork(partial(_call_back, m, callback, argument, made), lambda: None))
        for inner in m.facts.nodes[first:] if _CONTROL_FLOW.search(name) else ():
            if _LOOKS_UP.search(inner.name) and (inner.kind == "layer" or _reads_variable(inner)):
                m.mark("lookup in a loop", inner.site.node, inner)
            if inner.kind == "gradient" or inner.name == "minimize":
                if next((source.born for source in inner.inputs if source.role == "tensor"), m.now) < given.born:
                    reason = f"this takes, inside `{name}`, the gradient of a tensor that is computed outside it"
                    raise Refusal(inner.site, reason, f"Compute the gradients before the `{name}`.", Kind.FEATURE)
    symbols = [lookup(leaf.name) for leaf in leaves if isinstance(leaf, Symbol)]
    if kind == "op" and any(symbol and symbol.kind in ("layer", "random") for symbol in symbols):
        kind = "layer"
    node = m.make(kind, made.node, inputs, name, role)
    if (name.endswith("dynamic_rnn") and any(map(_embeds, node.inputs))) or _DECODES_BY_LOOKUP.search(name):
        m.mark("lookup in a loop", made.node, node)
    if kind in ("layer", "summary"):
        node.scoped = True
        node.inputs += m.nodes_in(*(scope.subject for scope in m.scopes if scope.kind == "arg"))
    if kind == "layer":
        m.graph.state.append(node)
        m.mark("named", made.node)
    return node


def _reads_variable(lookup: Node) -> bool:
    """Whether the table is a variable itself; the gradient of any other tensor ends up dense in TF1 too."""
    return any(source.role == "variable" for source in lookup.inputs)


def _embeds(cell: Node) -> bool:
    return cell.role == "cell" and (cell.name == "EmbeddingWrapper" or any(map(_embeds, cell.inputs)))


def base_of(instance: Instance) -> Listed | None:
    """The class of TensorFlow's that the instance's class extends."""
    return next((lookup(base.name) for base in instance.cls.foreign_bases if isinstance(base, Symbol)), None)


def _call_back(m: Machine, callback: Value, argument: Value, made: Call) -> Value:
    if isinstance(callback, Instance) and (base := base_of(callback)) and ".seq2seq." in base.name:
        m.mark("built whole", made.node)
        arities = _HOOKS | {"__call__": 2, "call": 2, "zero_state": 2}
        hooks = {name: [argument] * count for name, count in arities.items() if has_method(callback, name)}
        results = [m.invoke(callback, name, args, made.node) for name, args in hooks.items()]
        results += [m.attribute(callback, name, made.node) for name in _SIZES if has_method(callback, name)]
        results += [m.load(cell, None) for cell in list(callback.cells.values()) if cell.write]
        return m.sequence("list", m.nodes_in(*results), made.node)
    if is_cell(callback):
        name = next((name for name in ("__call__", "call") if has_method(callback, name)), None)
        if not name:
            return NONE
        if has_method(callback, "build"):
            m.invoke(callback, "build", [Host("shape")], made.node)
        return m.invoke(callback, name, [argument, argument], made.node)
    if isinstance(callback, Method) and not isinstance(callback.receiver, Node):
        return NONE
    if getattr(getattr(made.node, "func", None), "attr", "") == "repeat" and made.args[2:3] == [callback]:  # slim's
        return m.call(callback, replace(made, args=[argument, *made.args[3:]], kwargs=made.kwargs | {"scope": Host()}))
    return m.call(callback, Call(made.node, [], rest=argument))


def part(m: Machine, whole: Node, node: ast.AST, *indices: Value) -> Node:
    """An element, slice or field of a tensor or of a structure of tensors."""
    made = m.make("part", node, [whole, *indices])
    made.maybe_none, made.is_op = whole.maybe_none, whole.is_op
    made.unknown = max(made.unknown, Unknown.INNER) if made.unknown else Unknown.NONE
    return made
