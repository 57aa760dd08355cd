"""Carry out an editor's edits on the file's LibCST tree. Only the paths that lead to an edit are rebuilt."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import libcst as cst

from codemods.core.notes import Refusal
from codemods.core.program import ANCHOR, Module, Program, Site
from codemods.emit import items, parentheses
from codemods.emit.code import (
    Blank,
    Code,
    Comments,
    Copy,
    Expression,
    Items,
    Literal,
    Moved,
    Remark,
    Statement,
    Unreplaced,
)
from codemods.emit.editor import Editor, Rename, Surroundings
from codemods.emit.lines import BLANK, Line, Lines, Shifted, as_lines, comments_in, parted, realigned
from codemods.emit.pairing import Pairs
from codemods.emit.templates import Filler, fitted
from codemods.project.parsing import quiet_parse
from codemods.resolve.bindings import bindings

_Overrides = Mapping[ast.AST, Expression | Items]
_PASS = cst.SimpleStatementLine([cst.Pass()])


class Tree:
    """A file as LibCST reads it, up to the top-level statement after the one that holds `last_line`."""

    def __init__(self, module: Module, last_line: int) -> None:
        body, rows = module.tree.body, module.text.split("\n")
        ends = (a.end_lineno for a, b in pairwise(body) if a.lineno > last_line and (a.end_lineno or 0) < b.lineno)
        self.end = next(ends, None) or len(rows)
        text_ends = module.text.rstrip().count("\n") + 1
        if any(rows[text_ends:]):  # LibCST takes the blanks of the last lines for indentation
            self.end = min(self.end, text_ends)
        head = "\n".join(rows[: self.end]) + "\n" * (self.end < len(rows))
        self.rows = rows
        self.tail = module.text[len(head) :]
        try:
            root = cst.parse_module(head).with_changes(has_trailing_newline=head.endswith("\n"))
        except cst.ParserSyntaxError as error:
            raise Refusal(Site.at(module, error.raw_line), "LibCST cannot read this line") from None
        if root.code != head:
            line = next(n for n, (a, b) in enumerate(zip(rows, root.code.split("\n"), strict=False), 1) if a != b)
            raise Refusal(Site.at(module, line), "LibCST would change the spacing of this line", "Tidy it.")
        first = root.body[0].with_changes(leading_lines=[*root.header, *root.body[0].leading_lines])
        self.root = root.with_changes(header=(), body=[first, *root.body[1:]])
        if not any(isinstance(getattr(line, "body", None), cst.IndentedBlock) for line in root.body):
            indents = (row[: len(row) - len(row.lstrip())] for node in body if (row := _inner_row(node, rows)))
            self.root = self.root.with_changes(default_indent=next(filter(None, indents), "    "))
        self.pairs = Pairs(module.tree, self.root, bindings(module).parents)
        self.lines: dict[cst.CSTNode, Line] = {}


def _inner_row(statement: ast.stmt, rows: list[str]) -> str:
    return rows[statement.body[0].lineno - 1] if hasattr(statement, "body") else ""


class _BeyondTheTree(Exception):
    """A hole names a node in the part of the file that was not parsed."""


def result(editor: Editor) -> str:
    """The text of the edited file. Raises Refusal."""
    if not (touched := editor.touched()):
        return editor.module.text
    last_line = max(getattr(node, "end_lineno", 0) for node in touched)
    try:
        return _Writer(editor, _tree(editor, last_line), touched).file()
    except _BeyondTheTree:
        return _Writer(editor, _tree(editor, len(editor.module.text)), touched).file()


def reparsed(program: Program, editors: Mapping[Module, Editor]) -> Program:
    """The edited program, for another stage to work on."""
    texts = {module: result(editor) for module, editor in editors.items() if editor.touched()}
    copies = program.with_texts({module: (text, quiet_parse(text)) for module, text in texts.items()})
    return Program([*copies.values()], [copies[entry] for entry in program.entries])


def _tree(editor: Editor, last_line: int) -> Tree:
    known: Tree | None = vars(editor).get("_tree")
    if not known or (known.tail and known.end <= last_line):
        known = vars(editor)["_tree"] = Tree(editor.module, last_line)
    return known


class _Writer:
    def __init__(self, editor: Editor, tree: Tree, touched: set[ast.AST], overrides: _Overrides | None = None) -> None:
        self.editor, self.tree, self.touched, self.overrides = editor, tree, touched, overrides or {}
        self.root, self.pairs, self.bindings = tree.root, tree.pairs, bindings(editor.module)
        self._local = self.bindings.with_ancestors(self.overrides)
        self._so_far: dict[ast.AST, cst.CSTNode] = {}

    def file(self) -> str:
        self.pairs.open(self.editor.module.tree)
        lines = Lines(is_module=True)
        self._suite(self.root.body, lines, 0)
        footer = [*lines.left_over, *self.root.footer]
        return self.root.with_changes(body=lines.statements, footer=footer).code + self.tree.tail

    # Expressions, and the insides of statements

    def node(self, node: ast.AST, *, replaced: bool = True) -> cst.CSTNode:
        if node in self._so_far:
            return self._so_far[node]
        if getattr(node, "lineno", 0) > self.tree.end:
            raise _BeyondTheTree
        made = self.pairs[node]
        if node not in self.touched and node not in self._local:
            return made
        self.pairs.open(node)
        made = cst.ensure_type(made.visit(_Inside(self, made, node)), cst.CSTNode)  # type: ignore[type-abstract]
        given = self.overrides.get(node)
        own = [given if isinstance(given, Items) else Code("{}", (given,))] if given else []
        for change in (*self.editor.changes.get(node, ()), *own):
            if isinstance(change, Items):
                made = items.changed(node, made, change, self._argument)
            elif isinstance(change, Rename):
                made = items.renamed(made, change.name)
            elif replaced and isinstance(made, cst.BaseExpression):
                made = self._replaced(node, made, change)
        return made

    def _replaced(self, node: ast.AST, old: cst.BaseExpression, new: Code) -> cst.BaseExpression:
        around = {} if isinstance(old, cst.Tuple | cst.GeneratorExp) else {"lpar": old.lpar, "rpar": old.rpar}
        self._so_far[node] = old.with_changes(**dict.fromkeys(around, ()))
        brackets: list[cst.CSTNode] = []
        made = self.expression(new, brackets)
        del self._so_far[node]
        if getattr(node, "lineno", 0) != getattr(node, "end_lineno", 0):
            made = fitted(made, brackets, self.root, getattr(node, "col_offset", 0))
        if old.lpar and around:
            return made.with_changes(**around)
        assert isinstance(node, ast.expr)
        if self.tree.rows[node.lineno - 1].encode()[: node.col_offset][-1:].isalpha() and not made.lpar:  # `return[x]`
            return parentheses.parenthesized(made)
        parent = self.bindings.parents[node]
        return parentheses.enclosed(made, parentheses.needed_by(parent, node), before_dot=type(parent) is ast.Attribute)

    def _argument(self, value: Expression) -> cst.BaseExpression:
        return parentheses.enclosed(self.expression(value, []), parentheses.ITEM)

    def expression(self, value: Expression, brackets: list[cst.CSTNode]) -> cst.BaseExpression:
        if isinstance(value, Code):
            return Filler(self.root, 0, self.expression, self._block, brackets).fill_expression(value)
        if isinstance(value, Literal):
            text = repr(value.value)
            is_plain = isinstance(value.value, str) and not set(value.value) & set("'\"")
            return cst.parse_expression(text.replace("'", self.editor.quote) if is_plain else text)
        if isinstance(value, Copy):
            return self._with(value.overrides, value.module).expression(value.node, brackets)
        if isinstance(value, Unreplaced):
            made = self.node(value.node, replaced=False)
        else:
            made = cst.parse_expression(value) if isinstance(value, str) else self.node(value)
        return cst.ensure_type(made, cst.BaseExpression)  # type: ignore[type-abstract]

    def _with(self, overrides: _Overrides, module: Module | None = None) -> _Writer:
        if module in (None, self.editor.module):
            return _Writer(self.editor, self.tree, self.touched, {**self.overrides, **overrides})
        other = self.editor.peers[module]
        return _Writer(other, _tree(other, len(module.text)), other.touched(), overrides)

    # Suites

    def suite(self, old: cst.BaseSuite, column: int) -> cst.BaseSuite:
        if isinstance(old, cst.SimpleStatementSuite):
            line = cst.SimpleStatementLine(old.body, trailing_whitespace=old.trailing_whitespace)
            block = cst.IndentedBlock([line])
        else:
            block = cst.ensure_type(old, cst.IndentedBlock)
        if not any(map(self._changes, block.body)):
            return old
        lines = Lines()
        self._suite(block.body, lines, column + len(block.indent or self.root.default_indent))
        first = lines.statements[0] if len(lines.statements) == 1 and not lines.left_over else None
        if block is not old and isinstance(first, cst.SimpleStatementLine) and not first.leading_lines:
            return old.with_changes(body=first.body)
        if not lines.statements:
            lines.close()
            lines.add(_PASS)
        return block.with_changes(body=lines.statements, footer=[*lines.left_over, *block.footer])

    def _statements_of(self, line: cst.CSTNode) -> list[ast.AST]:
        parts = line.body if isinstance(line, cst.SimpleStatementLine) else [line]
        return [self.pairs.abstract[part] for part in parts]

    def _changes(self, line: cst.CSTNode) -> bool:
        return any(node in self.touched or node in self._local for node in self._statements_of(line))

    def _suite(self, old: Sequence[cst.BaseStatement], out: Lines, column: int) -> None:
        for line in old:
            assert isinstance(line, Line)
            if not self._changes(line):
                out.above(line.leading_lines)
                out.add(self._shifted(line, self._statements_of(line)[0], column))
                continue
            statements = self._statements_of(line)
            if isinstance(line, cst.SimpleStatementLine) and len(statements) > 1:
                if not any(node in self.editor.surroundings or self._is_replaced(node) for node in statements):
                    self._add(line, [line.with_changes(body=[*map(self.node, statements)])], line.leading_lines, out)
                    continue
            for statement, alone in zip(statements, _apart(line), strict=True):
                self._statement(statement, alone, out, column)

    def _is_replaced(self, statement: ast.AST) -> bool:
        return any(isinstance(change, Code) for change in self.editor.changes.get(statement, ()))

    def _statement(self, statement: ast.AST, line: Line, out: Lines, column: int) -> None:
        around = self.editor.surroundings.get(statement) or Surroundings()
        place, lead = parted(line.leading_lines)
        out.above(place)
        self._insert(around.before, out, column)
        if around.is_taken:
            out.above(as_lines(text for text in comments_in(line) if text.startswith(ANCHOR)))
        else:
            out.above(lead)
        out.above(as_lines(comments_in(line)) if around.is_removed and not around.is_taken else ())
        self._insert(around.opening, out, column)
        stays = not around.is_taken and not around.is_removed
        if stays and around.is_unwrapped:
            self.pairs.open(statement)
            self._unwrap(line, out, column)
        elif stays:
            made = self._kept(statement, column, lambda: self._lines(statement, line, column))
            if isinstance(made[0], cst.Try) and items.is_bare(made[0]):
                self._unwrap(line, out, column)
                out.above(as_lines(comments_in(cst.ensure_type(getattr(line, "finalbody", None), cst.Finally))))
            else:
                self._add(line, made, (), out, kept=[*out.statements[len(out.statements) - len(around.opening) :]])
        self._insert(around.after, out, column)

    def _kept(self, key: object, column: int, make: Callable[[], Sequence[Line]]) -> list[Line]:
        """A file is written once to see which imports it needs, and then again with them."""
        if column or isinstance(key, ast.Import | ast.ImportFrom):
            return [*make()]
        return self.editor.written.get(key) or self.editor.written.setdefault(key, [*make()])

    def _unwrap(self, line: Line, out: Lines, column: int) -> None:
        block = line.body
        header = line.with_changes(body=cst.IndentedBlock([], getattr(block, "header", cst.TrailingWhitespace())))
        out.above(as_lines(comments_in(header, bodies=False)) if isinstance(line, cst.With) else ())
        if isinstance(block, cst.SimpleStatementSuite):
            block = cst.IndentedBlock([cst.SimpleStatementLine(block.body, (), block.trailing_whitespace)])
        block = cst.ensure_type(block, cst.IndentedBlock)
        out.is_joining = True
        self._suite(block.body, out, column)
        out.above(block.footer)

    def _lines(self, statement: ast.AST, line: Line, column: int) -> list[Line]:
        """What a statement that has a line to itself becomes, with no lines above it."""
        made = self.node(statement)
        if isinstance(line, cst.SimpleStatementLine):
            made = line.with_changes(body=[made.with_changes(semicolon=line.body[0].semicolon)])
        made = self._shifted(made, statement, column)
        new = self.overrides.get(statement) or next(
            (change for change in reversed(self.editor.changes.get(statement, ())) if isinstance(change, Code)), None
        )
        if not isinstance(new, Code):
            return [made.with_changes(leading_lines=())]  # type: ignore[list-item]
        *first, last = Filler(self.root, column, self.expression, self._block, []).fill(new)
        if isinstance(last, cst.SimpleStatementLine) and isinstance(line, cst.SimpleStatementLine):
            last = last.with_changes(trailing_whitespace=line.trailing_whitespace)
        return [*first, last]

    def _shifted(self, line: cst.CSTNodeT, statement: ast.AST, column: int) -> cst.CSTNodeT:
        assert isinstance(statement, ast.stmt)
        rows = self.tree.rows[statement.lineno - 1 : statement.end_lineno]
        if column == statement.col_offset or not any(row.endswith("\\") for row in rows):
            return line
        return line.visit(Shifted(column - statement.col_offset))  # type: ignore[return-value]

    def _add(
        self, old: Line, made: list[Line], above: Sequence[cst.EmptyLine], out: Lines, kept: Sequence[Line] = ()
    ) -> None:
        """Comments that the edits dropped from a statement, or from a header, go above it."""
        stays = type(old) is type(made[0]) and not isinstance(old, cst.SimpleStatementLine)
        lost = Counter(comments_in(old, bodies=not stays)) if self._may_hold_comments(old) else Counter()
        for new in (*made, *kept) if lost else ():
            lost -= Counter(comments_in(new, bodies=True))
        out.above([*above, *as_lines(lost.elements())])
        for new in made:
            out.above(new.leading_lines)
            out.add(new)

    def _may_hold_comments(self, line: Line) -> bool:
        return not isinstance(line, cst.SimpleStatementLine) or "#" in self.root.code_for_node(line)

    def _insert(self, new: Sequence[Statement], out: Lines, column: int) -> None:
        for each in new:
            if isinstance(each, Blank):
                out.above([BLANK])
            elif isinstance(each, Remark):
                out.above(as_lines([f"# {each.text}".rstrip()]))
            elif isinstance(each, Code):
                filler = Filler(self.root, column, self.expression, self._block, [])
                for line in self._kept(id(each), column, partial(filler.fill, each)):
                    out.add_new(line)
            else:
                self._bring(each, out, column)

    def _bring(self, moved: Moved | Comments, out: Lines, column: int) -> None:
        line = self._line_of(moved.statement)
        place, lead = parted(line.leading_lines)
        if isinstance(moved, Comments):
            out.above([*realigned(lead), *as_lines(each for each in comments_in(line) if not each.startswith(ANCHOR))])
            return
        follows_gap = bool(out.statements and place and not place[-1].comment)
        out.above([*[BLANK] * follows_gap, *realigned(lead)])
        writer = self._with(moved.overrides)
        writer._add(line, writer._lines(moved.statement, line, column), (), out)

    def _line_of(self, statement: ast.stmt) -> Line:
        if statement.lineno > self.tree.end:
            raise _BeyondTheTree
        own = self.pairs[statement]
        if own not in self.tree.lines:
            holder = next(n for n in self.bindings.ancestors(statement)[1:] if isinstance(n, ast.stmt | ast.Module))
            for line in items.lines_in(self.pairs[holder]):
                parts = line.body if isinstance(line, cst.SimpleStatementLine) else [line]
                self.tree.lines.update(zip(parts, _apart(line), strict=True))
        return self.tree.lines[own]

    def _block(self, new: Sequence[Statement], column: int) -> list[Line]:
        lines = Lines()
        self._insert(new, lines, column)
        return lines.statements or [_PASS]


def _apart(line: Line) -> list[Line]:
    """A line for each of the statements that semicolons join."""
    if not isinstance(line, cst.SimpleStatementLine) or len(line.body) == 1:
        return [line]
    lines = [cst.SimpleStatementLine([part.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)]) for part in line.body]
    lines[0] = replace(lines[0], leading_lines=line.leading_lines)
    return [*lines[:-1], replace(lines[-1], trailing_whitespace=line.trailing_whitespace)]


class _Inside(cst.CSTTransformer):
    """Rebuilds one node from its edited children and suites."""

    def __init__(self, writer: _Writer, own: cst.CSTNode, node: ast.AST) -> None:
        super().__init__()
        self._writer, self._own, self._node = writer, own, node

    def on_visit(self, node: cst.CSTNode) -> bool:
        stops = isinstance(node, cst.BaseSuite | cst.EmptyLine) or node in self._writer.pairs.abstract
        return node is self._own or not stops

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT):  # type: ignore[no-untyped-def]
        writer, column = self._writer, getattr(self._node, "col_offset", 0)
        if isinstance(original_node, cst.BaseSuite):
            return writer.suite(original_node, column)
        if isinstance(original_node, cst.Else | cst.Finally) and items.is_emptied(original_node, updated_node):
            may_go = isinstance(original_node, cst.Else) or self._has_handlers()
            return cst.RemoveFromParent() if may_go else updated_node
        if original_node is self._own or (inner := writer.pairs.abstract.get(original_node)) is None:
            return updated_node
        if isinstance(original_node, cst.If) and inner in writer.editor.surroundings:  # nothing can precede an `elif`
            block = writer.suite(cst.IndentedBlock([original_node]), column)
            return cst.RemoveFromParent() if block.body[0].deep_equals(_PASS) else cst.Else(block)
        return writer.node(inner)

    def _has_handlers(self) -> bool:
        return bool(getattr(self._node, "handlers", ()))
