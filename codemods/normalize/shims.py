"""Code that chooses by TensorFlow's version, or by what it has. Only the arm that TF 1.15 takes is kept."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from codemods.core.program import Module, Program, Site
from codemods.emit.code import Block, Literal, Moved
from codemods.emit.editor import Editor, editors_for
from codemods.emit.render import reparsed
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import COMPARISONS, source_of
from codemods.resolve.references import imported, references, spellings, written_for_tf2
from codemods.resolve.syntax import calls_in, inside, is_elif, start
from codemods.symbols import canonical, lookup
from codemods.symbols.listing import tf1_row

_VERSION = "1.15.5"
_VERSION_NAMES = ("tf.__version__", "tf.VERSION", "tf.version.VERSION")
_SIGNS = re.compile(r"__version__|\.VERSION|\b(hasattr|dir)\(|\btry\b|\bTensor\b|RegisterShape")
_UNLISTED = ("tf.python", "tf.contrib", "tf.keras", "tf.examples", "tf.core", "tf.compat", "tf.estimator", "tf.flags")
_ABSENCE = {"AttributeError", "ImportError", "ModuleNotFoundError"}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (float, int, list, tuple, str)},
    **dict.fromkeys(
        ("LooseVersion", "StrictVersion", "Version", "parse", "parse_version"),
        lambda text: tuple(map(int, re.findall(r"\d+", text)[:3])),
    ),
}
_OPERATORS = COMPARISONS | {ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b, ast.Add: operator.add}
_MAX_DEPTH = 12


def without_shims(program: Program) -> Program:
    program = _with_contrib_slim(program)
    while not written_for_tf2(program):
        editors = editors_for(program.modules)
        for module, editor in editors.items():
            if _SIGNS.search(module.text):
                _settle(editor, module.tree)
        if not any(editor.touched() for editor in editors.values()):
            break
        program = reparsed(program, editors)
    return program


def _with_contrib_slim(program: Program) -> Program:
    """The package tf_slim is contrib's slim. A program that also names TF2's own API is left as it is."""
    editors, paths = editors_for(program.modules), [path for m in program.modules for path in imported(m).values()]
    if any(path.startswith("tensorflow") and ".compat.v1" not in path for path in paths):
        return program
    for module, editor in editors.items():
        for alias, path in imported(module).items():
            if path == "tf_slim" and isinstance(alias, ast.alias) and alias.asname:
                editor.items(bindings(module).parents[alias]).values[alias] = "tensorflow.contrib.slim"
    return reparsed(program, editors) if any(editor.touched() for editor in editors.values()) else program


def _settle(editor: Editor, outer: ast.AST) -> None:
    """Shims inside a shim wait for the next round."""
    module = editor.module
    for node in ast.iter_child_nodes(outer):
        truth = _truth(module, node.test) if isinstance(node, ast.If | ast.IfExp | ast.Assert) else None
        if isinstance(node, ast.Try) and (taken := _tried(module, node)):
            _keep(editor, node, taken + node.finalbody)
        elif (isinstance(node, ast.Assert) and truth) or _is_shape_function(module, node):
            editor.remove(node)
        elif isinstance(node, ast.IfExp) and truth is not None:
            editor.replace(node, "{}", node.body if truth else node.orelse)
        elif isinstance(node, ast.If) and truth is not None and is_elif(module, node):
            editor.replace(node.test, "{}", Literal(truth))
            _drop(editor, node.orelse if truth else node.body)
        elif isinstance(node, ast.If) and truth is not None:
            _keep(editor, node, node.body if truth else node.orelse)
        elif isinstance(node, ast.BoolOp) and (rest := _undecided(module, node)) != node.values:
            editor.replace(node, f" {type(node.op).__name__.lower()} ".join(["{}"] * len(rest)), *rest)
        elif subject := _tested_for_a_tensor(module, node):
            editor.replace(node, "isinstance({}, {})", subject, getattr(node, "comparators")[0])  # noqa: B009
        else:
            _settle(editor, node)


def _tested_for_a_tensor(module: Module, node: ast.AST) -> ast.expr | None:
    """TF2's tensors are of subclasses of `tf.Tensor`."""
    match node:
        case ast.Compare(
            ast.Attribute(subject, "__class__") | ast.Call(ast.Name("type"), [subject]), [ast.Eq() | ast.Is()], [kind]
        ) if references(module).get(kind) == "tf.Tensor":
            return subject
    return None


def _keep(editor: Editor, statement: ast.stmt, kept: list[ast.stmt]) -> None:
    if kept:
        editor.replace(statement, "{}", Block([*map(Moved, kept)]))
    else:
        editor.remove(statement)


def _drop(editor: Editor, suite: list[ast.stmt]) -> None:
    for statement in suite:
        editor.remove(statement)


def _undecided(module: Module, test: ast.BoolOp) -> list[ast.expr]:
    """The operands that are left once those that ask about TensorFlow are answered."""
    rest: list[ast.expr] = []
    for operand in test.values[:-1]:
        if _truth(module, operand) is not isinstance(test.op, ast.And):
            rest.append(operand)
    is_test = getattr(bindings(module).parents[test], "test", None) is test
    if rest and is_test and _truth(module, test.values[-1]) is isinstance(test.op, ast.And):
        return rest
    return [*rest, test.values[-1]]


def _tried(module: Module, node: ast.Try) -> list[ast.stmt] | None:
    """What TF 1.15 runs of a `try` that is there for other versions."""
    if len(node.handlers) != 1 or _is_named(handler := node.handlers[0]):
        return None
    caught = {each.id for each in inside(handler.type) if isinstance(each, ast.Name)} if handler.type else {"Exception"}
    first, tried = node.body[0], [found for each in node.body for found in _names_in(module, each)]
    for use, name in _names_in(module, first) if not hasattr(first, "body") else ():
        errors = _ABSENCE - {"AttributeError"} if isinstance(use, ast.alias) else {"AttributeError"}
        is_first = not any(use not in inside(call) and start(call) < start(use) for call in calls_in(first))
        if _is_there(name) is False and is_first and caught & {*errors, "Exception", "BaseException"}:
            return handler.body
    if tried and all(_is_there(name) is not False for _, name in tried):
        is_outdated = any(_is_there(name) is False for each in handler.body for _, name in _names_in(module, each))
        only_tf = all(call.func in references(module) for each in node.body for call in calls_in(each))
        aliases = (alias for each in node.body for alias in inside(each) if isinstance(alias, ast.alias))
        is_sure = only_tf and {*aliases} <= dict(tried).keys() and all(_is_there(name) for _, name in tried)
        if all(name == "tf" for _, name in tried) and not any([*_names_in(module, each)] for each in handler.body):
            return None  # it is there for a machine with no TensorFlow
        if is_outdated or (
            caught <= _ABSENCE and is_sure and not any(_reads_fields(module, each) for each in node.body)
        ):
            return node.body + node.orelse
    return None


def _is_named(handler: ast.ExceptHandler) -> bool:
    return any(isinstance(node, ast.Name) and node.id == handler.name for node in inside(handler))


def _reads_fields(module: Module, statement: ast.stmt) -> bool:
    """Whether it has an attribute that is not TensorFlow's, which may be what the `try` is for."""
    own = {node for use, _ in _names_in(module, statement) for node in inside(use)}
    return any(isinstance(each, ast.Attribute) for each in inside(statement) - own)


def _names_in(module: Module, statement: ast.stmt) -> Iterator[tuple[ast.AST, str]]:
    for node in inside(statement):
        if (isinstance(node, ast.alias) and (name := canonical(imported(module).get(node, "")))) or (
            isinstance(node, ast.expr) and (name := references(module).get(node))
        ):
            yield node, name


def _is_there(name: str) -> bool | None:
    """Whether TF 1.15 has it; None where our list of its names is not whole."""
    if tf1_row(name) or name in ("tf", "tf.contrib", "tf.keras", "tf.compat.v1"):
        return True
    if name.startswith(_UNLISTED) or "._" in name:
        return None
    parent = canonical(f"tensorflow{name.rpartition('.')[0][2:]}") or ""
    return False if getattr(lookup(parent), "kind", "") == "module" or _is_there(parent) is False else None


def _truth(module: Module, test: ast.expr) -> bool | None:
    asked: list[ast.AST] = []

    def value(site: Site, depth: int) -> Any:
        def of(node: ast.expr | None) -> Any:
            return node and value(source_of(Site(site.module, node)), depth + 1)

        def has(owner: ast.expr, name: ast.expr) -> bool:
            if (known := _is_there(canonical(f"{spellings(site.module)[owner]}.{of(name)}") or "tf.python")) is None:
                raise LookupError
            asked.append(owner)
            return known

        def answer(operand: ast.expr) -> bool:
            """An operand that does not ask about TensorFlow is the user's to change."""
            if (known := _truth(site.module, operand)) is None:
                raise LookupError
            return known

        match site.node:
            case _ if depth > _MAX_DEPTH:
                pass
            case ast.Call(ast.Name("hasattr"), [owner, name]):
                return has(owner, name)
            case ast.Compare(name, [ast.In() | ast.NotIn() as op], [ast.Call(ast.Name("dir"), [owner])]):
                return has(owner, name) == isinstance(op, ast.In)
            case ast.expr() as node if references(site.module).get(node) in _VERSION_NAMES:
                asked.append(node)
                return _VERSION
            case ast.Constant(constant):
                return constant
            case ast.Tuple(items) | ast.List(items):
                return (tuple if isinstance(site.node, ast.Tuple) else list)(map(of, items))
            case ast.Slice(lower, upper, step):
                return slice(of(lower), of(upper), of(step))
            case ast.Subscript(whole, index):
                return of(whole)[of(index)]
            case ast.UnaryOp(ast.Not(), operand):
                return not of(operand)
            case ast.BoolOp(op, values):
                asked.append(site.node)
                return (all if isinstance(op, ast.And) else any)(answer(each) for each in values)
            case ast.Compare(left, [op], [right]) | ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](of(left), of(right))
            case ast.Call(ast.Attribute(text, "split" | "startswith" | "replace" | "join" as method), given, []):
                return getattr(str, method)(of(text), *map(of, given))
            case ast.Call(ast.Name("map"), [ast.Name("int"), items]) | ast.ListComp(
                ast.Call(ast.Name("int"), [ast.Name()]), [ast.comprehension(iter=items, ifs=[])]
            ):
                return [*map(int, of(items))]
            case ast.Call(ast.Name(function) | ast.Attribute(attr=function), [given_one], []):
                return _FUNCTIONS[function](of(given_one))
        raise LookupError

    with suppress(LookupError, TypeError, ValueError):
        truth = bool(value(source_of(Site(module, test)), 0))
        return truth if asked else None
    return None


def _is_shape_function(module: Module, node: ast.AST) -> bool:
    """TensorFlow 1.15 took an op's shapes from its C++ alone, and never called such a function."""
    match node:
        case ast.FunctionDef(name, decorator_list=[ast.Call(decorator)]):
            is_used = any(use.id == name for use in bindings(module).loads)
            return references(module).get(decorator) == "tf.python.framework.ops.RegisterShape" and not is_used
    return False
