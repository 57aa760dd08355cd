"""Rewrite what writes a graph, and refuse where a name in that graph might not be TF1's."""

import ast
import re
from collections.abc import Iterator

from codemods.analysis.exports import IGNORED, PLAIN, SIGNATURES
from codemods.analysis.graph import Node
from codemods.analysis.values import Const
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Program, Site
from codemods.emit.arguments import passed_on
from codemods.emit.code import Expression, Keyword
from codemods.emit.names import Names
from codemods.lower.functions.output import Output
from codemods.plan.roles import Roles
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.syntax import argument, literal
from codemods.resolve.usages import taker

_REWRITTEN = ("graph_def", "freeze", "simple_save", "add_meta_graph_and_variables")
_INNER = re.compile(
    r"""(^|/) (dropout|while|cond|gradients|(bidirectional_)?rnn|map|scan|batch_?norm\w*|save)(_\d+)? /
    | (^|/) (Adam|Adagrad|Adadelta|GradientDescent|Momentum|RMSProp|init|Assign\w*)(_\d+)? $""",
    re.VERBOSE | re.IGNORECASE,
)
"""Names of TensorFlow's own making that an exported graph lacks, or gives to other ops."""
_NAMES = (
    "the exported graph has TF1's names, but no training ops, and TF2's ops inside dropout, loops and branches",
    "Give each tensor that other programs ask for a `name=` of its own.",
)


@about(Kind.SAVED_GRAPH)
def rewrite_exports(program: Program, roles: Roles, out: Output, *, keeps_graphs: bool) -> None:
    marked = roles.facts.marked
    for module in program.modules:
        for node, name in references(module).items():
            site, call = Site(module, node), bindings(module).call_of(node)
            if PLAIN.fullmatch(name):
                out.replace(site, "{}.compat.v1.{}", out.names(site).tf, name.removeprefix("tf."))
            elif call and (name in SIGNATURES or name == "tf.saved_model.Builder"):
                out.replace(site, "{}", _runtime(out.names(site), SIGNATURES.get(name, "SavedModelBuilder")))
    for mark in marked(*_REWRITTEN):
        if keeps_graphs and mark.values[0] is not mark.values[1]:
            advice = "Write it inside `with graph.as_default():`."
            raise Refusal(mark.site, "this writes one of several graphs, which is not the default one here", advice)
        out.replace(mark.site, "{}({})", *_call(mark.kind, mark.site.node, out.names(mark.site)))
    _name_inputs(roles, out)
    if not marked("export"):
        return
    for mark in marked("signature", "simple_save"):
        if any(isinstance(n, Node) and n.role == "tensor" and not roles.is_input(n) for n in mark.values[2:]):
            raise Refusal(mark.site, "this signature has a tensor that depends on no input and no variable")
    _require_names(program, roles)
    out.note(marked("export")[-1].site, *_NAMES)


def _runtime(names: Names, name: str) -> str:
    return names.runtime(f"exports.{name}")


def _call(kind: str, call: ast.AST, names: Names) -> tuple[Expression, list[Expression | Keyword]]:
    if kind == "graph_def":
        return _runtime(names, kind), []
    assert isinstance(call, ast.Call)
    if kind == "freeze":
        return _runtime(names, "frozen_graph"), [argument(call, 2, "output_node_names") or ""]
    going = ("sess", "session", *IGNORED)
    given = [
        each for each in passed_on(call)[bool(call.args) :] if not (isinstance(each, Keyword) and each.name in going)
    ]
    return _runtime(names, kind) if kind == "simple_save" else call.func, given


def _name_inputs(roles: Roles, out: Output) -> None:
    """In an exported graph, and in graph mode, a spec is a placeholder again."""
    for mark in roles.facts.marked("placeholder", "with default"):
        if not (roles.facts.marked("export") or mark.site.is_also_in_a_graph):
            continue
        (node, *_), site, names = mark.values, mark.site, out.names(mark.site)
        assert isinstance(node, Node) and isinstance(site.node, ast.Call)
        if node.name == "sparse":
            raise Refusal(site, "an exported graph cannot have a sparse input")
        if roles.is_spec(node):
            if mark.kind == "with default":
                out.wrap(site, "{}({})", names.runtime("with_default"), _default(site.node))
            out.wrap(site, "{}({})", _runtime(names, "named"), site.node)
        elif roles.formula_at(mark.time) or site.is_also_in_a_graph:
            out.replace(site, "{}.compat.v1.placeholder_with_default({})", names.tf, passed_on(site.node))


def _default(call: ast.Call) -> list[Expression | Keyword]:
    return [argument(call, at, name) or "None" for at, name in enumerate(("input", "shape", "name"))]


def _require_names(program: Program, roles: Roles) -> None:
    """An op that runs on the spot is not in the graph, and its number goes to the next op of its kind."""
    nodes, last = roles.facts.nodes, roles.facts.marked("export")[-1].time
    inner = min((n.born for n in nodes if n.kind == "placeholder" and roles.formula_at(n.born)), default=last)
    absent = [
        node
        for node in nodes
        if node.role == "tensor" and node.kind != "phi" and node.born < last and not roles.formula_at(node.born)
        if not roles.is_spec(node) or (node.born > inner and not _own_name(node))
    ]
    labels = {node.label for node in nodes}
    for site, text in _asked(program, roles):
        name = text.partition(":")[0].removeprefix("import/")
        if name not in labels and _INNER.search(name):
            raise Refusal(site, f"the graph that TF2 exports would have no op like `{name}`", _NAMES[1])
        if name == "y" and (factor := next(filter(_has_a_constant_factor, nodes), None)):
            raise Refusal(factor.site, "TF2 would export this constant factor as `y`, the name of another tensor")
        if node := next((node for node in absent if _may_be_called(node, name)), None):
            where = f"{node.site.module.path.name}:{node.site.line}"
            raise Refusal(site, f"`{name}` may mean the op at {where}, or count it, and TF2 would not export that op")


def _has_a_constant_factor(node: Node) -> bool:
    return node.name == "multiply" and len(node.inputs) < 2


def _asked(program: Program, roles: Roles) -> Iterator[tuple[Site, str]]:
    """The texts that may name an op of an exported graph."""
    for mark in roles.facts.marked("freeze"):
        yield from ((mark.site, str(each.value)) for each in mark.values if isinstance(each, Const))
    for module in {*program.modules, *(reader for entry in program.entries for reader in entry.readers)}:
        for node in bindings(module).parents:
            if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
                method = getattr(getattr(taker(Site(module, node)), "func", None), "attr", "")
                if re.fullmatch(r"[A-Za-z][\w./-]*:\d", text) or method == "get_operation_by_name":
                    own = module.path in {each.path for each in program.modules}
                    yield Site(module, node) if own else roles.facts.marked("export")[-1].site, text


def _own_name(node: Node) -> str:
    given = argument(node.site.node, 2 if node.kind == "placeholder" else 99, "name")
    return str(literal(given, "") or "") if given and isinstance(node.site.node, ast.Call) else ""


def _may_be_called(node: Node, name: str) -> bool:
    *path, wanted = (re.sub(r"_\d+$", "", part).lower() for part in name.split("/"))
    scopes = [scope.subject for scope in node.scopes if scope.kind in ("variable", "name")]
    if all(isinstance(each, Const) for each in scopes):
        parts = (part for each in scopes for part in str(getattr(each, "value", "")).split("/"))
        if [re.sub(r"_\d+$", "", part).lower() for part in parts] != path:
            return False
    if own := _own_name(node):
        return re.sub(r"_\d+$", "", own).lower() == wanted
    kind = {"placeholder": "placeholder", "part": "strided_slice"}.get(node.kind, node.name.lower())
    kind, wanted = kind.removeprefix("reduce_").replace("_", ""), wanted.replace("_", "")
    return kind.startswith(wanted) or ("div" in kind and "div" in wanted)
