"""Compose, for each run, the function that calls the subgraphs it needs."""

import ast
from collections.abc import Iterator, Mapping

from codemods.analysis.containers import Sequence
from codemods.analysis.graph import Node
from codemods.analysis.trace import Execution, Write
from codemods.analysis.values import NONE, Const, Value, options, same
from codemods.core.notes import Refusal
from codemods.plan import paths, places
from codemods.plan.absences import lacks_at_times
from codemods.plan.fetched_parameters import fetched_parameter
from codemods.plan.fetches import NOTHING, TracedRun
from codemods.plan.flow import Display, Fed, Output, Outside, Source, Unfed, leaves
from codemods.plan.hints import learn
from codemods.plan.ordering import require_old_values
from codemods.plan.paths import Link, Path
from codemods.plan.places import Place
from codemods.plan.requests import trains
from codemods.plan.signatures import Signatures
from codemods.plan.subgraphs import Instance, Subgraph
from codemods.plan.terms import (
    Bind,
    Collected,
    Constant,
    Inline,
    Invoke,
    Line,
    NotFed,
    Parameter,
    Performed,
    Step,
    Term,
)
from codemods.resolve.syntax import (
    argument,
    bound_anywhere,
    discard,
    identifier,
    is_literal,
    loaded_names,
    stored_names,
    unused,
)


class Unreachable(Exception):
    """Something that the step needs has no name at the place being tried."""


class Composer:
    def __init__(
        self, signatures: Signatures, traced: TracedRun, keywords: dict[Node, str], specs: Mapping[ast.AST, str]
    ) -> None:
        self.signatures, self.traced, self.keywords, self.renamed = signatures, traced, keywords, specs
        self.builds, self.subgraphs = signatures.builds, signatures.subgraphs
        self.flow, self.roles = signatures.flow, signatures.roles
        self.arguments: dict[Instance, dict[str, Source]] = {}
        self.needs: dict[Instance, set[Instance]] = {}
        for formula in traced.roots:
            self._include(self.subgraphs.of[formula])
        formulas = [formula for instance in self.arguments for formula in instance.formulas]
        self.flow.require_exact(formulas, traced.request.needed, traced.fed, traced.run.site)
        is_handed = traced.run.site in self.roles.hints.handed
        self.parameter = fetched_parameter(self.roles.facts, traced.run) if is_handed else None
        self.order = list(self._schedule())
        require_old_values(
            [each.nodes for instance in self.order for each in instance.formulas], traced.request, self.roles
        )
        self.links: list[tuple[Subgraph, Link]] = []
        self.used: list[Write] = []

    def _include(self, instance: Instance) -> None:
        if instance in self.arguments:
            return
        self.arguments[instance] = {}
        needs = self.needs[instance] = set()
        for formula in instance.formulas:
            for given in self.signatures.outer_inputs(formula):
                source = self.flow.resolve(formula, given, self.traced.fed)
                source = self.arguments[instance].setdefault(given.slot, source)
                needs |= {self.subgraphs.of[leaf.formula] for leaf in leaves(source) if isinstance(leaf, Output)}
            needs |= {self.subgraphs.of[self.flow.formulas[other]] for other in formula.after}
        for slot in instance.subgraph.parameters.keys() - self.arguments[instance].keys():
            # Another execution of these statements reads a tensor here; this one skips it, or finds a plain value.
            readers = [formula for formula in instance.formulas if slot in ast.unparse(formula.statement)]
            start = (readers or instance.formulas)[0].execution.start
            value = paths.follow(instance.frame, start, slot)
            if not value or not (found := self.flow.source(value, start, self.traced.fed)):
                raise Refusal(instance.last.site, f"this reads the tensor `{slot}` on some calls only")
            self.arguments[instance][slot] = found
            needs |= {self.subgraphs.of[leaf.formula] for leaf in leaves(found) if isinstance(leaf, Output)}
        needs.discard(instance)
        for other in needs:
            self._include(other)

    def _schedule(self) -> Iterator[Instance]:
        """Everything that can be computed before an update is, as it was in a run."""
        waiting = sorted(self.arguments, key=lambda instance: instance.last.start)
        awaited = {other for needs in self.needs.values() for other in needs}
        while waiting:
            ready = [instance for instance in waiting if not self.needs[instance].intersection(waiting)]
            if not ready:
                raise Refusal(self.traced.run.site, "the statements that this run needs cannot be put in order")
            chosen = min(
                ready, key=lambda i: (i.subgraph.has_effect, _trains(i), i.subgraph.has_effect and i not in awaited)
            )
            waiting.remove(chosen)
            yield chosen

    def compose(self) -> tuple[Step, Link]:
        run, reason = self.traced.run, "no one place can name everything that this run needs"
        prefer = loaded_names([run.fetch_node]) | {"self"}
        user, time = (self.parameter.caller, run.frame.born) if self.parameter else (run.frame, run.time)
        for place in places.candidates(self.builds, run, *self._anchors()):
            call = places.link(self.builds, place, user, time, time, prefer) if place.time <= time else None
            try:
                if call:
                    self.links, self.used = [], [write for path in call.paths for write in path.writes]
                    step = self._step(place)
                    learn(self.roles.hints.wanted, *(w for w in self.used if not self.builds.is_available(w)))
                    return step, call
            except Unreachable as error:
                reason = str(error)
        learn(self.roles.hints.handed, *[run.site] * bool(fetched_parameter(self.roles.facts, run)))
        raise Refusal(run.site, reason, "Keep the model's tensors in one object or one function.")

    def _anchors(self) -> tuple[list[Execution], list[Instance]]:
        frame = self.traced.run.frame
        floating = [each for each in self.order if can_inline(self.signatures, each.subgraph) and each.frame is frame]
        anchors = [instance.last for instance in self.order if instance not in floating]
        sources = [*self.traced.outputs, *(source for given in self.arguments.values() for source in given.values())]
        values: list[Value] = list(self.traced.parameters)
        for leaf in (leaf for source in sources for leaf in leaves(source)):
            values += [leaf.node] if isinstance(leaf, Unfed) else [leaf.value] if isinstance(leaf, Outside) else []
        for value in values:
            if value.born:
                twins = [node.born for node in self.roles.facts.nodes if node.twin is value]
                anchors.append(next(e for e in self.roles.place[value.born].ancestors() if all(map(e.spans, twins))))
        return anchors, floating

    def _step(self, place: Place) -> Step:
        self.place = place
        inlined = [i for i in self.order if can_inline(self.signatures, i.subgraph)]
        parameters = tuple(map(self._parameter, self.traced.parameters))
        calls = {each: self._link(each) for each in self.order if each not in inlined or each.frame is not place.frame}
        learn(self.roles.hints.apart, *(i.subgraph.statements[0] for i in inlined if i in calls))
        self.outer = {name for instance in inlined for name in _free_names(instance.subgraph)}
        self.outer |= {root.cell.name for link in calls.values() for path in link.paths for root in path.writes[:1]}
        self.names: dict[object, str] = {node: self.keywords[node] for node in self.traced.parameters}
        self.holds: dict[str, object] = {name: node for node, name in self.names.items()}
        self.binder: dict[str, Instance] = {}
        self.inlined = inlined
        for instance in inlined:
            if _free_names(instance.subgraph) & self.holds.keys():
                self._set_apart(instance)
        own = {name for i in inlined for name in (*_assigned(i.subgraph), *i.subgraph.parameters.values())}
        taped, tape = self._taped(inlined), unused("tape", self.outer | self.holds.keys() | own)
        self.outer |= {tape} if taped else set()
        first = [line for i in taped for line in self._lines(i, calls.get(i), has_tape=True)]
        lines = [line for i in self.order[len(taped) :] for line in self._lines(i, calls.get(i), has_tape=bool(taped))]
        result = self._result()
        for instance in inlined:
            if _assigned(instance.subgraph) & self.outer:
                self._set_apart(instance)
        if clash := self.outer & self.holds.keys():
            raise Unreachable(f"the name `{min(clash)}` means two things in this run")
        site = place.execution.site
        return Step(site, place.frame.code, place.before, parameters, tuple(first), tuple(lines), result, tape)

    def _set_apart(self, instance: Instance) -> None:
        learn(self.roles.hints.apart, instance.subgraph.statements[0])

    def _link(self, instance: Instance) -> Link:
        place = self.place
        found = places.link(self.builds, Place(instance.last), place.frame, place.time, self.traced.run.time, ["self"])
        if not found or instance.last.end > place.time:
            raise Unreachable(f"this run needs the ops of line {instance.last.site.line}, and cannot name them")
        for outer in list(instance.last.ancestors())[1:]:
            gathered = any(instance.last in formula.after for other in self.order for formula in other.formulas)
            if outer.uncertain and not outer.spans(place.time - 1) and gathered:
                reason = "this adds to a collection or a list under a condition, amid other code"
                raise Refusal(instance.last.site, reason)
        self.links.append((instance.subgraph, found))
        self.used += [write for path in found.paths for write in path.writes]
        return found

    def _taped(self, inlined: list[Instance]) -> list[Instance]:
        """The lines that go under the tape; none where `tf.gradients` is the simpler way."""
        updates = [instance for instance in self.order if instance.subgraph.minimize and instance in inlined]
        nodes = [node for instance in self.order for formula in instance.formulas for node in formula.nodes]
        overrides = self.roles.facts.marked("gradient_override_map")
        if not updates or overrides or any(node.kind == "gradient" for node in nodes):
            return []
        upstream, pending = set(), [other for update in updates for other in self.needs[update]]
        while pending:
            upstream.add(instance := pending.pop())
            pending += self.needs[instance] - upstream
        indices = [index for index, instance in enumerate(self.order) if instance in upstream]
        taped = self.order[: indices[-1] + 1] if indices else []
        return [] if any(update in taped for update in updates) else taped

    def _lines(self, instance: Instance, link: Link | None, *, has_tape: bool) -> Iterator[Line]:
        subgraph = instance.subgraph
        given = {name: self._term(self.arguments[instance][slot]) for slot, name in subgraph.parameters.items()}
        if link:
            targets = [self._bind(instance, slot) for slot in subgraph.outputs]
            is_used = set(targets) - {discard(self.place.frame.module)}
            yield Invoke(subgraph, link.owner, tuple(given.values()), tuple(targets) if is_used else ())
            return
        if aliases := {name: text for name, text in given.items() if name != text}:
            yield Bind(tuple(aliases), tuple(aliases.values()))
        for name in _assigned(subgraph) | aliases.keys():
            self.holds[name], self.binder[name] = None, instance
        for slot in subgraph.outputs:
            name = subgraph.local.get(slot, slot)
            self.names[instance, slot], self.holds[name] = name, (instance, slot)
        yield Inline(subgraph, has_tape and bool(subgraph.minimize))

    def _bind(self, instance: Instance, slot: str) -> str:
        sources = [*self.traced.outputs, *(s for given in self.arguments.values() for s in given.values())]
        outputs = [leaf for source in sources for leaf in leaves(source) if isinstance(leaf, Output)]
        if not any(self.subgraphs.of[o.formula] is instance and self.signatures.slot(o) == slot for o in outputs):
            return discard(self.place.frame.module)
        outside = (leaf.value for leaf in leaves(self.traced.result) if isinstance(leaf, Outside))
        roots = {identifier(root) for root in map(self._peek, outside) if root}
        live = {name for name in self.holds if self._is_needed_after(name, instance)}
        name = unused(identifier(slot), self.outer | roots | live)
        self.names[instance, slot], self.holds[name] = name, (instance, slot)
        self.binder.pop(name, None)
        return name

    def _peek(self, value: Value) -> str:
        path = value is not NOTHING.value and places.stable_path(self.builds, self.place, self.traced.run.time, value)
        return path.writes[0].cell.name if path else ""

    def _is_needed_after(self, name: str, instance: Instance) -> bool:
        later = self.order[self.order.index(instance) + 1 :]
        if isinstance(held := self.holds[name], tuple) and held[0] is instance:
            return True
        sources = [*self.traced.outputs, *(source for other in later for source in self.arguments[other].values())]
        return any(self._key(leaf) == self.holds[name] for source in sources for leaf in leaves(source))

    def _key(self, source: Source) -> object:
        if isinstance(source, Output):
            return self.subgraphs.of[source.formula], self.signatures.slot(source)
        return source.node if isinstance(source, Fed) else source

    def _result(self) -> Term | None:
        result, traced = self._term(self.traced.result), self.traced
        is_empty = isinstance(result, Collected) and set(result.parts) == {Constant(None)}
        return None if traced.result is NOTHING or (is_empty and traced.kept is None and not traced.is_used) else result

    def _term(self, source: Source) -> Term:
        match source:
            case Display(container, keys, parts):
                terms = tuple(map(self._term, parts))
                if isinstance(container, Sequence) and container.record:
                    return Collected("record", terms, record=self._outer(container.record))
                return Collected(container.kind if container else "", terms, keys)
            case Unfed(node):
                return NotFed(self._outer(node))
            case Outside(Const(value)):
                return Constant(value)
            case Outside(value):
                return Constant(None) if source is NOTHING else self._outer(value)
        key = self._key(source)
        if key not in self.names:
            raise Unreachable("the statements that this run needs read a tensor that it does not use")
        name = self.names[key]
        if self.holds[name] != key:
            if name in self.binder:
                self._set_apart(self.binder[name])
            raise Unreachable(f"the name `{name}` means two things in this run")
        path = name + getattr(source, "suffix", "")
        return Performed(path) if source in self.traced.calls else path

    def _outer(self, value: Value) -> str:
        text = self._path(value, self.traced.run.time)
        self.outer.add(text.partition(".")[0].partition("[")[0])
        return text

    def _path(self, value: Value, until: int) -> str:
        path = places.stable_path(self.builds, self.place, until, value)
        if not path:
            line = f" of line {value.site.line}" if isinstance(value, Node) else ""
            raise Unreachable(f"this run needs a value{line} that has no lasting name")
        self.used += path.writes
        return spelled(path, self.renamed)

    def _parameter(self, node: Node) -> Parameter:
        is_optional = node in self.traced.request.optional
        if is_optional and node in self.roles.stepwise:
            raise Refusal(self.traced.run.site, f"`{self.keywords[node]}` is fed on some paths to this run only")
        shape = argument(node.site.node, 1, "shape") if node.name == "with_default" else None
        if shape and not is_literal(shape) and not isinstance(shape, ast.List | ast.Tuple):
            raise Refusal(node.site, "the shape of this placeholder_with_default is not written out")
        known = len(self.used)
        path = self._path(node, self.place.time)
        gaps = ((self.roles.facts.gaps.get(write.cell), write) for write in self.used[known:])
        is_absent = any(gap and gap.is_open(write, self.place.time) for gap, write in gaps)
        is_absent |= not self.place.before and any(lacks_at_times(write, node) for write in self.used[known:])
        if is_absent and not is_optional:
            raise Unreachable(f"the placeholder `{path}` is made on some paths only")
        held = paths.follow(self.place.frame, self.place.time, path)
        may_be_none = bool(held and any(same(option, NONE) for option in options(held)))
        is_certain = any(node.branches == each.branches[: len(node.branches)] for each in self.traced.request.fetched)
        if is_optional and node.kind == "placeholder" and not (is_certain or may_be_none):
            raise Refusal(
                node.site, "this placeholder is made on some paths only", "Set its name to None on the others."
            )
        return Parameter(self.keywords[node], path, node.kind == "placeholder", shape, is_optional, may_be_none)


def spelled(path: Path, renamed: Mapping[ast.AST, str]) -> str:
    root = path.writes[0]
    targets = [write.target for write in (root, *root.merged)]
    new = next((renamed[target] for target in targets if target and target in renamed), root.cell.name)
    return new + path.text.removeprefix(root.cell.name)


def can_inline(signatures: Signatures, subgraph: Subgraph) -> bool:
    """Whether the statements are written into the steps that need them, with no function of their own."""
    is_apart = subgraph.statements[0] in signatures.roles.hints.apart
    if is_apart or subgraph.frozen or not subgraph.signature:
        return False
    if any(not (slot.isidentifier() or slot in subgraph.local) for slot in subgraph.outputs):
        return False
    if subgraph.minimize:
        return not subgraph.bound and not any(formula.scoped or formula.once for formula in subgraph.formulas)
    return not subgraph.built and len(subgraph.signature) == 1


def _trains(instance: Instance) -> bool:
    """An optimizer's update waited for its gradients, so in a run it came after the effects that waited for nothing."""
    return any(trains(node) for formula in instance.formulas for node in formula.effects)


def _assigned(subgraph: Subgraph) -> set[str]:
    return stored_names(subgraph.statements) | (set(subgraph.local.values()) - set(subgraph.parameters.values()))


def _free_names(subgraph: Subgraph) -> set[str]:
    own = {name for statement in subgraph.statements for name in bound_anywhere(statement)}
    return loaded_names(subgraph.statements) - own - set(subgraph.parameters.values())
