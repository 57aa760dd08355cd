"""Read a native rewrite as a stranger would, knowing the original's trace and nothing of the plan."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from codemods.analysis.code_objects import Function, Instance
from codemods.analysis.interpreter import Interpreter
from codemods.analysis.machine import Assumptions, Options
from codemods.analysis.trace import Facts, Load
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Module, Program, Site
from codemods.plan.requests import request
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references, spellings
from codemods.symbols import lookup
from codemods.verify.check import fields_set

_RUNTIME = "tfgpu_keras.runtime."
_STEPS = f"{_RUNTIME}returns_numpy", f"{_RUNTIME}traced_step"
_IN_PLACE = f"{_RUNTIME}forward_pass", f"{_RUNTIME}traced_step"
"""Such a function is called by the name of its definition, and stored nowhere."""
_UPDATES = re.compile(r"minimize|apply_gradients|assign(_add|_sub)?|scatter_\w+|get_next")


@about(Kind.FAULT)
def reread(program: Program, facts: Facts, after: dict[Module, Module]) -> None:
    """Raises Refusal."""
    output = _Output(after)
    for site, fault in (*output.lost_runs(facts), *output.miscounted_state(), *output.wrong_bindings(program, facts)):
        raise Refusal(site, f"the rewrite failed its check: {fault}")


class _Output:
    def __init__(self, after: dict[Module, Module]) -> None:
        self.after = after
        theirs = {node.name for module in after for node in _functions(module)}
        self.generated = {
            node: new
            for new in after.values()
            for node in _functions(new)
            if node.name not in theirs or _is_decorated(new, node, _IN_PLACE)
        }
        self.steps = {node.name for node, module in self.generated.items() if _is_decorated(module, node, _STEPS)}
        self.uses: Counter[str] = Counter()
        """How often live code calls a name, or hands it on."""
        self._count_uses()

    def _count_uses(self) -> None:
        pending: list[tuple[Module, ast.AST]] = [(module, module.tree) for module in self.after.values()]
        waiting = dict(self.generated)
        while pending:
            module, node = pending.pop()
            if isinstance(node, ast.Call):
                self.uses.update(map(_last_name, (node.func, *node.args, *(word.value for word in node.keywords))))
                self.uses.update(
                    [_last_name(node.func.value)]
                    if _last_name(node.func) == "build" and hasattr(node.func, "value")
                    else []
                )
            pending += [(module, child) for child in ast.iter_child_nodes(node) if child not in self.generated]
            if not pending:
                pending = [(waiting.pop(each), each) for each in list(waiting) if self.uses[each.name]]

    def lost_runs(self, facts: Facts) -> Iterator[tuple[Site, str]]:
        requests = [request(run) for run in facts.runs]
        fed = {found.run.site: None for found in requests if found.needed.intersection(found.fed)}
        if sum(self.uses[name] for name in self.steps) < len(fed):
            yield next(iter(fed)), "a run has no call in its place"
        for name in self.steps if requests else ():
            if not self.uses[name]:
                yield facts.runs[0].site, f"nothing would call `{name}`"
        updates = {n.site: n.name for found in requests for n in found.needed if n.kind == "effect"}
        updates = {
            site: name for site, name in updates.items() if _last_name(getattr(site.node, "func", site.node)) == name
        }
        for site, name in updates.items():
            wanted = sum(other == name for other in updates.values()) if _UPDATES.fullmatch(name) else 0
            if wanted > self.uses[name]:
                yield site, f"a call of `{name}` would no longer be run"

    def miscounted_state(self) -> Iterator[tuple[Site, str]]:
        for old, new in self.after.items():
            before: dict[str, list[ast.expr]] = {}
            for node, name in references(old).items():
                symbol = lookup(name)
                if symbol and symbol.kind in ("layer", "cell", "optimizer", "metric") and symbol.runtime:
                    before.setdefault(_RUNTIME + symbol.runtime, []).append(node)
            now = Counter(path.removesuffix(".__init__") for path in spellings(new).values())
            for path, nodes in before.items():
                if now[path] != len(nodes) and not path.endswith(("variables", "trainable", "global_step")):
                    fault = f"`{ast.unparse(nodes[0])}` would appear {now[path]} times, not {len(nodes)}"
                    yield Site(old, nodes[0]), fault

    def wrong_bindings(self, program: Program, original: Facts) -> Iterator[tuple[Site, str]]:
        texts = (getattr(n, "attr", getattr(n, "value", "")) for m in self.after.values() for n in bindings(m).parents)
        lost = (fields_set(self.after) - fields_set(self.after.values())) & {t for t in texts if isinstance(t, str)}
        is_flat = all(
            bindings(module).parents[node] is module.tree or _is_decorated(module, node, _IN_PLACE)
            for node, module in self.generated.items()
        )
        if is_flat and not lost:
            return
        facts, first = Facts(), original.runs[0].site if original.runs else Site(program.entries[0], ast.Pass())
        try:
            for entry in program.entries:
                Interpreter(facts, self.after[entry], Assumptions(Options.AS_SET, is_migrated=True)).run()
        except Refusal as refusal:
            yield first, refusal.note.text
        for event in facts.events:
            if isinstance(event, Load) and event.cell.name.removesuffix(" (unset)") in lost:
                if event.cell.name.endswith(" (unset)") and not _in_a_class(event.cell.holder, event.cell.name):
                    yield first, f"the field `{event.cell.name.split()[0]}` would be read and never set"
            if isinstance(event, Load) and getattr(event.value, "code", None) in self.generated:
                caller = event.frame.function
                seen = event.cell.at(caller.born) if caller and caller.code in self.generated else None
                if seen and isinstance(seen.value, Function) and seen.value is not event.value:
                    yield first, f"`{event.cell.name}` would be bound twice, as the code that defines it runs twice"


def _is_decorated(module: Module, function: ast.FunctionDef, names: tuple[str, ...]) -> bool:
    return any(spellings(module).get(each) in names for each in function.decorator_list)


def _in_a_class(owner: object, name: str) -> bool:
    return isinstance(owner, Instance) and any(cls.bound(name.split()[0]) for cls in owner.cls.order)


def _functions(module: Module) -> list[ast.FunctionDef]:
    return [node for node in bindings(module).scope_of if isinstance(node, ast.FunctionDef)]


def _last_name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")
