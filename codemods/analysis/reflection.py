"""Code that asks about its own objects: fields and modules by a computed name, `hasattr`, `isinstance`, `super`."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.analysis import mutation, objects, shapes
from codemods.analysis.code_objects import Class, Frame, Function, Instance, Super, has_method
from codemods.analysis.containers import Container, Mapping, Record, Sequence
from codemods.analysis.graph import Node, Session
from codemods.analysis.machine import Call, Machine, escape
from codemods.analysis.values import NONE, Const, External, Holder, Host, Symbol, Value, candidates, options
from codemods.core.notes import Kind
from codemods.project.computed_names import pattern
from codemods.resolve.bindings import bindings

_PICKED = "a field that is picked by its name may hold TensorFlow objects"
_TYPES: dict[str, type] = {
    **{f"builtins.{each.__name__}": each for each in (bool, bytes, dict, float, int, list, set, str, tuple)},
    "six.string_types": str,
    "six.text_type": str,
}
_GIVES_A_TENSOR = re.compile(
    r"reduce_\w+|\w*conv\w*d(_transpose)?|\w+_pool\w*|\w*_norm(alization)?|\w+_with_logits\w*|random_\w+|\w*elu6?"
    r"|matmul|concat|stack|reshape|transpose|squeeze|expand_dims|cast|zeros|ones|constant|tanh|sigmoid|softmax|dropout"
    r"|dense|fully_connected|flatten|embedding_lookup|gather|bias_add|arg(max|min)|square|sqrt|exp|log|Sub|Div|USub"
    r"|where(_v2)?|clip_by_value|add|subtract|multiply|maximum|minimum|abs|pad|tile|one_hot"
)
_PASSES_STRUCTURES = re.compile(
    r"parse_\w+|\w+_structure|\w+_dict|_asdict|get_next|pack_sequence_as|while_loop|scan|map_fn|fold[lr]|cond|case"
    r"|argument|recursion|cell|\w*_rnn"
)


def call(m: Machine, name: str, made: Call) -> Value | None:
    node, args = made.node, made.args
    if name == "super":
        frame = next((frame for frame in m.frame.chain() if frame.function and frame.function.owner), None)
        if len(args) == 2 and isinstance(args[0], Class):
            return Super(args[1], args[0])
        cls = frame.function.owner if frame and frame.function else None
        return Super(frame.receiver, cls) if frame and cls and frame.receiver else Host()
    if name in _BY_NAME and len(args) >= 2 + (name == "setattr"):
        return _BY_NAME[name](m, made)
    if name == "delattr" and args and isinstance(args[0], Instance):
        if m.nodes_in(*(cell.write.value for cell in args[0].cells.values() if cell.write)):
            raise m.refuse(node, _PICKED)
        args[0].is_open = True
        return NONE
    if name in ("globals", "locals", "vars"):
        if args:
            return objects.attribute(m, args[0], "__dict__", node) if isinstance(args[0], Instance | Host) else Host()
        match name, bindings(m.frame.module).parents.get(node):
            case "globals", ast.Subscript(ctx=ast.Load()) as outer if outer.value is node:
                return mutation.fields(m.frame.globals)
        m.mark("namespace", node, m.frame.globals if name == "globals" else m.frame)
        return Host()
    if name == "type" and len(args) == 1 and isinstance(args[0], Instance):
        return args[0].cls
    if name in ("isinstance", "type") and any(size.kind == "dimension" for size in shapes.among(args[:1])):
        raise m.refuse(node, "this tests the type of a Dimension, which is an int in TF2", kind=Kind.MEANING)
    if name == "isinstance" and len(args) == 2:
        if isinstance(args[0], Session):
            statement = m.execution.statement
            if isinstance(statement, ast.Assert) and statement.test is node:
                m.mark("needless", node)
                return Const(True)
            raise m.refuse(node, "the program tests the type of its session")
        if any(isinstance(kind, Symbol) and kind.name == "tf.Tensor" for kind in m.leaves(args[1])):
            m.mark("tensor test", node, *(each for each in options(args[0]) if isinstance(each, Node)))
        return _answer({_is_any(value, m.leaves(kind)) for value in options(args[0]) for kind in options(args[1])})
    return None


def _answer(found: set[bool | None]) -> Value:
    return Const(found.pop()) if len(found) == 1 and None not in found else Host()


def _hasattr(m: Machine, made: Call) -> Value:
    owner, field = made.args[:2]
    if not isinstance(field, Const):
        return Host()
    return _answer({_has(m, option, field.value, made.node) for option in options(owner)})


def _has(m: Machine, owner: Value, name: str, node: ast.AST) -> bool | None:
    if isinstance(owner, Frame):
        return True if (cell := owner.bound(name)) and cell not in m.facts.gaps else None
    if not isinstance(owner, Instance):
        return None
    if cell := owner.bound(name):
        m.load(cell, node)
        gap = m.facts.gaps.get(cell)
        return None if owner.is_open or (gap and cell.write in gap.writes) else True
    mutation.note_absence(m, owner, name, node)
    return True if has_method(owner, name) else False if owner.lacks(name) else None


def _getattr(m: Machine, made: Call) -> Value:
    def get(owner: Value) -> Value:
        field, default = made.args[1], made.args[2:]
        if not isinstance(field, Const):
            return m.join([any_member(m, owner, made.node, made.syntax(1, "")), *default])
        known = _has(m, owner, field.value, made.node) if default else True
        found = [] if known is False else [objects.attribute(m, owner, field.value, made.node)]
        return m.join(found if known else found + default)

    return m.fork(*(partial(get, owner) for owner in candidates(made.args[0])))


def _setattr(m: Machine, made: Call) -> Value:
    owner, field, value = made.args[:3]
    if isinstance(field, Const):
        objects.set_attribute(m, owner, field.value, value, made.node)
        return NONE
    for option in options(owner):
        if isinstance(option, Instance | Host | Class):
            mutation.change_any_field(m, option, made.node)
    escape(
        m, [each for each in m.leaves(value) if not objects.is_code(each)], made.node, "`setattr` with a computed name"
    )
    m.mark("effect", made.node)
    return NONE


_BY_NAME = {"getattr": _getattr, "hasattr": _hasattr, "setattr": _setattr}


def any_member(m: Machine, owner: Value, node: ast.AST, name: ast.AST | None) -> Value:
    """Each field, method or function whose name fits the expression `name`."""
    if isinstance(owner, Host | External | Const) or (isinstance(owner, Container) and mutation.is_plain(m, owner)):
        m.mark("effect", node)
        return Host()
    if not isinstance(owner, Instance | Class | Frame):
        raise m.refuse(node, _PICKED)
    wanted, is_called = re.compile(pattern(m.frame.module.tree, name)), _is_called(m, node)
    members = {field: value for field, value in _members(owner) if wanted.fullmatch(field)}
    running = {frame.function for frame in m.stack}
    fields = [
        field
        for field, value in members.items()
        if value not in running and not isinstance(value, Frame | External)
        if not (is_called and isinstance(value, Const | Container | Node))
        if not (isinstance(value, Symbol) and isinstance(owner, Frame) and field in _imported_names(owner))
    ]
    if isinstance(owner, Frame) and any(isinstance(members[field], Node | Session) for field in fields):
        raise m.refuse(node, _PICKED)
    paths = [partial(objects.attribute, m, owner, field, node) for field in fields]
    is_whole = paths and not (isinstance(owner, Instance | Class) and owner.is_open and not is_called)
    return m.fork(*paths, *([] if is_whole else [Host]))


def _members(owner: Instance | Class | Frame) -> Iterator[tuple[str, Value]]:
    classes = owner.cls.order if isinstance(owner, Instance) else owner.order if isinstance(owner, Class) else []
    holders: list[Holder] = [*reversed(classes), owner]
    for name, cell in [item for holder in holders for item in holder.cells.items()]:
        if cell.write and name.isidentifier() and not name.startswith("__"):
            yield name, cell.write.value


def _imported_names(frame: Frame) -> set[str]:
    return {name for name, binders in frame.scope.bound.items() if isinstance(binders[0], ast.alias)}


def _is_called(m: Machine, node: ast.AST) -> bool:
    """Whether it is called, at once or under the name that it is given."""
    found = bindings(m.frame.module)
    match found.parents.get(node):
        case ast.Assign([ast.Name(name) as target]):
            return any(found.call_of(use) for use in found.loads if use.id == name and target in found.binders(use))
    return bool(found.call_of(node))


def _is_any(value: Value, types: list[Value]) -> bool | None:
    """What `isinstance` gives, where that is known."""
    found = {_is(value, each) for each in types}
    return True if True in found else None if None in found else False


def _is(value: Value, wanted: Value) -> bool | None:
    if isinstance(wanted, Class):
        is_other = isinstance(value, Const | Function | Mapping) or (isinstance(value, Node) and not wanted.is_foreign)
        return wanted in value.cls.order if isinstance(value, Instance) else False if is_other else None
    if isinstance(wanted, Symbol) and wanted.name == "tf.Tensor":
        is_tensor = isinstance(value, Node) and value.role == "tensor" and _is_tensor(value)
        return True if is_tensor else None if isinstance(value, Node) or getattr(value, "parameter", None) else False
    plain = _TYPES.get(wanted.name) if isinstance(wanted, External) else None
    if isinstance(wanted, External) and wanted.name == "collections.OrderedDict" and not isinstance(value, Mapping):
        return False if _is(value, External("builtins.dict")) is False else None
    if isinstance(wanted, External) and wanted.name == "numpy.ndarray":
        return False if isinstance(value, Node | Container | Const) else None
    if not plain:
        return None
    match value:
        case Const():  # a constant that two turns of a loop did not change has kept its type
            return isinstance(value.value, plain)
        case Mapping():
            return plain is dict
        case Sequence():
            return _is_sequence(value, plain)
        case Node() if plain in (list, tuple):
            return False if _is_tensor(value) else None
        case Node() if plain is dict:
            return None if _may_be_mapping(value) else False
        case Node() | Function() | Record():
            return False
    return False if isinstance(value, Instance) and not value.cls.is_foreign else None


def _is_sequence(value: Sequence, plain: type) -> bool | None:
    """Sets, iterators and dictionary views pass for lists here, so only a display is sure of its type."""
    if plain not in (list, tuple, set):
        return False
    displays: dict[type, type] = {ast.List: list, ast.ListComp: list, ast.Tuple: tuple, ast.arguments: tuple}
    own = displays.get(type(value.site.node))
    return own is plain if own and own.__name__ == value.kind else None


def _is_tensor(node: Node) -> bool:
    if node.kind == "phi":
        return all(map(_is_tensor, node.inputs))
    if node.kind == "placeholder":
        return not any(isinstance(each, ast.ListComp) for each in ast.walk(node.execution.statement))
    return node.role == "variable" or bool(_GIVES_A_TENSOR.fullmatch(node.name))


def _may_be_mapping(node: Node) -> bool:
    if node.kind in ("phi", "part"):
        return any(map(_may_be_mapping, node.inputs))
    return bool(_PASSES_STRUCTURES.fullmatch(node.name))
