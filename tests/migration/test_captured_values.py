"""A graph kept the values that it was built from, whatever happened to them before it ran."""

import pytest

from codemods.core.notes import Refusal
from tests.migration.support import migrate, numbers, run

ARRAY = "a = np.full((1, 1), 2.0, 'float32')"
OPTIONS = "args = argparse.ArgumentParser().parse_args([], argparse.Namespace(k=2.0))"
DEFAULT = "class Config:\n    k = 2.0\nconfig = Config()"


def program(setup, read, change):
    return (
        "import argparse, functools, heapq, io, itertools, json, os, string\n"
        "import numpy as np\nimport tensorflow as tf\n"
        f"{setup}\nx = tf.placeholder(tf.float32, [])\ny = x * {read}\n{change}\n"
        "sess = tf.Session()\nprint(sess.run(y, {x: 3}))\n"
    )


@pytest.mark.parametrize(
    ("setup", "read", "change"),
    [
        (ARRAY, "a", "a[0][0] = 7"),
        (ARRAY, "a", "row = a[:1]\nrow += 4"),
        (ARRAY, "a", "for row in a:\n    row *= 2"),
        (ARRAY, "a", "np.multiply(a, 3, out=a)"),
        (ARRAY, "a", "np.fill_diagonal(a, 0)"),
        (ARRAY, "a", "either = a if a.any() else np.ones(1)\neither[0] = 4"),
        (f"{ARRAY}\nflat = a.reshape(1)", "flat", "a.T[0] = 8"),
        ("table = json.loads('[[2.0]]')", "table[0]", "table[0][0] = 5.0"),
        ("table = {'a': np.full(1, 2.0)}", "table['a']", "table['a'][0] = 5"),
        ("heap = [2.0, 3.0]", "heap[0]", "heapq.heappop(heap)"),
        ("sizes = [1, 2]", "len(sizes)", "sizes *= 2"),
        ("sizes = {'a': 1, 'b': 2}", "len(sizes)", "sizes |= {'c': 3}"),
        ("os.environ['SCALE'] = '2'", "float(os.environ['SCALE'])", "os.environ['SCALE'] = '3'"),
        ("", "(5 if os.path.exists('made') else 2)", "os.mkdir('made')"),
        ("pairs = itertools.product([1, 2])", "len(list(pairs))", "z = y + 1\ntf.Session().run(z, {x: 1})"),
        ("class Options(dict):\n    pass\noptions = Options(k=2.0)", "options['k']", "options.update(k=9.0)"),
        ("", "max(1, 2)", "max = 7"),
        (ARRAY, "a", "del a"),
        (OPTIONS, "args.k", "args.k = 4.0"),
        (OPTIONS, "args.k", "vars(args).update(k=4.0)"),
        (OPTIONS, "args.k", "for name in 'k':\n    setattr(args, name, 4.0)"),
        (DEFAULT, "config.k", "config.k = 4.0"),
        (DEFAULT, "config.k", "config.__dict__.update(k=4.0)"),
    ],
)
def test_a_later_change_does_not_reach_the_step(tmp_path, monkeypatch, setup, read, change):
    monkeypatch.setenv("SCALE", "")
    migrate(tmp_path, program(setup, read, change))
    assert numbers(run(tmp_path)) == [6]


@pytest.mark.parametrize(
    ("setup", "read", "change", "reason"),
    [
        (DEFAULT, "getattr(config, 'other', 2.0)", "config.other = 4.0", "changes between building"),
        ("lines = io.StringIO('2')", "[float(line) for line in lines]", "", "empty the next time"),
        ("", "len(string.digits)", "string.digits = '01'", "changes after the graph"),
        ("@functools.cache\ndef two():\n    return tf.constant(2.0)", "two()", "", "keeps them"),
    ],
)
def test_a_value_that_cannot_be_kept_is_refused(tmp_path, setup, read, change, reason):
    with pytest.raises(Refusal, match=reason):
        migrate(tmp_path, program(setup, read, change))
