"""What a run asks of the passes: outputs that are known in advance, or names that the program chooses among."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from codemods.analysis.code_objects import Instance, reachable
from codemods.analysis.containers import Container
from codemods.analysis.graph import Node
from codemods.analysis.trace import Execution, Load, Mark, Run, Write
from codemods.analysis.values import Value, candidates, options
from codemods.core.notes import Kind, Refusal
from codemods.core.program import Site
from codemods.plan.models.outputs import Output, Outputs, site_of
from codemods.plan.models.passes import origins
from codemods.plan.requests import Request, alternatives
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import argument, calls_in, is_literal, root_of
from codemods.resolve.usages import parent


@dataclass
class Fetch:
    """One item of a fetch display. With no outputs, it is a value that exists outside any step."""

    node: ast.expr
    outputs: list[Output]
    is_update: bool = False


@dataclass
class Choice:
    """A read of a pass's output that becomes its name."""

    site: Site
    output: Output
    load: Load
    is_structure: bool


@dataclass
class Chosen:
    choices: list[Choice] = field(default_factory=list)
    held: set[Write] = field(default_factory=set)
    """The names and containers that now hold names."""


def items_of(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.List | ast.Tuple):
        for item in node.elts:
            yield from items_of(item)
    elif isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
        for item in node.values:
            yield from items_of(item)
    else:
        yield node


def evaluation(run: Run, node: ast.AST) -> tuple[int, int, Value] | None:
    spans = (span for span in run.execution.evaluated.get(node, ()) if run.started <= span[0] and span[1] <= run.time)
    return next(spans, None)


def known(outputs: Outputs, run: Run, deferred: set[Site]) -> list[Fetch] | None:
    found = [_known(outputs, run, node, deferred) for node in items_of(run.fetch_node)]
    return None if None in found else [each for each in found if each]


def _known(outputs: Outputs, run: Run, node: ast.expr, deferred: set[Site]) -> Fetch | None:
    span, roles = evaluation(run, node), outputs.roles
    if not span or calls_in(node) or not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return None
    if not roles.holds_input(span[2], run.time):
        return Fetch(node, [])
    leaves = _leaves(span[2])
    is_update = bool(leaves) and all(each.site in deferred for each in leaves)
    text = ast.unparse(node)
    part: ast.expr = node
    while True:
        if found := _outputs_at(outputs, run, part) or _whichever(outputs, run, part, span[1]):
            return Fetch(node, [each.further(text[len(ast.unparse(part)) :]) for each in found], is_update)
        if not (isinstance(part, ast.Attribute) or (isinstance(part, ast.Subscript) and is_literal(part.slice))):
            return None
        part = part.value


def _leaves(value: Value) -> list[Node]:
    nodes = [each for each in options(value) if isinstance(each, Node)]
    if any(isinstance(each, Container) for each in options(value)):
        return []
    return [
        leaf
        for each in nodes
        for leaf in ([x for y in each.inputs for x in _leaves(y)] if each.kind == "phi" else [each])
    ]


def _outputs_at(outputs: Outputs, run: Run, node: ast.expr) -> list[Output]:
    start, end, value = evaluation(run, node) or (0, 0, Value())
    loads = [each for each in outputs.roles.facts.events[start:end] if isinstance(each, Load)]
    own = [each for each in loads if _spelling(each)[0] is node and outputs.roles.holds_input(each.value, each.time)]
    found = [_renamed(output, each) for each in own if (output := outputs.of_load(each))]
    if found and len(found) == len(own):
        return found
    made = [each for each in options(value) if outputs.passes.at(each.born)]
    is_one = len(made) == 1 and not any(outputs.roles.holds_input(e, run.time) for e in options(value) if e not in made)
    return [output] if is_one and root_of(node) and (output := outputs.of_value(made[0], run.time)) else []


def _whichever(outputs: Outputs, run: Run, node: ast.expr, end: int) -> list[Output]:
    """A name for one of several objects that a pass made, and whose fields up to `end` only passes have set."""
    start, _, value = evaluation(run, node) or (0, 0, Value())
    loads = [each for each in outputs.roles.facts.events[start:end] if isinstance(each, Load)]
    if not loads or loads[0].node is not node or not all(isinstance(each, Instance) for each in candidates(value)):
        return []
    is_settled = all(outputs.passes.at(each.time) for load in loads[1:] for each in origins(load.write))
    return [output] if is_settled and (output := outputs.of_write(loads[0].write)) else []


def _spelling(load: Load) -> tuple[ast.AST | None, str]:
    """The expression that a load serves, and the property, if it is read through one."""
    node, name = load.node, ""
    for frame in (each.frame for each in load.execution.ancestors()):
        if (
            frame.function
            and frame.function.flavour == "property"
            and frame.receiver is load.cell.holder
            and frame.call
        ):
            node, name = frame.call.node, getattr(frame.call.node, "attr", "")
    return node, name


def _renamed(output: Output, load: Load) -> Output:
    name = _spelling(load)[1]
    return replace(output, path=output.path.removesuffix(load.cell.name) + name) if name else output


def chosen(outputs: Outputs, request: Request) -> Chosen:
    run = request.run
    start, end, _ = evaluation(run, run.fetch_node) or (0, 0, None)
    made = _followed(outputs, request.fetched, range(start, end), run.execution, run.site, "fetches")
    keys = {mark.site for mark in outputs.passes.facts.marked("key")}
    return Chosen([each for each in made.choices if each.site not in keys], made.held)


def chosen_keys(outputs: Outputs, unnamed: set[Node]) -> dict[Mark, Chosen]:
    """The keys of feeds that the program computes. They become names as chosen fetches do."""
    found = {}
    for mark in outputs.passes.facts.marked("key", "zipped feed"):
        keys = [each.twin or each for each in mark.values if isinstance(each, Node)]
        if mark.kind != "key" or keys[0] in unnamed:
            spans = mark.execution.evaluated.get(mark.site.node, ())
            ending = [(start, end) for start, end, _ in spans if start <= mark.time] or [
                (mark.execution.start, mark.time)
            ]
            found[mark] = _followed(outputs, keys, range(*ending[-1]), mark.execution, mark.site, "feeds")
    return found


def _followed(outputs: Outputs, nodes: list[Node], span: range, where: Execution, site: Site, verb: str) -> Chosen:
    passes = outputs.passes
    wanted = {node for node in nodes if outputs.roles.is_input(node)}
    if verb == "feeds" and not all(outputs.roles.is_input(each) for node in nodes for each in alternatives(node)):
        raise Refusal(site, "this may feed a constant", "Make it a placeholder with a default.", Kind.CHOICE)
    pending = list(wanted)
    for node in pending:
        if not passes.at(node.born) and not outputs.roles.is_spec(node):
            new = {each.twin or each for each in node.inputs if outputs.roles.is_input(each)} - wanted
            wanted |= new
            pending += new
    found, held = outputs.sources(span.start, span.stop, wanted, where)
    wholes = {node.inputs[0] for node in wanted if node.kind == "part" and not passes.at(node.born) and verb == "feeds"}
    choices = [_choice(load, output, is_structure=load.value in wholes) for load, output in found]
    choices = [each for each in choices if not _is_inspected(each.site, each.load.value)]
    reached = (each for choice in choices for each in reachable(choice.load.value, choice.load.time))
    covered = {getattr(each, "twin", None) or each for each in reached}
    if any(node not in covered and (passes.at(node.born) or outputs.roles.is_spec(node)) for node in wanted):
        raise Refusal(site, f"what this run {verb} is decided while the program runs", kind=Kind.CHOICE)
    return Chosen(choices, held)


def _choice(load: Load, output: Output, *, is_structure: bool) -> Choice:
    node, name = _spelling(load)
    frames = [each.frame for each in load.execution.ancestors()]
    module = next((frame.call.module for frame in frames if frame.call and frame.call.node is node), load.frame.module)
    site, output = Site(module if name else load.frame.module, node or load.execution.statement), _renamed(output, load)
    is_structure |= any(isinstance(each, Container) for each in options(load.value))
    while not is_structure and isinstance(outer := bindings(site.module).parents.get(site.node), ast.Subscript):
        if outer.value is not site.node or not is_literal(outer.slice):
            break
        site, output = Site(site.module, outer), output.further(f"[{ast.unparse(outer.slice)}]")
    is_read = (isinstance(getattr(site.node, "ctx", None), ast.Load) and root_of(site.node)) or isinstance(
        site.node, ast.Attribute
    )
    is_picked = isinstance(site.node, ast.Call) and len(site.node.args) == 2 and output.path == load.cell.name
    if not (is_read or (is_picked and not is_structure)) or isinstance(getattr(site.node, "ctx", None), ast.Store):
        raise Refusal(site_of(load), "what this line hands to a run cannot be named", kind=Kind.CHOICE)
    return Choice(site, output, load, is_structure)


def _is_inspected(site: Site, value: Value) -> bool:
    """Whether the program only looks at the tensor, as for its shape."""
    outer = parent(site)
    return (
        isinstance(outer, ast.Attribute)
        and outer.attr in ("shape", "get_shape", "dtype", "name")
        and isinstance(value, Node)
    )


def picked_name(choice: Choice) -> ast.expr | None:
    """For `getattr(model, name)`: the name."""
    return argument(choice.site.node, 1, "")


def require_only_fetched(outputs: Outputs, made: list[Chosen]) -> None:
    """What has become a name must not be needed as a tensor too."""
    passes = outputs.passes
    sites: dict[ast.AST | None, Site] = {choice.site.node: choice.site for each in made for choice in each.choices}
    held = {write for each in made if not any(c.is_structure for c in each.choices) for write in each.held}
    reason = "this tensor is chosen as a fetch while the program runs, and is used for more than that"
    for build in passes.builds if sites else ():
        loads = [load for load in build.loads if not build.spans(load.write.time)]
        for load in (each for each in build.loads if each.node in sites):
            raise Refusal(sites[load.node], reason, kind=Kind.CHOICE)
        for write in {load.write for load in loads if not passes.at(load.write.time)}:
            tensors = {e for e in reachable(write.value, build.end) if isinstance(e, Node) and passes.at(e.born)}
            for load, _ in (
                outputs.sources(write.execution.start, write.time, tensors, write.execution)[0] if tensors else ()
            ):
                if load.node in sites:
                    raise Refusal(sites[load.node], reason, kind=Kind.CHOICE)
    for load in passes.host_loads if sites else ():
        if load.write in held and load.node and passes.at(load.value.born) and isinstance(load.value, Node):
            outer = bindings(load.frame.module).parents.get(load.node)
            if isinstance(outer, ast.Attribute | ast.Subscript) and getattr(outer, "attr", "") not in ("run", "eval"):
                if outer.value is load.node:
                    raise Refusal(site_of(load), reason, kind=Kind.CHOICE)
