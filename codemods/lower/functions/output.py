"""Where the lowering writes. The trace may pass one line many times, and the line can be written in one way only."""

from codemods.core.notes import Note
from codemods.core.program import Module, Site
from codemods.emit.code import Code, Hole, code
from codemods.emit.editor import Editor
from codemods.emit.names import Names
from codemods.plan.linking import several_meanings


class Output:
    def __init__(self, names: dict[Module, Names]) -> None:
        self._names = names
        self.notes: list[Note] = []
        self.replaced: dict[Site, Code] = {}
        self._wrapped: list[tuple[Site, Code]] = []
        self._inserted: dict[Site, list[Code]] = {}

    def names(self, site: Site) -> Names:
        return self._names[site.module]

    def editor(self, site: Site) -> Editor:
        return self._names[site.module].editor

    def replace(self, site: Site, template: str, *holes: Hole) -> None:
        self.replaced[site] = code(template, *holes)

    def agree(self, site: Site, template: str, *holes: Hole) -> None:
        """Replace, unless another pass over the line has asked for something else."""
        if self.replaced.setdefault(site, code(template, *holes)) != code(template, *holes):
            raise several_meanings(site)

    def wrap(self, site: Site, template: str, *holes: Hole) -> None:
        """Like `replace`, but after it: the site's own node in a hole is its replacement."""
        if (new := (site, code(template, *holes))) not in self._wrapped:
            self._wrapped.append(new)

    def remove(self, site: Site) -> None:
        self.editor(site).remove(site.node)

    def is_removed(self, site: Site) -> bool:
        return self.editor(site).is_removed(site.node)

    def insert(self, site: Site, new: Code, *, after: bool = False) -> None:
        if new not in self._inserted.setdefault(site, []):
            self._inserted[site].append(new)
            editor = self.editor(site)
            editor.insert_after(site.node, new, first=True) if after else editor.insert_before(site.node, new)

    def note(self, site: Site, text: str, advice: str = "") -> None:
        self.notes.append(Note.at(site, text, advice))

    def finish(self) -> None:
        for site, new in (*self.replaced.items(), *self._wrapped):
            self.editor(site).replace(site.node, new.template, *new.holes)
