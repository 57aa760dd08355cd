"""Make the one step that serves every pass of the program over a line, in each class that needs it."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace

from codemods.analysis.code_objects import Class, Frame, Instance
from codemods.analysis.graph import Node
from codemods.analysis.machine import scope_of
from codemods.analysis.trace import Load, Write
from codemods.analysis.values import NONE, options, same
from codemods.core.notes import Kind, Refusal
from codemods.plan import paths
from codemods.plan.fetches import is_read, key_node, unpacked_into
from codemods.plan.linking import several_meanings
from codemods.plan.models.fetching import Chosen, Fetch, evaluation
from codemods.plan.models.grouping import owner_of
from codemods.plan.models.passes import Build, Pass
from codemods.plan.models.wiring import Argument, Call, Holder, Result, Wiring
from codemods.plan.requests import may_be_none, trains
from codemods.plan.terms import Collected, Performed, Term
from codemods.resolve.bindings import parameters
from codemods.resolve.syntax import calls_in, identifier, root_of, unused
from codemods.resolve.usages import parent


@dataclass(frozen=True)
class Line:
    """`target = model.name(...)`, or for a pass that is a function, `target = name(...)`."""

    target: str
    model: str
    function: Pass | str
    positional: tuple[Term, ...]
    keywords: tuple[tuple[str, Term], ...]


@dataclass(frozen=True)
class Body:
    lines: tuple[Line, ...]
    updates: tuple[str, ...] = ()
    result: Term | None = None
    picks_from: tuple[str, ...] | None = None
    """Where the program chooses the outputs: the results that have them."""
    passes_all_on: bool = False
    """It hands its inputs to its one pass under their own names, so it need not list them."""


@dataclass(eq=False)
class ModelStep:
    bodies: dict[Class | Pass, Body]
    """For each class that gets it as a method; or for the pass next to which it is a function."""
    choices: tuple[str, ...]
    inputs: tuple[tuple[str, bool], ...]
    """Each with whether it may be left out."""
    takes_names: bool = False
    """It takes further inputs, by names that the program computes."""
    trains: bool = False
    subjects: list[str] = field(default_factory=list)
    only_acts: bool = False
    """Nothing reads its result."""
    name: str = ""

    @property
    def identity(self) -> object:
        bodies = {getattr(home, "code", home): body for home, body in self.bodies.items()}
        return frozenset(bodies.items()), self.choices, self.inputs, self.takes_names


@dataclass
class StepUse:
    wiring: Wiring
    step: ModelStep
    model: str
    """What the line calls the step on."""
    choices: list[str]
    kept: list[int] | None
    keys: dict[ast.AST, str]
    """The input for each key of a feed display."""
    may_lack_feed: bool


class Composer:
    def __init__(self, wirings: list[Wiring], keywords: dict[Node, str]) -> None:
        self.wirings, self.first, self.site = wirings, wirings[0], wirings[0].run.site
        self._align()
        self.calls = {wiring: wiring.calls() for wiring in wirings}
        literal = self.first.request.literal_feed
        keys = literal.keys if literal else []
        self.keys: dict[ast.AST, str] = {key: keywords[key_node(self.first.request, key)] for key in keys if key}
        if any(keywords[key_node(each.request, key)] != name for each in wirings for key, name in self.keys.items()):
            raise several_meanings(self.site)
        functions = [call.build for call in self.calls[self.first] if not call.build.owner]
        self.place = max(functions, key=lambda b: (b.code.is_nested and len([*b.frame.chain()]), b.start), default=None)
        self.home = "" if self.place else self._home()
        self.taken = {
            "self",
            "inputs",
            *(name for each in wirings for name in each.names.values()),
            *self.keys.values(),
        }
        self.taken |= {build.code.name for build in functions}
        self.choices: dict[str, str] = {}
        """The parameter for each thing that the line hands over, by the text that names it there."""
        self.targets: dict[Holder, str] = {}

    def _align(self) -> None:
        """Every pass over the line calls the same passes."""
        count = -1
        while count < (count := sum(len(each.builds) for each in self.wirings)):
            called = {(each.holder(build), build.code): None for each in self.wirings for build in each.builds}
            for wiring in self.wirings:
                known = {(wiring.holder(build), build.code) for build in wiring.builds}
                wiring.include(b for holder, code in called.keys() - known for b in wiring.latest(holder, code))
        if len({frozenset(map(each.holder, each.builds)) for each in self.wirings}) > 1 or not self.first.builds:
            if self.first.passes.roles.hints.opens_builders:
                self.first.passes.open_builder([each.request.fetched for each in self.wirings])
            raise several_meanings(self.site)

    def _home(self) -> str:
        texts = [str(self.first.holder(build)) for build in reversed(self.first.builds)]
        roots = [text for text in dict.fromkeys(texts) if not any(self._extends(text, other) for other in texts)]
        frame = self.first.run.frame
        if len(roots) > 1 and all(owner_of(each.run.frame) for each in self.wirings):
            receiver = parameters(frame.code.args)[0].arg  # type: ignore[attr-defined]
            return receiver if all(text == receiver or self._extends(text, receiver) for text in roots) else roots[0]
        return roots[0]

    def _writes(self, wiring: Wiring, text: str) -> list[Write]:
        found = [path.writes for path in wiring.paths.values() if path.text == text]
        for fetch in wiring.asked if isinstance(wiring.asked, list) and not found else ():
            if ast.unparse(fetch.node) == text and (span := evaluation(wiring.run, fetch.node)):
                events = wiring.passes.facts.events[span[0] : span[1]]
                found.append(tuple(each.write for each in events if isinstance(each, Load)))
        return [write for writes in found for write in writes]

    def _extends(self, text: str, root: str) -> bool:
        """Whether `text` is a field of `root` that stays the same, so that a step may look it up once."""
        if not text.startswith(f"{root}.") or not root_of(ast.parse("x" + text[len(root) :], mode="eval").body):
            return False
        writes = (write for each in self.wirings for write in self._writes(each, text))
        return all(self._is_final(write) for write in writes if not isinstance(write.cell.holder, Frame))

    def _is_final(self, write: Write) -> bool:
        return not paths.changes(write.cell, write.time, len(self.first.passes.facts.events))

    def _outside(self, text: str) -> str:
        """How the step spells something that the line can name."""
        if self.home and (text == self.home or self._extends(text, self.home)):
            return "self" + text[len(self.home) :]
        name = root_of(ast.parse(text, mode="eval").body)
        if self.place and name and name.id not in self.taken - {*self.choices}:
            frame = self.place.frame if self.place.code.is_nested else self.place.frame.globals
            homes = {scope_of(each.run.frame, name.id).code for each in self.wirings} | {scope_of(frame, name.id).code}
            writes = [write for each in self.wirings for write in self._writes(each, text)]
            is_own = all(
                write.cell.holder in [*each.run.frame.chain()]
                for each in self.wirings
                for write in self._writes(each, text)[:1]
            )
            if len(homes) == 1 and is_own and all(map(self._is_final, writes)):
                self.taken.add(name.id)
                self.choices.setdefault(name.id, "")
                return text
        if not self.choices.get(text):
            self.choices[text] = self._fresh(identifier(text) if text != "self" else "model")
        return self.choices[text]

    def _fresh(self, name: str) -> str:
        self.taken.add(name := unused(name, self.taken))
        return name

    def compose(self) -> StepUse:
        is_chosen = isinstance(self.first.asked, Chosen)
        self.outputs = self._fresh("outputs") if is_chosen else ""
        holders = [*dict.fromkeys(call.holder for call in self.calls[self.first])]
        self.models: dict[Holder, str] = {
            holder: self._outside(holder) for holder in holders if isinstance(holder, str)
        }
        for fetch in self.first.asked if isinstance(self.first.asked, list) else ():
            if not fetch.outputs:
                self._outside(ast.unparse(fetch.node))
        for holder in holders:
            noun = identifier(holder) if isinstance(holder, str) else holder.name.removeprefix("forward").strip("_")
            is_main = len(holders) == 1 or holder == self.home or noun == "self" or not noun.isidentifier()
            self.targets[holder] = self._fresh("net" if is_main else noun if noun not in self.taken else f"{noun}_net")
        self.kept = self._kept()
        bodies = self._bodies()
        choices = {text: name for text, name in self.choices.items() if name}
        is_generic = all(body.passes_all_on for body in bodies.values())
        inputs = () if is_generic else self._inputs()
        step = ModelStep(
            bodies,
            (*choices.values(), *[self.outputs] * is_chosen),
            inputs,
            is_generic or self.first.request.chooses_keys,
        )
        step.trains = any(trains(node) for each in self.wirings for node in each.request.needed)
        step.only_acts = isinstance(parent(self.first.run.site), ast.Expr)
        if isinstance(asked := self.first.asked, list):
            updates = [fetch for fetch in asked if fetch.is_update]
            step.subjects = [ast.unparse(fetch.node) for fetch in (updates if step.trains and updates else asked)]
        return StepUse(
            self.first,
            step,
            self.home,
            [*choices],
            self.kept,
            self.keys,
            any(may_be_none(each.run) for each in self.wirings),
        )

    def _inputs(self) -> tuple[tuple[str, bool], ...]:
        fed = [
            {name: node in each.request.optional or each.request.chooses_keys for node, name in each.names.items()}
            for each in self.wirings
        ]
        used = {name: None for calls in self.calls.values() for call in calls for name in _names(call.arguments)}
        if literal := self.first.request.literal_feed:
            pairs = zip(literal.keys, literal.values, strict=True)
            used |= {self.keys[key]: None for key, value in pairs if key and calls_in(value)}
        else:
            used |= {name: None for names in fed for name in names}
        found = [(name, any(names.get(name, True) for names in fed)) for name in used]
        return tuple(sorted(found, key=lambda each: each[1]))

    def _kept(self) -> list[int] | None:
        """Where the result is unpacked: the positions that the step still gives."""
        run, asked = self.first.run, self.first.asked
        targets, items = unpacked_into(parent(self.site), run), getattr(run.fetch_node, "elts", None)
        if targets is None or items is None or not isinstance(asked, list) or len(items) != len(targets):
            return None
        return [at for at, item in enumerate(items) if item not in self._updates or is_read(run, targets[at])]

    @property
    def _updates(self) -> set[ast.expr]:
        found = [{f.node for f in each.asked if f.is_update} for each in self.wirings if isinstance(each.asked, list)]
        return set.intersection(*found) if found else set()

    def _bodies(self) -> dict[Class | Pass, Body]:
        if self.place:
            return {self.place.code: self._body([(each, self.calls[each]) for each in self.wirings])}
        groups: dict[ast.AST, tuple[Class, list[tuple[Wiring, list[Call]]]]] = {}
        for wiring in self.wirings:
            models = [model for model, path in wiring.paths.items() if path.text == self.home]
            for model in models or filter(None, [owner_of(wiring.run.frame)]):
                calls = [call for call in self.calls[wiring] if self._is_of(wiring, call, model, models)]
                groups.setdefault(model.cls.code, (model.cls, []))[1].append((wiring, calls))
        bodies = {cls: self._body(found) for cls, found in groups.values()}
        bases = {cls: self._base(cls, found) for cls, found in groups.values()}
        if all(bodies[a] == bodies[b] for a in bodies for b in bodies if bases[a].code is bases[b].code):
            return dict({bases[cls].code: (bases[cls], body) for cls, body in bodies.items()}.values())
        return {cls: bodies[cls] for cls in bodies}

    def _is_of(self, wiring: Wiring, call: Call, model: Instance, models: list[Instance]) -> bool:
        """Whether a call is made where `model` is the one that the line has."""
        owner = call.build.owner
        path = wiring.paths[owner].writes if owner else ()
        holders = {id(owner), *(id(write.cell.holder) for write in path)}
        return id(model) in holders or holders.isdisjoint(map(id, models))

    def _base(self, cls: Class, found: list[tuple[Wiring, list[Call]]]) -> Class:
        """The most basic class that has all that the step calls on its own object."""
        frames = [call.build.frame for _, calls in found for call in calls if call.holder == self.home]
        frames = frames or [wiring.run.frame for wiring, _ in found]
        codes = {frame.function.owner.code for frame in frames if frame.function and frame.function.owner}
        return next((base for base in reversed(cls.order) if codes <= {each.code for each in base.order}), cls)

    def _body(self, found: list[tuple[Wiring, list[Call]]]) -> Body:
        order: list[tuple[Holder, str]] = []
        merged: dict[tuple[Holder, str], list[Call]] = {}
        for _, calls in found:
            keys = [*dict.fromkeys((call.holder, call.build.code.name) for call in calls)]
            for at, key in enumerate(keys):
                if key not in order:
                    order.insert(next((order.index(k) for k in keys[at:] if k in order), len(order)), key)
            for call in calls:
                merged.setdefault((call.holder, call.build.code.name), []).append(call)
            if [key for key in order if key in keys] != keys:
                raise several_meanings(self.site)
        arguments = {key: self._merged([call.arguments for call in calls]) for key, calls in merged.items()}
        for wiring, calls in found:
            self._require_fit(wiring, calls, arguments)
        started: set[Holder] = set()
        lines = []
        for holder, name in order:
            model = self.targets[holder] if holder in started else self.models.get(holder, "")
            lines.append(self._line(holder, model, merged[holder, name], arguments[holder, name]))
            started.add(holder)
        for holder in self._fed_by_name(found):
            at = max(at for at, key in enumerate(order) if key[0] == holder)
            lines[at] = replace(lines[at], keywords=(*lines[at].keywords, ("**", "inputs")))
        if isinstance(self.first.asked, Chosen):
            sources = {
                wiring.result(output, wiring.run.time).holder
                for wiring, calls in found
                for output in wiring.wanted
                if any(output.builds[-1] is call.build for call in calls)
            }
            picks = tuple(self.targets[holder] for holder in reversed(self.targets) if holder in sources)
            self._require_distinct(found, [holder for holder in reversed(self.targets) if holder in sources])
            is_plain = len(lines) == 1 and self._passes_all_on(arguments[order[0]], merged[order[0]])
            line = Line(lines[0].target, lines[0].model, lines[0].function, (), ())
            return Body(
                (line,) if is_plain else tuple(lines), picks_from=picks or (line.target,), passes_all_on=is_plain
            )
        results = {self._result(wiring, {call.build for call in calls}) for wiring, calls in found}
        if len(results) > 1:
            raise several_meanings(self.site)
        return Body(tuple(lines), *results.pop())

    def _passes_all_on(self, arguments: dict[str, Argument], calls: list[Call]) -> bool:
        names = {name for each in self.wirings for name in each.names.values()}
        return {name: name for name in names} == arguments

    def _fed_by_name(self, found: list[tuple[Wiring, list[Call]]]) -> set[Holder]:
        """The one result in which the program's computed keys name tensors. No name may mean anything else."""
        holders = set()
        for wiring, calls in found:
            for key in wiring.chosen_keys:
                result = wiring.result(key.output, wiring.run.time)
                holders.add(result.holder)
                last = [call.build for call in calls if call.holder == result.holder][-1:]
                others = {
                    name
                    for build in last
                    for slot, name in build.code.slots.items()
                    if build.inputs.get(slot) is not key.output.write
                }
                named = (*wiring.names.items(), *(item for build in last for item in build.taps.items()))
                others |= {name for node, name in named if node not in options(key.load.value)}
                if result.path in others or len(holders) > 1:
                    raise several_meanings(self.site)
        return holders

    def _merged(self, versions: list[dict[str, Argument]]) -> dict[str, Argument]:
        found: dict[str, Argument] = {}
        for name in {name: None for version in versions for name in version}:
            given = [version[name] for version in versions if name in version]
            parts = [each for each in given if isinstance(each, dict)]
            found[name] = self._merged(parts) if len(parts) == len(given) else given[0]
            if not isinstance(found[name], dict) and any(each != given[0] for each in given):
                raise several_meanings(self.site)
        return found

    def _require_fit(
        self, wiring: Wiring, calls: list[Call], arguments: dict[tuple[Holder, str], dict[str, Argument]]
    ) -> None:
        """The step's calls must do for this pass over the line what its own would."""
        fed = set(wiring.names.values())
        for call in calls:
            given, code = arguments[call.holder, call.build.code.name], call.build.code
            unset = (
                name
                for slot, name in code.slots.items()
                if same(getattr(call.build.inputs.get(slot), "value", NONE), NONE)
            )
            given = {name: given[name] for name in given.keys() - {*unset}}
            is_known = given.keys() <= {*code.slots.values(), *call.build.taps.values()}
            if not is_known or not _adds_nothing(given, call.arguments, fed):
                raise several_meanings(self.site)
            owner = call.build.owner
            names = {name for holder, name in arguments if holder == call.holder} if owner else set()
            own = {each.name for each in wiring.passes.all if owner and _is_method_of(each, owner.cls)}
            if not names <= own:
                raise several_meanings(self.site)

    def _require_distinct(self, found: list[tuple[Wiring, list[Call]]], holders: list[Holder]) -> None:
        """`pick` takes a name from the first result that has it."""
        for wiring, calls in found:
            for output in (each for each in wiring.wanted if each.builds[-1] in [call.build for call in calls]):
                name, own = output.path.replace("[", ".").partition(".")[0], wiring.holder(output.builds[-1])
                for call in (call for call in calls if call.holder in holders[: holders.index(own)]):
                    model = call.build.owner
                    fields = [name for each in (model, *model.cls.order) for name in each.cells] if model else []
                    if name in (*fields, *call.build.code.exports.values()):
                        reason = f"this run chooses among the outputs of several models, and two have a `{name}`"
                        raise Refusal(self.site, reason, "Give each model its own run.", Kind.CHOICE)

    def _line(self, holder: Holder, model: str, calls: list[Call], arguments: dict[str, Argument]) -> Line:
        given, positional = {name: self._term(each) for name, each in arguments.items()}, []
        for names in zip(*(call.build.code.slots.values() for call in calls), strict=False):
            if len(set(names)) > 1 or names[0] not in given:
                break
            positional.append(given.pop(names[0]))
        function = holder if isinstance(holder, Pass) else calls[0].build.code.name
        return Line(self.targets[holder], model, function, tuple(positional), tuple(given.items()))

    def _term(self, given: Argument) -> Term:
        if isinstance(given, dict):
            return Collected("dict", tuple(map(self._term, given.values())), tuple(given))
        return f"{self.targets[given.holder]}.{given.path}".rstrip(".") if isinstance(given, Result) else given

    def _result(self, wiring: Wiring, builds: set[Build]) -> tuple[tuple[str, ...], Term | None]:
        run = wiring.run
        assert isinstance(wiring.asked, list)
        fetches = {fetch.node: fetch for fetch in wiring.asked}

        def term(node: ast.expr) -> Term:
            if node in fetches:
                path = self._fetched(wiring, fetches[node], builds)
                return Performed(path) if node in self._updates else path
            if isinstance(node, ast.Dict):
                return Collected("dict", tuple(map(term, node.values)), tuple(ast.unparse(k) for k in node.keys if k))
            return Collected(type(node).__name__.lower(), tuple(map(term, getattr(node, "elts", ()))))

        items, kept = getattr(run.fetch_node, "elts", [run.fetch_node]), self.kept
        if isinstance(parent(self.site), ast.Expr) or run.fetch_node in self._updates:
            kept = [at for at, item in enumerate(items) if item not in self._updates]
        if kept is None:
            return (), term(run.fetch_node)
        updates = (self._fetched(wiring, fetches[item], builds) for at, item in enumerate(items) if at not in kept)
        parts = tuple(term(items[at]) for at in kept)
        return tuple(updates), Collected("", parts) if len(parts) > 1 else parts[0] if parts else None

    def _fetched(self, wiring: Wiring, fetch: Fetch, builds: set[Build]) -> str:
        if not fetch.outputs:
            return self._outside(ast.unparse(fetch.node))
        found = {wiring.result(each, wiring.run.time) for each in fetch.outputs if each.builds[-1] in builds}
        if len(found) != 1:
            raise several_meanings(self.site)
        return str(self._term(found.pop()))


def _names(arguments: dict[str, Argument]) -> list[str]:
    given = arguments.values()
    return [n for each in given for n in (_names(each) if isinstance(each, dict) else [each]) if isinstance(n, str)]


def _adds_nothing(given: Argument, own: Argument | None, fed: set[str]) -> bool:
    """Whether all that `given` has beyond `own` is inputs that are then left out."""
    if isinstance(given, dict):
        return all(_adds_nothing(v, own.get(k) if isinstance(own, dict) else None, fed) for k, v in given.items())
    return given == own or (own is None and isinstance(given, str) and given not in fed)


def _is_method_of(code: Pass, cls: Class) -> bool:
    function = code.builds[0].frame.function
    return bool(code.receiver and function and function.owner and function.owner.code in [c.code for c in cls.order])
