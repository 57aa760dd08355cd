"""The modules under `v1` and `v2`. Each looks a name up among the stand-ins, then in TensorFlow, then in moved.tsv.

A path is a module's name in TF1, without "tensorflow.".
"""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import tensorflow as tf

from tfgpu_keras.compat import _keras, _keras_table, _moved
from tfgpu_keras.compat._lacking import Lacking
from tfgpu_keras.compat._libraries import Libraries
from tfgpu_keras.compat._moved import PRIVATE
from tfgpu_keras.compat._stand_ins import ALIASES, CLOSED, IN_LIBRARIES, STAND_INS

_PACKAGES = {path.rsplit(".", depth)[0] for path in (*STAND_INS, *ALIASES) for depth in range(path.count(".") + 1)}


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _child(path: str, name: str) -> str:
    return ALIASES.get(_join(path, name), _join(path, name))


@functools.cache
def _real(path: str) -> ModuleType | None:
    """TensorFlow 2's module for `path`."""
    if f"{path}.".startswith(CLOSED) or _keras_table.split(path)[0]:
        return None
    try:
        if f"{path}.".startswith(PRIVATE):
            return importlib.import_module(f"tensorflow.{path}")
        names = path.split(".") if path else []
        found = functools.reduce(getattr, names, tf if path.startswith("compat.v2") else tf.compat.v1)
    except (AttributeError, ImportError):
        return None
    return found if isinstance(found, ModuleType) else None


def _file(module: ModuleType) -> object:
    return vars(module).get("__file__") or module


def has_own(path: str, name: str) -> bool:
    """Whether a stand-in or TensorFlow 2 has this name."""
    return name in STAND_INS.get(path, ()) or hasattr(_real(path) or object, name)


def _is_package(path: str) -> bool:
    return path in _PACKAGES or path in _moved.packages() or path in _keras_table.table()


class Namespace(ModuleType):
    _tf1_path: str

    def __getattr__(self, name: str) -> Any:
        path = self._tf1_path
        child, home = _join(path, name), _moved.table().get(path, {}).get(name)
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_") and hasattr(self, each)]
        if path in _keras_table.table():
            return _keras.member(path, name, module)
        if name in STAND_INS.get(path, ()):
            return STAND_INS[path][name]
        if child in _PACKAGES or (_is_package(child) and not home):
            return module(_child(path, name))
        if (real := _real(path)) and hasattr(real, name):
            value = getattr(real, name)
            # TensorFlow loads a module anew when it is imported under its public name.
            is_child = isinstance(value, ModuleType) and (own := _real(child)) and _file(own) == _file(value)
            return module(child) if is_child else value
        if not name.startswith("__") and _moved.is_lacking(child):
            return Lacking(f"tf.{child}")
        if home:
            try:
                return at_home(home, f"tf.{child}")
            except ModuleNotFoundError as error:
                return Lacking(f"tf.{child}", error)
        if f"{child}.".startswith(PRIVATE) and _real(child):
            return module(child)
        # Each release moves more functions between its private modules; those that were public are still in v1.
        for public in (tf.compat.v1, tf.compat.v1.nn) if path.startswith(("python.ops.", "python.framework.")) else ():
            if hasattr(public, name) and not name.startswith("__"):
                return getattr(public, name)
        raise AttributeError(f"TensorFlow 2 has no tf.{child}, and tfgpu_keras has no stand-in for it.")

    def __setattr__(self, name: str, value: Any) -> None:
        """A patch to one of TensorFlow's private modules is meant for TensorFlow's own calls too."""
        if isinstance(value, Namespace) and value._tf1_path == _join(self._tf1_path, name):
            return  # An import of a module must not hide a function of the same name.
        super().__setattr__(name, value)
        _keras.assigned(self._tf1_path, name, value)
        real = self._tf1_path.startswith(PRIVATE) and _real(self._tf1_path)
        if real and not name.startswith("__") and not isinstance(value, Namespace):
            setattr(real, name, value)

    def __dir__(self) -> list[str]:
        path, real = self._tf1_path, _real(self._tf1_path)
        children = (child.rpartition(".")[2] for child in _PACKAGES if child and child.rpartition(".")[0] == path)
        listed = (name for table in (STAND_INS, _moved.table(), _keras_table.table()) for name in table.get(path, ()))
        return sorted({*listed, *children, *(dir(real) if real else ())})


def at_home(home: str, purpose: str) -> object:
    """What a name of moved.tsv leads to."""
    owner, _, name = home.rpartition(".")
    if home.startswith("tf."):
        return functools.reduce(getattr, home.split(".")[1:], module(""))
    return getattr(_libraries().load(owner, purpose), name)


@functools.cache
def _libraries() -> Libraries:
    return Libraries(module(""), IN_LIBRARIES)


@functools.cache
def module(path: str) -> Namespace:
    made = Namespace(_join(f"{__package__}.v1", path).removesuffix("."))
    vars(made).update(_tf1_path=path, __path__=[])
    return made


class _Importer(Loader):
    def __init__(self, package: str, path: str) -> None:
        self._prefix, self._path = f"{package}.", path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(self._prefix):
            return None
        inner = functools.reduce(_child, name.removeprefix(self._prefix).split("."), self._path)
        known = _is_package(inner) or _real(inner) is not None or _moved.is_lacking(inner)
        return ModuleSpec(name, self, loader_state=inner, is_package=True) if known else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return module(spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        pass


def mount(package: str, path: str) -> Namespace:
    """Make the modules below `path` importable below `package`, and give the module at `path`."""
    sys.meta_path.insert(0, _Importer(package, path))
    module(path).__spec__ = sys.modules[package].__spec__
    return module(path)
