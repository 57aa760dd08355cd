"""The names of a forward pass's tensors: a field of its result, or a path such as "losses[0]" or "critic.loss"."""

from __future__ import annotations

import ast
from typing import Any

import tensorflow as tf


def pick(outputs: Any, *results: Any) -> Any:
    """`outputs`, with each name replaced by that field of the first of the passes' `results` that has one."""

    def find(node: ast.expr) -> Any:
        match node:
            case ast.Name(field):
                return getattr(next((each for each in results if hasattr(each, field)), results[0]), field)
            case ast.Attribute(owner, field):
                return getattr(find(owner), field)
            case ast.Subscript(whole, index):
                return find(whole)[ast.literal_eval(index)]
        raise ValueError(f"{ast.unparse(node)!r} is not the name of an output.")

    def output(name: Any) -> Any:
        return find(ast.parse(name, mode="eval").body) if isinstance(name, str) else name

    return tf.nest.map_structure(output, outputs)


def names_in(structure: Any, name: str) -> Any:
    """For the field `name`, which holds this list or dictionary: the same structure of names."""
    if isinstance(structure, list | tuple | dict):
        keys = sorted(structure) if isinstance(structure, dict) else range(len(structure))
        named = [names_in(structure[key], f"{name}[{key!r}]") for key in keys]
        return tf.nest.pack_sequence_as(structure, tf.nest.flatten(named))
    is_named = tf.is_tensor(structure) or isinstance(structure, tf.Operation | tf.TypeSpec) or callable(structure)
    return name if is_named else structure
