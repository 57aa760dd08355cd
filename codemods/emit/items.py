"""Changes to the parts of one LibCST node."""

import ast
from collections.abc import Callable, Iterator, Sequence

import libcst as cst

from codemods.emit.code import Expression, Items, Keyword
from codemods.emit.commas import revised
from codemods.emit.lines import Line, comments_in
from codemods.emit.parentheses import ITEM, enclosed
from codemods.resolve.syntax import arguments_in_order

Build = Callable[[Expression], cst.BaseExpression]
_EQUALS = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


def changed(node: ast.AST, made: cst.CSTNode, change: Items, build: Build) -> cst.CSTNode:
    if isinstance(node, ast.Call) and isinstance(made, cst.Call):
        given = arguments_in_order(node)
        arguments = [_argument(*pair, change, build) for pair in zip(given, made.args, strict=True)]
        added = [_new_argument(each, build) for each in change.added]
        arguments = revised(arguments, _positions(given, change), added)
        if len(arguments) > 1:  # a lone generator shared the call's parentheses
            arguments[0] = arguments[0].with_changes(value=enclosed(arguments[0].value, ITEM))
        return made.with_changes(args=arguments, **({} if arguments else {"whitespace_before_args": _NOTHING}))
    if isinstance(node, ast.With) and isinstance(made, cst.With):
        unbound = [
            new.with_changes(asname=None) if old.optional_vars in change.going else new
            for old, new in zip(node.items, made.items, strict=True)
        ]
        return made.with_changes(items=revised(unbound, _positions(node.items, change)))
    if isinstance(node, ast.Import | ast.ImportFrom) and isinstance(made, cst.Import | cst.ImportFrom):
        assert not isinstance(made.names, cst.ImportStar)
        names = [_alias(new, change, old) for old, new in zip(node.names, made.names, strict=True)]
        return made.with_changes(names=revised(names, _positions(node.names, change)))
    assert isinstance(made, cst.FunctionDef | cst.Lambda)
    return made.with_changes(params=_parameters(made.params, change), **_spaced(made))


_NOTHING = cst.SimpleWhitespace("")


def _spaced(function: cst.FunctionDef | cst.Lambda) -> dict[str, object]:
    return {"whitespace_after_lambda": cst.MaybeSentinel.DEFAULT} if isinstance(function, cst.Lambda) else {}


def _positions(parts: Sequence[ast.AST], change: Items) -> set[int]:
    return {position for position, part in enumerate(parts) if part in change.going}


def _argument(old: ast.AST, new: cst.Arg, change: Items, build: Build) -> cst.Arg:
    if old in change.values:
        new = new.with_changes(value=build(change.values[old]))
    if old not in change.keywords:
        return new
    if not (keyword := change.keywords[old]):
        return new.with_changes(keyword=None, equal=cst.MaybeSentinel.DEFAULT)
    return new.with_changes(keyword=cst.Name(keyword), equal=new.equal if new.keyword else _EQUALS)


def _new_argument(added: Keyword | str, build: Build) -> cst.Arg:
    keyword = added if isinstance(added, Keyword) else Keyword(added, added)
    return cst.Arg(build(keyword.value), cst.Name(keyword.name), _EQUALS)


def _alias(alias: cst.ImportAlias, change: Items, old: ast.alias) -> cst.ImportAlias:
    """`values` gives an imported name another module, and `keywords` another name to go by."""
    if isinstance(name := change.values.get(old), str):
        alias = alias.with_changes(name=cst.parse_expression(name))
    if old in change.keywords:
        local = change.keywords[old]
        alias = alias.with_changes(asname=cst.AsName(cst.Name(local)) if local else None)
    return alias


def _parameters(old: cst.Parameters, change: Items) -> cst.Parameters:
    """New parameters are passed by keyword, so they can follow whatever is there."""
    going = {node.arg for node in change.going if isinstance(node, ast.arg)}
    added = [*map(_new_parameter, change.added)]
    follows_default = any(each.default for each in old.params) and not all(each.default for each in added)
    keyword_only = isinstance(old.star_arg, cst.Param | cst.ParamStar) or follows_default
    groups = {}
    for field in ("posonly_params", "params", "kwonly_params"):
        parameters = getattr(old, field)
        positions = {position for position, each in enumerate(parameters) if each.name.value in going}
        takes_new = field == ("kwonly_params" if keyword_only else "params")
        groups[field] = revised(parameters, positions, added if takes_new else ())
    if isinstance(old.star_arg, cst.ParamStar) and not groups["kwonly_params"]:
        return old.with_changes(**groups, star_arg=cst.MaybeSentinel.DEFAULT)
    return old.with_changes(**groups)


def _new_parameter(added: Keyword | str) -> cst.Param:
    if isinstance(added, str):
        return cst.Param(cst.Name(added))
    return cst.Param(cst.Name(added.name), equal=_EQUALS, default=cst.parse_expression(str(added.value)))


def renamed(made: cst.CSTNode, name: str) -> cst.CSTNode:
    if isinstance(made, cst.ImportFrom):
        module = name.lstrip(".")
        dots = {"relative": [cst.Dot()] * (len(name) - len(module))} if module != name else {}
        return made.with_changes(module=cst.parse_expression(module), **dots)
    return made.with_changes(attr=cst.Name(name))


def is_emptied(old: cst.CSTNode, new: cst.CSTNode) -> bool:
    """Whether an `else` or a `finally` has lost all that it held, and no comment needs it."""
    return _only_passes(new) and not _only_passes(old) and not [*comments_in(new), *filter(None, _above(new))]


def _above(clause: cst.CSTNode) -> Iterator[cst.Comment | None]:
    return (line.comment for line in getattr(clause, "leading_lines", ()))


def _only_passes(clause: cst.CSTNode) -> bool:
    lines = list(lines_in(clause))
    return len(lines) == 1 and isinstance(lines[0], cst.SimpleStatementLine) and isinstance(lines[0].body[0], cst.Pass)


def is_bare(attempt: cst.Try) -> bool:
    """Whether a `try` has nothing left to do."""
    return not attempt.handlers and attempt.finalbody is not None and _only_passes(attempt.finalbody)


def lines_in(holder: cst.CSTNode) -> Iterator[Line]:
    """The lines of a module, or of a statement's own suites."""
    for child in holder.children:
        if isinstance(child, cst.SimpleStatementSuite):
            yield cst.SimpleStatementLine(child.body, (), child.trailing_whitespace)
        elif isinstance(child, Line):
            yield child
        elif not isinstance(child, cst.BaseExpression):
            yield from lines_in(child)
