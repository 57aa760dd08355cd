"""All of the Keras 3 updates for one file, and whether a program needs any."""

import ast

from codemods.core.notes import Note, Refusal
from codemods.core.program import Program
from codemods.emit.names import Names, names_for
from codemods.resolve.reached import is_reached
from codemods.resolve.references import imported, is_tf1, uses_keras
from codemods.rules.keras3.keywords import rewrite_arguments
from codemods.rules.keras3.methods import rewrite_methods
from codemods.rules.keras3.moved_names import rewrite_paths
from codemods.rules.keras3.rejected import rejected
from codemods.rules.keras3.subclasses import SUBCLASSES


def needs_migration(program: Program) -> bool:
    """TF2 code does not, nor does what a migration wrote."""
    return is_tf1(program) or (uses_keras(program) and is_dated(program))


def is_dated(program: Program) -> bool:
    """Whether it uses something of Keras that Keras 3 has dropped or ignores."""
    if any(SUBCLASSES in imported(module).values() for module in program.modules):
        return False
    if any(is_reached(program.entries, site.node) for site, _ in rejected(program, certain=False)):
        return True
    try:
        files = names_for(program.modules).values()
        return any(rewrite_keras(program, names, set(), [], certain=False) or names.editor.touched() for names in files)
    except Refusal:
        return True


def rewrite_keras(program: Program, names: Names, done: set[ast.AST], notes: list[Note], *, certain: bool) -> bool:
    """Whether an import has to change. `certain` allows the rules that would be wrong for Keras 3 code."""
    done = done | rewrite_methods(program, names, notes)
    rewrite_arguments(program, names, certain=certain)
    return rewrite_paths(program, names, done, certain=certain)
