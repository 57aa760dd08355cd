"""A list of placeholders, or an RNN's state, is one input. These respellings make it, and feed it, as one."""

import ast
import re
from collections.abc import Iterator

from codemods.analysis.containers import Sequence
from codemods.analysis.graph import Node
from codemods.analysis.trace import Mark
from codemods.analysis.values import Value, options
from codemods.core.program import Site
from codemods.emit.code import Block, Code, Expression, Literal, code
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.syntax import calls_in, inside, root_of
from codemods.resolve.usages import parent

Respelling = tuple[Site, Code | None]
"""TF1 code to write in place of other TF1 code that means the same; None takes a statement out."""

_PATH = r"[\w.]+(?:\['\w+'\])*"
_PIECEWISE_FEEDS = [  # Python 3.10 unparses a loop's targets in parentheses.
    re.compile(pattern.replace("PATH", _PATH), re.VERBOSE)
    for pattern in (
        r"""for\ \(?(?P<i>\w+),\ \((?P<c>\w+),\ (?P<h>\w+)\)\)?\ in\ enumerate\((?P<keys>PATH)\):
            \n\ +(?P<feed>\w+)\[(?P=c)\]\ =\ (?P<values>PATH)\[(?P=i)\](\.c|\[0\])
            \n\ +(?P=feed)\[(?P=h)\]\ =\ (?P=values)\[(?P=i)\](\.h|\[1\])""",
        r"""for\ \(?(?P<k>\w+),\ (?P<v>\w+)\)?\ in\ zip\((?P<keys>PATH),\ (?P<values>PATH)\):
            \n\ +(?P<feed>\w+)\[(?P=k)\]\ =\ (?P=v)""",
        r"""for\ (?P<i>\w+)\ in\ range\([\w.()]+\):
            \n\ +(?P<feed>\w+)\[(?P<keys>PATH)\[(?P=i)\]\]\ =\ (?P<values>PATH)\[(?P=i)\]""",
        r"\{(?P<keys>PATH)\[(?P<i>\w+)\]:\ (?P<values>PATH)\[(?P=i)\]\ for\ (?P=i)\ in\ range\([\w.()]+\)\}",
        r"\{(?P<k>\w+):\ (?P<v>\w+)\ for\ \(?(?P=k),\ (?P=v)\)?\ in\ zip\((?P<keys>PATH),\ (?P<values>PATH)\)\}",
    )
]


def whole_feed(mark: Mark) -> Iterator[Respelling]:
    """A key that is a part of one input."""
    module, key = mark.site.module, mark.values[0]
    if not isinstance(key, Node) or key.kind != "part":
        return
    loop = next((n for n in bindings(module).ancestors(mark.site.node) if isinstance(n, ast.For | ast.DictComp)), None)
    is_own = loop and not (isinstance(loop, ast.For) and _leaks(Site(module, loop)))
    matches = (pattern.fullmatch(ast.unparse(loop)) for pattern in _PIECEWISE_FEEDS if loop and is_own)
    if loop and (found := next(filter(None, matches), None)):
        holes = found["keys"], found["values"], found.groupdict().get("feed", "")
        yield Site(module, loop), code("{2}[{0}] = {1}" if holes[2] else "{{{0}: {1}}}", *holes)
    elif _is_list(key.inputs[0]):
        match parent(mark.site):
            case ast.Subscript(feed, ast.Subscript(whole, index), ast.Store()) as item:
                yield Site(module, item), code("{}.setdefault({}, {{}})[{}]", feed, whole, index)


def by_tensor(mark: Mark, fed: set[Value]) -> Iterator[Respelling]:
    """A feed's key `x.name` is `x`."""
    (tensor,), node, outer = mark.values, mark.site.node, parent(mark.site)
    is_key = node in getattr(outer, "keys", ()) or getattr(outer, "slice", None) is node
    table = getattr(outer, "value", outer)
    if is_key and isinstance(node, ast.Attribute) and isinstance(tensor, Node) and tensor.role == "tensor":
        if any(not fed.isdisjoint(options(value)) for _, _, value in mark.execution.evaluated.get(table, ())):
            yield mark.site, code("{}", node.value)


def zipped_feed(mark: Mark) -> Iterator[Respelling]:
    """`dict(zip(placeholders, values))`, or an `update` with such pairs."""
    match mark.site.node:
        case ast.Call(func, [ast.Call(ast.Name("zip"), [keys, values]) as pairs], []) if root_of(keys):
            site = mark.site if isinstance(func, ast.Name) else Site(mark.site.module, pairs)
            given = mark.execution.evaluated[keys][-1][2]
            if isinstance(given, Node) and _is_list(given):
                yield _display(site, [keys, values if root_of(values) else code("list({})", values)])
            write = given.contents.at(mark.time) if isinstance(given, Sequence) else None
            if write and getattr(write.value, "exact", False) and root_of(values):
                indices = map(Literal, range(len(getattr(write.value, "values", ()))))
                yield _display(site, [code("{}[{}]", side, index) for index in indices for side in (keys, values)])


def _display(site: Site, items: list[Expression]) -> Respelling:
    """A dictionary of these keys and values. One that is unpacked at the end of a one-line other joins that one."""
    outer = parent(site)
    if isinstance(outer, ast.Dict) and outer.values[-1] is site.node and outer.lineno == outer.end_lineno:
        if all(outer.keys[:-1]) and outer.keys[-1] is None:
            own = [each for pair in zip(outer.keys[:-1], outer.values, strict=False) for each in pair if each]
            site, items = Site(site.module, outer), [*own, *items]
    return site, code("{{" + ", ".join(["{}: {}"] * (len(items) // 2)) + "}}", *items)


def placeholder_list(mark: Mark) -> Iterator[Respelling]:
    """A loop that does nothing but fill new lists with placeholders becomes a comprehension for each."""
    module, found = mark.site.module, bindings(mark.site.module)
    loop = found.parents[found.statement_of(mark.site.node)]
    if not isinstance(loop, ast.For) or loop.orelse or not calls_in(loop.iter) or _leaks(Site(module, loop)):
        return
    if any(ast.unparse(call.func) not in ("range", "len") for call in calls_in(loop.iter)):
        return
    above = found.suite_of(loop)[: found.suite_of(loop).index(loop)]
    lists: dict[ast.stmt, Code] = {}
    for statement in loop.body:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [ast.Call(func) as made])) if root_of(owner):
                name = ast.unparse(owner)
                last = next((each for each in reversed(above) if name in map(ast.unparse, inside(each))), loop)
                if ast.unparse(last) == f"{name} = []" and references(module).get(func) == "tf.placeholder":
                    lists[last] = code("{} = [{} for {} in {}]", owner, made, ast.unparse(loop.target), loop.iter)
    if len(lists) == len(loop.body) and isinstance(loop.target, ast.Name):
        yield from ((Site(module, empty), None) for empty in lists)
        yield Site(module, loop), code("{}", Block([*lists.values()]))


def _is_list(node: Node) -> bool:
    return node.kind == "placeholder" and isinstance(parent(node.site), ast.ListComp)


def _leaks(loop: Site) -> bool:
    """Whether later code reads one of the loop's variables without binding it first."""
    assert isinstance(loop.node, ast.For)
    own, end = {node.id for node in ast.walk(loop.node.target) if isinstance(node, ast.Name)}, loop.node.end_lineno or 0
    later = [
        node for node in inside(parent(loop)) if isinstance(node, ast.Name) and node.id in own and node.lineno > end
    ]
    first = {node.id: node for node in sorted(later, key=lambda node: (-node.lineno, isinstance(node.ctx, ast.Store)))}
    return any(isinstance(node.ctx, ast.Load) for node in first.values())
