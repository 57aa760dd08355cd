"""Write the passes, with the statements that move into them, and the steps."""

import ast
from dataclasses import replace

from codemods.analysis.code_objects import Class
from codemods.core.notes import Refusal
from codemods.core.program import Module, Site
from codemods.emit.code import Block, Code, Expression, Keyword, Literal, Moved, Statement, code
from codemods.emit.names import Names
from codemods.lower.functions.definitions import written_term
from codemods.lower.functions.output import Output
from codemods.plan.models.composing import Body, Line, ModelStep
from codemods.plan.models.model_planner import ModelPlan
from codemods.plan.models.passes import Pass
from codemods.plan.models.taps import Tap
from codemods.project.programs import reach
from codemods.resolve.bindings import bindings
from codemods.resolve.syntax import unused
from codemods.resolve.usages import identifiers

_ROW = 100
_DEFINING = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef


def write_members(plan: ModelPlan, out: Output) -> None:
    functions = {each: [step for step in plan.steps if each in step.bodies] for each in plan.passes}
    anchors: dict[ast.AST, Site] = {}
    for each in sorted(plan.passes, key=lambda each: each.builds[0].start):
        editor, names, found = out.editor(each.site), out.names(each.site), bindings(each.module)
        for statement in each.statements:
            editor.take(statement)
        definition, build = _pass(each, names, plan), _build(each, names)
        steps = [_step(step, step.bodies[each], each.site, out) for step in functions[each]]
        if each.is_nested:
            editor.insert_after(each.statements[-1], definition, *build, *steps, first=True)
            continue
        editor.insert_after(each.statements[-1], *build, first=True)
        holder = each.builds[0].frame.code
        if each.receiver:
            editor.insert_after(holder, definition)
            anchors[found.parents[holder]] = max(
                filter(None, [anchors.get(found.parents[holder]), Site(each.module, holder)]), key=lambda site: site.row
            )
        else:
            editor.insert_before(found.ancestors(holder)[-2], definition, *steps)
    for step in plan.steps:
        for home, body in step.bodies.items():
            if isinstance(home, Class):
                anchor = anchors.get(home.code) or _constructor(home, plan)
                out.editor(anchor).insert_after(anchor.node, _step(step, body, anchor, out, is_method=True))


def _constructor(cls: Class, plan: ModelPlan) -> Site:
    module = plan.roles.facts.executions[cls.code][0].frame.module
    return Site(
        module, next((each for each in cls.code.body if getattr(each, "name", "") == "__init__"), cls.code.body[-1])
    )


def _rows(fields: dict[str, str]) -> list[dict[str, str]]:
    """As many assignments to a row as fit on a line."""
    rows: list[dict[str, str]] = []
    for slot, name in fields.items():
        if not rows or len(", ".join([*rows[-1], *rows[-1].values(), slot, name])) > _ROW:
            rows.append({})
        rows[-1][slot] = name
    return rows


def _pass(each: Pass, names: Names, plan: ModelPlan) -> Code:
    fields = {slot: name for slot, name in each.slots.items() if slot != name}
    body: list[Statement] = [code("{} = {}", [*row], [*row.values()]) for row in _rows(fields)]
    body += [code(" = ".join(["{}"] * len(each.unset)) + " = None", *sorted(each.unset))] if each.unset else []
    for statement in each.statements:
        body += [Moved(statement), *(tapped(tap, plan, names) for tap in plan.taps if tap.site.node is statement)]
    if not each.receiver:
        exports = [Keyword(field, name) for name, field in each.exports.items()]
        body.append(code("return {}({})", names.member("types", "SimpleNamespace"), exports))
    else:
        kept = [f"{each.receiver}.{field}" for field in each.exports.values()]
        body += [code("{} = {}", kept, [*each.exports])] if kept else []
        body.append(code("return {}", each.receiver))
    parameters = [*filter(None, [each.receiver]), *each.slots.values()]
    return code("@{}\ndef {}({}):\n    {}\n", names.runtime("forward_pass"), each.name, parameters, Block(body))


def tapped(tap: Tap, plan: ModelPlan, names: Names) -> Code:
    """The statement that makes a name's tensor an input."""
    return code("{0} = {1}({0}, {2})", tap.target, names.runtime("feedable"), Literal(plan.taps[tap]))


def _build(each: Pass, names: Names) -> list[Statement]:
    given: list[Expression] = [
        code("getattr({}, {}, None)", each.receiver, Literal(slot.partition(".")[2])) if slot in each.doubtful else slot
        for slot in each.slots
    ]
    call = code("{}.build({})", f"{each.receiver}.{each.name}" if each.receiver else each.name, given)
    bound = {name: field for name, field in each.exports.items() if name in each.bound}
    if not bound:
        return [code("{}", call)]
    if len(bound) == 1 and not each.receiver:
        return [code("{} = {}." + next(iter(bound.values())), [*bound], call)]
    result = each.receiver or unused("built", identifiers(each.module))
    first = code("{}", call) if each.receiver else code("{} = {}", result, call)
    return [first, code("{} = {}", [*bound], [f"{result}.{field}" for field in bound.values()])]


def _step(step: ModelStep, body: Body, site: Site, out: Output, *, is_method: bool = False) -> Code:
    names = out.names(site)
    own = [*((name, name) for name, _ in step.inputs), *[("**", "inputs")] * step.takes_names]
    calls = [
        _call(replace(line, keywords=tuple(own)) if body.passes_all_on else line, site, out) for line in body.lines
    ]
    lines: list[Statement] = [code("{} = {}", line.target, call) for line, call in zip(body.lines, calls, strict=True)]
    lines += [code("{}()", update) for update in body.updates]
    last = body.lines[-1].target
    if body.picks_from:
        given: list[Expression] = [*body.picks_from]
        if given == [last]:
            lines, given = lines[:-1], [calls[-1]]
        lines.append(code("return {}({})", names.runtime("pick"), [step.choices[-1], *given]))
    elif isinstance(body.result, str) and body.result.startswith(f"{last}.") and not body.updates:
        suffix = body.result[len(last) :].replace("{", "{{").replace("}", "}}")
        lines[-1] = code("return {}" + suffix, calls[-1])
    elif body.result:
        lines.append(code("return {}", written_term(body.result, names)))
    parameters = ["self"] * is_method + [*step.choices, "/"] * bool(step.choices)
    parameters += [f"{name}=None" if is_optional else name for name, is_optional in step.inputs]
    parameters += ["**inputs"] * step.takes_names
    template = f"@{{}}\ndef {{}}({', '.join(parameters)}):\n    {{}}\n"
    return code(template, names.runtime("traced_step"), step.name, Block(lines))


def _call(line: Line, site: Site, out: Output) -> Code:
    names = out.names(site)
    given: list[Expression | Keyword] = [written_term(each, names) for each in line.positional]
    given += [Keyword(name, written_term(each, names)) for name, each in line.keywords]
    if isinstance(line.function, str):
        return code("{}({})", f"{line.model}.{line.function}", given)
    return code("{}({})", spelled(line.function.name, line.function.module, site, out), given)


def spelled(name: str, origin: Module, site: Site, out: Output) -> str:
    """How code at `site` names a new function of a module that its own imports."""
    if origin is site.module:
        return name
    imports = site.module.imports
    for node in (node for node in bindings(site.module).imports if node in site.module.tree.body):
        for alias in node.names:
            if isinstance(node, ast.Import):
                if imports.get((0, alias.name)) is origin:
                    return f"{alias.asname or alias.name}.{name}"
            elif imports.get((node.level, ".".join(filter(None, [node.module, alias.name])))) is origin:
                return f"{alias.asname or alias.name}.{name}"
            elif imports.get((node.level, node.module or "")) is origin:
                source = "." * node.level + (node.module or "")
                out.insert(Site(site.module, node), code("from {} import {}", source, name), after=True)
                return name
    siblings = [name for (level, name), m in imports.items() if not level and m.path.parent == origin.path.parent]
    last = [node for node in site.module.tree.body if node in bindings(site.module).imports][-1:]
    only_defines = all(isinstance(node, _DEFINING) for node in origin.tree.body[1:])
    if last and any(map(str.isidentifier, siblings)) and only_defines and site.module not in reach([origin]):
        out.insert(Site(site.module, last[0]), code("from {} import {}", origin.path.stem, name), after=True)
        return name
    advice = "Move the run next to the code that builds its tensors."
    raise Refusal(site, f"this needs the graph code of {origin.path.name}, which its module does not import", advice)
