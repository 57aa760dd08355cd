"""The calls of passes that one run takes, with the models named as the run's own line can name them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from codemods.analysis.code_objects import Instance
from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Load, Run
from codemods.analysis.values import Union, Value, candidates, is_pick, options
from codemods.core.notes import Kind, Refusal
from codemods.plan import paths
from codemods.plan.linking import several_meanings
from codemods.plan.models.fetching import Choice, Chosen, Fetch, evaluation
from codemods.plan.models.outputs import Models, Output, Outputs, Parts, Wire
from codemods.plan.models.passes import Build, Pass, origins
from codemods.plan.requests import Request
from codemods.resolve.syntax import calls_in, inside, root_of

Holder = str | Pass
"""Whose result something is: the model at a path, or a pass that is a function."""


@dataclass(frozen=True)
class Result:
    holder: Holder
    path: str = ""


Argument = str | Result | dict[str, "Argument"]
"""Text is a parameter of the step."""


@dataclass
class Call:
    holder: Holder
    build: Build
    arguments: dict[str, Argument]


class Wiring:
    def __init__(
        self,
        outputs: Outputs,
        request: Request,
        asked: list[Fetch] | Chosen,
        keywords: dict[Node, str],
        keys: list[Choice],
    ) -> None:
        self.outputs, self.passes, self.request, self.run = outputs, outputs.passes, request, request.run
        self.asked, self.chosen_keys = asked, keys
        self.names = {node: keywords[key] for node in request.fed if (key := request.keys.get(node, node)) in keywords}
        """The step's parameter for each node that is fed."""
        self.paths: dict[Instance, paths.Path] = {}
        self.builds: list[Build] = []
        self._certain: set[str] = set()
        """Paths that the run itself goes through, so that they lead to a model."""
        self._spelled = self._spelled_paths()
        made = [self.passes.at(node.born) for node in request.needed if node in self.passes.roles.stepwise]
        self._read = {build for output in (*self.wanted, *(key.output for key in keys)) for build in output.builds}
        self.include([*self._read, *filter(None, made)])

    @property
    def wanted(self) -> list[Output]:
        if isinstance(self.asked, Chosen):
            return [choice.output for choice in self.asked.choices]
        return [output for fetch in self.asked for output in fetch.outputs]

    def include(self, builds: Iterable[Build]) -> None:
        pending = [build for build in dict.fromkeys(builds) if build not in self.builds]
        for build in pending:
            pending += build.needs.difference(pending, self.builds)
        self.builds = sorted([*self.builds, *pending], key=lambda build: build.start)
        for build in reversed(self.builds):
            if build.owner and build.owner not in self.paths:
                self.paths[build.owner] = self._path_to(build.owner)

    def holder(self, build: Build) -> Holder:
        return self.paths[build.owner].text if build.owner else build.code

    def latest(self, holder: Holder, code: Pass) -> list[Build]:
        """The builds that a call of a pass would replay."""
        owners = [owner for owner, path in self.paths.items() if path.text == holder] if code.receiver else [None]
        visible = [each for each in code.builds if not code.is_nested or each.frame in self.run.frame.chain()]
        earlier = [each for each in visible if each.end <= self.run.time and each.start >= self._entry_start]
        possible = [each for each in earlier if may_both_run(each.branches, self.run.branches)]
        return [build for owner in owners for build in [each for each in possible if each.owner is owner][-1:]]

    @property
    def _entry_start(self) -> int:
        starts = (roots[0].start for roots in self.passes.facts.roots.values() if roots)
        is_made_up = any(each.spans(self.run.time) for each in self.passes.facts.unreached)
        return 0 if is_made_up else max(start for start in starts if start <= self.run.time)

    def calls(self) -> list[Call]:
        self._require_reachable()
        found = [Call(self.holder(build), build, dict(self._arguments(build))) for build in self.builds]
        taken = {node for build in self.builds for wire in self.outputs.wires[build].values() for node in _inputs(wire)}
        taken |= {node for build in self.builds for node in build.taps}
        if any(node not in taken and node in self.request.needed for node in self.names):
            raise Refusal(
                self.run.site, "which tensor this run feeds is decided while the program runs", kind=Kind.CHOICE
            )
        for key in set(self.request.keys.values()):  # one field of several models, of which the step calls one
            takers = [[b for b in self.builds if n in self._taken_by(b)][:1] for n in key.inputs]
            firsts = [build for each in takers for build in each]
            if len({self.holder(build) for build in firsts}) > 1 or len({b.owner for b in firsts}) < len(firsts):
                raise several_meanings(self.run.site)
        return found

    def _taken_by(self, build: Build) -> set[Node]:
        return {*build.taps, *(node for wire in self.outputs.wires[build].values() for node in _inputs(wire))}

    def result(self, output: Output, time: int) -> Result:
        last, write = output.builds[-1], output.write
        later = [each for each in self.builds if each.owner is last.owner and last.start < each.start < time]
        for build in later if write.cell.holder is last.owner else ():
            now = write.cell.at(build.end)
            if build not in output.builds and may_both_run(build.branches, last.branches):
                if not now or {*origins(now)} - {*origins(write)}:
                    raise Refusal(self.run.site, f"`{write.cell.name}` was set again after this run's tensor was read")
        if output.is_parameter:
            last.code.exports.setdefault(write.cell.name, write.cell.name)
        return Result(self.holder(last), output.path)

    def _arguments(self, build: Build) -> Iterator[tuple[str, Argument]]:
        for name, wire in self.outputs.wires[build].items():
            if given := self._argument(wire, build):
                yield name, given
        yield from ((name, self.names[node]) for node, name in build.taps.items() if node in self.names)

    def _argument(self, wire: Wire, build: Build) -> Argument | None:
        match wire:
            case Output():
                return self.result(wire, build.start)
            case Models(owners):
                found = {self.paths[owner].text if owner in self.paths else "" for owner in owners}
                if len(found) > 1 or "" in found:
                    self.passes.close(*(each for owner in owners for each in self.passes.owned_by(owner)))
                    raise Refusal(build.code.site, "this is built on one of several models, which a step cannot tell")
                return Result(found.pop())
            case Parts(keys, wires):
                parts = zip(keys, (self._argument(each, build) for each in wires), strict=True)
                return {key: part for key, part in parts if part} or None
        return self.names.get(wire)

    def _require_reachable(self) -> None:
        run = self.run
        for build in self.builds:
            found = self.latest(self.holder(build), build.code)
            newer = [e for e in found if e.owner is build.owner and e is not build]
            if any(may_both_run(each.branches, build.branches) for each in newer):
                self.passes.close(build)
                raise Refusal(build.code.site, f"this is built again, and line {run.site.line} runs the earlier one")
            is_sure = build.comes_with(run.branches) or (build in self._read and not isinstance(self.asked, Chosen))
            if not build.owner and not is_sure:
                raise Refusal(
                    build.code.site, f"this is built on some paths only, and line {run.site.line} may need it"
                )
        for path in (path for path in self.paths.values() if path.text not in self._certain):
            gaps = ((self.passes.facts.gaps.get(write.cell), write) for write in path.writes)
            may_lack = any(gap and gap.is_open(write, run.time) for gap, write in gaps)
            if may_lack or any(len(candidates(each.value)) < len(options(each.value)) for each in path.writes):
                raise Refusal(run.site, f"this run may need `{path.text}`, which exists on some paths only")

    def _spelled_paths(self) -> dict[Instance, paths.Path]:
        """The models that the run's own fetches and feeds name, and those from which it chose its fetches."""
        run, found = self.run, dict[Instance, paths.Path]()
        keys = self.request.literal_feed.keys if self.request.literal_feed else []
        own = [node for part in (run.fetch_node, *keys) if part for node in ast.walk(part)]
        spans = [(node, span) for node in own if (span := evaluation(run, node))]
        for choice in (*(self.asked.choices if isinstance(self.asked, Chosen) else ()), *self.chosen_keys):
            model = getattr(choice.site.node, "value", None)
            if model and root_of(model) and choice.load.frame is run.frame:
                spans += [(model, each) for each in choice.load.execution.evaluated.get(model, ())[-1:]]
        for node, (start, end, value) in spans:
            models = [each for each in candidates(value) if isinstance(each, Instance)]
            loads = [each for each in self.passes.facts.events[start:end] if isinstance(each, Load)]
            if models and not calls_in(node) and not any(paths.changes(each.cell, end, run.time) for each in loads):
                path = paths.Path(ast.unparse(node), tuple(each.write for each in loads))
                self._certain |= {path.text} if node in inside(run.site.node) else set()
                for model in models:
                    is_loose = isinstance(value, Union) and (len(models) > 1 or is_pick(value))
                    if found.setdefault(model, path).text != path.text and is_loose:
                        raise several_meanings(run.site)
        return found

    def _path_to(self, owner: Instance) -> paths.Path:
        run = self.run
        if owner in self._spelled:
            return self._spelled[owner]
        near = [(path, model) for model, path in (*self.paths.items(), *self._spelled.items())]
        found = paths.search(near, run.time, owner) or paths.find(run.frame, run.time, owner, ["self"])
        if found := found or _among_alternatives(
            self.passes.owned_by, run, [*near, *paths.visible(run.frame, run.time)], owner
        ):
            return found
        self.passes.close(*self.passes.owned_by(owner))
        raise Refusal(run.site, f"this run needs a model of the class `{owner.cls.code.name}`, and cannot name it")


def _among_alternatives(
    builds_of: Callable[[Value], list[Build]], run: Run, roots: list[tuple[paths.Path, Value]], owner: Instance
) -> paths.Path | None:
    """A name for whichever model the program made, where it makes only one of several."""
    fields = [
        (paths.Path(f"{path.text}.{name}", (*path.writes, write)), write.value)
        for path, value in roots
        if isinstance(value, Instance)
        for name, cell in value.cells.items()
        if (write := cell.at(run.time)) and name.isidentifier() and not name.startswith("__")
    ]
    for path, value in (*roots, *fields):
        if owner in options(value) and not is_pick(value):
            firsts = [each for model in options(value) for each in builds_of(model)[:1]]
            if not any(may_both_run(a.branches, b.branches) for a, b in combinations(firsts, 2)):
                return path
    return None


def _inputs(wire: Wire) -> Iterator[Node]:
    if isinstance(wire, Node):
        yield wire
    for each in wire.wires if isinstance(wire, Parts) else ():
        yield from _inputs(each)
