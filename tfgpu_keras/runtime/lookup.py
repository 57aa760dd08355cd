"""Lookup tables that never change. Each is filled where it is made, and a replay finds the same one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals import unexported
from tfgpu_keras._internals.func_graphs import is_symbolic_tensor
from tfgpu_keras.runtime import _lift
from tfgpu_keras.runtime._record import ask

__all__ = [
    "HashTable",
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TextFileInitializer",
    "index_table_from_file",
    "index_table_from_tensor",
    "index_to_string_table_from_file",
    "index_to_string_table_from_tensor",
]


def _made_once(make: Callable[..., Any]) -> Callable[..., Any]:
    def create(*args: Any, **kwargs: Any) -> Any:
        args = (kwargs.pop("mapping"), *args) if "mapping" in kwargs else args
        with tf.init_scope():
            known = functools.partial(tf.nest.map_structure, _value)
            return make(*known(args), **known(kwargs))

    return lambda *args, **kwargs: ask(("a table",), lambda: create(*args, **kwargs))


def _value(given: object) -> object:
    return _lift.evaluate(given, {}, {}) if is_symbolic_tensor(given) else given


KeyValueTensorInitializer = _made_once(tf.lookup.KeyValueTensorInitializer)
TextFileInitializer = _made_once(tf.lookup.TextFileInitializer)
StaticHashTable = _made_once(tf.lookup.StaticHashTable)
StaticVocabularyTable = _made_once(tf.lookup.StaticVocabularyTable)
index_table_from_file = _made_once(unexported.TABLES["index_table_from_file"])
index_to_string_table_from_file = _made_once(unexported.TABLES["index_to_string_table_from_file"])
index_table_from_tensor = _made_once(unexported.TABLES_FROM_TENSORS["index_table_from_tensor"])
index_to_string_table_from_tensor = _made_once(unexported.TABLES_FROM_TENSORS["index_to_string_table_from_tensor"])


def HashTable(initializer: Any, default_value: Any, shared_name: str | None = None, name: str | None = None) -> Any:
    return StaticHashTable(initializer, default_value, name)
