"""One use of a TF1 symbol, and the general ways of rewriting it."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Site
from codemods.emit.arguments import Argument, Arguments
from codemods.emit.code import Code, Expression, Hole, Literal, code
from codemods.emit.editor import Editor
from codemods.emit.names import Names
from codemods.resolve.bindings import Bindings, bindings
from codemods.resolve.references import references, spellings
from codemods.resolve.syntax import is_none, literal
from codemods.symbols import Symbol, short_name
from codemods.symbols.keras_names import keras_roots
from codemods.symbols.listing import tf2_row

_HOLE = re.compile(r"\{(\w+)(=?)\}|\b(tf|logging|contextlib)(?=\.)")


@dataclass
class Context:
    """What holds for the whole program."""

    modules: list[Module]
    constant: Collection[ast.AST] = ()
    floats: Collection[ast.AST] = ()
    notes: list[Note] = field(default_factory=list)
    has_graph: bool = False

    @cached_property
    def passed_keywords(self) -> set[str]:
        """Keywords that may reach a function through a variable or through **kwargs."""
        found: set[str] = set()
        for module in self.modules:
            for node in bindings(module).parents:
                if isinstance(node, ast.Call) and node.func not in references(module):
                    found.update(word.arg for word in node.keywords if word.arg)
                elif isinstance(node, ast.Dict | ast.Subscript):
                    keys = node.keys if isinstance(node, ast.Dict) else [node.slice]
                    found.update(str(key.value) for key in keys if isinstance(key, ast.Constant))
        return found


@dataclass
class Use:
    node: ast.expr
    symbol: Symbol
    names: Names
    context: Context

    @property
    def editor(self) -> Editor:
        return self.names.editor

    @property
    def bindings(self) -> Bindings:
        return bindings(self.editor.module)

    @cached_property
    def arguments(self) -> Arguments | None:
        """None where the symbol is not called here, but passed on or stored."""
        call = self.bindings.call_of(self.node)
        return Arguments(call, self.symbol.params) if call else None

    @cached_property
    def new_params(self) -> dict[str, str | None]:
        row = tf2_row(self.symbol.tf2[0])
        return row.defaults if row else self.symbol.defaults

    @cached_property
    def renames(self) -> dict[str, str]:
        return dict(word.split(">") for word in self.symbol.changes if ">" in word)

    def refusal(self, reason: str, advice: str = "") -> Refusal:
        return Refusal(Site(self.editor.module, self.node), reason, advice)

    def note(self, text: str, advice: str = "") -> None:
        self.context.notes.append(Note.at(Site(self.editor.module, self.node), text, advice))

    def to_runtime(self) -> None:
        self.editor.replace(self.node, "{}", self.names.runtime(self.symbol.runtime))
        if self.symbol.changes and not self.symbol.tf2:
            if not self.arguments or self.arguments.is_open:
                raise self.refusal(f"`{self.symbol.name}` is called with arguments that cannot be seen")
            self._supply(self.arguments)

    def rename(self) -> None:
        """Give it its TF2 name, unless it has one already."""
        written = short_name(spellings(self.editor.module)[self.node]) or ""
        name = written if written in self.symbol.tf2 else self.symbol.tf2[0]
        through_v1 = any(isinstance(node, ast.Attribute) and node.attr == "v1" for node in ast.walk(self.node))
        path = spellings(self.editor.module)[self.node]
        moved = path.startswith("keras.") and "keras" not in keras_roots(name)
        if name == written and not moved and self.names.survives(self.node) and not through_v1:
            return
        if name.startswith("tf.python."):
            package, module, member = f"tensorflow{name[2:]}".rsplit(".", 2)
            self.editor.replace(self.node, "{}.{}", self.names.member(package, module), member)
        else:
            self.editor.replace(self.node, "{}", self.names.tf + name[2:])

    def to_tf2(self) -> None:
        """Rename it, and move each argument to its TF2 parameter."""
        self.rename()
        if not (arguments := self.arguments):
            return
        order, position = [name for name in self.new_params if not name.startswith("*")], 0
        meant = [self.renames.get(item.parameter or "", item.parameter) for item in arguments.items]
        takes_any = any(name.startswith("**") for name in self.new_params) and bool(order)
        for item in arguments.items:
            if item.parameter not in self.symbol.defaults or item.dropped:
                continue
            new = self.renames.get(item.parameter, item.parameter)
            if (new not in self.new_params and not takes_any) or f"-{new}" in self.symbol.changes:
                self._drop(item)
            elif (
                is_none(item.value)
                and self.is_default(item)
                and (self._default_of(new) != "None" or meant.count(new) > 1)
            ):
                item.dropped = True  # None stood for the default, or for another keyword of the same meaning
            elif item.keyword or position < 0 or order[position : position + 1] != [new]:
                item.keyword, position = new, -1
            else:
                position += 1
            if item.dropped and not item.keyword:
                position = -1
        self._supply(arguments)

    def _supply(self, arguments: Arguments) -> None:
        given = [self.renames.get(i.parameter or "", i.parameter) for i in arguments.items if not i.dropped]
        for name, _, value in (word.partition("=") for word in self.symbol.changes if "=" in word):
            if name not in given:
                arguments.add(name, Literal(ast.literal_eval(value)))
        arguments.apply(self.editor)

    def _default_of(self, new: str) -> str | None:
        supplied = any(word.startswith(f"{new}=") for word in self.symbol.changes)
        return "" if supplied else self.new_params.get(new) or "None"

    def _drop(self, item: Argument) -> None:
        if f"-{item.parameter}" not in self.symbol.changes and not self.is_default(item):
            reason = f"the `{item.parameter}` argument of `{self.symbol.name}` has no counterpart in TensorFlow 2"
            raise self.refusal(reason, "Pass the other arguments by keyword." if item.parameter == "_sentinel" else "")
        if any(isinstance(node, ast.Call | ast.NamedExpr) for node in ast.walk(item.value)):
            raise self.refusal(f"`{self.symbol.name}` lost its `{item.parameter}` argument, which makes a call here")
        item.dropped = True

    def is_default(self, item: Argument) -> bool:
        default = self.symbol.defaults.get(item.parameter or "")
        written = short_name(spellings(self.editor.module).get(item.value, ""))
        return default is not None and default in (written, repr(literal(item.value, ...)).replace(" ", ""))

    def expand(self, template: str) -> Code:
        """A template of `symbols.changed_arguments`, filled with this call's arguments."""
        holes: list[Expression] = []

        def filled(hole: re.Match[str]) -> str:
            if hole[3]:
                holes.append(self.names.tf if hole[3] == "tf" else self.names.module(hole[3]))
            elif self.arguments is None:
                return "" if hole[2] else hole[1]
            elif item := self.arguments.get(hole[1]):
                holes.append(item.value)
            elif hole[2]:
                return ""
            else:
                raise self.refusal(f"`{self.symbol.name}` is called without its `{hole[1]}` argument")
            return f", {hole[1]}={{}}" if hole[2] else "{}"

        return code(_HOLE.sub(filled, template), *holes)

    def replace_call(self, template: str, *holes: Hole) -> None:
        assert self.arguments
        self.editor.replace(self.arguments.call, template, *holes)
