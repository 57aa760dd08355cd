"""Bring a TF1-era Keras program, one that runs no graph of its own, to Keras 3."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace

from codemods.core.notes import Blockers, Kind, Note, Refusal, Rewrite, about
from codemods.core.program import Module, Program, Site
from codemods.emit.names import Names, names_for, written
from codemods.project.programs import reach
from codemods.resolve.bindings import bindings
from codemods.resolve.first_use import guess_first_use
from codemods.resolve.handles import SESSIONS
from codemods.resolve.reached import is_reached
from codemods.resolve.references import GRAPH_KINDS, breaks_on_tf2, is_gone, references, spellings, uses_keras
from codemods.rules.dimensions import rewrite_dimensions
from codemods.rules.gpu.options import rewrite_gpu_options
from codemods.rules.keras3.dated import is_dated, rewrite_keras
from codemods.rules.keras3.defaults import keep_defaults
from codemods.rules.keras3.graph_idioms import refuse_graph_idioms
from codemods.rules.keras3.idle_sessions import remove_sessions
from codemods.rules.keras3.keywords import rewrite_train_optimizers
from codemods.rules.keras3.moved_names import missing
from codemods.rules.keras3.rejected import in_other_formats, rejected
from codemods.rules.keras3.releases import assumed, release_of
from codemods.rules.keras3.subclasses import unkept_layers, use_subclasses, whole_saves
from codemods.rules.keras3.unkept import unkept
from codemods.rules.numpy_scipy import rewrite_libraries
from codemods.rules.renames import rewrite_reference
from codemods.rules.uses import Context
from codemods.symbols import lookup
from codemods.symbols.keras_names import HAS_SUBCLASSES, Release

__all__ = ["migrate"]

_ALSO_EAGER = ("tf.Variable", "tf.name_scope")


@about(Kind.KERAS)
def migrate(program: Program) -> Rewrite | None:
    """None if it is not a Keras program. Raises Refusal."""
    if not uses_keras(program):
        return None
    release = release_of(program)
    try:
        return _rewrite(program, release, subclassed=False)
    except Refusal:
        if release not in HAS_SUBCLASSES or not (is_dated(program) or any(map(breaks_on_tf2, program.modules))):
            raise
    return _rewrite(program, release, subclassed=True)


@about(Kind.KERAS)
def require_readable_files(program: Program, rewrite: Rewrite, project: Iterable[Module]) -> None:
    """A script that calls `load_model` stays on Keras 2, which cannot build a model from Keras 3's account of it."""
    if any("import keras2" in text for text in rewrite.texts.values()) and (saves := whole_saves(program)):
        for module in (module for module in project if "load_model" in module.text):
            raise Refusal(saves[0], f"{module.path.name} may load this file, which it could not if Keras 3 wrote it")


def _rewrite(program: Program, release: Release, *, subclassed: bool) -> Rewrite | None:
    """`subclassed` puts the classes of tfgpu_keras.keras2 in the place of Keras 3's own."""
    names = names_for(program.modules)
    notes: list[Note] = []
    done = remove_sessions(names, notes)
    for spelling in names.values():
        done |= rewrite_train_optimizers(spelling, notes)
    if graph := next((site for module in program.modules for site in _graph_code(module, done)), None):
        if any("tf.enable_eager_execution" in references(module).values() for module in program.modules):
            raise Refusal(
                graph, f"this program is eager, but uses TF1's `{ast.unparse(graph.node)}`", kind=Kind.FEATURE
            )
        return None
    inner = {other for module in program.modules for other in module.imports.values()}
    scripts = [module for module in program.modules if module in program.entries or module not in inner]
    first_use = {entry: guess_first_use(Site(entry, entry.tree), reach([entry])[::-1]) for entry in scripts}
    first_use = {entry: _up_to(chain, done) for entry, chain in first_use.items()}
    configured, gpu_notes = rewrite_gpu_options(Program(program.modules, scripts), names, first_use)
    done |= configured
    context = Context(program.modules, notes=[*notes, *gpu_notes])
    on_tf1 = any(map(breaks_on_tf2, program.modules))
    dated = is_dated(program)
    doubts = [*unkept(program, release, subclassed=subclassed)] if dated or on_tf1 else []
    if subclassed:
        doubts += [*in_other_formats(program)] * (release is Release.TF1) + [*unkept_layers(program)]
        done |= use_subclasses(program, names, release, context.notes)
    elif dated or on_tf1:
        doubts = [*rejected(program, certain=True), *doubts]
    blockers = Blockers(Note.at(*doubt) for doubt in doubts if is_reached(program.entries, doubt[0].node))
    for module in program.modules:
        if dated or on_tf1:
            with blockers.kept():
                refuse_graph_idioms(module)
            with blockers.kept():
                keep_defaults(program, names[module], release)
        with blockers.kept():
            rewrite_keras(program, names[module], done, context.notes, certain=dated)
            _rewrite_tensorflow(names[module], done, context, on_tf1)
        rewrite_dimensions(names[module])
        context.notes += rewrite_libraries(names[module])
        for node, note in missing(module, certain=dated):
            if node not in done and not is_reached(program.entries, node):
                context.notes.append(replace(note, text=f"{note.text}, so this raises if it is reached"))
    blockers.require_none()
    advice = "Keras 3 shuffles and initialises from the seed of keras.utils.set_random_seed, not from NumPy's."
    return Rewrite(written(names), context.notes + assumed(program, release, advice))


def _up_to(chain: list[Site], done: set[ast.AST]) -> list[Site]:
    """A chain cut at its first statement that is going, since nothing will call what lies beyond."""
    return chain[: next((index + 1 for index, site in enumerate(chain) if site.node in done), None)]


def _graph_code(module: Module, done: set[ast.AST]) -> Iterator[Site]:
    for node, name in references(module).items():
        symbol, path = lookup(name), spellings(module)[node]
        is_old = is_gone(path) or ".compat.v1" in path
        if symbol and symbol.kind in GRAPH_KINDS and node not in done and is_old and name not in _ALSO_EAGER:
            yield Site(module, node)
    has_session = not set(references(module).values()).isdisjoint(SESSIONS)
    calls = (call for call in bindings(module).calls if call not in done and call.func not in spellings(module))
    yield from (Site(module, call.func) for call in calls if _is_run(call, has_session))


def _is_run(call: ast.Call, has_session: bool) -> bool:
    """Whether it runs a tensor or op, perhaps in the default session."""
    if getattr(call.func, "attr", "") not in ("run", "eval"):
        return False
    return any(word.arg in ("feed_dict", "session") for word in call.keywords) or (has_session and not call.args)


def _rewrite_tensorflow(names: Names, done: set[ast.AST], context: Context, on_tf1: bool) -> None:
    """TensorFlow's ops in losses and custom layers. A name that TF2 has too is TF1's only if the program is."""
    module = names.editor.module
    for node, name in references(module).items():
        symbol, path = lookup(name), spellings(module)[node]
        if node in done or name.startswith("tf.keras"):
            continue
        works = not is_gone(path) and ".compat.v1" not in path
        if works and (not symbol or symbol.kind in ("unsupported", "module", *GRAPH_KINDS)):
            continue
        rewrite_reference(node, names, context, plain_is_tf2=not on_tf1)
