"""Run one way of migrating a program, and hold its result to the checks."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from codemods.core.faults import crash_note, debugging
from codemods.core.notes import Note, Refusal
from codemods.core.program import Program
from codemods.lower import fallback, keras_scripts, native, plain_scripts
from codemods.project.source import Source
from codemods.resolve.references import references, uses_keras
from codemods.verify.check import check

KERAS, NATIVE, FALLBACK, PLAIN = keras_scripts, native, fallback, plain_scripts


@dataclass
class Ready:
    """A rewrite that may be written."""

    changes: dict[Path, bytes]
    notes: list[Note]
    on_fallback: list[Path]


def may_be_keras(program: Program) -> bool:
    """A quick test that spares most programs the Keras stage, which reads every module."""
    mentioned = any("keras" in module.text for module in program.modules) and uses_keras(program)
    return mentioned and not any("tf.placeholder" in references(module).values() for module in program.modules)


def attempt(stage: ModuleType, program: Program, sources: dict[Path, Source]) -> Ready | list[Note]:
    """The rewrite, or why the stage refused: no reason at all if the program is not of the stage's kind."""
    try:
        rewrite = stage.migrate(program)
        if rewrite is None:
            return []
        if stage is KERAS:
            KERAS.require_readable_files(program, rewrite, (source.module for source in sources.values()))
        check(program, rewrite, native=stage not in (FALLBACK, PLAIN))
    except Refusal as refusal:
        return refusal.notes
    except Exception as error:
        if debugging():
            raise
        return [crash_note(program.entries[0].path, error)]
    changes = {}
    for path, text in ({module.path: module.text for module in program.modules} | rewrite.texts).items():
        if text != sources[path].text:
            try:
                changes[path] = sources[path].encode(text)
            except ValueError as error:
                return [Note(path, 1, f"the rewrite cannot be saved: {error}")]
    converted = {note.text: note for module in program.modules for note in sources[module.path].notes}
    return Ready(changes, list(dict.fromkeys([*converted.values(), *rewrite.notes])), rewrite.on_fallback)
