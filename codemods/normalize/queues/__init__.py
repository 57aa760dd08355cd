"""Rewrite queue-based input before the analysis: as tf.data if it can be, and else with the runtime's queues."""

from codemods.core.notes import Note, Refusal
from codemods.core.program import Program
from codemods.emit.render import reparsed
from codemods.normalize.queues.batching import rewrite_pipelines
from codemods.normalize.queues.kept import keep_queues
from codemods.normalize.queues.threads import remove_threads
from codemods.normalize.queues.work import Work
from codemods.resolve.references import references
from codemods.symbols.queue_names import IN_DATASETS, kept_name


def to_datasets(program: Program) -> tuple[Program, list[Note]]:
    """The program with none of TF1's queues, and what changes in its behaviour. Raises Refusal."""
    used = {name for module in program.modules for name in references(module).values() if kept_name(name)}
    if not used:
        return program, []
    if not used.issubset(IN_DATASETS):
        return keep_queues(program, None)
    try:
        return as_datasets(program)
    except Refusal as refusal:
        return keep_queues(program, refusal.note)


def as_datasets(program: Program) -> tuple[Program, list[Note]]:
    """Raises Refusal."""
    work = Work(program)
    rewrite_pipelines(work)
    for module in program.modules:
        remove_threads(work, module)
        work.add_imports(module)
    changed = reparsed(program, work.editors)
    work.require_none_left(dict(zip(program.modules, changed.modules, strict=True)))
    return changed, work.notes
