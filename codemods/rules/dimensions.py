"""A shape's items are plain integers in TF2, so `shape[i].value` loses its `.value`."""

import ast

from codemods.core.program import Site
from codemods.emit.names import Names
from codemods.resolve.bindings import Bindings, bindings
from codemods.resolve.references import references

_SHAPE_METHODS = ("get_shape", "with_rank", "with_rank_at_least", "with_rank_at_most", "merge_with", "concatenate")
_ORDERINGS = ("list", "tuple", "reversed")


def rewrite_dimensions(names: Names) -> None:
    editor = names.editor
    found = bindings(editor.module)
    shapes = _Shapes(found, references(editor.module))
    for node in found.attributes:
        if node.attr != "value" or not isinstance(node.ctx, ast.Load) or found.call_of(node):
            continue
        verdicts = shapes.is_dimension(node.value)
        if all(verdicts) and not Site(editor.module, node).is_also_in_a_graph:
            editor.replace(node, "{}", node.value)
        elif any(verdicts):
            editor.replace(node, "{}.compat.dimension_value({})", names.tf, node.value)


class _Shapes:
    def __init__(self, found: Bindings, symbols: dict[ast.expr, str]) -> None:
        self._found, self._symbols = found, symbols
        self._seen: set[ast.AST] = set()

    def is_dimension(self, node: ast.expr) -> list[bool]:
        """For each value that the node may have, whether it is an item of a shape."""
        if isinstance(node, ast.Subscript):
            return [not isinstance(node.slice, ast.Slice) and self._is_shape(node.value)]
        if isinstance(node, ast.BinOp):
            return [all(self.is_dimension(node.left)) or all(self.is_dimension(node.right))]
        if isinstance(node, ast.Call):
            return [self._symbols.get(node.func) == "tf.Dimension"]
        binders = self._found.binders(node) if isinstance(node, ast.Name) else []
        return [self._binds_dimension(binder) for binder in binders] or [False]

    def _binds_dimension(self, binder: ast.AST) -> bool:
        if binder in self._seen:
            return False
        self._seen.add(binder)
        try:
            if value := self._found.assigned(binder):
                return all(self.is_dimension(value))
            parent = self._found.parents[binder]
            if isinstance(parent, ast.For | ast.comprehension):
                return self._is_shape(parent.iter)
            if isinstance(parent, ast.Tuple | ast.List) and (value := self._found.assigned(parent)):
                if isinstance(value, ast.Tuple) and len(value.elts) == len(parent.elts):
                    return all(self.is_dimension(value.elts[parent.elts.index(binder)]))  # type: ignore[arg-type]
                return self._is_shape(value)
            call = self._found.parents.get(self._found.parents.get(parent, parent))
            mapped = isinstance(call, ast.Call) and getattr(call.func, "id", "") == "map" and call.args[1:]
            return isinstance(binder, ast.arg) and bool(mapped) and self._is_shape(mapped[0])  # type: ignore[index]
        finally:
            self._seen.remove(binder)

    def _is_shape(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return node.attr == "shape"
        if isinstance(node, ast.Subscript):
            return isinstance(node.slice, ast.Slice) and self._is_shape(node.value)
        if isinstance(node, ast.Call):
            if getattr(node.func, "id", "") in _ORDERINGS and node.args:
                return self._is_shape(node.args[0])
            return getattr(node.func, "attr", "") in _SHAPE_METHODS or self._symbols.get(node.func) == "tf.TensorShape"
        if not isinstance(node, ast.Name) or node in self._seen:
            return False
        self._seen.add(node)
        binders = self._found.binders(node)
        result = any((value := self._found.assigned(b)) and self._is_shape(value) for b in binders)
        self._seen.remove(node)
        return result
