"""What the parts of the pass share: editors, new names and notes."""

import ast
from collections.abc import Sequence

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Program, Site
from codemods.emit.code import Expression, Statement, code
from codemods.emit.editor import editors_for
from codemods.resolve.bindings import bindings, root_of
from codemods.resolve.references import references
from codemods.resolve.syntax import unused
from codemods.resolve.usages import Usages, function_of, identifiers
from codemods.symbols import lookup
from codemods.symbols.queue_names import IN_DATASETS

ADVICE = "Read the data with tf.data: https://www.tensorflow.org/guide/data"


def refuse(site: Site, reason: str) -> Refusal:
    return Refusal(site, reason, ADVICE)


class Work:
    def __init__(self, program: Program) -> None:
        self.usages = Usages(program)
        self.editors = editors_for(program.modules)
        self.notes: list[Note] = []
        self._made: dict[ast.AST, set[str]] = {}
        self._importing: dict[Module, str] = {}

    def note(self, site: Site, text: str) -> None:
        self.notes.append(Note(site.module.path, site.line, text))

    def name(self, site: Site, wanted: str) -> str:
        """A new variable for the function around `site`."""
        made = self._made.setdefault(function_of(site.module, site.node), set())
        name = unused(wanted, identifiers(site.module) | made)
        made.add(name)
        return name

    def tf(self, module: Module) -> str:
        """How the file spells TF1's top module."""
        roots = (root_of(node).id for node in references(module))
        if own := next((name for name in roots if name in ("tf", "tensorflow")), None):
            return own
        return self._importing.setdefault(module, unused("tf", identifiers(module)))

    def add_imports(self, module: Module) -> None:
        if module in self._importing:
            body = module.tree.body[ast.get_docstring(module.tree) is not None :]
            first = next(each for each in body if getattr(each, "module", "") != "__future__")
            self.editors[module].insert_before(first, code("import tensorflow as {}", self._importing[module]))

    def replace(self, site: Site, new: Expression | None, lines: Sequence[Statement] = ()) -> None:
        """Put `new` in place of an expression, and `lines` above its statement. With None, the statement goes."""
        editor, found = self.editors[site.module], bindings(site.module)
        statement = found.statement_of(site.node)
        inner = found.ancestors(site.node)[1 : found.ancestors(site.node).index(statement) + 1]
        if any(isinstance(outer, _DEFERRING) for outer in inner):
            raise refuse(site, "this part of a queue pipeline is inside a larger expression or a statement's header")
        editor.insert_before(statement, *lines, under_comments=True)
        editor.replace(site.node, "{}", new) if new else editor.remove(statement)

    def require_none_left(self, copies: dict[Module, Module]) -> None:
        for old, new in copies.items():
            for name in filter(IN_DATASETS.__contains__, references(new).values()):
                nodes = [node for node, other in references(old).items() if other == name]
                node = next((node for node in nodes if not bindings(old).call_of(node)), nodes[0])
                symbol = lookup(name)
                raise refuse(Site(old, node), symbol.reason if symbol else f"`{name}` has no rewrite")


_DEFERRING = (
    *(ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.If, ast.While, ast.For, ast.With, ast.FunctionDef),
)
