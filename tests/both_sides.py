"""Run a program's text as TF1 ran it, or as it is migrated, and give what it prints."""

import ast
import contextlib
import io
import linecache
import textwrap
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from codemods.core.program import Module, Program
from tfgpu_keras.runtime import weights


def program(source, **others):
    """Its entry is main.py, which imports the module of each keyword."""
    texts = {name: textwrap.dedent(text).lstrip("\n") for name, text in {"main": source, **others}.items()}
    main, *rest = (Module(Path(f"{name}.py"), text, ast.parse(text)) for name, text in texts.items())
    main.imports = {(0, module.path.stem): module for module in rest}
    return Program([main, *rest], [main])


def _printed(text):
    name = f"<program {hash(text)}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name  # AutoGraph reads the source
    with contextlib.redirect_stdout(io.StringIO()) as output, np.printoptions(legacy="1.21"):
        exec(compile(text, name, "exec"), {"__name__": "__main__"})
    return output.getvalue()


def on_tf1(text):
    text = text.replace("import tensorflow as tf", "import tensorflow.compat.v1 as tf")
    with context.graph_mode():
        try:
            return _printed(text)
        finally:
            tf.compat.v1.reset_default_graph()


def on_tf2(text):
    weights.reset()
    with mock.patch("tfgpu_keras.configure_gpus"):  # too late in a process that has run other tests
        return _printed(text)
