"""The life of variables. TF2's have a value from birth, so an initializer matters only if it starts them over."""

import ast
from dataclasses import dataclass

from codemods.analysis.graph import Arm, Node, Session, may_both_run
from codemods.analysis.trace import Load, Mark
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Program, Site
from codemods.emit.code import Code, code
from codemods.lower.functions.output import Output
from codemods.plan import paths
from codemods.plan.requests import Request, closure
from codemods.plan.roles import Roles
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references
from codemods.resolve.syntax import argument, inside
from codemods.resolve.usages import parent


@dataclass
class _Use:
    time: int
    site: Site
    session: Session | None
    state: set[Node]
    writes: bool
    branches: tuple[Arm, ...]


def _state_in(roles: Roles, nodes: set[Node]) -> set[Node]:
    found = {member for node in nodes for member in (node, *node.members)}
    state = {node for node in found if node.kind in ("variable", "layer", "metric") or node.role == "iterator"}
    state |= {node for node in found if node.is_op and node.kind == "effect"}
    # Variables that are found by name may be shared, so using one counts as using all of its graph's.
    for graph in roles.facts.graphs:
        named = {node for node in graph.state if node.kind == "layer" or node.name == "get_variable"}
        if state & named:
            state |= named
    return state


def _uses(roles: Roles) -> list[_Use]:
    uses = []
    for request in (r for r in roles.requests if not any(node.role in ("init", "restart") for node in r.fetched)):
        run, writes = request.run, any(node.kind == "effect" for node in request.needed)
        uses.append(_Use(run.time, run.site, run.session, _state_in(roles, request.needed), writes, run.branches))
    for mark in roles.facts.marked("touch"):
        session = next((value for value in mark.values if isinstance(value, Session)), None)
        nodes = {value for value in mark.values if isinstance(value, Node)}
        uses.append(_Use(mark.time, mark.site, session, _state_in(roles, nodes), True, mark.branches))
    return sorted(uses, key=lambda use: use.time)


def _is_initializer(request: Request) -> bool:
    return any(node.role == "init" for node in request.fetched)


@about(Kind.STATE)
def replace_initializers(roles: Roles, out: Output) -> bool:
    """Whether any variable is started over."""
    uses = _uses(roles)
    _require_one_copy(roles, uses)
    requests = list(filter(_is_initializer, roles.requests))
    needed: dict[Site, list[Code]] = {}
    started: set[Node] = set()
    for request in requests:
        if any(node.role != "init" for node in request.fetched):
            raise Refusal(request.run.site, "this run mixes an initializer with other fetches")
        inits = [node for node in closure(request.fetched) if node.name != "group"]
        possible = [use for use in uses if may_both_run(use.branches, request.run.branches)]
        again = {init: _started_over(roles, init, request.run.time, possible) for init in inits}
        if any(again.values()):
            inits.sort(key=lambda node: node.born)
            calls = [_restart(roles, request, init, uses, out) for init in inits if again[init]]
            needed[request.run.site] = max(needed.get(request.run.site, calls), calls, key=len)
            started |= {state for found in again.values() for state in found}
    for request in requests:
        site = request.run.site
        statement = parent(site)
        if site in needed or not isinstance(statement, ast.Expr):
            out.replace(site, "{}", needed.get(site, "None"))
        else:
            out.remove(Site(site.module, statement))
    for variable in (node for node in roles.facts.nodes if node.kind == "variable"):
        if any(node.kind in ("placeholder", "effect") for node in closure(variable.inputs)):
            raise Refusal(variable.site, "this variable's initial value is fed", "Assign it after creating it.")
        if variable in started and not roles.formula_at(variable.born):
            _defer_initial_value(roles, variable, out)
    return bool(needed)


def _started_over(roles: Roles, init: Node, time: int, uses: list[_Use]) -> set[Node]:
    covered = _state_in(roles, set(init.members))
    before = {state for use in uses if use.time < time for state in use.state}
    written = {state for use in uses if use.time < time and use.writes for state in use.state}
    after = {state for use in uses if use.time > time for state in use.state}
    made = [state for state in covered & after if state.born < time]
    return {each for each in made if each in before or (each.kind == "variable" and closure(each.inputs) & written)}


def _restart(roles: Roles, request: Request, init: Node, uses: list[_Use], out: Output) -> Code:
    run, weights = request.run, out.names(request.run.site).runtime("weights")
    if init.name == "local":
        return code("{}.initialize_local()", weights)
    if init.name == "global":
        if any(init.born < state.born < run.time and state.kind != "metric" for state in run.graph.state):
            raise Refusal(run.site, "this initializer runs again, and covers only some of the variables")
        is_new = not any(use.session is run.session and use.time < run.time for use in uses)
        return code(
            "{}.initialize(restart_seeds=True)" if is_new and roles.facts.is_seeded else "{}.initialize()", weights
        )
    if init.site.node not in inside(run.site.node):
        raise Refusal(run.site, "a stored initializer of some variables runs again", "Build it inside the run.")
    if isinstance(init.site.node, ast.Attribute):
        return code("{}.initialize([{}])", weights, init.site.node.value)
    return code("{}.initialize({})", weights, argument(init.site.node, 0, "var_list") or code("[]"))


def _defer_initial_value(roles: Roles, variable: Node, out: Output) -> None:
    """An initial value that is drawn or read from another variable must be computed anew each time."""
    changing = [node for node in closure(variable.inputs) if node in roles.dynamic or node.role == "variable"]
    if not changing:
        return
    node = argument(variable.site.node, *((0, "initial_value") if variable.name == "Variable" else (3, "initializer")))
    refusal = Refusal(variable.site, "this variable starts over, and its initial value cannot be computed anew")
    execution, events = variable.execution, roles.facts.events
    if node is None or variable.name != "Variable":
        raise refusal
    start, end, _ = [span for span in execution.evaluated[node] if span[1] <= variable.born][-1]
    if isinstance(node, ast.Name) and isinstance(load := events[start], Load):
        readers = [event.node for event in events if isinstance(event, Load) and event.write is load.write]
        execution = load.write.execution
        statement = execution.statement
        if readers != [node] or not isinstance(statement, ast.Assign) or load.write.target is not statement.targets[0]:
            raise refusal
        node = statement.value
        start, end, _ = execution.evaluated[node][0]
    if any(not start <= source.born < end for source in changing if source.role != "variable"):
        raise refusal
    last = roles.facts.runs[-1].time
    for event in events[start:end]:
        stale = isinstance(event, Load) and event.write.time < start and paths.changes(event.cell, end, last)
        if stale or (isinstance(event, Mark) and event.kind in ("effect", "variable", "named")):
            raise refusal
    out.wrap(Site(execution.frame.module, node), "lambda: {}", node)


def _require_one_copy(roles: Roles, uses: list[_Use]) -> None:
    """Each session had its own values; now there is one set, which will do only if sessions take turns."""
    seen: dict[Node, list[Session]] = {}
    made: dict[object, tuple[Arm, ...]] = {mark.values[0]: mark.branches for mark in roles.facts.marked("session")}
    for use in uses:
        if any(execution.spans(use.time) for execution in roles.facts.unreached):
            continue
        for state in use.state if use.session else ():
            every = seen.setdefault(state, [])
            sessions = [each for each in every if may_both_run(made.get(each, ()), made.get(use.session, ()))]
            if use.session in sessions[:-1]:
                raise Refusal(use.site, "two sessions hold different values of the same variables")
            if use.session and use.session not in sessions:
                if sessions and state.role == "iterator":
                    raise Refusal(use.site, "an iterator starts again in a second session")
                every.append(use.session)


@about(Kind.STATE)
def track_variables(program: Program, roles: Roles, out: Output, *, restarts: bool) -> None:
    """Variables and name scopes go through the runtime only where something depends on their names or their list."""
    facts = roles.facts
    reads_names = any(getattr(mark.values[0], "role", "") == "variable" for mark in facts.marked("name", "op"))
    tracked = restarts or reads_names or bool(facts.marked("listed", "all variables"))
    in_steps = {mark.site.node for mark in facts.marked("variable") if roles.formula_at(mark.time)}
    for module in program.modules:
        for node, name in references(module).items():
            if name == "tf.errors.FailedPreconditionError":
                raise Refusal(Site(module, node), "the program expects uninitialized variables, and TF2 has none")
            call, site = bindings(module).parents[node], Site(module, node)
            if not isinstance(call, ast.Call) or call.func is not node:
                continue
            if name == "tf.Variable" and (tracked or call in in_steps):
                out.replace(site, "{}", out.names(site).runtime("weights.variable"))
            elif name == "tf.name_scope" and (tracked or facts.marked("named") or len(call.args) != 1 or call.keywords):
                out.replace(site, "{}", out.names(site).runtime("weights.name_scope"))
            elif name in ("tf.Variable", "tf.name_scope") and ast.unparse(node) != name:
                out.replace(site, "{}.{}", out.names(site).tf, name.removeprefix("tf."))
    for mark in facts.marked("variable"):
        assert isinstance(mark.site.node, ast.Call)
        is_aliased = references(mark.site.module).get(mark.site.node.func) != "tf.Variable"
        if is_aliased and (tracked or mark.site.node in in_steps):
            raise Refusal(mark.site, "tf.Variable is called under another name")
