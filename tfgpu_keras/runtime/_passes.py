"""`forward_pass`: a model's graph code as a function of its inputs, which keeps each call's tensors apart."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tfgpu_keras._internals import pruning
from tfgpu_keras._internals.func_graphs import is_symbolic_tensor
from tfgpu_keras.runtime import _lift
from tfgpu_keras.runtime._demand import demand, optional_ops
from tfgpu_keras.runtime._outputs import pick
from tfgpu_keras.runtime._record import Build, active, ask, replaying, setting
from tfgpu_keras.runtime._shared import Record, shared
from tfgpu_keras.runtime._store import graph_mode, trace_notes
from tfgpu_keras.runtime._values import placeholder, spec_of

_BUILDS, _MADE_BY = "_forward_passes", "_made_by"
_LONGEST_SEARCH = 1000
"""A longer list is data, and its items are shared with its copies."""


class with_default(tf.TensorSpec):
    """The spec of an input that a call may leave out."""

    def __init__(self, default: Any, shape: Any, name: str | None = None) -> None:
        self.default = tf.convert_to_tensor(default)
        if is_symbolic_tensor(self.default) and not (graph_mode() or replaying()):
            with tf.init_scope():
                self.default = _lift.evaluate(self.default, {}, {})
        super().__init__(shape, self.default.dtype, name)


@dataclass(eq=False)
class Built:
    """What a build was given, and what it found."""

    record: Record
    arguments: dict[str, Any]
    fields: dict[str, Any]
    device: str
    result: Any = None
    left: dict[str, list[Any]] = field(default_factory=dict)
    """What each field held afterwards."""
    unchanged: dict[Built, set[str]] = field(default_factory=dict)
    """For each earlier build on the object: the fields that were still as that one left them."""
    feedable: dict[str, Any] = field(default_factory=dict)
    outline: list[Any] | None = None
    """The ops and the results of a repeated build. A later build with the same outline needs no new traces."""
    stands_for: list[Built] = field(default_factory=list)
    is_traced: bool = False
    is_replaced: bool = False


@dataclass(eq=False)
class Input:
    """Stands for a step's argument, until a forward pass tells its spec."""

    spec: Any = None


probe: ContextVar[list[Built] | None] = ContextVar("probe", default=None)
"""While a step looks for the specs of its arguments: the builds that it has met."""
_inner: ContextVar[tuple[Built, dict[str, Any]]] = ContextVar("inner inputs")


class forward_pass:
    """Decorates a function or a method that holds a model's graph code.

    `build(*specs)` creates the variables. A later call takes tensors for the specs, and keeps the build's other
    arguments. A method is then given, as `self`, a new copy of its object as the build found it. In a step, any other
    keyword names a tensor of the result, and takes its place.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._owner: Any = None
        self._builds: dict[Callable[..., Any], Built] = {}

    def __get__(self, instance: Any, owner: type | None = None) -> forward_pass:
        if instance is None:
            return self
        bound = copy.copy(self)
        bound._owner, bound._builds = instance, vars(instance).setdefault(_BUILDS, {})
        return bound

    def build(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run the code symbolically, on the object itself. A second build replaces the first."""
        if graph_mode():
            return self._on(self._owner)._run(args, kwargs)
        record, device, before = Record(), pruning.open_device(), self._contents()
        with record.store._symbolic():
            given = {name: _filled(value, None, _symbolic) for name, value in self._bind(args, kwargs).items()}
            arguments, fields = _copied([given, self._fields()], {})
            built = Built(record, arguments, fields, device)
            for other in (each for function, each in self._builds.items() if function is not self._function):
                built.unchanged[other] = {name for name in before if _is_same(before[name], other.left.get(name))}
            start = len(tf.compat.v1.get_default_graph().get_operations())
            recording = Build(self._function.__name__, record.answers, sys._getframe())
            with setting(active, recording), setting(_inner, (built, {})):
                built.result = self._on(self._owner)._run((), given)
            built.left = self._contents()
            held = built.left if self._owner is not None else getattr(built.result, "__dict__", built.result)
            if self._function in self._builds:
                built.outline = pruning.outline(tf.compat.v1.get_default_graph(), start, [*_leaves(held, set())])
        if earlier := self._builds.get(self._function):
            built.stands_for = [*earlier.stands_for, earlier] if earlier.is_traced else earlier.stands_for
            if built.outline != earlier.outline:
                for each in built.stands_for:
                    each.is_replaced = True
                built.stands_for = []
        self._builds[self._function] = built
        return built.result

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._function not in self._builds:
            if self._owner is None:
                raise RuntimeError(f"Call {self._function.__name__}.build(...) first: it creates the variables.")
            return self._owner  # This object was built without this part.
        built = self._builds[self._function]
        inner = {name: kwargs.pop(name) for name in built.feedable if name in kwargs}
        fields = {name: kwargs.pop(name) for name in kwargs.keys() - self._signature.parameters.keys()}
        given = self._bind(args, kwargs)
        if (met := probe.get()) is not None:
            met.append(built)
            built.is_traced = True
            _tell_specs(built.arguments | built.feedable, given | inner)
            _tell_specs({name: self._field(name, built.result) for name in fields}, fields)
            return built.result
        arguments, state = _copied([built.arguments, built.fields], {})
        with optional_ops(), tf.device(built.device) if built.device else contextlib.nullcontext():
            for name, value in arguments.items():
                arguments[name] = _filled(value, given.get(name), functools.partial(_absent, name))
            with setting(_inner, (built, inner)):
                result = self._on(self._copy(state, built))._replay(built.record, (), arguments)
        for name, value in fields.items():
            _feed(self._field(name, result), value, name)
        return result

    @property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._on(self._owner)._function)

    def _field(self, name: str, result: Any) -> Any:
        try:
            return pick(name, result)
        except (AttributeError, LookupError, SyntaxError):
            raise TypeError(
                f"{self._function.__name__}() has no input, and its result no tensor, named {name!r}."
            ) from None

    def _on(self, owner: Any) -> shared:
        return shared(self._function if owner is None else types.MethodType(self._function, owner))

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        return self._signature.bind_partial(*args, **kwargs).arguments

    def _fields(self) -> dict[str, Any]:
        return {} if self._owner is None else {k: v for k, v in vars(self._owner).items() if k != _BUILDS}

    def _contents(self) -> dict[str, list[Any]]:
        return {name: [*_leaves(value, set())] for name, value in self._fields().items()}

    def _copy(self, fields: dict[str, Any], built: Built) -> Any:
        """Called on the result of an earlier pass, a pass goes on from that one's tensors."""
        if self._owner is None:
            return None
        made, earlier = object.__new__(type(self._owner)), vars(self._owner)
        fresh = {name: earlier[name] for name in earlier.keys() & built.unchanged.get(earlier.get(_MADE_BY), ())}
        vars(made).update(fields | fresh, **{_BUILDS: self._builds, _MADE_BY: built})
        for name, value in vars(made).items():
            if isinstance(value, types.MethodType) and getattr(value.__self__, _BUILDS, None) is self._builds:
                vars(made)[name] = types.MethodType(value.__func__, made)
        return made


def feedable(value: Any, name: str = "", shape: Any = ...) -> Any:
    """What the forward pass is given as `name=`. `value` is its spec, or the tensor to use if it is not given.

    Gradients still go on to what that tensor comes from. With a `shape`, it may be given in any shape that fits.
    """
    if graph_mode():
        return value
    if not (inner := _inner.get(None)):
        raise RuntimeError(f"`{name}` is an input of a forward pass, so this code has to be called by one.")
    built, given = inner
    if all(isinstance(each, tf.TypeSpec) for each in tf.nest.flatten(value)):
        made = ask(("an input", name), lambda: _filled(value, None, _symbolic))
        built.feedable |= {name: made} if name else {}
        return _filled(made, given.get(name), functools.partial(_absent, name or "an input")) if replaying() else made
    if shape is not ... and not tf.executing_eagerly():
        value = tf.compat.v1.placeholder_with_default(value, shape)
    elif demand.get():  # It may be another name for a tensor of the surroundings, whose readers must keep it.
        value = tf.nest.map_structure(lambda each: each if is_symbolic_tensor(each) else tf.identity(each), value)
    built.feedable.setdefault(name, spec_of(value))
    if given.get(name) is None:
        return value
    if not demand.get():
        return _filled(built.feedable[name], given[name], functools.partial(_absent, name))
    _feed(value, given[name], name)
    return value


def _feed(value: Any, given: Any, name: str) -> None:
    if not (current := demand.get()):
        raise TypeError(f"`{name}` can be given only in a @traced_step.")
    fed = _filled(value, given, lambda each: each)
    pairs = zip(*(tf.nest.flatten(each, expand_composites=True) for each in (value, fed)), strict=True)
    current.fed += [(old, new) for old, new in pairs if old is not new]


def _items(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, list | tuple | dict) and len(value) <= _LONGEST_SEARCH:
        return value if isinstance(value, dict) else dict(enumerate(value))
    return None


def _rebuilt(value: Any, items: dict[Any, Any]) -> Any:
    if isinstance(value, tuple):
        if all(old is new for old, new in zip(value, items.values(), strict=True)):
            return value
        return tuple.__new__(type(value), items.values())
    made = copy.copy(value)
    for key, item in items.items():
        if made[key] is not item:
            made[key] = item
    return made


def _copied(value: Any, copies: dict[int, Any]) -> Any:
    """New containers around the same things."""
    if isinstance(value, list | tuple | dict | set) and id(value) not in copies:
        copies[id(value)] = value
        items = _items(value)
        made = _rebuilt(value, {key: _copied(item, copies) for key, item in items.items()}) if items else None
        copies[id(value)] = copy.copy(value) if made is None else made
    return copies.get(id(value), value)


def _leaves(value: Any, seen: set[int]) -> Iterator[Any]:
    yield value
    if id(value) not in seen:
        seen.add(id(value))
        for item in (_items(value) or {}).values():
            yield from _leaves(item, seen)


def _is_same(first: list[Any], second: list[Any] | None) -> bool:
    return second is not None and [*map(id, first)] == [*map(id, second)]


def _is_input(value: Any) -> bool:
    values = value.values if isinstance(value, tf.SparseTensor | tf.IndexedSlices) else value
    return isinstance(value, tf.TypeSpec) or is_symbolic_tensor(values)


def _filled(built: Any, given: Any, absent: Callable[[Any], Any]) -> Any:
    """A build's argument with tensors for its inputs. A container may be given in part, as a dictionary."""
    if _is_input(built):
        if given is None:
            return absent(built)
        return given if tf.is_tensor(given) else tf.convert_to_tensor(given, built.dtype)
    if not (_items(built) and isinstance(given, dict)) and not any(map(_is_input, _leaves(built, set()))):
        return built if given is None or built is None else given
    parts = _items(given) or {}
    return _rebuilt(built, {key: _filled(item, parts.get(key), absent) for key, item in (_items(built) or {}).items()})


def _tell_specs(built: Any, given: Any) -> None:
    if isinstance(given, Input):
        if any(map(_is_input, _leaves(built, set()))):
            given.spec = given.spec or tf.nest.map_structure(_plain, spec_of(built))
        elif built is not None and not (isinstance(built, list) and not built):
            raise TypeError(f"A step's argument can stand only for a spec, and the build was given {built!r} here.")
    elif (items := _items(built)) and (parts := _items(given)):
        for key in items.keys() & parts.keys():
            _tell_specs(items[key], parts[key])


def _plain(spec: tf.TypeSpec) -> tf.TypeSpec:
    return tf.TensorSpec(spec.shape, spec.dtype) if isinstance(spec, tf.TensorSpec) else spec


def _symbolic(value: Any) -> Any:
    """One tensor for a spec, however many passes take it."""
    if not isinstance(value, tf.TypeSpec):
        return value
    if (key := ("input", id(value))) not in (made := trace_notes()):
        if isinstance(value, with_default):
            made[key] = value, tf.compat.v1.placeholder_with_default(value.default, value.shape)
            made[key][1]._tfgpu_keras_spec = value
        else:
            made[key] = value, placeholder(value)
    return made[key][1]


def _absent(name: str, value: Any) -> Any:
    if isinstance(spec := getattr(value, "_tfgpu_keras_spec", None), with_default):
        return spec.default if tf.executing_eagerly() else _symbolic(spec)
    if tf.executing_eagerly():
        raise TypeError(f"Outside a @traced_step, a forward pass needs all its inputs, and `{name}` is missing.")
    made = trace_notes().setdefault(("input", id(value)), (value, placeholder(spec_of(value))))[1]
    if current := demand.get():
        parts = tf.nest.flatten(made, expand_composites=True)
        current.missing.update((part.op, name) for part in parts if part.op.type == "Placeholder")
    return made
