"""Give every statement a role.

A *step* statement computes something that a run needs afresh, and moves into a function whole, with all that it
calls. A *host* statement stays. A statement that holds both, or anything *pinned* to its place (a placeholder, a
run, a saver), is *open*: the statements inside it, and inside the functions it calls, get roles of their own.
"""

import ast
from bisect import bisect_left
from collections.abc import Iterator

from codemods.analysis.code_objects import Frame, reachable
from codemods.analysis.containers import Container
from codemods.analysis.graph import Node, Scope
from codemods.analysis.trace import Entered, Execution, Facts, Load, Made, Mark, Write
from codemods.analysis.values import Cell, Holder, Host, Value
from codemods.core.notes import Refusal
from codemods.plan.hints import Hints
from codemods.plan.requests import Request, alternatives, closure
from codemods.resolve.syntax import inside, is_compound, jumps_out, outer_reads

_GRAPH_ONLY = frozenset(["placeholder", "effect", "layer", "summary", "metric", "update", "gradient", "collection"])
_HOST_OBJECTS = frozenset(["init", "saver", "writer", "supervisor", "iterator", "restart"])


class Roles:
    PINNED: tuple[str, ...] = (
        *("placeholder", "session", "pinned", "graph", "reset", "needless", "enter", "takes session", "checkpoint"),
    )

    def __init__(self, facts: Facts, requests: list[Request], hints: Hints) -> None:
        self.facts, self.requests, self.hints = facts, requests, hints
        self.fed = {node for request in requests for node in request.fed}
        self.fed |= {each for node in self.fed for each in alternatives(node) if each.name == "with_default"}
        self.open_code: set[ast.AST] = set(hints.opened)
        self.pins = self._pins()
        self.open: set[ast.stmt] = set()
        self.visited: list[Execution] = []
        self.place: list[Execution] = [None] * len(facts.events)  # type: ignore[list-item]
        """For each event, the innermost statement with a role."""
        for executions in facts.roots.values():
            for execution in executions:
                self._visit(execution)
        self.carried_over = _carried_over(facts)
        """Writes that a later load may see although a branch or a loop assigns the same name in between."""
        self.dynamic = self._dynamic()
        self.eager = {request for request in requests if self._may_be_eager(request)}
        """Runs that need no function: TF2 computes their fetches on the spot."""
        self.steps: set[ast.stmt] = set(hints.pulled)
        self.stepwise: set[Node] = set()
        """Nodes that exist only while a step is traced."""
        while self._spread():
            pass
        self.formulas = [execution for execution in self.visited if self.is_step(execution)]

    def is_step(self, execution: Execution | None) -> bool:
        return execution is not None and execution.statement in self.steps and execution.statement not in self.open

    def formula_at(self, time: int) -> Execution | None:
        place = self.place[time] if time else None
        return place if self.is_step(place) else None

    def pinned(self, start: int, end: int) -> bool:
        index = bisect_left(self.pins, start)
        return index < len(self.pins) and self.pins[index] < end

    def nodes_of(self, execution: Execution) -> list[Node]:
        return [event.node for event in self.facts.during(execution) if isinstance(event, Made)]

    def is_spec(self, node: Node) -> bool:
        """Whether the node becomes a spec, and is computed by no step."""
        return node.kind == "placeholder"

    def is_input(self, value: Value) -> bool:
        """Whether step code must be handed this value, since no name outside can hold it."""
        if isinstance(value, Node):
            return value in self.stepwise or value in self.fed or value.kind == "placeholder"
        if isinstance(value, Container):
            formula = self.formula_at(value.born)
            return bool(formula and formula.statement in self.hints.pulled)
        return False

    def carries(self, value: Value, time: int) -> bool:
        """Whether it is such a value, a container of one, or an object that step code made around one."""
        return any(
            self.is_input(inner)
            or (self.made_by_step(inner) and any(map(self.is_input, reachable(inner, time, fields=True))))
            for inner in reachable(value, time)
        )

    def is_deferred(self, node: Node) -> bool:
        """Whether the op happens when it is called, not where it is made."""
        if node.kind == "phi":
            return all(map(self.is_deferred, node.inputs))
        return node.role == "update"

    def made_by_step(self, value: Value) -> bool:
        return isinstance(value, Holder) and not isinstance(value, Host) and bool(self.formula_at(value.born))

    def _pins(self) -> list[int]:
        marks = (mark for mark in self.facts.marked(*self.PINNED) if mark.site not in self.hints.inner_iterators)
        pins = {event.time for event in (*marks, *self.facts.runs)}
        entries = [event for event in self.facts.events if isinstance(event, Entered)]
        pins |= {event.time for event in entries if not event.callee.closure}
        while True:
            pins |= {event.time for event in entries if event.callee.code in self.open_code}
            self.pins = sorted(pins)
            found = {e.callee.code for e in entries if e.callee.function and self.pinned(e.time, e.callee.ended)}
            if found <= self.open_code:
                return self.pins
            self.open_code |= found

    def _visit(self, execution: Execution) -> None:
        self.visited.append(execution)
        self.place[execution.start : execution.end] = [execution] * (execution.end - execution.start)
        if not self._is_open(execution):
            return
        self.open.add(execution.statement)
        for child in execution.children:
            if child.frame is execution.frame or not child.frame.closure or child.frame.code in self.open_code:
                self._visit(child)

    def _is_open(self, execution: Execution) -> bool:
        statement = execution.statement
        is_block = isinstance(statement, ast.With) and statement not in self.hints.whole
        return self._must_open(execution) or (is_block and "control" not in scope_kinds(execution))

    def _must_open(self, execution: Execution) -> bool:
        statement = execution.statement
        if statement in self.open or statement in self.hints.opened or execution in self.facts.unreached:
            return True
        return jumps_out(statement) or any(self.pinned(e.start, e.end) for e in self.facts.executions[statement])

    def _dynamic(self) -> set[Node]:
        """Nodes whose value may differ from run to run."""
        watched = {value for mark in self.facts.marked("differentiated") for value in mark.values}
        dynamic: set[Node] = set()
        for node in self.facts.nodes:
            if node.role == "variable" or self._stays(node):
                continue
            reads = node.role == "tensor" and any(source.role == "variable" for source in node.inputs)
            follows = any(source in dynamic or source in self.fed for source in (*node.inputs, *node.after))
            if node.kind in _GRAPH_ONLY or node.kind == "random" or node in watched or reads or follows:
                dynamic.add(node)
        return dynamic

    def _may_be_eager(self, request: Request) -> bool:
        run = request.run
        inline = {node for node in request.needed if node.born >= run.started}
        if any(node.role in ("init", "restart") for node in request.fetched):
            return True
        if any(node in self.dynamic for node in request.needed - inline) or request.needed.intersection(request.fed):
            return False
        if run.feed_node and any(isinstance(node, ast.Call) for node in inside(run.feed_node)):
            return False
        effects = [node for node in inline if node.kind == "effect"]
        if effects and len(request.fetched) > len(effects):
            return False
        return all(n.kind not in _GRAPH_ONLY or (n.kind == "effect" and _is_plain_effect(n)) for n in inline)

    def _spread(self) -> bool:
        """One round of the fixed point; whether anything changed."""
        before = len(self.steps), len(self.stepwise), len(self.eager)
        self.eager = {request for request in self.eager if not self.stepwise & request.needed}
        live = {node for request in self.requests if request not in self.eager for node in request.needed}
        unasked = self.facts.marked("in background", "export")
        live |= closure(node for mark in unasked for node in mark.values if isinstance(node, Node))
        inline = ((r, node) for r in self.eager for node in r.needed)
        exempt = {node for request, node in inline if request.run.started <= node.born < request.run.time}
        for node in self.facts.nodes:
            if self.is_spec(node) or node in exempt:
                continue
            follows = any(s in self.stepwise or self.is_spec(s) for s in (*node.inputs, *node.after))
            if self._stays(node):
                if follows:
                    raise Refusal(node.site, f"this {node.role} depends on a placeholder or on a step's result")
                continue
            place = self.place[node.born]
            moves = follows or node.kind in _GRAPH_ONLY or (node in live and node in self.dynamic)
            if moves and place.statement not in self.open and not self._is_idle(node, live):
                self.steps.add(place.statement)
            if (moves or self.is_step(place)) and node.role != "variable":
                self.stepwise.add(node)
            elif moves and node.kind == "variable" and place.statement in self.open:
                raise Refusal(node.site, "a variable's initial value depends on a step's result")
        for write in self._writes_to_step_objects():
            self.steps.add(self.place[write.time].statement)
        return before != (len(self.steps), len(self.stepwise), len(self.eager))

    def _stays(self, node: Node) -> bool:
        return node.role in _HOST_OBJECTS and not node.scoped and node.site not in self.hints.inner_iterators

    def _is_idle(self, node: Node, live: set[Node]) -> bool:
        """Whether it only stands for other nodes, and needs no statement to move."""
        return node.kind == "phi" and (node.role == "variable" or node not in live)

    def _writes_to_step_objects(self) -> Iterator[Write]:
        for event in self.facts.events:
            if not isinstance(event, Write) or event.first or event.merged or isinstance(event.cell.holder, Frame):
                continue
            holder = event.cell.holder
            if self.made_by_step(holder) and not self.formula_at(event.time) and self.carries(holder, event.time + 1):
                if isinstance(holder, Container) or self.carries(event.value, event.time + 1):
                    yield event

    def unreached_reads(self) -> list[Cell]:
        """Module-level names that are read by code which no entry executes, and that stays where it is."""
        evaluated = {event.node for event in self.facts.events if isinstance(event, Load)}
        moved = {node for statement in self.steps - self.open for node in inside(statement)}
        return [
            cell
            for frame in {execution.frame.globals for execution in self.visited}
            for name in outer_reads(frame.module, evaluated | moved)
            if (cell := frame.bound(name))
        ]

    def misplaced(self) -> list[Node]:
        """Stepwise nodes that an open statement makes, and that need a statement of their own."""
        nodes = (node for node in self.facts.nodes if node in self.stepwise and node.kind != "phi")
        return [node for node in nodes if not self.formula_at(node.born)]

    def can_open(self, formula: Execution) -> list[ast.AST]:
        """What to open so that the parts of a step statement get roles of their own."""
        if is_compound(formula.statement):
            futile = "control" in scope_kinds(formula) or isinstance(formula.statement, ast.For | ast.While)
            return [] if futile else [formula.statement]
        frames = {child.frame: None for child in formula.children if child.frame.function}
        return [each.code for each in frames if any(each.born <= node.born < each.ended for node in self.stepwise)]

    def marks_in(self, execution: Execution, *kinds: str) -> list[Mark]:
        return [event for event in self.facts.during(execution) if isinstance(event, Mark) and event.kind in kinds]


def _carried_over(facts: Facts) -> set[Write]:
    found: set[Write] = set()
    pending = [e.write for e in facts.events if isinstance(e, Load) and e.node is not None and e.write.merged]
    while pending:
        fresh = set(pending.pop().merged) - found
        found |= fresh
        pending += fresh
    return found


def _is_plain_effect(node: Node) -> bool:
    return not node.is_op or node.name not in ("minimize", "apply_gradients", "apply", "update_ops", "initialize")


def scope_kinds(execution: Execution) -> list[str]:
    """For a `with`, the kind of each item; empty where it is not one of TensorFlow's."""
    items = getattr(execution.statement, "items", ())
    values = [execution.evaluated.get(item.context_expr, [(0, 0, None)])[0][2] for item in items]
    return [value.kind if isinstance(value, Scope) else "" for value in values]
