"""Model variables, and the collections in which slim's layers leave their variables and outputs."""

from __future__ import annotations

import contextlib
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime import weights
from tfgpu_keras.runtime._store import graph_mode
from tfgpu_keras.runtime.layers._arguments import known_size, unsupported
from tfgpu_keras.runtime.slim._arg_scope import add_arg_scope, defaults_of

Keys = weights.Keys


def _placed(device: Any) -> contextlib.AbstractContextManager[Any]:
    return tf.compat.v1.device(device) if device else contextlib.nullcontext()


@add_arg_scope
def variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    **options: Any,
) -> Any:
    keys = [Keys.GLOBAL_VARIABLES] if collections is None else list(dict.fromkeys(collections))
    with _placed(device):
        return weights.get(name, shape, dtype, initializer, regularizer, trainable, keys, caching_device, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    **options: Any,
) -> Any:
    arguments = {key: value for key, value in locals().items() if key not in ("name", "options")} | options
    arguments["collections"] = _as_model(collections)
    return variable(name, **arguments)


def _as_model(collections: Iterable[str] | None) -> list[str]:
    return list(dict.fromkeys([*(collections or ()), Keys.GLOBAL_VARIABLES, Keys.MODEL_VARIABLES]))


def model_getter(**renamed: str) -> Callable[..., Any]:
    """A custom getter that makes model variables, under slim's names for them."""

    def get(getter: Callable[..., Any], name: str, collections: Any = None, **options: Any) -> Any:
        scope, slash, last = name.rpartition("/")
        with _placed(defaults_of(model_variable).get("device")):
            return getter(name=scope + slash + renamed.get(last, last), collections=_as_model(collections), **options)

    return get


def local_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: bool | None = None
) -> Any:
    keys = [Keys.LOCAL_VARIABLES]
    return weights.variable(initial_value, False, keys, validate_shape, name=name, use_resource=use_resource)


def collections_for(variables_collections: Any, role: str) -> list[str]:
    keys = variables_collections.get(role) if isinstance(variables_collections, dict) else variables_collections
    return list(keys or ())


def file_under(keys: Iterable[str], *variables: Any) -> None:
    for key in keys:
        for each in variables:
            if each is not None and not any(each is known for known in weights.collection(key)):
                weights.add_to_collection(key, each)


def add_model_variable(var: Any) -> None:
    file_under([Keys.MODEL_VARIABLES], var)


def collect_named_outputs(collections: Any, alias: str, outputs: tf.Tensor) -> tf.Tensor:
    """Put `outputs` in the collections, from which convert_collection_to_dict gives it under `alias`."""
    if collections:
        outputs.aliases = [*getattr(outputs, "aliases", ()), alias.removesuffix("/")]
        weights.add_to_collections(collections, outputs)
    return outputs


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> OrderedDict[str, tf.Tensor]:
    unsupported(
        "convert_collection_to_dict outside a TF1 graph", clear_collection=clear_collection and not graph_mode()
    )
    named = OrderedDict(
        (alias, tensor)
        for tensor in weights.collection(collection)
        for alias in getattr(tensor, "aliases", None) or [tensor.name.removesuffix(":0")]
    )
    if clear_collection:
        tf.compat.v1.get_default_graph().clear_collection(collection)
    return named


def get_variables(scope: Any = None, suffix: str | None = None, collection: str = Keys.GLOBAL_VARIABLES) -> list[Any]:
    pattern = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return weights.collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, Keys.MODEL_VARIABLES)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, Keys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, Keys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> Any:
    for candidate in weights.variables():
        if weights.name_of(candidate) == var_op_name:
            return candidate
    raise ValueError(f"There is no variable called {var_op_name}.")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    """The variables in any scope of `include` (by default all) and in none of `exclude`."""
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("include and exclude must be lists of scopes.")
    excluded = {id(each) for scope in exclude or () for each in get_variables(scope)}
    scopes = [None] if include is None else include
    return [each for scope in scopes for each in get_variables(scope) if id(each) not in excluded]


def filter_variables(
    var_list: list[Any], include_patterns: Any = None, exclude_patterns: Any = None, reg_search: bool = True
) -> list[Any]:
    def matches(each: Any, patterns: Iterable[str]) -> bool:
        return any((re.search if reg_search else re.match)(pattern, each.name) for pattern in patterns)

    included = [each for each in var_list if include_patterns is None or matches(each, include_patterns)]
    return [each for each in included if not matches(each, exclude_patterns or ())]


def last_dimension(shape: Any, min_rank: int = 1) -> int:
    return known_size(tf.TensorShape(shape).with_rank_at_least(min_rank), -1)
