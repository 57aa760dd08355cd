"""Scripts that share modules need not share a fate: some come out native, and the rest keep their graph."""

from pathlib import Path

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Program, Site
from codemods.lower.attempts import FALLBACK, NATIVE, Ready, attempt
from codemods.plan.two_modes import beside_a_graph
from codemods.project.programs import reach
from codemods.project.source import Source


def native_without(program: Program, staying: list[Module], sources: dict[Path, Source]) -> Ready | list[Note]:
    """A native rewrite whose modules work in a graph too, with the `staying` scripts on the fallback."""
    try:
        free = beside_a_graph(program, staying)
    except Refusal as refusal:
        return refusal.notes
    shared = {module.path for module in free.modules}
    own = [module for module in program.modules if module.path not in shared]
    for entry in staying:
        if entry.path in shared or not any(sources[m.path].uses_tensorflow for m in reach([entry]) if m in own):
            return [Note.at(Site.at(entry, 1), "this script has no file of its own that could turn graph mode on")]
    first = attempt(NATIVE, free, sources)
    rest = attempt(FALLBACK, Program(own, staying), sources) if isinstance(first, Ready) else first
    if not isinstance(first, Ready) or not isinstance(rest, Ready):
        return rest
    return Ready(first.changes | rest.changes, first.notes + rest.notes, [*first.on_fallback, *(m.path for m in own)])
