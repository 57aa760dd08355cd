"""Names that a program computes, for `getattr` or `import_module`: what syntax can tell about them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from codemods.project.parsing import statements

BY_TEXT = -1
"""In `Module.imports`, the level of the modules that a computed name may import."""
ANYTHING = ".*"
IMPORTERS = ("import_module", "__import__")
_HOLES = re.compile(r"%(?:\(\w+\))?[-0-9.]*[sdi]|\{[^{}]*\}")
_MAX_DEPTH = 6


@dataclass(frozen=True)
class ComputedImport:
    call: ast.Call
    pattern: str
    """A regular expression for the module's full name."""
    members: frozenset[str]
    """What the program takes from the module."""

    def may_mean(self, dotted: str, tree: ast.Module) -> bool:
        names = _defined(tree)
        return bool(re.fullmatch(self.pattern, dotted)) and ("*" in names or self.members <= names)


def pattern(tree: ast.Module, node: ast.AST | None, depth: int = 0) -> str:
    """A regular expression that the text of an expression is sure to match."""
    match node:
        case ast.Constant(str(text)):
            return re.escape(text)
        case ast.BinOp(ast.Constant(str(text)), ast.Mod()) | ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
            return ANYTHING.join(map(re.escape, _HOLES.split(text)))
        case ast.BinOp(left, ast.Add(), right):
            return pattern(tree, left, depth) + pattern(tree, right, depth)
        case ast.JoinedStr(parts):
            return "".join(pattern(tree, part, depth) for part in parts)
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "join"), [ast.List(parts) | ast.Tuple(parts)]):
            return re.escape(text).join(pattern(tree, part, depth) for part in parts)
        case ast.IfExp(_, body, orelse):
            return f"(?:{pattern(tree, body, depth)}|{pattern(tree, orelse, depth)})"
        case ast.Name(name) if depth < _MAX_DEPTH and (values := _assigned(tree).get(name)):
            return f"(?:{'|'.join(dict.fromkeys(pattern(tree, value, depth + 1) for value in values))})"
    return ANYTHING


@lru_cache(16)
def _assigned(tree: ast.Module) -> dict[str, list[ast.expr | None]]:
    """What each name is given anywhere in a file; None for what is no plain assignment."""
    plain = {node.targets[0]: node.value for node in statements(tree) if isinstance(node, ast.Assign)}
    found: dict[str, list[ast.expr | None]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.setdefault(node.id, []).append(plain.get(node))
        elif isinstance(node, ast.arg):
            found.setdefault(node.arg, []).append(None)
        elif isinstance(node, ast.alias):
            found.setdefault(node.asname or node.name, []).append(None)
    return found


def _defined(tree: ast.Module) -> set[str]:
    definitions = (node.name for node in statements(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef))
    return {*definitions, *_assigned(tree)}


def computed_imports(tree: ast.Module) -> Iterator[ComputedImport]:
    """The calls of `import_module` and `__import__` that say enough to tell the modules that they mean."""
    nodes = list(ast.walk(tree))
    for call in nodes:
        if isinstance(call, ast.Call) and getattr(call.func, "attr", getattr(call.func, "id", "")) in IMPORTERS:
            name = pattern(tree, call.args[0]) if call.args else ANYTHING
            package = [*call.args[1:2], *(word.value for word in call.keywords if word.arg == "package")]
            if name.startswith(r"\.") and package:
                name = pattern(tree, package[0]) + name
            members = frozenset(_members(nodes, call))
            if members or re.search(r"\w", name):
                yield ComputedImport(call, name, members)


def _members(nodes: list[ast.AST], call: ast.Call) -> Iterator[str]:
    holders = {ast.unparse(each.targets[0]) for each in nodes if isinstance(each, ast.Assign) and each.value is call}
    for node in nodes:
        match node:
            case ast.Attribute(owner, name, ast.Load()) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name))]
            ):
                is_held = isinstance(owner, ast.Name | ast.Attribute) and holders and ast.unparse(owner) in holders
                if (owner is call or is_held) and not name.startswith("__"):
                    yield name
