import contextlib
import io
import re
import runpy
import sys
import textwrap

import pytest

from codemods.lower import graph_code, native
from codemods.project.programs import load
from codemods.verify.check import check

WORDS = {"True": 1e9, "False": -1e9, "None": 1e12}
NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf|True|False|None)")


def migrate(folder, source, **other_files):
    """Rewrite the files in place, natively, and give the new text of the first. Raises Refusal."""
    for name, text in {"main": source, **other_files}.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    (program,) = load([folder])
    rewrite = native.migrate(program)
    check(program, rewrite, native=True)
    for path, text in rewrite.texts.items():
        path.write_text(text)
    return (folder / "main.py").read_text()


def lower_models_whole(patch):
    """Flat scripts too, and with no second chance."""
    patch.setattr(graph_code, "_lowerings", lambda facts: [graph_code._as_models])


def run(folder):
    """What the folder's main.py prints, in this process."""
    from tfgpu_keras.runtime import weights

    weights.reset()
    return _printed(folder)


def _printed(folder):
    import numpy as np

    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        patch.setattr("tfgpu_keras.configure_gpus", lambda **_: None)
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        try:
            with np.printoptions(legacy="1.21"):
                runpy.run_path(str(folder / "main.py"), run_name="__main__")
        finally:
            for path in folder.glob("*.py"):
                sys.modules.pop(path.stem, None)
    return printed.getvalue()


def run_in_session(source):
    """What a TF1 program prints on the installed TensorFlow's own compat.v1."""
    import tensorflow as tf

    with tf.Graph().as_default(), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(textwrap.dedent(source).replace("import tensorflow as tf", "import tensorflow.compat.v1 as tf"), {})
    return printed.getvalue()


def run_files_in_session(folder, files):
    """The same for a program of several modules."""
    import tensorflow as tf

    for name, text in files.items():
        (folder / f"{name}.py").write_text(text.replace("import tensorflow as tf", "import tensorflow.compat.v1 as tf"))
    with tf.Graph().as_default():
        return _printed(folder)


def numbers(text):
    return [float(WORDS.get(word, word)) for word in NUMBER.findall(text)]


def assert_same_numbers(actual, expected, tolerance=1e-5):
    assert numbers(expected)
    assert numbers(actual) == pytest.approx(numbers(expected), rel=1e-4, abs=tolerance, nan_ok=True)
