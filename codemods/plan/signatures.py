"""Give each subgraph its parameters and results, and keep the values that it reads from changing under it."""

import ast
from collections.abc import Iterable

from codemods.analysis.code_objects import Frame
from codemods.analysis.containers import UNKNOWN_KEY, Container, Entries, Items, children, key_of
from codemods.analysis.objects import element_at
from codemods.analysis.trace import Load, Write
from codemods.analysis.values import CONTENTS, Const, Host, Value, same
from codemods.core.notes import Refusal
from codemods.core.program import Site
from codemods.plan import paths
from codemods.plan.absences import may_be_absent, require_key, require_present
from codemods.plan.builds import Builds
from codemods.plan.fetches import TracedRun
from codemods.plan.flow import Output, leaves
from codemods.plan.formulas import Formula, Input, is_direct, slot_of
from codemods.plan.remedies import open_or_refuse
from codemods.plan.subgraphs import Instance, Subgraph
from codemods.resolve.syntax import bound_anywhere, identifier, inside, loaded_names, stored_names, unused


class Signatures:
    def __init__(self, builds: Builds, traced_runs: list[TracedRun]) -> None:
        self.builds, self.subgraphs, self.flow, self.roles = builds, builds.subgraphs, builds.flow, builds.roles
        self._wanted: dict[Subgraph, dict[str, int]] = {subgraph: {} for subgraph in self.subgraphs.all}
        for traced in traced_runs:
            for leaf in traced.outputs:
                self._give(leaf, None)
        for formula in self.flow.formulas.values():
            for given in self.outer_inputs(formula):
                for leaf in leaves(self.flow.resolve(formula, given, ())):
                    self._give(leaf, self.subgraphs.of[formula])
        for formula, cell in builds.bound:
            self._give(Output(formula, cell), None)
            self.subgraphs.of[formula].subgraph.bound.add(self.slot(Output(formula, cell)))
        for subgraph in self.subgraphs.all:
            self._describe(subgraph)

    def slot(self, output: Output) -> str:
        return slot_of(self.roles, output.formula.execution, output.cell)

    def outer_inputs(self, formula: Formula) -> list[Input]:
        """Those that no earlier statement of the same subgraph binds."""
        own = self.subgraphs.of[formula]
        writers = {given: self.roles.formula_at(given.load.write.time) for given in formula.inputs}
        return [
            g for g, writer in writers.items() if not writer or self.subgraphs.of[self.flow.formulas[writer]] is not own
        ]

    def _give(self, source: object, consumer: Instance | None) -> None:
        if isinstance(source, Output):
            instance = self.subgraphs.of[source.formula]
            write = source.cell.at(source.formula.execution.end)
            assert write
            if instance is consumer or source.cell.at(instance.last.end) is not write:
                reason = f"`{source.cell.name}` is bound again while its tensor is still needed"
                raise Refusal(source.formula.execution.site, reason)
            self._wanted[instance.subgraph].setdefault(self.slot(source), write.time)

    def _describe(self, subgraph: Subgraph) -> None:
        wanted = self._wanted[subgraph]
        subgraph.outputs = sorted(wanted, key=lambda slot: (wanted[slot], slot)) or self._last_results(subgraph)
        inputs = [given for formula in subgraph.formulas for given in self.outer_inputs(formula)]
        inputs.sort(key=lambda given: given.value.born)
        taken = loaded_names(subgraph.statements)
        for slot in dict.fromkeys(given.slot for given in inputs):
            name = slot if slot.isidentifier() else unused(identifier(slot), taken)
            subgraph.parameters[slot] = name
            taken.add(name)
            if any(given.slot == slot and given.through == "field" for given in inputs):
                raise Refusal(subgraph.site, f"this reads the tensor in `{slot}` through other code")
            if name != slot:
                subgraph.local[slot] = name
        stored = stored_names(subgraph.statements)
        for formula in subgraph.formulas:
            self._require_no_field(formula)
            for given in self.outer_inputs(formula):
                require_present(self.roles, formula, given.load)
                require_key(self.roles, formula, given)
            for load in formula.reads:
                self._freeze(subgraph, formula, load, taken, stored)
        subgraph.optional = [slot for slot in subgraph.outputs if may_be_absent(self.flow, subgraph, slot)]

    def _last_results(self, subgraph: Subgraph) -> list[str]:
        """A function that nothing calls still gives what it computes."""
        formula = subgraph.instances[0].formulas[-1]
        if subgraph.signature or subgraph.has_effect:
            return []
        writes = [write for write in self.flow.results(formula) if is_direct(formula.execution, write.target)]
        return [self.slot(Output(formula, write.cell)) for write in writes]

    def _require_no_field(self, formula: Formula) -> None:
        """Tensors that are kept in the fields of an object are a model's, and that is lowered whole."""
        for event in self.roles.facts.during(formula.execution):
            target = event.target if isinstance(event, Write) else None
            if isinstance(target, ast.Attribute) and is_direct(formula.execution, target):
                raise Refusal(formula.execution.site, "this keeps a tensor in a field")

    def _freeze(self, subgraph: Subgraph, formula: Formula, load: Load, taken: set[str], stored: set[str]) -> None:
        instance, execution = self.subgraphs.of[formula], formula.execution
        writer = self.roles.formula_at(load.write.time)
        is_inherited = load.node is None and load.write.first and not load.write.target
        is_own = writer and self.subgraphs.of[self.flow.formulas[writer]] is instance and not is_inherited
        if is_own and not isinstance(load.cell.holder, Container) and not self._is_changed_later(instance, load):
            return
        is_name = isinstance(load.cell.holder, Frame) and (load.node is None or load.node in inside(formula.statement))
        direct = load.node is not None and is_direct(execution, load.node)
        slot = ast.unparse(load.node) if load.node is not None and direct else load.cell.name if is_name else ""
        rebound = slot in stored or slot in subgraph.local
        if slot in subgraph.parameters:
            return
        changed = any(self._differs(load, write) for write in self._later(instance, load))
        mutated = isinstance(load.value, Host) and any(
            paths.changes(cell, load.time, instance.last_needed) for cell in load.value.memory
        )
        if changed and isinstance(load.cell.holder, Container):
            named = [r for r in formula.reads if r.value is load.cell.holder and is_direct(execution, r.node)]
            slot, mutated = (ast.unparse(named[0].node), True) if named and named[0].node else ("", True)
        if self._has_changing_element(instance, load):
            slot, changed = "", True
        if not (changed or mutated or rebound):
            return
        is_hidden = not is_name and slot.isidentifier() and slot in bound_anywhere(formula.statement)
        if not slot or (is_hidden and not mutated):
            site = Site(load.frame.module, load.execution.statement)
            what = "a container" if load.cell.name == CONTENTS else f"`{load.cell.name}`"
            reason = f"this reads {what}, which changes between building the graph and running it"
            open_or_refuse(self.roles, execution, site, reason)
        require_present(self.roles, formula, load)
        name = slot if slot.isidentifier() else subgraph.local.setdefault(slot, unused(identifier(slot), taken))
        taken.add(name)
        if mutated or name not in subgraph.frozen:
            copy = "deepcopy" if isinstance(load.value, Host) and load.value.kind != "array" else "copy"
            subgraph.frozen[name] = slot, copy if mutated else ""

    def _is_changed_later(self, instance: Instance, load: Load) -> bool:
        """Whether a field that the program first met in this load, such as a flag, is changed by other code."""
        if not load.write.first or (isinstance(load.cell.holder, Frame) and load.write.target):
            return False
        cells = {load.cell, *(load.value.memory if isinstance(load.value, Host) else ())}
        writes = (write for cell in cells for write in paths.changes(cell, load.time, instance.last_needed))
        return any(not self.roles.formula_at(write.time) for write in writes)

    def _has_changing_element(self, instance: Instance, load: Load) -> bool:
        """Whether an array inside a container changes in place, which a copy of the container would not hide."""
        if not isinstance(load.value, Items | Entries):
            return False
        elements: Iterable[Value | None] = children(load.value)
        if isinstance(load.key, Const) and isinstance(load.value, Entries) and UNKNOWN_KEY not in load.value.by_key:
            elements = [entry.value for key, entry in load.value.by_key.items() if key == key_of(load.key)]
        elif isinstance(load.key, Const) and isinstance(load.value, Items) and load.value.exact:
            elements = [element_at(load.value, load.key)]
        return any(
            (element.kind == "array" or not isinstance(write.target, ast.AugAssign))
            and not self.roles.formula_at(write.time)
            for element in elements
            if isinstance(element, Host)
            for cell in element.memory
            for write in paths.changes(cell, load.time, instance.last_needed)
        )

    def _later(self, instance: Instance, load: Load) -> list[Write]:
        """The writes that will still take place between this load and the last run that depends on it."""
        writes = paths.changes(load.cell, load.time, instance.last_needed)
        if not isinstance(load.cell.holder, Frame):
            return writes
        return [write for write in writes if not self.roles.formula_at(write.time) or self.builds.is_available(write)]

    def _differs(self, load: Load, write: Write) -> bool:
        old, new = load.value, write.value
        if isinstance(load.key, Const):
            if isinstance(old, Entries) and isinstance(new, Entries):
                return old.by_key.get(key_of(load.key)) is not new.by_key.get(key_of(load.key))
            if isinstance(old, Items) and isinstance(new, Items) and old.exact and new.exact:
                return element_at(old, load.key) is not element_at(new, load.key)
        return not (isinstance(old, Const) and same(old, new))
