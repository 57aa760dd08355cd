"""Write the new functions: the subgraphs, which hold the user's statements, and the steps that call them."""

import ast
import re

from codemods.emit.code import Block, Code, Copy, Expression, Items, Keyword, Literal, Moved, Statement, code
from codemods.emit.names import Names
from codemods.lower.functions.output import Output
from codemods.plan import terms
from codemods.plan.subgraphs import Subgraph
from codemods.plan.terms import Bind, Inline, Invoke, Step, Term
from codemods.resolve.syntax import discard, inside, is_literal, loaded_names

_MAX_DISCARDS = 6


def write_functions(subgraphs: list[Subgraph], steps: list[Step], out: Output) -> None:
    for subgraph in subgraphs:
        editor = out.editor(subgraph.site)
        for statement in subgraph.statements:
            editor.take(statement)
        editor.insert_after(subgraph.site.node, *_subgraph(subgraph, out.names(subgraph.site)))
    for step in steps:
        editor = out.editor(step.site)
        insert = editor.insert_before if step.before else editor.insert_after
        insert(step.site.node, *_step(step, out.names(step.site)))
    functions: list[Subgraph | Step] = [*subgraphs, *steps]
    for function in functions:
        for link in function.exports:
            if link.imported_at and isinstance(source := link.imported_at.node, ast.ImportFrom):
                origin = "." * source.level + (source.module or "")
                out.insert(link.imported_at, code("from {} import {}", origin, function.name), after=True)


def reached_by(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name


def _definition(
    name: str, decorators: list[Expression], parameters: list[str | Keyword], body: list[Statement]
) -> Code:
    return code("@{}\n" * len(decorators) + "def {}({}):\n    {}\n", *decorators, name, parameters, Block(body))


def _subgraph(subgraph: Subgraph, names: Names) -> list[Statement]:
    given = {slot: subgraph.arguments.get(slot, slot) for slot in subgraph.parameters}
    if subgraph.inlined:
        return [_slots(subgraph, given)] if subgraph.built else []
    results = [subgraph.local.get(slot, slot) for slot in subgraph.outputs]
    body, has_returned = _statements(subgraph, set(results), results)
    body += [code("return {}", results)] if results and not has_returned else []
    frozen = [
        Keyword(name, code("{}({})", names.member("copy", copy), slot) if copy else slot)
        for name, (slot, copy) in subgraph.frozen.items()
    ]
    decorators: list[Expression] = [names.runtime("shared")] if subgraph.built else []
    parameters: list[str | Keyword] = [*subgraph.parameters.values(), *frozen]
    made: list[Statement] = [_definition(subgraph.name, decorators, parameters, body)]
    if subgraph.built:
        targets = [slot if slot in subgraph.bound else discard(subgraph.module) for slot in subgraph.outputs]
        build = code("{}.build({})", subgraph.name, [*given.values()])
        made.append(_assigned(targets if subgraph.bound else [], build))
    return made


def _assigned(targets: list[str], value: Code) -> Code:
    return code("{} = {}", targets, value) if targets else code("{}", value)


def _slots(subgraph: Subgraph, given: dict[str, str]) -> Code:
    call = subgraph.minimize
    assert call and isinstance(call.func, ast.Attribute)
    overrides: dict[ast.AST, Expression] = {
        node: given[node.id] for node in inside(call) if isinstance(node, ast.Name) and node.id in given
    }
    overrides[call.func] = code("{}.create_slots", call.func.value)
    return code("{}", Copy(subgraph.module, call, overrides))


def _statements(
    subgraph: Subgraph, needed: set[str], returns: list[str], tape: str = ""
) -> tuple[list[Statement], bool]:
    """The subgraph's code, and whether its last statement now returns the result itself."""
    groups: list[tuple[list[ast.expr], list[Statement]]] = []
    has_returned = False
    for statement in subgraph.statements:
        paths = (n for n in inside(statement) if subgraph.local and isinstance(n, ast.Attribute | ast.Subscript))
        local: dict[ast.AST, str] = {
            node: subgraph.local[path] for node in paths if (path := ast.unparse(node)) in subgraph.local
        }
        overrides: dict[ast.AST, Expression | Items] = {**local}
        if tape and subgraph.minimize:
            overrides[subgraph.minimize] = Items(added=[Keyword("tape", tape)])
        if isinstance(statement, ast.Assign) and statement is subgraph.statements[-1] and len(statement.targets) == 1:
            parts = getattr(statement.targets[0], "elts", statement.targets)
            targets = [local.get(part) or getattr(part, "id", "") for part in parts]
            is_plain = len(parts) > 1 or parts is statement.targets
            has_returned = is_plain and targets == returns and statement not in subgraph.devices
            if has_returned or (subgraph.has_effect and parts is statement.targets and targets[0] not in {"", *needed}):
                overrides[statement] = code("return {}" if has_returned else "{}", statement.value)
        devices = subgraph.devices.get(statement, [])
        if not groups or groups[-1][0] != devices:
            groups.append((devices, []))
        groups[-1][1].append(Moved(statement, overrides))
    body: list[Statement] = [code("{} = None", subgraph.local.get(slot, slot)) for slot in subgraph.optional]
    for devices, statements in groups:
        body += [code("with {}:\n    {}\n", devices, Block(statements))] if devices else statements
    return body, has_returned


def _step(step: Step, names: Names) -> list[Statement]:
    lines = [*step.taped, *step.lines]
    result = step.result.parts if isinstance(step.result, terms.Collected) and not step.result.kind else [step.result]
    returns = [part if isinstance(part, str) else "?" for part in result] if step.lines and step.result else []
    ending = Bind((), (step.result or "",))
    last_read = {name: index for index, line in enumerate([*lines, ending]) for name in _read(line)}
    written: list[list[Statement]] = []
    has_returned = False
    for index, line in enumerate(lines):
        own = returns if index == len(lines) - 1 else []
        if isinstance(line, Inline):
            needed = {name for name in _read(line) if last_read[name] > index}
            statements, has_returned = _statements(line.subgraph, needed, own, step.tape * line.reads_tape)
            written.append(statements)
            continue
        if isinstance(line, Invoke):
            callee, targets = reached_by(line.owner, line.subgraph.name), list(line.targets)
            value = code("{}({})", callee, [written_term(term, names) for term in line.arguments])
            used = [index for index, name in enumerate(targets) if name != discard(step.site.module)]
            if len(used) == 1 and len(targets) > _MAX_DISCARDS:
                value, targets = code("{}[{}]", value, Literal(used[0])), [targets[used[0]]]
        else:
            value, targets = code("{}", [written_term(term, names) for term in line.values]), list(line.names)
        has_returned = bool(own) and targets == own
        written.append([code("return {}", value) if has_returned else _assigned(targets, value)])
    body = [statement for statements in written[len(step.taped) :] for statement in statements]
    if step.taped:
        options = [Keyword("persistent", "True")] * (sum(getattr(line, "reads_tape", 0) for line in lines) > 1)
        taped = Block([statement for statements in written[: len(step.taped)] for statement in statements])
        body.insert(0, code("with {}.GradientTape({}) as {}:\n    {}\n", names.tf, options, step.tape, taped))
    if step.result and not has_returned:
        body.append(code("return {}", written_term(step.result, names)))
    decorators: list[Expression] = [names.runtime("returns_numpy")]
    if step.is_traced:
        specs = [_spec(parameter, names) for parameter in step.parameters]
        decorators.append(code("{}.function" + "(input_signature=[{}])" * bool(specs), names.tf, specs))
    defaults = {each: "None" if each.is_spec else each.path for each in step.parameters if each.is_optional}
    parameters = [Keyword(each.name, defaults[each]) if each in defaults else each.name for each in step.parameters]
    return [_definition(step.name, decorators, parameters, body)]


def _read(line: terms.Line) -> set[str]:
    """The names that a line may read."""
    if isinstance(line, Inline):
        return loaded_names(line.subgraph.statements) | set(line.subgraph.local.values())
    given = line.arguments if isinstance(line, Invoke) else line.values
    return {re.split(r"\W", path)[0] for term in given for path in terms.paths_in(term)}


def _spec(parameter: terms.Parameter, names: Names) -> Expression:
    path, shape = parameter.path, parameter.shape
    if shape is None:
        return (
            path if parameter.is_spec and not parameter.may_be_none else code("{}({})", names.runtime("spec_of"), path)
        )
    declared: Expression = Literal(ast.literal_eval(shape)) if is_literal(shape) else ""
    if not declared:
        sizes: list[Expression] = [
            Literal(ast.literal_eval(size)) if is_literal(size) else code("{}.shape[{}]", path, Literal(axis))
            for axis, size in enumerate(getattr(shape, "elts", ()))
        ]
        declared = code("[{}]", sizes)
    return code("{}.TensorSpec({}, {}.dtype)", names.tf, declared, path)


def written_term(term: Term, names: Names) -> Expression:
    match term:
        case terms.Constant(value):
            return Literal(value)
        case terms.NotFed(spec):
            return code("{}({})", names.runtime("unfed"), spec)
        case terms.Performed(path):
            return code("{}()", path)
        case terms.Collected(kind, parts, keys, record):
            items = [written_term(part, names) for part in parts]
            if kind == "dict":
                pairs = [hole for pair in zip(keys, items, strict=True) for hole in pair]
                return code("{{" + ", ".join(["{}: {}"] * len(items)) + "}}", *pairs)
            single = "," * (len(items) == 1)
            forms = {"": "{1}", "list": "[{1}]", "record": "{0}({1})", "tuple": "({1}" + single + ")"}
            return code(forms[kind], record, items)
    return term
