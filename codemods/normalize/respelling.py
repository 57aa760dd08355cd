"""Runs and feeds whose usual spelling has a simpler equal, which the rest of the plan can follow."""

import ast
from collections.abc import Iterator
from itertools import pairwise, takewhile

from codemods.analysis.graph import Node, may_both_run
from codemods.analysis.trace import Facts, Made, Mark, Run
from codemods.analysis.values import Value, options
from codemods.core.notes import Kind, Refusal, about
from codemods.core.program import Module, Program, Site
from codemods.emit.arguments import passed_on
from codemods.emit.code import Block, Moved, code
from codemods.emit.editor import editors_for
from codemods.emit.render import reparsed
from codemods.normalize import feeds, preloading, searches, variable_sets
from codemods.normalize.feeds import Respelling
from codemods.plan import paths
from codemods.plan.requests import closure, trains
from codemods.plan.roles import scope_kinds
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references, tf_name
from codemods.resolve.syntax import argument, discard, inside, root_of
from codemods.resolve.usages import Usages, calls_to, method_call, parent, value_of


@about(Kind.OPAQUE)
def respelled(program: Program, facts: Facts) -> Program | None:
    """A simpler program, if there is anything to simplify."""
    marked, usages = facts.marked, Usages(program)
    found = [change for mark in marked("placeholder") for change in feeds.placeholder_list(mark)]
    found += [change for mark in marked("graph method") for change in _of_the_default_graph(mark, usages)]
    found += [*map(_name_scope, marked("op_scope")), *searches.with_plain_runs(facts)]
    found += [*variable_sets.as_lists(facts), *(_own_saver(facts, mark) for mark in marked("own meta graph"))]
    fed = {each for run in facts.runs for each in options(run.feeds)}
    found += [change for mark in marked("name") for change in feeds.by_tensor(mark, fed)]
    found += [change for module in program.modules for change in _cases_as_pairs(module)]
    if not found:  # those change what the analysis sees of the rest
        rules = (_initializers_first, _assign_on_the_spot, _without_op, _all_at_once)
        runs = [run for run in facts.runs if run.execution.frame.module is run.site.module]  # not in a lent lambda
        found += [change for rule in rules for run in runs for change in rule(run)]
        found += [change for mark in marked("key") for change in feeds.whole_feed(mark)]
        found += [change for mark in marked("zipped feed") for change in feeds.zipped_feed(mark)]
        found += [
            *(_by_reference(facts, mark) for mark in marked("by name")),
            *map(_from_the_list, marked("variable by name")),
        ]
        found += [*_updates_apart(facts), *preloading.loaded_afterwards(facts)]
    changes = dict(found)
    editors = editors_for(program.modules)
    for site, new in found:
        if changes[site] != new:
            raise Refusal(site, "this line names different tensors on different calls")
    for site, new in changes.items():
        editor = editors[site.module]
        editor.replace(site.node, new.template, *new.holes) if new else editor.remove(site.node)
    return reparsed(program, editors) if found else None


def _assign_on_the_spot(run: Run) -> Iterator[Respelling]:
    """`op = v.assign(1)` and then `run(op)` is one statement, which needs no function."""
    op, module, statement = run.fetches, run.site.module, run.execution.statement
    is_assign = isinstance(op, Node) and op.name.startswith("assign") and not run.feed_node
    if not is_assign or not isinstance(op, Node) or not isinstance(run.fetch_node, ast.Name):
        return
    made, suite, name = op.execution.statement, bindings(module).suite_of(statement), run.fetch_node.id
    if getattr(statement, "value", None) is not run.site.node or not isinstance(statement, ast.Expr):
        return
    if isinstance(made, ast.Assign) and made.value is op.site.node and suite[: suite.index(statement)][-1:] == [made]:
        uses = [node for node in inside(module.tree) if isinstance(node, ast.Name) and node.id == name]
        if len(uses) == 2 and made.targets[0] in uses and getattr(run.site.node, "args", None):
            assert isinstance(run.site.node, ast.Call)
            yield Site(module, made), code("{}({})", run.site.node.func, made.value)
            yield run.execution.site, None


def _without_op(run: Run) -> Iterator[Respelling]:
    """Running `tensor.op` differs from running the tensor only in its result."""
    if isinstance(bindings(run.site.module).parents[run.site.node], ast.Expr):
        for fetch in getattr(run.fetch_node, "elts", [run.fetch_node]):
            if isinstance(fetch, ast.Attribute) and fetch.attr == "op" and root_of(fetch):
                if all(isinstance(owner, Node) for _, _, owner in run.execution.evaluated[fetch.value]):
                    yield Site(run.site.module, fetch), code("{}", fetch.value)


def _all_at_once(run: Run) -> Iterator[Respelling]:
    """A loop that runs each of a list of assignments runs the list: a step makes them in the same order."""
    match loop := bindings(run.site.module).parents[run.execution.statement]:
        case ast.For(ast.Name(name), ops, [ast.Expr(ast.Call(func, [ast.Name(fetched)], []))], []) if name == fetched:
            nodes = closure([run.fetches]) if isinstance(run.fetches, Node) and run.fetches.kind == "phi" else set()
            made = [node for node in nodes if node.kind != "phi" and node.role != "variable"]
            is_plain = all(node.kind in ("op", "part") or node.name.startswith("assign") for node in made)
            if is_plain and len({node.execution.statement for node in made}) == 1 and root_of(ops):
                if any(node.kind == "effect" for node in made):
                    yield Site(run.site.module, loop), code("{}({})", func, ops)


def _updates_apart(facts: Facts) -> Iterator[Respelling]:
    """Training ops that share a block of control dependencies each get their own, so that each can run alone."""
    for executions in facts.executions.values():
        block, site = executions[0].statement, executions[0].site
        if isinstance(block, ast.With) and scope_kinds(executions[0]) == ["control"] and len(block.body) > 1:
            made = [[e.node for e in facts.during(child) if isinstance(e, Made)] for child in executions[0].children]
            ends = [at + 1 for at, nodes in enumerate(made) if any(map(trains, nodes))]
            if len(ends) > 1 and len(made) == len(block.body) and not any(n.kind == "layer" for m in made for n in m):
                parts = (block.body[start:end] for start, end in pairwise([0, *ends[:-1], len(made)]))
                header = block.items[0].context_expr
                blocks = [code("with {}:\n    {}\n", header, Block([*map(Moved, part)])) for part in parts]
                yield site, code("{}", Block(blocks))


def _of_the_default_graph(mark: Mark, usages: Usages) -> Iterator[Respelling]:
    """`graph.device(...)` is `tf.device(...)` while that graph is the default one."""
    call, module = mark.site.node, mark.site.module
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
    if call.func.attr == "gradient_override_map":
        yield mark.site, code("{}.Graph.{}(None, {})", tf_name(mark.site), call.func.attr, passed_on(call))
    else:
        yield Site(module, call.func), code("{}.{}", tf_name(mark.site), call.func.attr)
    source = value_of(module, call.func.value)
    if references(module).get(getattr(source, "func", call)) == "tf.get_default_graph":
        if isinstance(made := parent(Site(module, source)), ast.Assign):
            uses = usages.uses(Site(module, made.targets[0]))
            if all(method_call(use.module, use.node, call.func.attr) for use in uses):
                yield Site(module, made), None


def _cases_as_pairs(module: Module) -> Iterator[Respelling]:
    """Where only one predicate may hold, the order that a dictionary lacked does not matter."""
    for call in calls_to(module, "tf.case"):
        match argument(call, 0, "pred_fn_pairs"), argument(call, 2, "exclusive"):
            case ast.Dict(keys, values) as table, ast.Constant(True) if all(keys):
                pairs = [code("({}, {})", key, value) for key, value in zip(keys, values, strict=True) if key]
                yield Site(module, table), code("[{}]", pairs)


def _name_scope(mark: Mark) -> Respelling:
    name, default = argument(mark.site.node, 1, "name"), argument(mark.site.node, 2, "default_name")
    return mark.site, code("{}.name_scope({})", tf_name(mark.site), [name or "None", *filter(None, [default])])


def _path_to(mark: Mark, *tensors: Value) -> str:
    """A tensor that is asked for by its name in the graph is usually in a Python variable too."""
    if not (path := next(filter(None, (paths.find(mark.frame, mark.time, each, ["self"]) for each in tensors)), None)):
        raise Refusal(
            mark.site, "this tensor is reached by its name alone", "Keep it in a Python variable and use that."
        )
    return path.text


def _own_saver(facts: Facts, mark: Mark) -> Respelling:
    """A meta graph that is imported beside a Saver gives that Saver's ops, by their names, and an idle second model."""
    end = min((roots[0].start for roots in facts.roots.values() if roots and roots[0].start > mark.time), default=None)
    saves = {each.site for each in facts.marked("saves")}
    marks = (each for each in facts.events[mark.time : end] if isinstance(each, Mark) and each.site not in saves)
    later = takewhile(lambda each: each.kind not in ("graph", "reset"), marks)
    if not any(each.values[0] is mark.values[0] for each in facts.marked("saves")):
        raise Refusal(mark.site, "this may load another model into the graph", "Load it into a tf.Graph() of its own.")
    if any(each.kind in ("listed", "all variables", "variable", "by name", "variable by name") for each in later):
        raise Refusal(mark.site, "this adds a second model to the graph, which later code may see", "Use the Saver.")
    return mark.site, code("{}", _path_to(mark, mark.values[0]))


def _by_reference(facts: Facts, mark: Mark) -> Respelling:
    """Where the other branches make other tensors in its place, the variable that holds any of them will do."""
    (tensor,) = mark.values
    assert isinstance(tensor, Node)
    choices = (node for node in facts.nodes if node.kind == "phi" and tensor in node.inputs and len(node.inputs) > 1)
    sure = (c for c in choices if sum(may_both_run(each.branches, tensor.branches) for each in c.inputs) == 1)
    return mark.site, code("{}", _path_to(mark, tensor, *sure))


def _from_the_list(mark: Mark) -> Respelling:
    """A layer's variable is the one in the list whose name matches."""
    return mark.site, code("{}.global_variables({})[0]", tf_name(mark.site), argument(mark.site.node, 0, "name") or "")


def _initializers_first(run: Run) -> Iterator[Respelling]:
    """`run([init, iterator.initializer, op], feed)` becomes one run for each initializer, and one for the rest."""
    call, statement, parts = run.site.node, parent(run.site), getattr(run.fetch_node, "elts", [])
    targets = getattr(statement.targets[0], "elts", []) if isinstance(statement, ast.Assign) else []
    roles = [getattr(run.execution.evaluated.get(part, [(0, 0, None)])[0][2], "role", "") for part in parts]
    if not {"init", "restart"} & set(roles) or set(roles) == {"init"}:
        return
    assert isinstance(call, ast.Call)
    first = [part for part, role in zip(parts, roles, strict=True) if role in ("init", "restart")]
    runs, rest = [code("{}({})", call.func, part) for part in first], [part for part in parts if part not in first]
    kept = [target for target, part in zip(targets, parts, strict=False) if part in rest]
    dropped = {ast.unparse(target) for target in targets if target not in kept}
    if isinstance(statement, ast.Expr) or (len(targets) == len(parts) and dropped == {discard(run.site.module)}):
        template = "[{3}] = " * bool(kept) + "{0}([{1}], {2})"
        runs += [code(template, call.func, rest, run.feed_node or "None", kept)] if rest else []
        yield Site(run.site.module, statement), code("{}", Block(runs))
