"""Where a step is defined, and how code in one frame calls a function that another frame defined."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from codemods.analysis.code_objects import Frame
from codemods.analysis.containers import Container
from codemods.analysis.trace import Execution, Run
from codemods.analysis.values import Host, Value
from codemods.core.program import Site
from codemods.plan import paths, subgraphs
from codemods.plan.builds import Builds
from codemods.plan.paths import Link
from codemods.resolve.bindings import bindings


@dataclass(frozen=True)
class Place:
    execution: Execution
    before: bool = False

    @property
    def time(self) -> int:
        return self.execution.start if self.before else self.execution.end

    @property
    def frame(self) -> Frame:
        return self.execution.frame


def candidates(
    builds: Builds, run: Run, anchors: list[Execution], floating: list[subgraphs.Instance]
) -> Iterator[Place]:
    """Places after all of `anchors` and before the run, the nearest to the graph's own code first."""
    yield from _above_loops(builds, run, anchors, floating)
    anchors = [*anchors, *(instance.last for instance in floating)]
    if anchors:
        for outer in max(anchors, key=lambda execution: execution.end).ancestors():
            for execution in _from(builds, outer):
                if execution.end > run.started or execution.spans(run.time):
                    break
                ends = isinstance(execution.statement, ast.Return | ast.Raise)
                if not ends and not isinstance(execution.frame.code, ast.ClassDef):
                    yield Place(execution)
            if outer.spans(run.time):
                break
    own = builds.roles.place[run.time]
    if len(builds.roles.facts.executions[own.statement]) == 1 or not anchors:
        yield Place(own, before=True)


def _from(builds: Builds, execution: Execution) -> Iterator[Execution]:
    """This execution and those of the statements that follow it in its suite."""
    if execution in builds.roles.facts.unreached:
        return
    roots = (found for found in builds.roles.facts.roots.values() if execution in found)
    siblings = execution.parent.children if execution.parent else next(roots)
    suite = bindings(execution.frame.module).suite_of(execution.statement)
    expected = suite[suite.index(execution.statement) :]
    for statement, sibling in zip(expected, siblings[siblings.index(execution) :], strict=False):
        if sibling.statement is not statement or sibling.frame is not execution.frame:
            return
        yield sibling


def _above_loops(
    builds: Builds, run: Run, anchors: list[Execution], floating: list[subgraphs.Instance]
) -> Iterator[Place]:
    """Ops that a loop builds anew on each turn, from the same things, are defined once above it."""
    around = (execution for execution in run.execution.ancestors() if execution.frame is run.frame)
    loops = [execution for execution in around if isinstance(execution.statement, ast.For | ast.While)]
    for loop in reversed(loops):
        inner = [instance for instance in floating if loop.spans(instance.last.start)]
        if inner and all(anchor.end <= loop.start for anchor in anchors):
            reads = [load for instance in inner for formula in instance.formulas for load in formula.reads]
            cells = {load.cell for load in reads} | {
                cell for load in reads if isinstance(load.value, Host) for cell in load.value.memory
            }
            own = {formula.execution for instance in inner for formula in instance.formulas}
            writes = [write for cell in cells for write in paths.changes(cell, loop.start - 1, loop.end)]
            if all(builds.roles.place[write.time] in own for write in writes):
                yield Place(loop, before=True)


def stable_path(
    builds: Builds, place: Place, until: int, target: Value, prefer: Collection[str] = ("self",)
) -> paths.Path | None:
    """A path that leads to the target from `place` until the given time, by bindings that stay if there is one."""
    for usable in (builds.is_available, lambda _: True):
        path = paths.find(place.frame, place.time, target, prefer, usable)
        if path and not any(_is_rebound(builds, write, place.time, until, target, path) for write in path.writes):
            return path
    return None


def _is_rebound(builds: Builds, write: paths.Write, start: int, end: int, target: Value, path: paths.Path) -> bool:
    writes = paths.changes(write.cell, start - 1, end)
    later = [each for each in writes if not builds.roles.formula_at(each.time) or builds.is_available(each)]
    if later and isinstance(write.cell.holder, Container):
        root = path.writes[0]
        again = paths.search([(paths.Path(root.cell.name, (root,)), root.value)], end, target)
        return not again or again.text != path.text
    return bool(later)


def link(builds: Builds, definition: Place, user: Frame, time: int, until: int, prefer: Collection[str]) -> Link | None:
    """How `user`, at `time` and up to `until`, calls a function defined at `definition`."""
    home = definition.frame
    executions = builds.roles.facts.executions[definition.execution.statement]
    again = [each for each in executions if definition.execution.start < each.start < until]

    def path_to(value: Value) -> paths.Path | None:
        if time == until:
            return paths.find(user, time, value, prefer, builds.is_available) or paths.find(user, time, value, prefer)
        return stable_path(builds, Place(Execution(ast.Pass(), user, None, time, time)), until, value, prefer)

    if home in user.chain():
        return None if any(e.frame is home for e in again) else Link()
    return None if again or home.closure else _through_module(home, user, time, path_to(home))


def _through_module(home: Frame, user: Frame, time: int, path: paths.Path | None) -> Link | None:
    if path:
        return Link(path.text, paths=(path,))
    for statement in user.module.tree.body:
        key = (statement.level, statement.module or "") if isinstance(statement, ast.ImportFrom) else (0, "")
        if user.module.imports.get(key) is home.module:
            return Link(imported_at=Site(user.module, statement)) if home.born < home.ended <= time else None
    return None
