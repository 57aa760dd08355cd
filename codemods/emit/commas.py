"""Lists with commas: arguments, parameters, items of a `with` and imported names."""

import re
from collections.abc import Collection, Sequence
from typing import TypeVar

import libcst as cst

WIDTH = 110
_NAME = re.compile(r"[\w.]+( as \w+|=None)?")
Item = TypeVar("Item", bound=cst.CSTNode)
_NO_COMMA = cst.MaybeSentinel.DEFAULT
_ENDS = ("comma", "whitespace_after_arg", "whitespace_after_param")


def revised(items: Sequence[Item], going: Collection[int] = (), added: Sequence[Item] = ()) -> list[Item]:
    """Without the items at some positions, and with others at the end. Lines end where they did."""
    kept: list[Item] = []
    for position, item in enumerate(items):
        if position not in going:
            kept.append(item)
        elif kept and _ends_line(item) and not _ends_line(kept[-1]):
            kept[-1] = kept[-1].with_changes(comma=_comma(item))
    if items and (added or len(items) - 1 in going) and (kept or added):
        if kept and added and len(items) - 1 not in going:
            kept[-1] = _ending_like(kept[-1], None)
        kept += added
        return [*kept[:-1], _ending_like(kept[-1], items[-1])]
    return [*kept, *added]


def _ends_line(item: Item) -> bool:
    return isinstance(getattr(_comma(item), "whitespace_after", None), cst.ParenthesizedWhitespace)


def _comma(item: cst.CSTNode) -> object:
    return getattr(item, "comma", _NO_COMMA)


def _ending_like(item: Item, last: Item | None) -> Item:
    plain = dict(zip(_ENDS, (_NO_COMMA, cst.SimpleWhitespace(""), cst.SimpleWhitespace("")), strict=True))
    return item.with_changes(**{end: getattr(last, end, plain[end]) for end in _ENDS if hasattr(item, end)})


def size(node: cst.CSTNode) -> int:
    """The number of items, for a node that `broken` can spread over lines."""
    return len(_items(node))


def _items(node: cst.CSTNode) -> Sequence[cst.CSTNode]:
    if isinstance(node, cst.FunctionDef):
        return node.params.params
    field = {cst.Call: "args", cst.List: "elements", cst.Dict: "elements", cst.ImportFrom: "names"}.get(type(node))
    return getattr(node, field) if field and isinstance(getattr(node, field), Sequence) else ()


def broken(node: cst.CSTNode, module: cst.Module, column: int) -> cst.CSTNode:
    """Its items on a line of their own if they fit there. Else names fill several, and other items get one each."""
    inward = cst.ParenthesizedWhitespace(indent=True, last_line=cst.SimpleWhitespace(module.default_indent))
    outward, items = cst.ParenthesizedWhitespace(indent=True), list(_items(node))
    texts, room = [module.code_for_node(_bare(item)) for item in items], WIDTH - 10 - column
    text, used = ", ".join(texts), 0
    if all(map(_NAME.fullmatch, texts)):
        for at, each in enumerate(texts):
            if at and (used := used + len(texts[at - 1]) + 2) + len(each) > room:
                items[at - 1], used = items[at - 1].with_changes(comma=cst.Comma(whitespace_after=inward)), 0
    elif "\n" in text or len(text) > room:
        items = [item.with_changes(comma=cst.Comma(whitespace_after=inward)) for item in items]
        items[-1] = items[-1].with_changes(comma=cst.Comma())
    if isinstance(node, cst.FunctionDef):
        items[-1] = items[-1].with_changes(whitespace_after_param=outward)
        return node.with_changes(whitespace_before_params=inward, params=node.params.with_changes(params=items))
    if isinstance(node, cst.Call):
        items[-1] = items[-1].with_changes(whitespace_after_arg=outward)
        return node.with_changes(whitespace_before_args=inward, args=items)
    if isinstance(node, cst.ImportFrom):
        return node.with_changes(lpar=cst.LeftParen(inward), rpar=cst.RightParen(outward), names=items)
    if isinstance(node, cst.Dict):
        return cst.Dict(items, cst.LeftCurlyBrace(inward), cst.RightCurlyBrace(outward))  # type: ignore[arg-type]
    return cst.List(items, cst.LeftSquareBracket(inward), cst.RightSquareBracket(outward))  # type: ignore[arg-type]


def _bare(item: cst.CSTNode) -> cst.CSTNode:
    return item.with_changes(comma=_NO_COMMA)
