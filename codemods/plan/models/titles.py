"""Name the passes and the steps."""

import ast
from collections.abc import Iterable

from codemods.analysis.code_objects import Class, Instance
from codemods.analysis.trace import Write
from codemods.core.program import Program
from codemods.plan.models.composing import ModelStep
from codemods.plan.models.grouping import Passes
from codemods.plan.models.passes import Pass
from codemods.plan.naming import noun_of, subject_of
from codemods.plan.requests import trains
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import inside, unused
from codemods.resolve.usages import identifiers

_SHORT = 24
_VAGUE = ("", *str.split("init build model graph net network add create make setup op ops main"))


class Titles:
    def __init__(self, program: Program, passes: Passes) -> None:
        self._functions = {name for module in program.modules for name in identifiers(module)}
        self._members: dict[ast.AST, set[str]] = {}
        """The names that each class, or an object of it, has."""
        self._families: dict[ast.AST, set[ast.AST]] = {}
        for event in passes.facts.events:
            if isinstance(event, Write) and isinstance(event.value, Class):
                self._add_class(event.value)
            if isinstance(event, Write) and isinstance(holder := event.cell.holder, Instance):
                self._members.setdefault(holder.cls.code, set()).update(holder.cells)
        for code in passes.all:
            for cls in self._homes(code):
                self._members.setdefault(cls, set()).update(code.exports.values())
        for code in sorted(passes.all, key=lambda code: code.builds[0].start):
            code.name = self._fresh(self._homes(code), _for_a_pass(code))

    def _add_class(self, cls: Class) -> None:
        own = (
            node for node in inside(cls.code) if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        )
        names = {node.attr for node in own if getattr(node.value, "id", "") in ("self", "cls")}
        names |= {"run", "start", "join"} if len(cls.foreign_bases) else set()
        self._members.setdefault(cls.code, set()).update(cls.cells, names)
        for base in cls.order:
            self._families.setdefault(base.code, set()).update(each.code for each in cls.order)

    def _homes(self, code: Pass) -> list[ast.AST]:
        return [bindings(code.module).parents[code.builds[0].frame.code]] if code.receiver else []

    def _fresh(self, classes: list[ast.AST], choices: list[str]) -> str:
        related = {each for cls in classes for each in self._families.get(cls, [cls])}
        taken = {name for each in related for name in self._members.get(each, ())} if classes else self._functions
        name = next((each for each in choices if each not in taken), None) or unused(choices[-1], taken)
        for names in [self._members.setdefault(cls, set()) for cls in classes] or [self._functions]:
            names.add(name)
        return name

    def name_steps(self, steps: Iterable[ModelStep]) -> None:
        for step in steps:
            step.name = self._fresh([each.code for each in step.bodies if isinstance(each, Class)], _for_a_step(step))


def _for_a_pass(code: Pass) -> list[str]:
    words = getattr(code.builds[0].frame.code, "name", "").lower().split("_")
    topic = "_".join(word for word in words if word not in _VAGUE)
    nodes = code.builds[0].nodes
    if any(map(trains, nodes)) and not any(node.kind == "layer" for node in nodes) and code.builds[0].needs:
        return ["forward_training", f"forward_{topic or 'training'}"]
    return ["forward", f"forward_{topic or 'graph'}"]


def _for_a_step(step: ModelStep) -> list[str]:
    if any(body.picks_from for body in step.bodies.values()):
        return ["step", "run_step"]
    nouns = [noun_of(each) for each in step.subjects]
    if step.trains:
        subject = subject_of(nouns[0]) if len(nouns) == 1 else ""
        return [f"train_{subject}", f"train_{subject}_step"] if subject else ["train_step"]
    subject = "_and_".join(nouns) if len(nouns) <= 2 else ""
    subject = subject if len(subject) <= _SHORT else nouns[-1]
    if subject and (step.only_acts or subject_of(subject) != subject):
        return [f"run_{subject.removesuffix('_op')}"]
    return [f"compute_{subject}", f"evaluate_{subject}"] if subject else ["evaluate", "evaluate_step"]
